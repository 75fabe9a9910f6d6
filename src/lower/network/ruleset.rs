//! Units that load nftables tables, and leave every other table alone.

use super::setup_unit;
use crate::bundle::AbsPath;
use crate::diagnostic::Span;
use crate::lower::{Builder, File};
use crate::resolve::Cluster;
use crate::syntax::unit::{self, UnitFile};

/// The table of the generated unit `name`.
pub(super) fn own_table(cluster: &Cluster, name: &str) -> String {
    let prefix = cluster.prefix();
    let lead = if prefix.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    format!("inet {lead}{prefix}-{name}")
}

/// Writes `script`, and begins the unit `name` that loads it. Finish it with `add`.
pub(super) fn loader(b: &mut Builder<'_>, name: &str, job: &str, script: String, origin: Span) -> UnitFile {
    let path = script_path(b.node.cluster, name);
    b.package("nftables", None, origin);
    b.file(path.clone(), File::new(script, origin));
    // The rules are in force before any link comes up.
    let unit = setup_unit(b.node, job).unit("DefaultDependencies", "no");
    let unit = unit.unit("Wants", "network-pre.target").unit("Before", "network-pre.target");
    // nftables.service flushes the ruleset when it starts, reloads and stops.
    let unit = unit.unit("After", "nftables.service").unit("PartOf", "nftables.service");
    let unit = unit.unit("ReloadPropagatedFrom", "nftables.service").set("Install", "WantedBy", "nftables.service");
    unit.service("ExecStart", format!("nft -f {path}")).service("ExecReload", format!("nft -f {path}"))
}

/// `unload` runs only when the unit stops after it was disabled, as by an update that drops it. A restart must leave no
/// moment without rules.
pub(super) fn add(b: &mut Builder<'_>, name: &str, unit: UnitFile, unload: &str, origin: Span) {
    let cluster = b.node.cluster;
    let script = format!("test -L /etc/systemd/system/multi-user.target.wants/{} || {unload}", cluster.service(name));
    let unit = unit.service("ExecStop", format!("-{}", unit::command(["sh", "-c", &script])));
    b.unit(&cluster.service(name), unit, origin).reads.push(script_path(cluster, name));
}

fn script_path(cluster: &Cluster, name: &str) -> AbsPath {
    cluster.node_file(&format!("{name}.nft"))
}
