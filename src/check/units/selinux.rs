//! Programs in places where SELinux does not let systemd run them.

use super::unit::Unit;
use crate::blueprint::{Compiled, MOST_LINKS};
use crate::bundle::{AbsPath, SEARCH_PATH, file_name, is_within, normal_path};
use crate::diagnostic::Report;
use crate::resolve::Node;

crate::diagnostic::codes! {
    PROGRAM_PLACE = Warning "selinux-program-place",
        "SELinux labels a file by its path, and systemd may not run what is labelled as data, as under `/var`, `/srv`, \
         `/mnt` or a home. The unit would fail with status 203/EXEC. A link is judged by its target.";
}

/// What the targeted policy lets systemd run. Fedora CoreOS's `/opt` is `/var/opt`, which older policies take for data.
const PROGRAM_FOLDERS: [&str; 7] = ["/usr", "/opt", "/etc", "/run", "/root/bin", "/var/usrlocal", "/var/roothome/bin"];
/// By these the manifest shows that it sees to labels itself, or does without SELinux.
const OWN_SETTINGS: [&str; 7] =
    ["semanage", "chcon", "setenforce", "/etc/selinux/", "context=", "selinux=0", "enforcing=0"];
const COMMANDS: [&str; 7] =
    ["ExecCondition", "ExecStartPre", "ExecStart", "ExecStartPost", "ExecReload", "ExecStop", "ExecStopPost"];

pub fn check(compiled: &Compiled<'_>, unit: &Unit, report: &mut Report) {
    let node = &compiled.node;
    if !node.system().enforces_selinux
        || ["SELinuxContext", "RootDirectory", "RootImage"].iter().any(|key| unit.has(key))
    {
        return;
    }
    for mention in unit.mentions(&COMMANDS) {
        let Some(path) = unit.resolve(mention).and_then(|program| located(node, &program)) else { continue };
        let real = behind_links(node, &path);
        if PROGRAM_FOLDERS.iter().any(|folder| is_within(&real, folder)) {
            continue;
        }
        // What the image or a package brings may have a label of its own.
        let is_provided = node.settings.provided.programs.iter().any(|program| ***program == *path);
        let is_ours = !is_provided && (compiled.entry(&real).is_some() || node.is_on_disk(&real));
        if is_ours && !node.mentions_any(&OWN_SETTINGS) {
            let message = format!("SELinux on {} may not let systemd run {real}", node.system().title);
            let help = format!("put it at {}/{}", node.system().bin_dir, file_name(&real));
            report.add(PROGRAM_PLACE, mention.span(), message, help);
        }
    }
}

/// A bare name is known only if the manifest puts it on the search path.
fn located(node: &Node<'_>, program: &str) -> Option<String> {
    if program.starts_with('/') {
        return Some(program.to_owned());
    }
    SEARCH_PATH.iter().map(|folder| format!("{folder}/{program}")).find(|path| node.supplies(path))
}

fn behind_links(node: &Node<'_>, path: &str) -> String {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let real = node.real_path(&path);
        let target = |name: &str| node.settings.links.get(&name.parse::<AbsPath>().ok()?);
        path = match target(&path).or_else(|| target(&real)) {
            Some(target) if target.starts_with('/') => normal_path(target),
            Some(target) => normal_path(&format!("{real}/../{target}")),
            None => return real,
        };
    }
    path
}
