//! The wait that comes between starting the units and the commands of stage `after-units`.

use std::collections::{BTreeMap, BTreeSet};

use super::directives::{PULLS_IN, UnitSettings};
use super::{Builder, exec, step};
use crate::bundle::{Action, Exec, Repeat, Step, UnitName, file_name};

/// These end only when raw `runcmd` has, which may itself wait for the executor.
const CLOUD_INIT: [&str; 2] = ["cloud-final.service", "cloud-init.target"];

/// It only watches the jobs, since starting a unit again would repeat one that has finished. It fails now and then,
/// so that `status` can say which units it waits for.
const SCRIPT: &str = r#"for _ in $(seq 100); do
  jobs=$(systemctl list-jobs --no-legend -- "$@") || exit
  [ -n "$jobs" ] || exit 0
  sleep 0.2
done
echo "still starting: $jobs"; exit 1"#;

impl Builder<'_> {
    /// `None` when there is no unit to wait for.
    pub(super) fn wait_for_units(&self, settings: &UnitSettings<'_>, started: &[UnitName]) -> Option<Step> {
        let names = settings.names();
        let endless = self.endless_units(settings, &names, started);
        let mut awaited = BTreeSet::new();
        let mut open: Vec<String> = started.iter().map(ToString::to_string).collect();
        while let Some(name) = open.pop() {
            if names.contains(&*name) && awaited.insert(name.clone()) {
                open.extend(settings.of(&name).units(&PULLS_IN));
            }
        }
        // A target follows all that it wants, and that is waited for in its own right.
        awaited.retain(|name| !endless.contains(name) && !name.ends_with(".target"));
        if awaited.is_empty() {
            return None;
        }
        let words = ["sh", "-c", SCRIPT, "sh"].into_iter().chain(awaited.iter().map(String::as_str));
        let action = Action::Exec(Exec { forever: true, ..exec(words) });
        // An update may bring a new command, and no change to these units.
        Some(Step { repeat: Repeat::Always, ..step("wait for units", action) })
    }

    /// The units that can wait without end or for the executor, and those that follow one.
    fn endless_units(
        &self,
        settings: &UnitSettings<'_>,
        names: &BTreeSet<UnitName>,
        started: &[UnitName],
    ) -> BTreeSet<String> {
        let mut open: Vec<String> = CLOUD_INIT.map(str::to_owned).into();
        let mut followers = BTreeMap::<String, Vec<String>>::new();
        for name in names {
            let unit = settings.of(name);
            let commands = ["ExecStartPre", "ExecStart", "ExecStartPost"].iter().flat_map(|key| unit.values(key));
            let mut commands = commands.collect::<Vec<_>>().into_iter();
            let runs_executor = commands.any(|line| line.split([' ', '"']).any(|word| file_name(word) == "swc-boot"));
            if runs_executor || self.out.units.get(name).is_some_and(|unit| unit.is_detached()) {
                open.push(name.to_string());
            }
            let mut earlier = unit.units(&["After"]);
            let mut later = unit.units(&["Before"]);
            if name.kind() == "target" {
                earlier.extend(unit.units(&PULLS_IN));
            }
            if started.contains(name) && unit.values("DefaultDependencies").is_empty() {
                later.extend(unit.units(&["WantedBy", "RequiredBy"]).into_iter().filter(|it| it.ends_with(".target")));
            }
            for other in earlier {
                followers.entry(other).or_default().push(name.to_string());
            }
            followers.entry(name.to_string()).or_default().extend(later);
        }
        let mut endless = BTreeSet::new();
        while let Some(name) = open.pop() {
            open.extend(followers.remove(&name).unwrap_or_default());
            endless.insert(name);
        }
        endless
    }
}
