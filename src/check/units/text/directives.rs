//! Which directives each section has, from systemd 252 to 257.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::table::{self, Row};
use super::values::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Section {
    Unit,
    Install,
    Service,
    Socket,
    Timer,
    Path,
    Mount,
    Automount,
    Swap,
    Slice,
    Scope,
}

impl Section {
    pub const ALL: [Self; 11] = {
        use Section::*;
        [Unit, Install, Service, Socket, Timer, Path, Mount, Automount, Swap, Slice, Scope]
    };

    /// The section that units of a type, such as `service`, have beside `[Unit]` and `[Install]`.
    pub fn of_type(kind: &str) -> Option<Self> {
        Self::ALL[2..].iter().copied().find(|section| section.name().eq_ignore_ascii_case(kind))
    }

    pub fn name(self) -> &'static str {
        const NAMES: [&str; 11] =
            ["Unit", "Install", "Service", "Socket", "Timer", "Path", "Mount", "Automount", "Swap", "Slice", "Scope"];
        NAMES[self as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Directive {
    pub name: &'static str,
    pub kind: Kind,
    /// An empty value is allowed, and clears what was set before.
    pub resets: bool,
    /// Specifiers are replaced in its value.
    pub expands: bool,
    /// With a bad value the unit does not load, or cannot do its job.
    pub vital: bool,
}

static BY_SECTION: LazyLock<[HashMap<&str, Directive>; 11]> = LazyLock::new(|| {
    Section::ALL.map(|section| {
        let rows = table::GROUPS.iter().filter(|(sections, _)| sections.contains(&section)).flat_map(|(_, rows)| *rows);
        rows.flat_map(directives).map(|directive| (directive.name, directive)).collect()
    })
});

fn directives(&(traits, kind, names): &Row) -> impl Iterator<Item = Directive> {
    let has = move |one: u8| traits & one != 0;
    let resets = has(table::RESETS);
    let expands = has(table::EXPANDS);
    let vital = has(table::VITAL);
    names.split(' ').map(move |name| Directive { name, kind, resets, expands, vital })
}

pub fn find(key: &str, section: Section) -> Option<&'static Directive> {
    BY_SECTION[section as usize].get(key)
}

pub fn names(section: Section) -> impl Iterator<Item = &'static str> {
    BY_SECTION[section as usize].keys().copied()
}

/// The section that has `key`, in a unit whose own section is `own`.
pub fn home(key: &str, own: Option<Section>) -> Option<Section> {
    [Section::Unit, Section::Install].into_iter().chain(own).find(|&section| find(key, section).is_some())
}

/// Why systemd complains about a setting that it takes, and the fix.
pub fn deprecation(key: &str, value: &str) -> Option<(&'static str, &'static str)> {
    let obsolete = |fix| Some(("is obsolete", fix));
    match (key, value) {
        ("RequiresOverridable" | "RequisiteOverridable", _) => obsolete("use Requires= or Requisite="),
        ("CPUShares" | "StartupCPUShares", _) => obsolete("use CPUWeight= or StartupCPUWeight="),
        ("MemoryLimit", _) => obsolete("use MemoryMax="),
        ("BlockIOAccounting", _) => None,
        _ if key.contains("BlockIO") => obsolete("use IOWeight=, IODeviceWeight= or IOReadBandwidthMax= and its kin"),
        ("Capabilities" | "SysVStartPriority" | "IgnoreOnSnapshot" | "NetClass" | "BusPolicy", _) => {
            Some(("has been removed from systemd", "remove the line"))
        }
        ("KillMode", "none") => {
            Some(("should not be `none`, which leaves processes behind", "use `mixed` or `process`"))
        }
        ("User" | "Group" | "SocketUser" | "SocketGroup", "nobody") => Some((
            "should not be `nobody`, which owns unmapped files",
            "add a user under `users`, or set DynamicUser=yes",
        )),
        ("StandardOutput" | "StandardError", "syslog" | "syslog+console") => {
            Some(("no longer writes to syslog", "use `journal`, or remove the line"))
        }
        ("SystemCallFilter", _) if value.contains(':') && !value.starts_with('~') => {
            Some(("takes an error number only in a list of denied calls", "start the list with `~`, or drop the error"))
        }
        ("PIDFile" | "ListenStream" | "ListenDatagram" | "ListenSequentialPacket" | "ListenFIFO", _)
            if value.starts_with("/var/run/") =>
        {
            Some(("names a path below /var/run, which is a link", "write /run for /var/run"))
        }
        _ => None,
    }
}
