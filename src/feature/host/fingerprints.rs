//! A repository's key that is pinned by its fingerprint, which stays the same when its publisher extends it.

use std::collections::BTreeMap;

use crate::blueprint::{Builder, Phase, TaskId, exec, step};
use crate::bundle::{AbsPath, Action, Exec, PackageManager, Packages, Step, Template};
use crate::diagnostic::Span;
use crate::manifest::Fingerprint;

pub struct NamedKey {
    pub url: String,
    pub fingerprint: Fingerprint,
    /// An update that changes this fetches the key again.
    pub renewed_with: Option<String>,
}

/// Fetches `$1` to `$0`. A copy that is there already, as in an image, serves when the server is out of reach.
const FETCH: &str = r#"mkdir -p "${0%/*}"
if curl -qsSfgL --connect-timeout 30 --max-time 120 -o "$0.new" "$1"; then mv "$0.new" "$0"; else test -s "$0"; fi"#;

/// Copies the key `$2`, and no other, from `$1` to `$0`. Another key could claim this one as a subkey.
const EXTRACT: &str = r#"export GNUPGHOME; GNUPGHOME=$(mktemp -d); trap 'rm -r "$GNUPGHOME"' EXIT
gpg -q --no-autostart --import "$1"
found=$(gpg -k --with-colons "$2" | awk -F: '$1 == "pub" { getline; print $10 }')
[ "$found" = "$2" ] || { echo "the repository does not have the key $2" >&2; exit 1; }
gpg -a --export "$2" >"$0.new" && mv "$0.new" "$0""#;

/// Puts the key at `path`. apt checks the fingerprint itself, from its source. dnf trusts every key in the file.
pub(super) fn lower(b: &mut Builder<'_>, name: &str, key: &NamedKey, path: &AbsPath, origin: Span) {
    let Some(manager) = b.node.system().package_manager() else { return };
    let unchecked = if manager == PackageManager::Apt { path.to_string() } else { format!("{path}.unchecked") };
    let renewed = key.renewed_with.iter().map(|cause| ("FOR".to_owned(), Template::literal(&**cause)));
    let environment: BTreeMap<_, _> = renewed.collect();
    let mut add = |job: &str, action| {
        let step = Step { image: true, ..step(format!("{job} the key of {name}"), action) };
        b.step(TaskId::MAIN, Phase::Repositories, step, origin);
    };
    let fetch = Exec { environment: environment.clone(), ..exec(["sh", "-c", FETCH, &unchecked, &key.url]) };
    add("fetch", Action::Exec(Exec { forever: true, ..fetch.clone() }));
    if manager == PackageManager::Dnf {
        add("install gpg for", Action::Packages(Packages { manager, install: [("gnupg2".to_owned(), None)].into() }));
        let extract = exec(["sh", "-c", EXTRACT, path, &unchecked, &key.fingerprint.to_string()]);
        add("check", Action::Exec(Exec { environment, recover: fetch.command, ..extract }));
    }
}
