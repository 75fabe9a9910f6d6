//! Holds the restarts that `swc-gen diff` predicts to those that systemd logs.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Node;

impl Node {
    /// The units that systemd has started in this boot, after a cursor if one is given.
    fn started(&self, after: &str) -> BTreeSet<String> {
        let lines = self.journal(&format!("{after} _PID=1 JOB_TYPE=start JOB_RESULT=done -o cat --output-fields=UNIT"));
        let kinds = [".service", ".socket", ".timer", ".path"];
        lines.lines().filter(|unit| kinds.iter().any(|kind| unit.ends_with(kind))).map(str::to_owned).collect()
    }

    /// Runs `update`, and gives the units that it started again. `action` is the node's entry in the JSON of `diff`.
    #[track_caller]
    pub fn assert_restarts(&self, action: &Value, update: impl FnOnce()) -> BTreeSet<String> {
        let listed = |key: &str| -> BTreeSet<String> {
            action[key].as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
        };
        let (sure, possible) = (listed("restarts"), listed("mayRestart"));
        let mut before = self.started("");
        // The journal lacks the start of a unit that came up before journald.
        let active = self.sh("systemctl list-units --state=active --plain --no-legend --full | cut -d' ' -f1");
        before.extend(active.lines().map(str::to_owned));
        let cursor = self.journal("-n1 --show-cursor | sed -n 's/^-- cursor: //p'");
        update();
        self.settle();
        let mut again = &before & &self.started(&format!("--after-cursor='{cursor}'"));
        // The system starts these on demand.
        again.retain(|unit| {
            !["systemd-hostnamed.", "modprobe@", "user@", "user-runtime-dir@"].iter().any(|it| unit.starts_with(it))
        });
        assert!(
            sure.is_subset(&again) && again.is_subset(&(&sure | &possible)),
            "{again:?} restarted, and diff said {action}"
        );
        again
    }
}
