//! What becomes of a feature's commands and packages when an update drops its setting.
//!
//! An update removes files and stops units, but cannot undo a command. So a feature that runs one adds a unit that
//! undoes it as it is stopped for good, and gives the step a name that is listed here.

use super::Builder;
use crate::bundle::{UNIT_DIR, UnitName};
use crate::diagnostic::Span;
use crate::syntax::unit::{self, UnitFile};

pub const TRUST: &str = "put the trusted CAs in force";
pub const HOSTS: &str = "edit /etc/hosts";
pub const KERNEL_ARGUMENTS: &str = "set the kernel's arguments";
pub const SYSCTLS: &str = "set sysctls";
pub const MODULES: &str = "load kernel modules";
pub const AWAIT_API: &str = "wait for the API";
/// These start a name.
pub const IMPORT: &str = "import the images ";
pub const LABEL: &str = "label ";

/// Whether a node from which the step is dropped is as good as one that never had it, at least after a reboot.
pub fn leaves_nothing(step: &str) -> bool {
    [TRUST, HOSTS, KERNEL_ARGUMENTS, SYSCTLS, MODULES, AWAIT_API].contains(&step)
        || [IMPORT, LABEL].iter().any(|start| step.starts_with(start))
}

/// Whether the package is one that a setting brings, and that does nothing without it.
pub fn is_idle_alone(package: &str) -> bool {
    ["ca-certificates", "iproute", "iproute2", "keepalived", "nfs-common", "nfs-utils", "tzdata", "zstd"]
        .contains(&package)
}

/// A shell's test of whether the unit is to run at the next boot.
pub fn is_enabled(name: &UnitName) -> String {
    format!("test -L {UNIT_DIR}/multi-user.target.wants/{name}")
}

impl Builder<'_> {
    /// Adds `PREFIX-NAME.service`, which runs `script` when an update drops it. The bundle's files are still there.
    pub fn on_removal(&mut self, name: &str, what: &str, script: &str, origin: Span) {
        let cluster = self.node.cluster;
        let name = cluster.service(name);
        let stop = unit::command(["/bin/sh", "-c", &format!("{} || {{ {script}; }}", is_enabled(&name))]);
        let file = UnitFile::new(&format!("{} node: take back {what} once an update drops this", cluster.prefix()))
            .service("Type", "oneshot")
            .service("RemainAfterExit", "yes")
            .service("ExecStart", "true")
            .service("ExecStop", format!("-{stop}"))
            .service("TimeoutStopSec", "10min");
        self.unit(&name, file.installed(), origin);
    }
}
