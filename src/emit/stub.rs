//! Splits a bundle that is too large into a part to publish and a stub that fetches it.
//!
//! The stub is the bundle's own bootstrap unit, its secrets, and a drop-in that names the published part.

use super::archive::tarball;
use super::payload::{Payload, is_secret};
use super::{Bootstrap, Carrier, Shipment};
use crate::bundle::{Mode, Sha256, UNIT_DIR, published_path};
use crate::diagnostic::Span;
use crate::syntax::unit::{self, UnitFile};

/// The stub, and the archive that it fetches.
pub(super) fn split(shipment: &Shipment, base_url: &str) -> (Payload, Vec<u8>) {
    let Bootstrap { unit, commands, needs } = &shipment.target.bootstrap;
    let published = tarball(&shipment.payload.only(|path| !is_secret(path)));
    let sha256 = Sha256::of(&published).to_string();
    let url = format!("{base_url}/{}", published_path(&sha256, Carrier::Tar.file_name()));

    let mut drop_in = UnitFile::default();
    for (name, value) in shipment.environment.iter().filter(|(_, value)| value.holes().next().is_none()) {
        drop_in = drop_in.service("Environment", unit::word(&format!("{name}={value}")));
    }
    drop_in = drop_in.service("ExecStart", "");
    if let Some((apply, before)) = commands.split_last() {
        for command in before {
            drop_in = drop_in.service("ExecStart", command);
        }
        let source = [&url, "--sha256", &sha256].map(unit::argument).join(" ");
        drop_in = drop_in.service("ExecStart", format!("{apply} {source}"));
    }
    // Once the drop-in is gone, the node is like any other, and needs the server no more.
    let folder = format!("{UNIT_DIR}/{unit}.d");
    let path = format!("{folder}/00-stub.conf");
    let remove_folder = unit::command(["/bin/rmdir", "--ignore-fail-on-non-empty", &folder]);
    drop_in = drop_in
        .service("ExecStartPost", unit::command(["/bin/rm", "-f", &path]))
        .service("ExecStartPost", format!("-{remove_folder}"));

    let mut stub = shipment.payload.only(|path| is_secret(path) || needs.iter().any(|needed| path.is_within(needed)));
    stub.add(&path, drop_in.finish(Span::default()).text.as_bytes(), Mode::FILE);
    (stub, published)
}
