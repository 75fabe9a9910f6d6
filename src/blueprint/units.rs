//! Units: how features add them, and how they become files, a preset and the executor's last step.

use std::collections::HashSet;

use super::{Builder, Content, File, Merged, Phase, TaskId, Unit, step};
use crate::bundle::{AbsPath, Action, HEALTH_PATH, HealthChecks, Install, Step, UNIT_DIR, UnitName, Units};
use crate::diagnostic::{Span, Spanned};
use crate::manifest::{Service, ServiceName};
use crate::syntax::unit::{UnitFile, UnitText};
use crate::syntax::{Text, data};

/// A unit that only these want is not for starting now.
const OCCASIONS: [&str; 14] = [
    "shutdown",
    "halt",
    "poweroff",
    "reboot",
    "kexec",
    "final",
    "umount",
    "sleep",
    "suspend",
    "hibernate",
    "hybrid-sleep",
    "suspend-then-hibernate",
    "rescue",
    "emergency",
];

impl Unit {
    pub fn install(&self) -> Install {
        Install::read(self.content.iter().chain(self.drop_ins.values()).map(|text| &*text.text))
    }

    pub fn is_enabled(&self, name: &UnitName) -> bool {
        let by_default = || {
            if name.is_template() {
                self.install().default_instance.is_some()
            } else {
                self.install() != Install::default()
            }
        };
        !self.masked && self.enabled.map_or_else(by_default, |enabled| enabled.value)
    }

    /// Whether it was generated with `UnitFile::detached`.
    pub fn is_detached(&self) -> bool {
        self.content.iter().chain(self.drop_ins.values()).any(|text| text.is_detached)
    }
}

/// Whether a normal boot would start the unit once it is enabled. One of the image is taken to.
fn starts_at_boot(unit: &Merged<'_>) -> bool {
    let is_occasion = |name: &str| name.strip_suffix(".target").is_some_and(|stem| OCCASIONS.contains(&stem));
    let dependents = ["WantedBy", "RequiredBy", "UpheldBy"].map(|key| unit.values(key).join(" ")).join(" ");
    !unit.is_whole || dependents.split_ascii_whitespace().any(|name| !is_occasion(name.trim_matches(['"', '\''])))
}

impl<'a> Builder<'a> {
    /// The entry of `services` that makes this unit.
    pub fn service(&self, name: &UnitName) -> Option<&'a Service> {
        self.node.settings.services.get(&name.strip_suffix(".service")?.parse::<ServiceName>().ok()?)
    }

    /// A unit that the compiler knows, to enable it or to say what it `reads`.
    pub fn known_unit(&mut self, name: &UnitName, origin: Span) -> &mut Unit {
        let unit = self.out.units.entry(name.clone()).or_insert_with(|| Unit { origin, ..Unit::default() });
        unit.generated = true;
        unit
    }

    /// Adds a unit. It is enabled and started if it is `installed`.
    pub fn unit(&mut self, name: &UnitName, file: UnitFile, origin: Span) -> &mut Unit {
        let unit = self.known_unit(name, origin);
        unit.content = Some(file.finish(origin));
        unit
    }

    pub fn drop_in(&mut self, name: &UnitName, file_name: &str, file: UnitFile, origin: Span) -> &mut Unit {
        let unit = self.known_unit(name, origin);
        unit.drop_ins.insert(file_name.to_owned(), file.finish(origin));
        unit
    }

    /// Enables and starts a unit that the image or a package brings.
    pub fn enable(&mut self, name: &UnitName, origin: Span) -> &mut Unit {
        let unit = self.known_unit(name, origin);
        unit.enabled = Some(Spanned::new(true, origin));
        unit
    }

    /// Stops and disables a unit, if the image has it.
    pub fn disable(&mut self, name: &UnitName, origin: Span) {
        self.known_unit(name, origin).enabled = Some(Spanned::new(false, origin));
    }

    /// Writes every unit's files, and the steps that tell systemd about them.
    pub(super) fn finish_units(&mut self) {
        let origin = self.node.span();
        let bootstrap = self.node.cluster.bootstrap_unit();
        let (start, wait) = self.start_steps();
        let units = std::mem::take(&mut self.out.units);
        let mut masks = Units::default();
        // Without a preset, systemd's first boot would start the units before their files are ready.
        let mut preset = format!("enable {bootstrap}\n");
        for (name, unit) in &units {
            if unit.masked {
                masks.mask.push(name.clone());
                continue;
            }
            if let Some(text) = &unit.content {
                self.unit_file(name, text);
            }
            for (file, text) in &unit.drop_ins {
                self.unit_file(&format!("{name}.d/{file}"), text);
            }
            if *name != bootstrap && (unit.enabled.is_some() || unit.install() != Install::default()) {
                preset += &format!("disable {name}\n");
            }
        }
        self.out.units = units;
        self.file(self.node.cluster.preset_path(), File::new(preset, origin));
        if !masks.mask.is_empty() {
            self.step(TaskId::MAIN, Phase::Identity, step("mask units", Action::Units(masks)), origin);
        }
        for step in [start].into_iter().chain(wait) {
            self.step(TaskId::MAIN, Phase::Units, step, origin);
        }
        self.health_checks();
    }

    /// The step that starts the units and, if a command follows it, the one that waits for them.
    fn start_steps(&self) -> (Step, Option<Step>) {
        let settings = self.unit_settings();
        let bootstrap = self.node.cluster.bootstrap_unit();
        let is_off = |name: &str| {
            let is_disabled = |unit: &Unit| unit.masked || unit.enabled.is_some_and(|enabled| !enabled.value);
            self.out.units.get(name).is_some_and(is_disabled)
        };
        let mut last = Units::default();
        let mut enabled = HashSet::new();
        for (name, unit) in self.out.units.iter().filter(|(_, unit)| !unit.masked) {
            if *name == bootstrap {
                last.enable.push(name.clone());
            } else if unit.is_enabled(name) {
                let instance = settings.of(name).default_instance().and_then(|name| name.parse::<UnitName>().ok());
                if instance.as_ref().is_some_and(|instance| is_off(instance)) {
                    continue;
                }
                for name in [name].into_iter().chain(&instance) {
                    if !enabled.insert(name.clone()) {
                        continue;
                    }
                    last.enable.push(name.clone());
                    if !name.is_template() && !unit.is_optional && starts_at_boot(&settings.of(name)) {
                        last.start.push(name.clone());
                    }
                }
            } else if unit.enabled.is_some() {
                last.disable.push(name.clone());
            }
        }
        // A task's unit is the executor's to run again.
        let task_units: Vec<UnitName> = self.tasks.iter().map(|task| task.unit(self.node.cluster)).collect();
        let writes = self.writes();
        for name in settings.names() {
            let is_masked = self.out.units.get(&name).is_some_and(|unit| unit.masked);
            if name.can_restart() && !name.is_template() && !is_masked && !task_units.contains(&name) {
                let reads = self.read_by(&name, &settings.of(&name), &writes);
                last.restart.insert(name, reads);
            }
        }
        // The step that unpacks a program names only the folder above it.
        let holds_read = |archive: &&AbsPath| last.restart.values().flatten().any(|path| path.is_under(archive));
        let watch = writes.archives.into_iter().filter(holds_read).cloned().collect();
        let is_followed = self.steps.iter().any(|added| added.task == TaskId::MAIN && added.phase > Phase::Units);
        let wait = if is_followed { self.wait_for_units(&settings, &last.start) } else { None };
        (Step { watch, ..step("start units", Action::Units(last)) }, wait)
    }

    /// Tells `swc-boot status --healthy` how to ask whether the node is Ready.
    fn health_checks(&mut self) {
        let Some(probe) = &self.ready_probe else { return };
        let ready = probe.command.iter().map(|word| Text::of_template(word).to_string()).collect();
        let content = data::json(&serde_json::json!(HealthChecks { ready, version: self.version_check.take() }));
        self.file(AbsPath::known(HEALTH_PATH), File::new(content, self.node.span()));
    }

    /// A file under `/etc/systemd/system`.
    pub fn unit_file(&mut self, name: &str, text: &UnitText) {
        let content = Content::Bytes(text.text.clone().into());
        self.file(AbsPath::known(format!("{UNIT_DIR}/{name}")), File::new(content, text.origin));
    }
}
