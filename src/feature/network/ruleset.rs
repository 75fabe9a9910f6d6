//! Units that load nftables tables, and leave every other table alone.

use super::setup_unit;
use crate::blueprint::{Builder, File, removal};
use crate::diagnostic::Span;
use crate::resolve::Cluster;
use crate::syntax::unit::{self, UnitFile};

/// The table of the generated unit `name`.
pub(super) fn own_table(cluster: &Cluster, name: &str) -> String {
    let prefix = cluster.prefix();
    let lead = if prefix.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    format!("inet {lead}{prefix}-{name}")
}

/// A script, and the unit that keeps it loaded.
pub(super) struct Ruleset<'a> {
    pub name: &'a str,
    pub job: &'a str,
    pub script: String,
    /// Commands that follow each start.
    pub after_load: Vec<String>,
    /// A shell command that removes the tables.
    pub unload: String,
}

pub(super) fn add(b: &mut Builder<'_>, ruleset: Ruleset<'_>, origin: Span) {
    let cluster = b.node.cluster;
    let name = cluster.service(ruleset.name);
    let path = cluster.node_file(&format!("{}.nft", ruleset.name));
    b.package("nftables", None, origin);
    b.file(path.clone(), File::new(ruleset.script, origin));

    let load = format!("nft -f {path}");
    let is_enabled = removal::is_enabled(&name);
    let shell = |script: String| format!("-{}", unit::command(["sh", "-c", &script]));
    // The rules are in force before any link comes up.
    let mut unit = setup_unit(b.node, ruleset.job).unit("DefaultDependencies", "no").unit("After", "nftables.service");
    unit = unit.unit("Wants", "network-pre.target").unit("Before", "network-pre.target");
    for command in [&load].into_iter().chain(&ruleset.after_load) {
        unit = unit.service("ExecStart", command);
    }
    // A restart must leave no moment without rules, so they go only with a unit that is disabled, as by an update.
    unit = unit.service("ExecStop", shell(format!("{is_enabled} || {}", ruleset.unload)));
    b.unit(&name, unit, origin).reads.push(path);

    // nftables.service flushes the ruleset when it starts, reloads and stops. The drop-in is a plain file, since the
    // executor would restart a unit that it knows of, and so flush kube-proxy's rules.
    let restore = shell(format!("! {is_enabled} || {load}"));
    let hooks = ["ExecStartPost", "ExecReload", "ExecStopPost"];
    let drop_in = hooks.into_iter().fold(UnitFile::default(), |unit, hook| unit.service(hook, &restore));
    b.unit_file(&format!("nftables.service.d/50-{}-{}.conf", cluster.prefix(), ruleset.name), &drop_in.finish(origin));
}
