//! Rules over one unit's merged settings: what systemd checks once it has read them all.

use super::codes::*;
use super::text;
use super::unit::{Found, LISTENERS, NEEDS, STARTED_BY, TIMERS, Unit, WATCHES, kind, stem};
use crate::bundle::escape_path;
use crate::diagnostic::Report;

pub fn check(unit: &Unit, report: &mut Report) {
    let mut rules = Rules { unit, report };
    match unit.kind() {
        "service" => rules.service(),
        "socket" => rules.socket(),
        "timer" => rules.timer(),
        "path" => {
            rules.needs(unit.settings.iter().any(|found| WATCHES(found.key)), "path to watch", "PathExists=/PATH")
        }
        "mount" | "automount" | "swap" => rules.mount(),
        _ => {}
    }
    rules.name();
    rules.any_type();
}

pub fn check_install(unit: &Unit, report: &mut Report) {
    Rules { unit, report }.install();
}

struct Rules<'a, 'r> {
    unit: &'r Unit<'a>,
    report: &'r mut Report,
}

fn shown(found: Found) -> String {
    format!("{}={}", found.key, found.value)
}

impl<'a> Rules<'a, '_> {
    /// Drop-ins for a unit of the image may rely on what that unit has.
    fn needs(&mut self, present: bool, what: &str, example: &str) {
        if !present && self.unit.is_whole {
            let message = format!("{} has no {what}, so systemd refuses to load it", self.unit.name);
            self.report.add(UNIT_INCOMPLETE, self.unit.span, message, format!("add `{example}`"));
        }
    }

    fn excludes(&mut self, one: Option<Found>, other: Option<Found>, fix: &str) {
        if let Some((one, other)) = one.zip(other) {
            let message = format!("systemd refuses a unit with both {} and {}", shown(one), shown(other));
            self.report.add(UNIT_CONFLICT, other.span(), message, fix).also(one.span(), "the other setting");
        }
    }

    fn idle(&mut self, found: Option<Found>, why: &str, fix: &str) {
        if let Some(found) = found {
            self.report.add(UNIT_NO_EFFECT, found.span(), format!("{}= has no effect {why}", found.key), fix);
        }
    }

    fn idle_without(&mut self, key: &'static str, partner: &'static str) {
        if let Some(found) = self.unit.last(key).filter(|_| self.unit.is_whole && !self.unit.has(partner)) {
            self.idle(Some(found), &format!("without {partner}="), &format!("set {partner}= too, or remove it"));
        }
    }

    fn service(&mut self) {
        let unit = self.unit;
        let oneshot = unit.is("Type", &["oneshot"]);
        self.commands(oneshot.is_some());
        self.excludes(
            oneshot,
            unit.is("Restart", &["always", "on-success"]),
            "write Restart=on-failure, or use a timer",
        );
        self.excludes(oneshot, unit.is("ExitType", &["cgroup"]), "remove ExitType=");
        self.excludes(unit.is("Type", &["forking"]), unit.yes("PrivatePIDs"), "use Type=exec, or remove PrivatePIDs=");
        self.needs(
            unit.is("Type", &["dbus"]).is_none() || unit.has("BusName"),
            "BusName= for Type=dbus",
            "BusName=NAME",
        );
        if oneshot.is_some() {
            let limit = unit.last("RuntimeMaxSec").filter(|found| found.value != "infinity");
            self.idle(limit, "with Type=oneshot", "use TimeoutStartSec=");
        }
        self.idle_without("RuntimeRandomizedExtraSec", "RuntimeMaxSec");
        self.idle_without("RestartSteps", "RestartMaxDelaySec");
        self.idle_without("RestartMaxDelaySec", "RestartSteps");
        self.idle_without("USBFunctionDescriptors", "USBFunctionStrings");
        self.idle_without("USBFunctionStrings", "USBFunctionDescriptors");
        if unit.seconds("RestartMaxDelaySec").zip(unit.seconds("RestartSec")).is_some_and(|(most, first)| most < first)
        {
            self.idle(unit.last("RestartSec"), "above RestartMaxDelaySec=", "make it the shorter of the two");
        }
        let is_simple =
            unit.is("Type", &["simple"]).is_some() || unit.is_whole && !unit.has("Type") && !unit.has("BusName");
        if let Some(post) = unit.last("ExecStartPost").filter(|_| is_simple)
            && unit.settings.iter().any(|found| found.key.contains("Credential") && !found.key.starts_with(['C', 'A']))
        {
            let message = "with Type=simple, ExecStartPost= races with the setting up of credentials";
            self.report.add(UNIT_DEPRECATED, post.span(), message, "set Type=exec");
        }
    }

    fn commands(&mut self, oneshot: bool) {
        let unit = self.unit;
        let acts = unit.last("SuccessAction").is_some_and(|action| action.value != "none");
        let only_stops = unit.has("ExecStop") && unit.yes("RemainAfterExit").is_some();
        let may_lack_start = (oneshot || !unit.has("Type") && !unit.has("BusName")) && (acts || only_stops);
        self.needs(unit.has("ExecStart") || may_lack_start, "ExecStart= in [Service]", "ExecStart=/path/to/program");

        let mut starts = unit.mentions(&["ExecStart"]);
        let first = starts.next();
        let second = starts.next();
        let is_oneshot = oneshot || !unit.is_whole && !unit.has("Type") && super::stock::may_be_oneshot(unit.name);
        let clear = "in a drop-in, put an empty `ExecStart=` first; for a series, use Type=oneshot or ExecStartPre=";
        match (first, second) {
            _ if is_oneshot => {}
            (Some(first), Some(second)) => {
                let message = format!("{} has a second ExecStart=, so systemd refuses to load it", unit.name);
                self.report.add(UNIT_EXEC_TWICE, second.span(), message, clear).also(first.span(), "the first command");
            }
            (Some(first), None) if !unit.is_whole && !unit.clears_start => {
                let message = format!("this adds a second ExecStart= to {}, so systemd refuses to load it", unit.name);
                self.report.add(UNIT_EXEC_TWICE, first.span(), message, "put an empty `ExecStart=` above it");
            }
            _ => {}
        }
    }

    fn socket(&mut self) {
        let unit = self.unit;
        let listeners = || unit.settings.iter().copied().filter(|found| LISTENERS(found.key));
        self.needs(listeners().next().is_some(), "address to listen on", "ListenStream=PORT");
        let accept = unit.yes("Accept");
        let without_connections =
            listeners().find(|found| !matches!(found.key, "ListenStream" | "ListenSequentialPacket"));
        self.excludes(accept, without_connections, "remove Accept=: only stream sockets have connections");
        self.excludes(accept, unit.last("Service"), "remove Service=: each connection starts NAME@.service");
        self.excludes(accept, unit.is("MaxConnections", &["0"]), "allow at least one connection");
        let count = unit.has("MessageQueueMaxMessages");
        let size = unit.has("MessageQueueMessageSize");
        self.needs(count || !size, "MessageQueueMaxMessages= beside the size", "MessageQueueMaxMessages=10");
        self.needs(size || !count, "MessageQueueMessageSize= beside the count", "MessageQueueMessageSize=8192");
        let paths = listeners().filter(|found| found.value.starts_with(['/', '%'])).count();
        self.needs(
            paths == 1 || !unit.has("Symlinks"),
            "single path for Symlinks= to point at",
            "ListenStream=/run/NAME",
        );
    }

    fn timer(&mut self) {
        let unit = self.unit;
        let timers = || unit.settings.iter().copied().filter(|found| TIMERS(found.key));
        let on_change = unit.yes("OnClockChange").or(unit.yes("OnTimezoneChange")).is_some();
        self.needs(on_change || timers().next().is_some(), "time to elapse at", "OnCalendar=daily");
    }

    fn mount(&mut self) {
        let unit = self.unit;
        if unit.kind() == "mount" {
            self.needs(unit.has("What"), "What= in [Mount]", "What=/dev/disk/by-label/NAME");
        }
        let Some(path) = unit.last(if unit.kind() == "swap" { "What" } else { "Where" }) else { return };
        let escaped = escape_path(&path.value.replace("%%", "%"));
        if escaped != stem(unit.name) && text::specifiers_in(&path.value).next().is_none() {
            let message = format!("{} does not match the name {}, so systemd refuses the unit", shown(path), unit.name);
            let help = format!("name the unit `{escaped}.{}`", unit.kind());
            self.report.add(UNIT_MISNAMED, path.span(), message, help).also(unit.span, "the unit's name");
        }
    }

    fn name(&mut self) {
        let name = self.unit.name;
        let stem = stem(self.unit.name);
        let has_empty_part = stem != "-" && stem.split('-').any(str::is_empty);
        let is_api = || super::stock::API_MOUNTS.contains(&stem);
        let (cause, fix) = match self.unit.kind() {
            _ if !self.unit.is_whole => return,
            "scope" => ("a scope is made at run time, never from a file", "use a service or a slice"),
            "mount" | "automount" | "swap" | "slice" | "device" if name.contains('@') => {
                ("this type of unit has no templates", "write one unit for each; `@` in a path is `\\x40`")
            }
            "mount" | "automount" | "swap" | "slice" if has_empty_part => {
                ("each dash stands for a level, and one level is empty", "remove the extra dash")
            }
            "mount" if is_api() => ("systemd mounts this file system itself", "set its options in /etc/fstab"),
            "automount" if stem == "-" => ("the root cannot be mounted on demand", "remove the unit"),
            _ => return,
        };
        self.report.add(UNIT_MISNAMED, self.unit.span, format!("systemd refuses {name}: {cause}"), fix);
    }

    fn any_type(&mut self) {
        let unit = self.unit;
        self.excludes(unit.last("PAMName"), unit.is("KillMode", &["process", "none"]), "use KillMode=control-group");
        for (mode, list) in [("OnFailureJobMode", "OnFailure"), ("OnSuccessJobMode", "OnSuccess")] {
            if unit.is(mode, &["isolate"]).is_some() && unit.mentions(&[list]).count() > 1 {
                self.excludes(unit.last(mode), unit.last(list), "only one unit can be isolated");
            }
        }
        if unit.seconds("JobRunningTimeoutSec").zip(unit.seconds("JobTimeoutSec")).is_some_and(|(part, all)| part > all)
        {
            self.idle(unit.last("JobRunningTimeoutSec"), "above JobTimeoutSec=", "make it the shorter of the two");
        }
        if unit.kind() == "slice" {
            let parent = format!("{}.slice", stem(unit.name).rsplit_once('-').map_or("-", |(parent, _)| parent));
            let other = unit.last("Slice").filter(|found| found.value != parent);
            self.idle(other, "in a slice, whose name gives its parent", "name it PARENT-CHILD.slice");
        }
        self.idle(unit.all("Unit").nth(1), "a second time", "name one unit; a target can want several");
        for conflict in unit.mentions(&["Conflicts"]) {
            if let Some(need) = unit.mentions(NEEDS).find(|need| need.item.text == conflict.item.text) {
                let message = format!("{} both requires and conflicts with {}", unit.name, need.item.text);
                self.report
                    .add(UNIT_CONFLICT, conflict.span(), message, "remove one")
                    .also(need.span(), "required here");
            }
        }
        if !unit.name.contains('@') {
            for found in unit.settings.iter().filter(|found| found.expands && found.value.contains('%')) {
                if let Some((_, letter)) = text::specifiers_in(&found.value).find(|(_, letter)| "iI".contains(*letter))
                {
                    let message = format!("%{letter} is empty here, since {} is not a template", unit.name);
                    let help = format!("name the unit {}@.{}, or write %%{letter}", stem(unit.name), unit.kind());
                    self.report.add(UNIT_EXPANSION, found.span(), message, help);
                }
            }
        }
    }

    fn install(&mut self) {
        let unit = self.unit;
        for alias in unit.mentions(&["Alias"]).filter(|alias| kind(&alias.item.text) != unit.kind()) {
            let message = format!("an alias of {} must end in .{}", unit.name, unit.kind());
            self.report.add(
                UNIT_VALUE,
                alias.span(),
                message,
                format!("write {}.{}", stem(&alias.item.text), unit.kind()),
            );
        }
        if !unit.name.contains('@') {
            self.idle(
                unit.last("DefaultInstance"),
                "outside a template",
                "remove it, or put `@` before the name's dot",
            );
        }
        let Some((true, span)) = unit.enabled.filter(|_| unit.is_whole && !unit.masked) else { return };
        if !STARTED_BY.iter().chain(&["Alias", "Also"]).any(|key| unit.has(key)) {
            let target = match unit.kind() {
                kind @ ("timer" | "socket" | "path") => format!("{kind}s"),
                _ => "multi-user".to_owned(),
            };
            let message = format!("{} is enabled, but has no WantedBy= in [Install], so nothing starts it", unit.name);
            let help = format!("add `[Install]` and `WantedBy={target}.target`, or remove `enabled`");
            self.report.add(UNIT_NO_INSTALL, span, message, help);
        } else if unit.is_template()
            && !unit.has("DefaultInstance")
            && !unit.mentions(STARTED_BY).any(|by| by.item.text.contains('@'))
        {
            let message = format!("{} is a template, so enabling it starts nothing", unit.name);
            let help =
                format!("enable an instance, as in `{}NAME.{}: {{enabled: true}}`", stem(unit.name), unit.kind());
            self.report.add(UNIT_NO_INSTALL, span, message, help);
        }
    }
}
