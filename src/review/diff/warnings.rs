//! Changes that an update does make, with a result that their lines do not show.

use super::Sides;
use crate::bundle::Action;
use crate::distribution::manifests::charts::release_of;
use crate::distribution::manifests::{Objects, name_of_applying};
use crate::review::count;
use crate::review::hunks::printable;
use crate::review::index::Entry;

const OBJECTS_SHOWN: usize = 8;
const UNINSTALL: &str = "helm uninstall";
const STAY: &str = "until you run `kubectl delete`";

/// For an entry of the old index.
pub fn for_entry(sides: &Sides<'_>, entry: &Entry) -> Option<String> {
    let Entry::Step(task, old) = entry else { return None };
    match (&old.action, sides.new_steps.get(task, &old.name).map(|new| &new.action)) {
        (Action::Fetch(old), Some(Action::Fetch(new))) => {
            let has_moved =
                old.pins.iter().any(|old| new.pins.iter().any(|new| new.sha256 == old.sha256 && new.url != old.url));
            has_moved.then(|| {
                "a new URL has the old hash: running nodes keep the old file, and new ones refuse any other".into()
            })
        }
        // A download's objects are not known.
        (Action::Fetch(fetch), None) if is_manifest(sides, &fetch.path) => {
            Some(format!("the manifest's objects stay in the cluster {STAY}"))
        }
        (_, None) => release_of(old).map(|(namespace, name)| {
            format!("the release stays in the cluster until you run `{UNINSTALL} -n {namespace} {name}`")
        }),
        _ => None,
    }
}

/// Whether a warning asks for a command against the cluster.
pub fn asks_for_command(warning: &str) -> bool {
    warning.contains(STAY) || warning.contains(UNINSTALL)
}

/// For a Kubernetes manifest that has changed or is gone.
pub fn for_manifest(old: &[u8], new: &[u8]) -> Option<String> {
    let [old, new] = [old, new].map(|bytes| Objects::read(&String::from_utf8_lossy(bytes)));
    let dropped = old.lacking_in(&new);
    let shown = printable(&dropped[..dropped.len().min(OBJECTS_SHOWN)].join(", ")).replace('\n', " ");
    (!dropped.is_empty())
        .then(|| format!("the cluster keeps {} {STAY}: {shown}", count(dropped.len(), "dropped object")))
}

pub fn is_manifest(sides: &Sides<'_>, path: &str) -> bool {
    sides.old_steps.has(&name_of_applying(path))
}
