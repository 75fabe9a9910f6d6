//! `--node` and `--pool`.

use std::collections::BTreeSet;

use crate::bundle::Invalid;
use crate::cli::session::Failure;
use crate::diagnostic::suggest;
use crate::resolve::{Cluster, Member};

#[derive(clap::Args)]
pub struct Selection {
    /// Only this node; may be repeated
    #[arg(long = "node", value_name = "NAME")]
    pub nodes: Vec<String>,
    /// Only this pool: its nodes, and its own bundle if it is elastic; may be repeated
    #[arg(long = "pool", value_name = "NAME")]
    pub pools: Vec<String>,
}

fn pools_of(member: &Member) -> impl Iterator<Item = &str> {
    member.pools.iter().map(|pool| &pool.name).chain(member.elastic.then_some(&member.name)).map(|name| &*name.value)
}

impl Selection {
    /// The node, or else the elastic pool, of this name. `nodes/NAME` and `pools/NAME` say which.
    pub fn one<'a>(cluster: &'a Cluster, name: &str) -> Result<&'a Member, Failure> {
        let found = cluster.members.iter().find(|member| &*member.name.value == name || member.folder() == name);
        found.ok_or_else(|| unknown("node", name, cluster.members.iter().map(|member| &*member.name.value).collect()))
    }

    pub fn is_all(&self) -> bool {
        self.nodes.is_empty() && self.pools.is_empty()
    }

    pub fn members<'a>(&self, cluster: &'a Cluster) -> Result<Vec<&'a Member>, Failure> {
        if self.is_all() {
            return Ok(cluster.members.iter().collect());
        }
        let nodes: BTreeSet<&str> = cluster.nodes().map(|member| &*member.name.value).collect();
        if let Some(name) = self.nodes.iter().find(|name| !nodes.contains(name.as_str())) {
            return Err(unknown("node", name, nodes));
        }
        let pools: BTreeSet<&str> = cluster.members.iter().flat_map(pools_of).collect();
        if let Some(name) = self.pools.iter().find(|name| !pools.contains(name.as_str())) {
            return Err(unknown("pool in use called", name, pools));
        }
        let is_chosen = |member: &&Member| {
            (!member.elastic && self.nodes.iter().any(|name| name == &*member.name.value))
                || pools_of(member).any(|pool| self.pools.iter().any(|name| name == pool))
        };
        Ok(cluster.members.iter().filter(is_chosen).collect())
    }
}

fn unknown(kind: &str, name: &str, known: BTreeSet<&str>) -> Failure {
    let fix = suggest(name, known, "check the name against the manifest");
    Failure::Usage(Invalid::new(format!("the manifest has no {kind} `{name}`"), fix))
}
