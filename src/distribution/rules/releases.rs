//! Which releases of Kubernetes have a flag or a feature gate.

use std::collections::BTreeMap;
use std::sync::LazyLock;

/// Lines of `SECTION FIRST LAST`, each followed by indented words. A section is a program, `gates` or `locked`.
const MEASURED: &str = include_str!("data/measured.txt");
pub const GATES: &str = "gates";
/// Earlier releases were measured by their help alone, which hides the gates that are stable.
const ALL_GATES_SINCE: u32 = 29;

/// What releases that cannot be installed have lost, from the upgrade checks of siderolabs/go-kubernetes (0caf1f2).
const REMOVED: [(&str, u32, &str); 8] = [
    ("kubelet", 27, "container-runtime master-service-namespace"),
    ("kube-controller-manager", 27, "enable-taint-manager pod-eviction-timeout"),
    (GATES, 26, "DynamicKubeletConfig"),
    ("kubelet", 35, "pod-infra-container-image"),
    (GATES, 35, "SizeMemoryBackedVolumes"),
    (GATES, 36, "CSIMigrationPortworx HonorPVReclaimPolicy InTreePluginPortworxUnregister"),
    (ADMISSION, 25, "PodSecurityPolicy"),
    (ADMISSION, 30, "SecurityContextDeny"),
];
pub const ADMISSION: &str = "admission plugins";

#[derive(Clone, Copy)]
struct Row {
    first: u32,
    last: u32,
    /// What follows the name: a flag's kind, or the value to which a gate is locked.
    detail: &'static str,
}

#[derive(Default)]
struct Table {
    /// The minor versions that were measured, each with its patch.
    releases: BTreeMap<u32, u32>,
    sections: BTreeMap<&'static str, BTreeMap<&'static str, Vec<Row>>>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let number = |word: &str| word.parse::<u32>().expect("the table's versions are numbers");
    let mut table = Table::default();
    let mut heading = ("", 0, 0);
    for line in MEASURED.lines().filter(|line| !line.starts_with('#')) {
        let words: Vec<&str> = line.split_ascii_whitespace().collect();
        match words[..] {
            _ if line.starts_with(' ') => {
                let (section, first, last) = heading;
                for (name, detail) in words.iter().map(|word| word.split_once([':', '=']).unwrap_or((word, ""))) {
                    table.sections.entry(section).or_default().entry(name).or_default().push(Row {
                        first,
                        last,
                        detail,
                    });
                }
            }
            ["releases", ref releases @ ..] => {
                let pairs = releases.iter().filter_map(|release| release.split_once('.'));
                table.releases.extend(pairs.map(|(minor, patch)| (number(minor), number(patch))));
            }
            [section, first, last] => heading = (section, number(first), number(last)),
            _ => {}
        }
    }
    table
});

pub enum Presence {
    /// The release has it, or may have it.
    Possible,
    /// It is gone from this minor version on, at the latest.
    Gone(u32),
    /// This minor version is the first that is known to have it.
    Later(u32),
    /// No release that was measured has it.
    Unlisted,
}

fn rows(section: &str, name: &str) -> &'static [Row] {
    TABLE.sections.get(section).and_then(|names| names.get(name)).map_or(&[], Vec::as_slice)
}

/// The patch of this minor version whose names are all known, if there is one.
pub fn measured_patch(section: &str, minor: u32) -> Option<u32> {
    TABLE.releases.get(&minor).copied().filter(|_| section != GATES || minor >= ALL_GATES_SINCE)
}

pub fn presence(section: &str, name: &str, minor: u32) -> Presence {
    let is_it = |(own, _, names): &&(&str, u32, &str)| *own == section && names.split(' ').any(|it| it == name);
    if let Some((_, since, _)) = REMOVED.iter().find(is_it).filter(|(_, since, _)| minor >= *since) {
        return Presence::Gone(*since);
    }
    let rows = rows(section, name);
    let Some((first, last)) = rows.iter().map(|row| row.first).min().zip(rows.iter().map(|row| row.last).max()) else {
        return Presence::Unlisted;
    };
    let mut measured = TABLE.releases.keys().copied().filter(|minor| measured_patch(section, *minor).is_some());
    match measured.clone().find(|release| *release > last) {
        Some(gone) if minor >= gone => Presence::Gone(gone),
        _ if measured.any(|release| (minor..first).contains(&release)) => Presence::Later(first),
        _ => Presence::Possible,
    }
}

/// The names that this minor version may have.
pub fn names(section: &'static str, minor: u32) -> impl Iterator<Item = &'static str> + Clone {
    let all = TABLE.sections.get(section).into_iter().flat_map(BTreeMap::keys).copied();
    all.filter(move |name| matches!(presence(section, name, minor), Presence::Possible))
}

/// A flag's kind, or in the section `locked` a gate's only value. Releases after the last measured one count as that.
pub fn detail(section: &str, name: &str, minor: u32) -> Option<&'static str> {
    let minor = TABLE.releases.keys().last().map_or(minor, |newest| minor.min(*newest));
    rows(section, name).iter().find(|row| (row.first..=row.last).contains(&minor)).map(|row| row.detail)
}
