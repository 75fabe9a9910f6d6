//! The units that an update restarts. The executor goes by the same lists in the plan, and by the times of the files.

use std::collections::{BTreeMap, BTreeSet};

use clap::ValueEnum;

use super::Sides;
use crate::bundle::{
    Action, HoleName, MAIN_TASK, NameParts, Outline, SECRET_DIR, Source, Step, Template, UnitName, Written,
    folders_above, holes_in, own_unit_paths, path_below,
};
use crate::manifest::Distribution;
use crate::review::index::Entry;
use crate::syntax::unit::settings_of;

/// systemd restarts a unit with those that it names here.
const FOLLOWS: [&str; 4] = ["Requires", "Requisite", "BindsTo", "PartOf"];

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Restarts {
    pub sure: BTreeSet<String>,
    /// It depends on the node: on whether the unit runs, or on what a value or a package turns out to be.
    pub possible: BTreeSet<String>,
}

#[derive(Default)]
struct Paths(BTreeSet<String>);

impl Paths {
    /// Whether one is at or below `path`, or is an archive that holds it.
    fn touch(&self, path: &str) -> bool {
        let start = format!("{path}/");
        let mut above = folders_above(path).chain([path]);
        above.any(|part| self.0.contains(part))
            || self.0.range(start.clone()..).next().is_some_and(|it| it.starts_with(&start))
    }
}

impl<'a> Sides<'a> {
    /// Every hole that a step of the new plan fills.
    fn holes_of(&self, step: &Step) -> Vec<(&'a HoleName, &'a crate::bundle::Hole)> {
        let rendered = step.action.writes().filter(|(_, written)| *written == Written::Rendered);
        let template = rendered.and_then(|(path, _)| Template::parse(self.new.file(path)?).ok());
        self.update.new.holes.behind(holes_in(step.action.templates().into_iter().chain(&template)))
    }

    /// The steps of the new plan that use a build-time secret.
    pub(super) fn users_of(&self, secret: &str) -> impl Iterator<Item = &'a Step> {
        let is_it =
            move |source: &Source| matches!(source, Source::File(path) if path_below(path, SECRET_DIR) == Some(secret));
        self.update.new.steps().filter(move |step| self.holes_of(step).iter().any(|(_, hole)| is_it(&hole.source)))
    }

    /// The paths that the update surely writes anew, and those that it may.
    fn rewritten(&self) -> (Paths, Paths) {
        let (mut sure, mut possible) = (Paths(self.update.dropped_files()), Paths::default());
        sure.0.extend(self.changed_files.iter().cloned());
        for (before, after) in &self.changed_entries {
            match (before, after) {
                (_, Some(Entry::File { path, .. })) => drop(sure.0.insert(path.to_string())),
                (Some(_), Some(Entry::Fingerprint(name, _))) => {
                    let files = self.users_of(name).filter_map(|step| step.action.path()).map(ToString::to_string);
                    sure.0.extend(files.chain(name.starts_with('/').then(|| name.clone())));
                }
                (_, Some(Entry::Step(_, step))) if !has_same_result(*before, step) => {
                    let written = step.action.writes().filter(|(_, written)| *written != Written::Directory);
                    sure.0.extend(written.map(|(path, _)| path.to_string()));
                }
                _ => {}
            }
        }
        for step in self.update.new.steps() {
            let Some(path) = step.action.path() else { continue };
            let has_new_hole = |(name, hole): &(&HoleName, _)| self.update.old.holes.holes.get(*name) != Some(*hole);
            if !step.can_repeat() && self.old_steps.has(&step.name) {
                sure.0.remove(&**path);
            } else if self.holes_of(step).iter().any(has_new_hole) || step.watch.iter().any(|path| sure.touch(path)) {
                possible.0.insert(path.to_string());
            }
        }
        (sure, possible)
    }

    pub(super) fn restarts(&self) -> Restarts {
        let (old, new) = (&self.update.old, &self.update.new);
        let (sure, possible) = self.rewritten();
        let mut found = Restarts::default();
        let mut runs_programs = false;
        for (task, step) in new.tasks.iter().flat_map(|(task, steps)| steps.iter().map(move |step| (task, step))) {
            let has_changed = |before: &Step| before != *step || step.reads().iter().any(|path| sure.touch(path));
            if !self.old_steps.get(task, &step.name).is_none_or(|before| step.can_repeat() && has_changed(before)) {
                continue;
            }
            runs_programs |= step.action.is_opaque();
            found.possible.extend(self.unit_of(task).filter(|_| task != MAIN_TASK));
            if let Action::Exec(exec) = &step.action
                && let [program, verb, unit] = &exec.command.iter().map(ToString::to_string).collect::<Vec<_>>()[..]
                && program == "systemctl"
                && verb == "restart"
            {
                found.sure.insert(if unit.contains('.') { unit.clone() } else { format!("{unit}.service") });
            }
        }
        found.possible.extend(self.daemons(&sure));

        let (before, after) = (known_units(old), known_units(new));
        let dropped = self.update.dropped_files();
        let of_dropped: BTreeSet<&str> = old.readers_of(&dropped).collect();
        let turned_off: BTreeSet<&UnitName> =
            new.unit_steps().flat_map(|it| it.mask.iter().chain(&it.disable)).collect();
        let is_new = |unit: &str| {
            !before.contains_key(unit) && own_unit_paths(unit).iter().any(|it| self.new.file(it).is_some())
        };
        let staying =
            after.iter().filter(|(unit, _)| unit.can_restart() && !turned_off.contains(*unit) && !is_new(unit));
        let staying: Vec<_> = staying.collect();
        let runs = |unit: &str| {
            before.get(unit).is_some_and(|it| it.is_started) && after.get(unit).is_some_and(|it| it.is_started)
        };
        for (unit, known) in &staying {
            let reads = |paths: &Paths| {
                own_unit_paths(unit).iter().map(|it| &**it).chain(known.reads.iter().copied()).any(|it| paths.touch(it))
            };
            let is_stale = reads(&sure) || of_dropped.contains(&***unit);
            // A command or a package may write what the bundle does not.
            let reads_others = runs_programs && known.reads.iter().any(|path| !self.is_written(path));
            if is_stale && runs(unit) {
                found.sure.insert(unit.to_string());
            } else if is_stale || reads(&possible) || reads_others {
                found.possible.insert(unit.to_string());
            }
        }
        let leaders: Vec<_> = staying.iter().map(|(unit, _)| (unit.to_string(), self.leaders_of(unit))).collect();
        loop {
            let count = found.sure.len() + found.possible.len();
            for (unit, leaders) in &leaders {
                if runs(unit) && !leaders.is_disjoint(&found.sure) {
                    found.sure.insert(unit.clone());
                } else if !leaders.is_disjoint(&found.sure) || !leaders.is_disjoint(&found.possible) {
                    found.possible.insert(unit.clone());
                }
            }
            if found.sure.len() + found.possible.len() == count {
                return Restarts { possible: &found.possible - &found.sure, ..found };
            }
        }
    }

    fn is_written(&self, path: &str) -> bool {
        let by_step = |step: &Step| step.action.path().is_some_and(|own| crate::bundle::is_within(path, own));
        self.new.file(path).is_some() || self.update.new.steps().any(by_step)
    }

    fn unit_of(&self, task: &str) -> Option<String> {
        self.new_entries.iter().find_map(|entry| match entry {
            Entry::Task(name, unit) if name == task => Some(unit.to_string()),
            _ => None,
        })
    }

    /// The units with which this one restarts.
    fn leaders_of(&self, unit: &str) -> BTreeSet<String> {
        let mut leaders = BTreeSet::from_iter(unit.strip_suffix(".service").map(|stem| format!("{stem}.socket")));
        for path in own_unit_paths(unit) {
            let start = &path[1..];
            let files = self.new.0.range(start.to_owned()..).take_while(|(name, _)| name.starts_with(start));
            for setting in files.flat_map(|(_, bytes)| settings_of(&String::from_utf8_lossy(bytes))) {
                leaders.extend(
                    setting.value.split_whitespace().filter(|_| FOLLOWS.contains(&&*setting.key)).map(str::to_owned),
                );
            }
        }
        leaders
    }

    /// Only the node knows a package's units and files, so this goes by their names.
    fn daemons(&self, changed: &Paths) -> Vec<String> {
        let [before, after] = [&self.update.old, &self.update.new].map(|outline| {
            let wanted = outline
                .steps()
                .filter_map(|step| if let Action::Packages(it) = &step.action { Some(it) } else { None });
            wanted.flat_map(|packages| &packages.install).collect::<BTreeMap<_, _>>()
        });
        let has_new_settings = |name: &str| {
            let stems = [name, name.split('-').next().unwrap_or(name)];
            let places = stems.map(|it| {
                [
                    format!("/etc/{it}"),
                    format!("/etc/{it}.conf"),
                    format!("/etc/default/{it}"),
                    format!("/etc/sysconfig/{it}"),
                ]
            });
            places.iter().flatten().any(|place| changed.touch(place))
        };
        let packages = after
            .iter()
            .filter(|(name, version)| before.get(*name).is_some_and(|old| old != *version || has_new_settings(name)));
        let known = known_units(&self.update.new);
        let is_tool =
            |name: &str| Distribution::value_variants().iter().any(|it| it.profile().programs.contains(&name));
        let packages = packages.filter(|(name, _)| !is_tool(name) || known.contains_key(&*format!("{name}.service")));
        let named = known.keys().filter(|unit| {
            own_unit_paths(unit).iter().all(|path| self.new.file(path).is_none())
                && has_new_settings(NameParts::of(unit).prefix)
        });
        packages.map(|(name, _)| format!("{name}.service")).chain(named.map(|unit| unit.to_string())).collect()
    }
}

/// A download that has only moved is not fetched again.
fn has_same_result(before: Option<&Entry>, after: &Step) -> bool {
    let Some(Entry::Step(_, before)) = before else { return false };
    let (Action::Fetch(old), Action::Fetch(new)) = (&before.action, &after.action) else {
        return before.action == after.action;
    };
    let has_same_pins = old.pins.iter().map(|pin| pin.sha256).eq(new.pins.iter().map(|pin| pin.sha256));
    has_same_pins && (old.mode, &old.owner, &old.unpack) == (new.mode, &new.owner, &new.unpack)
}

#[derive(Default)]
struct Known<'a> {
    is_started: bool,
    reads: Vec<&'a str>,
}

fn known_units<'a>(outline: &Outline<'a>) -> BTreeMap<UnitName, Known<'a>> {
    let mut known = BTreeMap::<_, Known<'_>>::new();
    for units in outline.unit_steps() {
        units.start.iter().for_each(|unit| known.entry(unit.clone()).or_default().is_started = true);
        for (unit, paths) in &units.restart {
            known.entry(unit.clone()).or_default().reads.extend(paths.iter().map(|path| &**path));
        }
    }
    known
}
