//! Tasks: lists of steps, each run by a unit of its own.

use std::fmt;

use super::Builder;
use crate::bundle::{FINAL_FAULT_STATUS, MAIN_TASK, UnitName};
use crate::diagnostic::{Span, Spanned};
use crate::manifest::Name;
use crate::resolve::Cluster;
use crate::syntax::unit::{self, UnitFile};
use arrayvec::ArrayString;

/// A task that a unit runs. Only `Builder::task` makes one, so no step can be added to a task that nothing runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskId {
    name: &'static str,
    /// Tells apart the tasks of one kind.
    item: Option<ArrayString<{ Name::LONGEST }>>,
}

impl TaskId {
    /// The bootstrap unit's.
    pub const MAIN: Self = Self { name: MAIN_TASK, item: None };

    /// The unit of a task that is still to be added.
    pub fn unit_of(name: &str, cluster: &Cluster) -> UnitName {
        cluster.service(name)
    }

    pub fn unit(self, cluster: &Cluster) -> UnitName {
        if self == Self::MAIN { cluster.bootstrap_unit() } else { Self::unit_of(&self.to_string(), cluster) }
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.item {
            Some(item) => write!(f, "{}-{item}", self.name),
            None => f.write_str(self.name),
        }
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
        self.add_task(TaskId { name, item: None }, description, order, origin)
    }

    /// As `task`, for one of several. Its name is `KIND-ITEM`.
    pub fn task_for(
        &mut self,
        kind: &'static str,
        item: &Spanned<Name>,
        description: &str,
        order: impl FnOnce(UnitFile) -> UnitFile,
    ) -> TaskId {
        self.add_task(TaskId { name: kind, item: ArrayString::from(item).ok() }, description, order, item.span)
    }

    fn add_task(
        &mut self,
        task: TaskId,
        description: &str,
        order: impl FnOnce(UnitFile) -> UnitFile,
        origin: Span,
    ) -> TaskId {
        let command = unit::command([&*self.node.system().executor_path(), "task", &task.to_string()]);
        self.unit(&task.unit(self.node.cluster), order(task_unit(description, &[command])), origin);
        self.tasks.insert(task);
        task
    }

    /// The task of this name, if it has been added.
    pub fn find_task(&self, name: &'static str) -> Option<TaskId> {
        self.tasks.get(&TaskId { name, item: None }).copied()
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
