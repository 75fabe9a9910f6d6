//! Tasks: lists of steps, each run by a unit of its own.

use std::fmt;

use super::Builder;
use crate::bundle::{FINAL_FAULT_STATUS, MAIN_TASK, UnitName};
use crate::diagnostic::Span;
use crate::resolve::Cluster;
use crate::syntax::unit::{self, UnitFile};

/// A task that a unit runs. Only `Builder::task` makes one, so no step can be added to a task that nothing runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskId(&'static str);

impl TaskId {
    /// The bootstrap unit's.
    pub const MAIN: Self = Self(MAIN_TASK);

    pub fn unit(self, cluster: &Cluster) -> UnitName {
        if self == Self::MAIN { cluster.bootstrap_unit() } else { cluster.service(self.0) }
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl Builder<'_> {
    /// Adds a task, and the unit `PREFIX-NAME.service` that runs it on every boot. `order` adds what the unit follows.
    pub fn task(
        &mut self,
        name: &'static str,
        description: &str,
        order: impl FnOnce(UnitFile) -> UnitFile,
        origin: Span,
    ) -> TaskId {
        let task = TaskId(name);
        let command = unit::command([&*self.node.system().executor_path(), "task", name]);
        self.unit(&task.unit(self.node.cluster), order(task_unit(description, &[command])), origin);
        self.tasks.insert(task);
        task
    }

    /// The task of this name, if it has been added.
    pub fn find_task(&self, name: &'static str) -> Option<TaskId> {
        self.tasks.get(&TaskId(name)).copied()
    }
}

/// `commands` are in systemd's syntax, and the last runs the executor.
pub(super) fn task_unit(description: &str, commands: &[String]) -> UnitFile {
    let mut unit = UnitFile::new(description)
        .detached()
        .unit("StartLimitIntervalSec", 0)
        .service("Type", "oneshot")
        .service("RemainAfterExit", "yes");
    for command in commands {
        unit = unit.service("ExecStart", command);
    }
    unit.service("Restart", "on-failure")
        .service("RestartSec", 5)
        .service("RestartPreventExitStatus", FINAL_FAULT_STATUS)
        .on_console()
        .installed()
}
