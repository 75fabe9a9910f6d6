//! Values that the kubelet refuses, alone or together, as its layers of settings and its flags leave them.

use std::collections::BTreeMap;

use super::arguments::{Argument, KUBELET, go_boolean};
use crate::diagnostic::{Report, Span, suggest};
use crate::distribution::flags::is_duration;
use crate::source::{Entry, Tree, Value};
use crate::syntax::MARK;

crate::diagnostic::codes! {
    KUBELET_VALUE = Error "kubelet-value",
        "The kubelet exits on this value, alone or beside another. The other may be one of its defaults.";
}

const I32: i64 = i32::MAX as i64;
const RANGES: [(&str, i64, i64); 5] = [
    ("imageGCHighThresholdPercent imageGCLowThresholdPercent", 0, 100),
    ("port readOnlyPort healthzPort", 0, 65535),
    ("oomScoreAdj", -1000, 1000),
    ("containerLogMaxFiles", 2, I32),
    ("maxPods podsPerCore eventBurst eventRecordQPS kubeAPIBurst kubeAPIQPS registryBurst registryPullQPS", 0, I32),
];
const CHOICES: [(&str, &str); 7] = [
    ("hairpinMode", "promiscuous-bridge hairpin-veth none"),
    ("topologyManagerPolicy", "none best-effort restricted single-numa-node"),
    ("topologyManagerScope", "container pod"),
    ("cpuManagerPolicy", "none static"),
    ("memoryManagerPolicy", "None Static"),
    ("cgroupDriver", "systemd cgroupfs"),
    (
        "enforceNodeAllocatable",
        "pods none system-reserved kube-reserved system-reserved-compressible kube-reserved-compressible",
    ),
];
const SIGNALS: &str = "memory.available allocatableMemory.available nodefs.available nodefs.inodesFree imagefs.available \
    imagefs.inodesFree containerfs.available containerfs.inodesFree pid.available";
const RESOURCES: &str = "cpu memory ephemeral-storage pid";
const MAPS: [(&str, &str); 5] = [
    ("evictionHard", SIGNALS),
    ("evictionSoft", SIGNALS),
    ("evictionMinimumReclaim", SIGNALS),
    ("systemReserved", RESOURCES),
    ("kubeReserved", RESOURCES),
];
/// The flags whose field is not their own name in camel case.
const FIELD_OF_FLAG: [(&str, &str); 5] = [
    ("image-gc-high-threshold", "imageGCHighThresholdPercent"),
    ("image-gc-low-threshold", "imageGCLowThresholdPercent"),
    ("minimum-image-ttl-duration", "imageMinimumGCAge"),
    ("reserved-cpus", "reservedSystemCPUs"),
    ("registry-qps", "registryPullQPS"),
];

/// The kubelet's fields, by their names in small letters.
#[derive(Default)]
pub struct Values {
    fields: BTreeMap<String, Tree>,
    /// Nothing else sets any, so what is not here has its default.
    pub is_whole: bool,
}

impl Values {
    pub fn add_layer(&mut self, layer: &Tree) {
        for Entry { key, value } in layer.entries() {
            let name = key.as_str().unwrap_or_default().to_lowercase();
            let below = self.fields.remove(&name);
            let own = value.entries().iter().cloned();
            let kept = below
                .iter()
                .flat_map(Tree::entries)
                .filter(|it| it.key.as_str().is_some_and(|key| value.get(key).is_none()));
            match value.value {
                Value::Null => {}
                Value::Map(_) => drop(
                    self.fields.insert(name, Tree::new(Value::Map(kept.cloned().chain(own).collect()), value.span)),
                ),
                _ => drop(self.fields.insert(name, value.clone())),
            }
        }
    }

    /// Flags lie over the files.
    pub fn add_flags(&mut self, arguments: &[Argument<'_>]) {
        for argument in arguments.iter().filter(|argument| argument.program == KUBELET) {
            let own = FIELD_OF_FLAG.iter().find(|(flag, _)| *flag == argument.name);
            let name = own.map_or(argument.name, |(_, field)| field).to_lowercase().replace('-', "");
            let text = |text: &str| Tree::text(text, argument.span);
            let value = match argument.literal() {
                _ if argument.value.is_none() => text("true"),
                None => Tree::new(Value::Failed, argument.span),
                Some(pairs) if pairs.contains(['<', '=']) => {
                    let pairs = pairs.split(',').filter_map(|pair| pair.split_once(['<', '=']));
                    Tree::map(pairs.map(|(key, value)| (key.trim(), text(value.trim()))), argument.span)
                }
                Some(items) if items.contains(',') => Tree::list(items.split(',').map(text), argument.span),
                Some(one) => text(one),
            };
            self.fields.insert(name, value);
        }
    }

    pub fn get(&self, field: &str) -> Option<&Tree> {
        self.fields.get(&field.to_lowercase()).filter(|value| value.as_str() != Some(""))
    }

    pub fn switch(&self, field: &str) -> Option<bool> {
        go_boolean(self.get(field)?.as_str()?)
    }

    /// The value as a number, and where it is written unless it is the default.
    fn measure(&self, field: &str, default: f64, read: fn(&str) -> Option<f64>) -> Option<(f64, Option<Span>)> {
        match self.get(field) {
            Some(value) => Some((read(value.as_str()?)?, Some(value.span))),
            None => self.is_whole.then_some((default, None)),
        }
    }

    fn lacks(&self, field: &str) -> bool {
        self.is_whole && self.get(field).is_none()
    }

    fn words(&self, field: &str) -> impl Iterator<Item = (&str, Span)> {
        let items = self.get(field).into_iter().flat_map(Tree::items);
        items.filter_map(|item| Some((item.as_str().filter(|text| !text.contains(MARK))?, item.span)))
    }

    pub fn check(&self, report: &mut Report) {
        self.check_each(report);
        self.check_order(report);
        self.check_needs(report);
    }

    fn check_each(&self, report: &mut Report) {
        for (fields, least, most) in RANGES {
            for (field, (text, span)) in fields.split(' ').filter_map(|field| Some((field, self.words(field).next()?)))
            {
                if text.parse::<i64>().is_ok_and(|number| !(least..=most).contains(&number)) {
                    let help =
                        if most == I32 { format!("write {least} or more") } else { format!("write {least} to {most}") };
                    report.add(KUBELET_VALUE, span, format!("the kubelet refuses a `{field}` of {text}"), help);
                }
            }
        }
        for (field, choices) in CHOICES {
            for (text, span) in self.words(field).filter(|(text, _)| !choices.split(' ').any(|it| it == *text)) {
                report.add(
                    KUBELET_VALUE,
                    span,
                    format!("the kubelet has no such `{field}`"),
                    suggest(text, choices.split(' '), ""),
                );
            }
        }
        for (field, keys) in MAPS {
            for Entry { key, value } in
                self.get(field).into_iter().flat_map(Tree::entries).filter(|it| !it.value.is_null())
            {
                let name = key.as_str().unwrap_or_default();
                if !keys.split(' ').any(|known| known == name) {
                    report.add(
                        KUBELET_VALUE,
                        key.span,
                        format!("`{field}` has no such key"),
                        suggest(name, keys.split(' '), ""),
                    );
                } else if value.as_str().is_some_and(|text| !is_quantity(text, keys == SIGNALS)) {
                    report.add(KUBELET_VALUE, value.span, format!("the kubelet cannot read this `{name}`"), QUANTITY);
                }
            }
        }
        for (_, span) in self.words("containerLogMaxSize").filter(|(size, _)| !is_quantity(size, false)) {
            report.add(KUBELET_VALUE, span, "the kubelet cannot read this `containerLogMaxSize`", QUANTITY);
        }
    }

    fn check_order(&self, report: &mut Report) {
        let number: fn(&str) -> Option<f64> = |text| text.parse().ok().filter(|it| (0.0..=100.0).contains(it));
        // Zero turns the longest age off, and leaves the shortest at its default.
        let age: fn(&str) -> Option<f64> = |text| seconds(text).filter(|seconds| *seconds > 0.0);
        let pairs = [
            (("imageGCLowThresholdPercent", 80.0), ("imageGCHighThresholdPercent", 85.0), number, "below"),
            (("imageMinimumGCAge", 120.0), ("imageMaximumGCAge", f64::INFINITY), age, "below"),
            (("shutdownGracePeriodCriticalPods", 0.0), ("shutdownGracePeriod", 0.0), seconds, "at most"),
        ];
        for ((low, low_default), (high, high_default), read, relation) in pairs {
            let (Some(lower), Some(higher)) =
                (self.measure(low, low_default, read), self.measure(high, high_default, read))
            else {
                continue;
            };
            let is_right = lower.0 < higher.0 || relation == "at most" && lower.0 == higher.0;
            let Some(span) = higher.1.or(lower.1).filter(|_| !is_right) else { continue };
            let help = match (lower.1, higher.1) {
                (None, _) => format!("set `{low}` too: it is {low_default} unless set"),
                (_, None) => format!("set `{high}` too: it is {high_default} unless set"),
                _ => "change one of them".to_owned(),
            };
            let message = format!("the kubelet exits unless `{low}` is {relation} `{high}`");
            report.add(KUBELET_VALUE, span, message, help).also(lower.1.unwrap_or(span), "the other");
        }
    }

    fn check_needs(&self, report: &mut Report) {
        let mut need = |span: Span, other: &str| {
            report.add(
                KUBELET_VALUE,
                span,
                format!("with this, the kubelet exits unless `{other}` is set"),
                "set that too",
            );
        };
        for (kind, span) in self.words("enforceNodeAllocatable") {
            let cgroups = [("system-reserved", "systemReservedCgroup"), ("kube-reserved", "kubeReservedCgroup")];
            if let Some((_, cgroup)) = cgroups.iter().find(|(own, cgroup)| kind == *own && self.lacks(cgroup)) {
                need(span, cgroup);
            }
        }
        if let Some(cgroups) = self.get("systemCgroups").filter(|_| self.lacks("cgroupRoot")) {
            need(cgroups.span, "cgroupRoot");
        }
        let periods = self.get("evictionSoftGracePeriod");
        for Entry { key, value } in self.get("evictionSoft").into_iter().flat_map(Tree::entries) {
            let signal = key.as_str().unwrap_or_default();
            let is_off = value.is_null() || matches!(value.as_str(), Some("0%" | "100%")) || !SIGNALS.contains(signal);
            let is_unknown = periods.is_some_and(|periods| matches!(periods.value, Value::Failed));
            if self.is_whole && !is_off && !is_unknown && periods.and_then(|periods| periods.get(signal)).is_none() {
                need(key.span, &format!("evictionSoftGracePeriod.{signal}"));
            }
        }
        let reserves_cpu = ["systemReserved", "kubeReserved"]
            .iter()
            .any(|it| self.get(it).is_some_and(|it| it.get("cpu").is_some() || it.entries().is_empty()));
        if let Some(("static", span)) =
            self.words("cpuManagerPolicy").next().filter(|_| self.lacks("reservedSystemCPUs") && !reserves_cpu)
        {
            need(span, "kubeReserved.cpu");
        }
        let mut clash = |one: Option<&Tree>, other: Option<&Tree>, message: &str| {
            if let Some((one, other)) = one.zip(other) {
                report.add(KUBELET_VALUE, one.span, message, "remove one of them").also(other.span, "the other");
            }
        };
        let parallel =
            self.get("maxParallelImagePulls").filter(|it| it.as_str().and_then(|it| it.parse::<u32>().ok()) > Some(1));
        let serial = self.get("serializeImagePulls").filter(|_| self.switch("serializeImagePulls") == Some(true));
        clash(
            parallel,
            serial,
            "the kubelet refuses `maxParallelImagePulls` above 1 beside `serializeImagePulls: true`",
        );
        let cgroup =
            self.get("systemReservedCgroup").or(self.get("kubeReservedCgroup")).filter(|it| it.as_str().is_some());
        clash(
            self.get("reservedSystemCPUs"),
            cgroup,
            "the kubelet refuses `reservedSystemCPUs` beside a reserved cgroup",
        );
        let period = self.get("shutdownGracePeriod").filter(|it| it.as_str().and_then(seconds) > Some(0.0));
        let by_priority = self.get("shutdownGracePeriodByPodPriority").filter(|it| !it.items().is_empty());
        clash(by_priority, period, "the kubelet refuses periods by priority beside `shutdownGracePeriod`");
    }
}

const QUANTITY: &str = "write a number with a unit such as `m`, `Mi` or `Gi`, and no `B`";

fn is_quantity(text: &str, may_be_share: bool) -> bool {
    const UNITS: &str = "Ki Mi Gi Ti Pi Ei n u m k M G T P E";
    let number = UNITS.split(' ').chain(may_be_share.then_some("%")).find_map(|unit| text.strip_suffix(unit));
    text.contains(MARK) || number.unwrap_or(text).parse::<f64>().is_ok()
}

fn seconds(text: &str) -> Option<f64> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let numbers = text.split(|c| !is_numeric(c)).filter_map(|number| number.parse::<f64>().ok());
    let units = text.split(is_numeric).filter(|unit| !unit.is_empty()).map(|unit| match unit {
        "h" => 3600.0,
        "m" => 60.0,
        "s" => 1.0,
        "ms" => 1e-3,
        "ns" => 1e-9,
        _ => 1e-6,
    });
    is_duration(text).then(|| numbers.zip(units).map(|(number, unit)| number * unit).sum())
}
