//! Rules over where things go.

use std::collections::{BTreeMap, BTreeSet};

use crate::blueprint::{Blueprint, Compiled, PATH_CONFLICT};
use crate::bundle::{AbsPath, RESERVED, Reserved, STATE_DIR, Written, folders_above, is_within, path_below};
use crate::diagnostic::{Report, Span};
use crate::profile::layout;
use crate::resolve::Node;
use crate::source::codes::VALUE_INVALID;

crate::diagnostic::codes! {
    PATH_READ_ONLY = Error "path-read-only",
        "The system cannot write this path: `/usr` is read-only on Flatcar and Fedora CoreOS, and the kernel owns \
         `/proc`, `/sys` and `/dev`.";
    PATH_RESERVED = Error "path-reserved", "The executor keeps its plan, templates, secrets or journal at this path.";
    PATH_VOLATILE = Warning "path-volatile",
        "`/run`, `/tmp` and `/dev/shm` are emptied at each boot, and a bundle is applied once, so this is gone after a reboot.";
    PATH_TAKEN = Warning "path-taken",
        "A stock image has a folder where the manifest wants a file or link, or a file where it needs a folder.";
    PATH_ALIAS = Warning "path-alias", "Two paths are one, since a folder on the way is a link, as `/bin` is to `/usr/bin`.";
    PATH_SHARED = Warning "path-shared", "The system or the executor writes here too, so what was reviewed may not last.";
}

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

    fn can_share_with(self, other: Self) -> bool {
        self.is_folder() && other.is_folder() && (self, other) != (Self::Archive, Self::Archive)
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
    let of_accounts = folders_of_accounts(&compiled.node);
    for (path, kind, span) in files.chain(made) {
        check_place(compiled, &of_accounts, path, kind, span, report);
        check_sharing(compiled, path, span, report);
        let Some((other, other_span)) = claims.insert(path, (kind, span)) else { continue };
        if !kind.can_share_with(other) {
            let message = format!("{path} is both {} and {}", other.name(), kind.name());
            report.add(PATH_CONFLICT, span, message, "give each a path of its own").also(other_span, other.name());
        }
    }
    check_aliases(compiled, &claims, report);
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

/// Finds the conflicts that show only once links are followed.
fn check_aliases(compiled: &Compiled<'_>, claims: &BTreeMap<&str, (Kind, Span)>, report: &mut Report) {
    let mut by_real: BTreeMap<String, &str> = BTreeMap::new();
    let carried = |path: &str| compiled.blueprint.files.get(path).filter(|file| file.written_in.is_none());
    for (&path, &(kind, span)) in claims {
        let real = compiled.node.real_path(path);
        let Some(other) = by_real.insert(real.clone(), path) else { continue };
        let (other_kind, other_span) = claims[other];
        // The executor accepts no bundle of which a carried file has another's content.
        let is_refused = carried(path).zip(carried(other)).is_some_and(|(one, two)| one.content != two.content);
        if !kind.can_share_with(other_kind) {
            let code = if is_refused { PATH_CONFLICT } else { PATH_ALIAS };
            let message = format!("{other} and {path} are both {real} on this node");
            report.add(code, span, message, "keep one of them").also(other_span, other_kind.name());
        }
    }
    for (real, &path) in &by_real {
        let above = folders_above(real).filter_map(|folder| by_real.get(folder));
        for &other in above.filter(|&&other| !claims[other].0.is_folder() && !is_within(path, other)) {
            let (kind, span) = claims[other];
            let message = format!("{path} is {real} on this node, and lies under {other}, which is {}", kind.name());
            report.add(PATH_ALIAS, claims[path].1, message, "move one of them").also(span, kind.name());
        }
    }
}

fn check_sharing(Compiled { node, blueprint, .. }: &Compiled<'_>, path: &AbsPath, span: Span, report: &mut Report) {
    let is_set = |(setting, folder): (&str, &str)| {
        let mut files = blueprint.files.iter().filter(|(path, _)| path.is_under(folder));
        files.any(|(_, file)| String::from_utf8_lossy(&file.content.shown()).replace(' ', "").contains(setting))
    };
    if !node.settings.files.contains_key(path) {
        return;
    }
    let rewriter = node.system().rewriter_of(path, node.platform_choice());
    if let Some(rewriter) = rewriter.filter(|it| !it.stopped_by.is_some_and(is_set)) {
        report.add(PATH_SHARED, span, format!("{} writes {path} again and again", rewriter.name), rewriter.fix);
    } else if layout::ACCOUNT_FILES.contains(&&**path) {
        let message = format!("{path} holds the image's accounts, and changes with each new one");
        report.add(PATH_SHARED, span, message, "declare accounts under `users`");
    }
}

/// The real paths of the folders that come with the node's accounts, and of those above them.
fn folders_of_accounts(node: &Node<'_>) -> BTreeSet<String> {
    let with_home = node.settings.users.iter().filter(|(_, user)| !user.system || user.home.is_some());
    let residents = with_home.map(|(name, _)| &***name).chain(node.default_user());
    let with_keys = node.settings.users.iter().filter(|(_, user)| !user.ssh_keys.is_empty());
    let for_keys = with_keys.map(|(name, _)| format!("{}/.ssh", node.home_of(name)));
    let homes = residents.map(|name| node.home_of(name).to_string());
    let mut folders = BTreeSet::new();
    for real in homes.chain(for_keys).map(|folder| node.real_path(&folder)) {
        folders.extend(folders_above(&real).map(str::to_owned));
        folders.insert(real);
    }
    folders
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
    Compiled { node, blueprint, .. }: &Compiled<'_>,
    of_accounts: &BTreeSet<String>,
    path: &AbsPath,
    kind: Kind,
    span: Span,
    report: &mut Report,
) {
    let os = node.system();
    let real = node.real_path(path);
    let is_link = os.links().any(|(link, _)| **path == *link);
    let is_usual =
        || os.is_usual_folder(path) || real != **path && os.is_usual_folder(&real) || of_accounts.contains(&real);
    let is_folder_there = if is_link { kind != Kind::Link } else { is_usual() };
    if layout::is_certain_folder(path) && !kind.is_folder() {
        let message = format!("{path} is one of the system's folders");
        report.add(PATH_CONFLICT, span, message, format!("give the whole path, such as {path}/NAME"));
    } else if layout::is_the_kernels(path) {
        let help = "use `sysctls`, or a command under `run`";
        report.add(PATH_READ_ONLY, span, format!("{path} belongs to the kernel, and cannot be replaced"), help);
    } else if !os.is_writable(path) {
        let name = path.rsplit('/').next().unwrap_or_default();
        let help = format!("put programs in {0}, as in {0}/{name}, and anything else under /etc or /var", os.bin_dir);
        report.add(PATH_READ_ONLY, span, format!("{path} is read-only on {}", os.name), help);
    } else if is_reserved(blueprint, path, kind) {
        report.add(PATH_RESERVED, span, format!("{path} is the executor's own"), "choose another path");
    } else if is_within(&real, STATE_DIR) && node.supplies(path) {
        report.add(PATH_SHARED, span, format!("the executor keeps its records in {STATE_DIR}"), "choose another path");
    } else if !kind.is_folder() && is_folder_there {
        let message = format!("{path} is a folder on {}, and {} cannot replace one", os.title, kind.name());
        report.add(PATH_TAKEN, span, message, format!("give the whole path, such as {path}/NAME"));
    } else if let Some(file) = layout::usual_file_at(&real).filter(|file| kind.is_folder() || **file != real) {
        report.add(PATH_TAKEN, span, format!("{file} is a file on {}, and no folder", os.title), "choose another path");
    } else if layout::is_volatile(&real) && kind != Kind::Directory {
        let help = "put it under /etc, /var or /opt, unless only the first boot needs it";
        report.add(PATH_VOLATILE, span, format!("{path} is gone after a reboot"), help);
    }
}
