//! Splits a bundle that is too large into a part to publish and a stub that fetches it.
//!
//! The stub is the bundle's own bootstrap unit, its secrets, and a drop-in that names the published part.

use super::archive::tarball;
use super::payload::{Payload, is_secret};
use crate::blueprint::{Compiled, Published};
use crate::bundle::{AbsPath, Mode, Sha256, UNIT_DIR};
use crate::syntax::unit::{self, UnitFile};

const PUBLISHED_NAME: &str = "bundle.tar.gz";

pub(super) fn split(compiled: &Compiled<'_>, payload: &Payload, base_url: &str) -> (Payload, Published) {
    let bytes = tarball(&payload.only(|path| !is_secret(path)));
    let sha256 = Sha256::of(&bytes);
    let url = format!("{}/{sha256}/{PUBLISHED_NAME}", base_url.trim_end_matches('/'));

    let cluster = compiled.node.cluster;
    let (bootstrap, prefix) = (cluster.bootstrap_unit(), cluster.prefix());
    let unit_path = format!("{UNIT_DIR}/{bootstrap}");
    let starters = [
        unit_path.clone(),
        format!("{UNIT_DIR}/multi-user.target.d/10-{prefix}-node.conf"),
        format!("/etc/systemd/system-preset/10-{prefix}-node.preset"),
        "/etc/swc/executor".to_owned(),
    ];
    let is_starter = |path: &AbsPath| starters.iter().any(|start| path.starts_with(start));
    let mut stub = payload.only(|path| is_secret(path) || is_starter(path));

    let unit = compiled.blueprint.units.get(&bootstrap).and_then(|unit| unit.content.as_ref());
    let commands: Vec<&str> =
        unit.iter().flat_map(|unit| unit.text.lines()).filter_map(|line| line.strip_prefix("ExecStart=")).collect();
    let mut drop_in = UnitFile::default();
    for (name, value) in compiled.blueprint.environment.iter().filter(|(_, value)| value.holes().next().is_none()) {
        drop_in = drop_in.service("Environment", unit::word(&format!("{name}={value}")));
    }
    drop_in = drop_in.service("ExecStart", "");
    if let Some((apply, before)) = commands.split_last() {
        drop_in = before.iter().fold(drop_in, |drop_in, command| drop_in.service("ExecStart", command));
        let source = [url.as_str(), "--sha256", &sha256.to_string()].map(unit::argument).join(" ");
        drop_in = drop_in.service("ExecStart", format!("{apply} {source}"));
    }
    // Once the drop-in is gone, the node is like any other, and needs the server no more.
    let path = format!("{unit_path}.d/00-stub.conf");
    drop_in = drop_in.service("ExecStartPost", unit::command(["/bin/rm", "-f", &path]));
    let remove_folder = ["/bin/rmdir", "--ignore-fail-on-non-empty", &format!("{unit_path}.d")];
    drop_in = drop_in.service("ExecStartPost", format!("-{}", unit::command(remove_folder)));
    stub.add(&path, drop_in.finish(compiled.node.span()).text.as_bytes(), Mode::FILE);
    (stub, Published { sha256, name: PUBLISHED_NAME.to_owned(), bytes: bytes.into() })
}
