//! The fixed paths on a node.

/// Holds what a bundle brings for the executor.
pub const BUNDLE_DIR: &str = "/etc/swc";
/// Where the plan lies, in the bundle and on the node.
pub const PLAN_PATH: &str = "/etc/swc/plan.json";
/// A file that the executor must write waits here, under its real path.
pub const TEMPLATE_DIR: &str = "/etc/swc/templates";
/// Build-time secrets travel here, one to a file, and nowhere else in the bundle.
pub const SECRET_DIR: &str = "/etc/swc/secrets";
/// The executor's journal and markers.
pub const STATE_DIR: &str = "/var/lib/swc";
/// Exists once the executor has found the bundle whole and synced it. Until then a carrier may write it again.
pub const RECEIVED_PATH: &str = "/var/lib/swc/received";
/// Exists once the task `main` is complete.
pub const DONE_PATH: &str = "/var/lib/swc/done";
/// What the bundle's files have replaced, each under the SHA-256 of its path.
pub const REPLACED_DIR: &str = "/var/lib/swc/replaced";
/// Second copies that Ignition writes, of files that a unit may change before the executor has seen them.
pub const SPARE_DIR: &str = "/var/lib/swc/spare";
/// The script that installs a delivered executor.
#[cfg(feature = "compiler")]
pub const INSTALLER_PATH: &str = "/etc/swc/executor.sh";
/// Holds the executors that a bundle embeds.
#[cfg(feature = "compiler")]
pub const EMBEDDED_DIR: &str = "/etc/swc/executor";

/// Where a secret of the kind `credential` is looked for, after the unit's own credentials.
pub const CREDENTIAL_DIRS: [&str; 3] = ["/run/credentials/@system", "/etc/credstore", VOLATILE_CREDENTIALS];
/// The one of those that anyone with root may fill, and that a reboot empties.
pub const VOLATILE_CREDENTIALS: &str = "/run/credstore";

/// Where a bundle's units go.
pub const UNIT_DIR: &str = "/etc/systemd/system";
/// Where systemd looks for units, in order.
pub const UNIT_DIRS: [&str; 4] =
    [UNIT_DIR, "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system"];

/// Where systemd looks for a program that is named without a path.
pub const SEARCH_PATH: [&str; 4] = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin"];

/// A `PATH` for any system, even one whose `/bin` is not `/usr/bin`.
pub fn full_search_path() -> String {
    format!("{}:/sbin:/bin", SEARCH_PATH.join(":"))
}

/// Where the template of the file at `path` lies.
pub fn template_path(path: &str) -> String {
    format!("{TEMPLATE_DIR}{path}")
}

/// What follows `folder` and its slash, if `path` lies strictly below it.
#[inline]
pub fn path_below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    // Most pairs fail the cheaper tests, which come first.
    let (start, rest) = path.split_at_checked(folder.len())?;
    rest.strip_prefix('/').filter(|_| start.bytes().next_back() == folder.bytes().next_back() && start == folder)
}

/// Whether `path` is `folder`, or lies below it.
#[inline]
pub fn is_within(path: &str, folder: &str) -> bool {
    path == folder || path_below(path, folder).is_some()
}

/// The folders of a path, from the outermost. The root is among them, as an empty text.
pub fn folders_above(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    (0..path.len()).filter(|at| path.as_bytes()[*at] == b'/').map(|at| &path[..at])
}

/// An absolute path without `.`, `..` or empty parts. It follows no links.
#[cfg(feature = "compiler")]
pub fn normal_path(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("/{}", parts.join("/"))
}

/// The last part of a path.
#[cfg(feature = "compiler")]
pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// If a link at `path` would climb above the root on its way to `target`, the part of `target` after it last does.
/// The kernel stays at the root, and goes on from there.
pub fn past_the_root<'a>(path: &str, target: &'a str) -> Option<&'a str> {
    let mut depth = if target.starts_with('/') { 0 } else { path.matches('/').count().saturating_sub(1) };
    let mut rest = target;
    let mut past = None;
    for part in target.split('/') {
        rest = rest.get(part.len() + 1..).unwrap_or_default();
        match part {
            ".." if depth == 0 => past = Some(rest),
            ".." => depth -= 1,
            "" | "." => {}
            _ => depth += 1,
        }
    }
    past
}

/// Why a manifest cannot have a path, or anything below it.
#[derive(Clone, Copy, PartialEq)]
pub enum Reserved {
    /// The executor writes it.
    Own,
    /// The compiler fills it for the executor.
    Supplies,
    /// It holds the executor's records, so no file of a bundle may lie in it. A step may write there.
    State,
}

/// The first entry that fits a path counts.
pub const RESERVED: [(&str, Reserved); 6] = [
    (PLAN_PATH, Reserved::Own),
    (RECEIVED_PATH, Reserved::Own),
    (DONE_PATH, Reserved::Own),
    (TEMPLATE_DIR, Reserved::Supplies),
    (SECRET_DIR, Reserved::Supplies),
    (STATE_DIR, Reserved::State),
];

impl Reserved {
    pub fn of(path: &str) -> Option<Self> {
        RESERVED.into_iter().find(|(own, _)| is_within(path, own)).map(|(_, why)| why)
    }
}

/// The empty file by which a bundle says that the node can do without `device`. The plan's format 1 has no such field.
pub fn optional_marker(device: &str) -> String {
    format!("/etc/swc/optional{device}")
}

/// Where a file lies below the downloads folder, and so below `delivery.baseUrl`.
#[cfg(feature = "compiler")]
pub fn published_path(sha256: impl std::fmt::Display, name: &str) -> String {
    format!("{sha256}/{name}")
}
