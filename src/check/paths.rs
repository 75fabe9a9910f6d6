//! Rules over where things go.

use std::collections::BTreeMap;

use crate::blueprint::{Blueprint, Compiled, PATH_CONFLICT};
use crate::bundle::{AbsPath, RESERVED, Reserved, Written, path_below};
use crate::diagnostic::{Report, Span};
use crate::source::codes::VALUE_INVALID;

crate::diagnostic::codes! {
    PATH_READ_ONLY = Error "path-read-only",
        "The system cannot write this path: `/usr` is read-only on Flatcar and Fedora CoreOS, and the kernel owns \
         `/proc`, `/sys` and `/dev`.";
    PATH_RESERVED = Error "path-reserved", "The executor keeps its plan, templates, secrets or journal at this path.";
    PATH_VOLATILE = Warning "path-volatile",
        "`/run` and `/tmp` are emptied at each boot, and a bundle is applied once, so this is gone after a reboot.";
}

/// Folders that every system has, and that no file or link can replace.
const SYSTEM_FOLDERS: [&str; 22] = [
    "/bin",
    "/boot",
    "/dev",
    "/etc",
    "/home",
    "/lib",
    "/opt",
    "/proc",
    "/root",
    "/run",
    "/sbin",
    "/sys",
    "/tmp",
    "/usr",
    "/usr/bin",
    "/usr/lib",
    "/usr/local",
    "/usr/local/bin",
    "/usr/sbin",
    "/var",
    "/var/lib",
    "/var/log",
];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    File,
    Download,
    Link,
    Directory,
    /// A download that is unpacked into a folder.
    Archive,
}

impl Kind {
    /// A rendered file is among the blueprint's files, and an edit claims no path.
    fn of(written: Written) -> Option<Self> {
        match written {
            Written::Directory => Some(Self::Directory),
            Written::Link => Some(Self::Link),
            Written::Download => Some(Self::Download),
            Written::Archive => Some(Self::Archive),
            Written::Rendered | Written::Lines => None,
        }
    }

    fn is_folder(self) -> bool {
        matches!(self, Self::Directory | Self::Archive)
    }

    fn name(self) -> &'static str {
        match self {
            Self::File => "a file",
            Self::Download | Self::Archive => "a download",
            Self::Link => "a link",
            Self::Directory => "a directory",
        }
    }
}

pub(super) fn check(compiled: &Compiled<'_>, report: &mut Report) {
    let files = compiled.blueprint.files.iter().map(|(path, file)| (path, Kind::File, file.origin));
    let made = compiled.blueprint.steps().filter_map(|step| {
        let (path, written) = step.action.writes()?;
        Some((path, Kind::of(written)?, step.span))
    });
    let mut claims: BTreeMap<&str, (Kind, Span)> = BTreeMap::new();
    for (path, kind, span) in files.chain(made) {
        check_place(compiled, path, kind, span, report);
        let Some((other, other_span)) = claims.insert(path, (kind, span)) else { continue };
        if !(kind.is_folder() && other.is_folder() && (kind, other) != (Kind::Archive, Kind::Archive)) {
            let message = format!("{path} is both {} and {}", other.name(), kind.name());
            report.add(PATH_CONFLICT, span, message, "give each a path of its own").also(other_span, other.name());
        }
    }
    // In sorted order a path's folders come before it, with only paths that start like them in between.
    let mut earlier: Vec<(&str, Kind, Span)> = Vec::new();
    for (path, (kind, span)) in claims {
        earlier.retain(|(start, ..)| path.starts_with(start));
        for &(folder, above, above_span) in earlier.iter().filter(|(start, ..)| path[start.len()..].starts_with('/')) {
            // Files are written after links, and so can lie behind one.
            if !above.is_folder() && (above, kind) != (Kind::Link, Kind::File) {
                let message = format!("{path} lies under {folder}, which is {}", above.name());
                report.add(PATH_CONFLICT, span, message, "move one of them").also(above_span, above.name());
            }
        }
        earlier.push((path, kind, span));
    }
    for (path, target) in &compiled.node.settings.links {
        if target.is_empty() || *target.value == *path.value {
            let help = "write the path that it leads to";
            report.add(VALUE_INVALID, target.span, format!("the link {path} has no target but itself"), help);
        }
    }
}

fn is_reserved(blueprint: &Blueprint, path: &AbsPath, kind: Kind) -> bool {
    let takes_folder =
        matches!(kind, Kind::File | Kind::Download) && RESERVED.iter().any(|(own, _)| path_below(own, path).is_some());
    match Reserved::of(path) {
        Some(Reserved::Own | Reserved::Supplies) => true,
        Some(Reserved::State) => blueprint.files.get(path).is_some_and(|file| file.written_in.is_none()),
        None => takes_folder,
    }
}

fn check_place(
    Compiled { node, blueprint }: &Compiled<'_>,
    path: &AbsPath,
    kind: Kind,
    span: Span,
    report: &mut Report,
) {
    let os = node.system();
    let is_in = |folders: &[&str]| folders.iter().any(|folder| path.is_under(folder));
    let is_system_folder = SYSTEM_FOLDERS.contains(&&**path);
    if is_system_folder && !kind.is_folder() {
        let message = format!("{path} is one of the system's folders");
        report.add(PATH_CONFLICT, span, message, format!("give the whole path, such as {path}/NAME"));
    } else if is_in(&["/proc", "/sys", "/dev"]) && !is_in(&["/dev/shm"]) {
        let help = "use `sysctls`, or a command under `run`";
        report.add(PATH_READ_ONLY, span, format!("{path} belongs to the kernel, and cannot be replaced"), help);
    } else if !os.is_writable(path) {
        let name = path.rsplit('/').next().unwrap_or_default();
        let help = format!("put programs in {0}, as in {0}/{name}, and anything else under /etc or /var", os.bin_dir);
        report.add(PATH_READ_ONLY, span, format!("{path} is read-only on {}", os.name), help);
    } else if is_reserved(blueprint, path, kind) {
        report.add(PATH_RESERVED, span, format!("{path} is the executor's own"), "choose another path");
    } else if is_in(&["/run", "/var/run", "/tmp", "/dev/shm"]) && kind != Kind::Directory {
        let help = "put it under /etc, /var or /opt, unless only the first boot needs it";
        report.add(PATH_VOLATILE, span, format!("{path} is gone after a reboot"), help);
    }
}
