//! Units: how features add them, and how they become files, a preset and the executor's last step.

use super::{Builder, Content, File, Phase, TaskId, Unit, step};
use crate::bundle::{AbsPath, Action, Install, UNIT_DIR, UnitName, Units};
use crate::diagnostic::{Span, Spanned};
use crate::syntax::unit::{UnitFile, UnitText};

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

    /// Whether a normal boot would start it once it is enabled.
    fn starts_at_boot(&self) -> bool {
        let is_occasion = |name: &str| name.strip_suffix(".target").is_some_and(|stem| OCCASIONS.contains(&stem));

        self.content.is_none() || self.install().dependents().any(|(name, _)| !is_occasion(name))
    }
}

impl Builder<'_> {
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

    /// Writes every unit's files, and the steps that tell systemd about them.
    pub(super) fn finish_units(&mut self) {
        let origin = self.node.span();
        let bootstrap = self.node.cluster.bootstrap_unit();
        let task_units: Vec<UnitName> = self.tasks.iter().map(|task| task.unit(self.node.cluster)).collect();
        let units = std::mem::take(&mut self.out.units);
        let mut masks = Units::default();
        let mut last = Units::default();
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
            if *name == bootstrap {
                last.enable.push(name.clone());
                continue;
            }
            if unit.enabled.is_some() || unit.install() != Install::default() {
                preset += &format!("disable {name}\n");
            }
            if unit.is_enabled(name) {
                last.enable.push(name.clone());
                if !name.is_template() && unit.starts_at_boot() {
                    last.start.push(name.clone());
                }
            } else if unit.enabled.is_some() {
                last.disable.push(name.clone());
            }
            // A task's unit is the executor's to run again, and restarting a mount or target stops what needs it.
            let is_task = task_units.contains(name);
            if ["service", "socket", "timer", "path"].contains(&name.kind()) && !name.is_template() && !is_task {
                last.restart.insert(name.clone(), unit.reads.clone());
            }
        }
        self.out.units = units;
        self.file(self.node.cluster.preset_path(), File::new(preset, origin));
        if !masks.mask.is_empty() {
            self.step(TaskId::MAIN, Phase::Identity, step("mask units", Action::Units(masks)), origin);
        }
        self.step(TaskId::MAIN, Phase::Units, step("start units", Action::Units(last)), origin);
    }

    /// A file under `/etc/systemd/system`.
    pub fn unit_file(&mut self, name: &str, text: &UnitText) {
        let content = Content::Bytes(text.text.clone().into());
        self.file(AbsPath::known(format!("{UNIT_DIR}/{name}")), File::new(content, text.origin));
    }
}
