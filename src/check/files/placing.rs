//! Whether a program reads a file at all: by its name, its place and its mode.

use super::table::{self, Demand, Names};
use super::{FILE_IGNORED, FILE_INVALID, FILE_MODE, Format, KnownFile};
use crate::blueprint::{Compiled, mentions};
use crate::bundle::{Invalid, path_below};
use crate::diagnostic::Report;
use crate::distribution::rules::raw;
use crate::manifest::Role;
use crate::resolve::Node;

/// Whoever gives a file one of these endings means it to be skipped.
const SET_ASIDE: &str = ".bak .disabled .dist .example .md .off .old .orig .sample .save .skip ~";
/// Endings that people take for each other.
const DOCUMENTS: &str = ".yaml .yml .json .toml .conf";
const LONGEST_INTERFACE: usize = 15;

/// Gives whether the file's text counts.
pub(super) fn check(compiled: &Compiled<'_>, file: &KnownFile, report: &mut Report) -> bool {
    let name = file.name();
    let is_set_aside = name.starts_with('.') || name.starts_with("README") || table::has_ending(name, SET_ASIDE);
    let is_read_anyway = file.reader.format == Format::StaticPod && !name.starts_with('.');
    if file.is_in_folder && is_set_aside && !is_read_anyway {
        return false;
    }
    if let Err(Invalid { cause, fix }) = check_name(&compiled.node, file).and_then(|()| check_place(compiled, file)) {
        if !is_named_elsewhere(compiled, &file.path) {
            let diagnostic =
                report.add(FILE_IGNORED, file.origin, format!("{cause}, so {} has no effect", file.path), fix);
            diagnostic.confidential = file.reading.may_hold_secret;
        }
        return false;
    }
    if file.reader.format == Format::WireGuard && name.len() > LONGEST_INTERFACE + ".conf".len() {
        if is_started(compiled, name) {
            let message = format!("wg-quick names the interface after {}, and this name is too long", file.path);
            report.add(FILE_INVALID, file.origin, message, "use at most 15 characters before `.conf`");
        }
        return false;
    }
    if let Err(Invalid { cause, fix }) = check_mode(file) {
        report.add(FILE_MODE, file.origin, cause, fix).confidential = file.reading.may_hold_secret;
    }
    true
}

fn is_started(compiled: &Compiled<'_>, name: &str) -> bool {
    compiled.blueprint.units.contains_key(&*format!("wg-quick@{}.service", name.trim_end_matches(".conf")))
}

fn check_name(node: &Node<'_>, file: &KnownFile) -> Result<(), Invalid> {
    let (name, program) = (file.name(), file.reader.program);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    let (reads, better) = match file.reader.names {
        _ if !file.is_in_folder => return Ok(()),
        Names::Endings(endings) if !table::has_ending(name, endings) => {
            let ending = endings.split(' ').next().unwrap_or_default();
            (format!("that end in `{}`", endings.replace(' ', "` or `")), format!("{stem}{ending}"))
        }
        Names::Apt(ending) if name.contains('.') && !name.ends_with(ending) => {
            (format!("that end in `{ending}` or have no dot"), format!("{stem}{ending}"))
        }
        Names::WithoutDot if name.contains('.') => ("without a dot".to_owned(), stem.replace('.', "-")),
        Names::RunParts if table::has_apt(node.system()) && !name.chars().all(is_plain) => {
            ("of letters, digits, `-` and `_`".to_owned(), stem.replace(|c| !is_plain(c), "-"))
        }
        _ => return Ok(()),
    };
    Err(Invalid::new(format!("{program} reads only names {reads}"), format!("name it `{better}`")))
}

fn check_place(compiled: &Compiled<'_>, file: &KnownFile) -> Result<(), Invalid> {
    let node = &compiled.node;
    if file.path == "/etc/sysctl.conf" && !node.system().reads_sysctl_conf && !compiled.is_scripted("sysctl") {
        let cause = "systemd reads only sysctl.d, into which Debian 13 no longer links this file";
        return Err(Invalid::new(cause, "use `sysctls`, or a file such as /etc/sysctl.d/99-local.conf"));
    }
    if file.reader.format == Format::Objects && node.cluster.kubernetes.is_some() && node.member.role == Role::Worker {
        let has_no_server = node.cluster.network.as_ref().is_some_and(|network| network.made_elsewhere);
        let own = node.member.layers.0.last().and_then(|layer| layer.tree.get_in(["files", &file.path]));
        // In a shared layer it also reaches the control planes.
        if own.is_some() || has_no_server {
            return Err(Invalid::new("only a control plane applies this folder", "use `kubernetes.manifests`"));
        }
    }
    Ok(())
}

/// A file that another one includes, or a command uses, may have any name.
fn is_named_elsewhere(compiled: &Compiled<'_>, path: &str) -> bool {
    let names = |text: &str| mentions::names(text, path);
    let mut others = compiled.node.settings.files.keys().filter(|other| *other.value != *path);
    let in_file = |other| std::str::from_utf8(&compiled.blueprint.files.get(other)?.content.shown()).ok().map(names);
    let settings = compiled.node.tree.entries().iter().filter(|entry| entry.key.as_str() != Some("files"));
    let is_carrier = |entry: &&crate::source::Entry| matches!(entry.key.as_str(), Some("cloudInit" | "ignition"));
    // A carrier's entry names its own path.
    let uses = |text: &str, in_carrier: bool| names(text) && !(in_carrier && text == path);
    others.any(|other| in_file(&other.value) == Some(true))
        || settings
            .clone()
            .any(|entry| entry.value.any(&mut |tree| tree.as_str().is_some_and(|text| uses(text, is_carrier(&entry)))))
}

fn check_mode(file: &KnownFile) -> Result<(), Invalid> {
    let KnownFile { path, mode, owner, .. } = file;
    let (program, bits) = (file.reader.program, mode.bits());
    match file.reader.mode {
        _ if file.is_appended => Ok(()),
        Demand::RootsWithout(_) if owner.user.is_some() => {
            Err(Invalid::new(format!("{program} skips {path}, since it is not root's"), "remove `owner`"))
        }
        Demand::RootsWithout(forbidden) if bits & forbidden != 0 => {
            let (verb, better) = if forbidden & 0o004 == 0 { ("write", 0o644 & bits) } else { ("read", 0o600) };
            let cause = format!("{program} skips {path}, since mode {mode} lets others {verb} it");
            Err(Invalid::new(cause, format!("give it `mode: \"{better:04o}\"`")))
        }
        Demand::ReadableBy(account) => {
            let is = |name: &Option<String>, bit: u32| name.as_deref() == Some(account) && bits & bit != 0;
            if bits & 0o004 != 0 || is(&owner.user, 0o400) || is(&owner.group, 0o040) {
                return Ok(());
            }
            let cause = format!("{program} runs as {account}, and cannot open {path} with mode {mode}");
            let group = format!("`group: {account}` and `mode: \"0640\"`");
            Err(Invalid::new(cause, format!("give it {}", if account == "_apt" { "`mode: \"0644\"`" } else { &group })))
        }
        Demand::Executable if bits & 0o100 == 0 => {
            let cause = format!("{program} runs only executable files, and {path} has mode {mode}");
            Err(Invalid::new(cause, "give it `mode: \"0755\"`"))
        }
        _ => Ok(()),
    }
}

/// Files that have no reader, but lie just beside a path that has one.
pub(super) fn misnamed(compiled: &Compiled<'_>, report: &mut Report) {
    let node = &compiled.node;
    for path in node.settings.files.keys().filter(|path| table::has_ending(path, DOCUMENTS)) {
        let usual = raw::at_default_place(node, path);
        if table::reader_of(&usual, node.system()).is_some() {
            continue;
        }
        let Some((program, fix)) = meant(compiled, &usual) else { continue };
        if !is_named_elsewhere(compiled, path) {
            report.add(FILE_IGNORED, path.span, format!("{program} does not read {path}"), fix);
        }
    }
}

fn meant(compiled: &Compiled<'_>, path: &str) -> Option<(&'static str, String)> {
    let (folder, name) = path.rsplit_once('/')?;
    if path_below(path, "/var/lib/k0s/manifests").is_some() {
        return Some(("k0s", format!("put it in a folder of its own, as /var/lib/k0s/manifests/STACK/{name}")));
    }
    if folder == "/etc/containerd/certs.d" {
        return Some(("containerd", format!("write {folder}/REGISTRY/hosts.toml")));
    }
    let stem = |name: &'_ str| name.rsplit_once('.').map(|(stem, _)| stem.to_owned());
    table::places_near(path).find_map(|(reader, place)| {
        let (pattern, own) = place.rsplit_once('/').filter(|_| table::has_ending(place, DOCUMENTS))?;
        let is_alike = || stem(own) == stem(name) || strsim::osa_distance(own, name) <= 1;
        let right = (table::fits(pattern, folder) && !own.ends_with(".conf") && is_alike())
            .then(|| format!("{folder}/{own}"))?;
        (!compiled.lists("files", &right)).then(|| (reader.program, format!("did you mean `{right}`?")))
    })
}
