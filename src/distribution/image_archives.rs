//! `imageArchives`: container images for nodes that reach no registry.

use crate::blueprint::Builder;
use crate::bundle::{AbsPath, Fetch, Mode};
use crate::diagnostic::Spanned;
use crate::manifest::Name;
use crate::source::codes::VALUE_INVALID;

/// What k3s and the script for kubeadm both unpack.
pub(super) const ANY_ENDING: &[&str] = &[".tar", ".tar.gz", ".tgz", ".tar.zst"];

/// Downloads each into `folder`, and gives their paths. `endings` are those that the importer takes.
pub(super) fn fetch<'a>(b: &mut Builder<'a>, folder: &str, endings: &[&str]) -> Vec<(&'a Spanned<Name>, AbsPath)> {
    let node = b.node;
    let mut paths = Vec::new();
    for (name, archive) in &node.settings.image_archives {
        let pins = b.pins(&archive.url, archive.sha256.as_ref());
        let Some(first) = pins.first() else { continue };
        let ends_in = |url: &str, ending: &str| url.split(['?', '#']).next().is_some_and(|path| path.ends_with(ending));
        let Some(ending) = endings.iter().find(|ending| pins.iter().all(|pin| ends_in(&pin.url, ending))) else {
            let help =
                format!("publish it under a name that ends in `{}`, for each architecture alike", endings.join("`, `"));
            b.report.add(VALUE_INVALID, archive.url.span, "this distribution cannot import such an archive", help);
            continue;
        };
        // k3s may take a file of the same name for the one that it has imported.
        let edition = &first.sha256.to_string()[..8];
        let path = AbsPath::known(format!("{folder}/{name}-{edition}{ending}"));
        b.fetch(Fetch::new(path.clone(), pins, Mode::FILE), name.span);
        paths.push((name, path));
    }
    paths
}
