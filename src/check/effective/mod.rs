//! Rules over the value that a node ends with, whether it comes from a key, a file, a drop-in or a carrier's settings.

mod containerd;
mod firewall;
mod kernel;
mod mounts;
mod resolvers;
mod ssh;

use std::collections::BTreeMap;

use super::files::{Format, KnownFile, Setting, Wins};
use crate::blueprint::Compiled;
use crate::bundle::{UNIT_DIR, path_below};
use crate::diagnostic::{Report, Span, Spanned};
use crate::feature::carrier;
use crate::syntax::unit::settings_of;

crate::diagnostic::codes! {
    SETTING_OVERRIDDEN = Warning "setting-overridden",
        "Two places give one setting different values, and the program that reads them keeps the other one.";
    NFT_FILE_FLUSH = Warning "nft-file-flush",
        "`flush ruleset` in a file of nftables.service erases the rules of kube-proxy and the CNI plugins at each reload.";
    MOUNT_NOEXEC = Error "mount-noexec", "A program that the node runs lies on a file system that is mounted with `noexec`.";
    RESOLVER_IN_CLUSTER_RANGE = Error "resolver-in-cluster-range",
        "The node's name server lies in the pod or service range, whose traffic the cluster takes for its own.";
    FETCH_UNREACHABLE = Warning "fetch-unreachable",
        "The node installs packages or downloads files, and its static interfaces give it no gateway or no name server.";
}

pub fn check(compiled: &Compiled<'_>, files: &[KnownFile], report: &mut Report) {
    kernel::check(compiled, files, report);
    let ssh_ports = ssh::check(compiled, files, report);
    firewall::check(compiled, files, &ssh_ports, report);
    mounts::check(compiled, files, report);
    resolvers::check(compiled, files, report);
    containerd::check(compiled, files, report);
}

/// A setting, and the file that gives it.
#[derive(Clone, Copy)]
struct Given<'a> {
    file: &'a KnownFile,
    setting: &'a Setting,
}

impl Given<'_> {
    fn span(self) -> Span {
        self.file.locate(self.setting.span)
    }
}

/// The files of a format in the order in which they are read. One in /etc hides those of its name elsewhere.
fn in_order(files: &[KnownFile], format: Format) -> Vec<&KnownFile> {
    let mut found: Vec<_> = files.iter().filter(|file| file.reader.format == format).collect();
    found.sort_by_key(|file| (file.name(), &file.path));
    found.dedup_by(|later, earlier| later.name() == earlier.name() && later.path != earlier.path);
    found
}

fn settings<'a>(files: impl IntoIterator<Item = &'a KnownFile>) -> impl Iterator<Item = Given<'a>> {
    files.into_iter().flat_map(|file| file.reading.settings.iter().map(move |setting| Given { file, setting }))
}

/// Each value that loses, with the one that takes its place. `all` are in the order in which they are read.
fn losers<T: Copy>(all: &[T], wins: Wins, pair: impl Fn(&T) -> (&str, &str)) -> Vec<(T, T)> {
    let mut winners: BTreeMap<&str, &T> = BTreeMap::new();
    for each in all {
        let winner = winners.entry(pair(each).0).or_insert(each);
        if wins == Wins::Last {
            *winner = each;
        }
    }
    let against = all.iter().map(|each| (*each, *winners[pair(each).0]));
    against.filter(|(each, winner)| pair(each).1 != pair(winner).1).collect()
}

/// The values of some directives in the units whose names pass `is_wanted`, by unit and in systemd's order.
fn directives(
    Compiled { node, blueprint, .. }: &Compiled<'_>,
    is_wanted: impl Fn(&str) -> bool,
    keys: &[&str],
) -> BTreeMap<String, Vec<Spanned<(String, String)>>> {
    let name_of = |path: &'_ str| Some(path_below(path, UNIT_DIR)?.to_owned());
    let unit_of = |name: &'_ str| name.split(".d/").next().unwrap_or(name).to_owned();
    let mut texts: BTreeMap<String, (String, Span)> = BTreeMap::new();
    for (path, file) in &blueprint.files {
        if let Some(name) = name_of(path).filter(|name| is_wanted(&unit_of(name))) {
            texts.insert(name, (String::from_utf8_lossy(&file.content.shown()).into_owned(), file.origin));
        }
    }
    for file in carrier::files(node) {
        if let Some(name) = name_of(&file.path).filter(|name| is_wanted(&unit_of(name))) {
            texts.insert(
                name,
                (String::from_utf8_lossy(&file.content.unwrap_or_default()).into_owned(), file.path.span),
            );
        }
    }
    let mut units: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for (name, (text, origin)) in texts {
        let found = settings_of(&text).into_iter().filter(|setting| keys.contains(&&*setting.key));
        let found = found.map(|setting| Spanned::new((setting.key.into_owned(), setting.value.into_owned()), origin));
        units.entry(unit_of(&name)).or_default().extend(found);
    }
    units
}

fn is_enabled(compiled: &Compiled<'_>, unit: &str) -> bool {
    compiled.blueprint.units.get_key_value(unit).is_some_and(|(name, unit)| unit.is_enabled(name))
}
