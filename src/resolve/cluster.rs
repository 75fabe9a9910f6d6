//! What all nodes have in common, and what each may know of the others.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;

use super::Recent;
use super::kubernetes::Kubernetes;
use super::lock::Lock;
use super::network::Network;
use crate::bundle::{AbsPath, Edit, Step, UnitName};
use crate::diagnostic::{Span, Spanned};
use crate::manifest::{ExecutorDelivery, HostName, Interface, InterfaceName, List, Manifest, Map, Maybe, Name, Role};
use crate::source::Stack;

pub struct Cluster {
    /// The cluster settings as they were written.
    pub manifest: Manifest,
    pub kubernetes: Option<Kubernetes>,
    /// Present exactly when `kubernetes` is.
    pub network: Option<Network>,
    /// The listed nodes by name, then the elastic pools by name.
    pub members: Vec<Member>,
    /// The lock file, with the pod ranges that it lacked added.
    pub lock: Lock,
    /// The edits of an `/etc/hosts` that lists every node.
    pub hosts_edits: Recent<OwnHosts, Arc<[Edit]>>,
    /// The line by which a review shows the step with those edits.
    pub hosts_line: Recent<Step, String>,
}

/// All that one node's settings say about its `/etc/hosts`.
#[derive(PartialEq)]
pub struct OwnHosts {
    /// For the line that its image has for its name.
    pub own_name: Option<Edit>,
    pub domain: Option<String>,
    pub entries: BTreeMap<IpAddr, Vec<String>>,
}

/// What gets a bundle: a listed node or an elastic pool.
pub struct Member {
    pub name: Spanned<Name>,
    pub elastic: bool,
    pub role: Role,
    /// Where the role is given, or else the member's name.
    pub role_span: Span,
    pub pools: Vec<Pool>,
    pub init: Maybe<bool>,
    pub addresses: Addresses,
    /// As far as they can be read before the node is: without modules, and with only `node.name`.
    pub interfaces: Map<InterfaceName, Interface>,
    /// Those that the manifest fixes, then those that are allocated. Empty when the cluster hands them out.
    pub pod_ranges: List<IpNet>,
    /// `defaults`, the pools and the node's own entry.
    pub layers: Stack,
}

#[derive(Clone)]
pub struct Pool {
    pub name: Spanned<Name>,
    pub title: Maybe<String>,
}

pub enum Addresses {
    /// Found at boot.
    Auto(Span),
    /// May be empty.
    Fixed(List<IpAddr>),
}

impl Cluster {
    pub fn name(&self) -> &HostName {
        &self.manifest.name
    }

    pub fn prefix(&self) -> &str {
        self.manifest.prefix.as_ref().map_or("swc", |prefix| &prefix.value)
    }

    /// `PREFIX-NAME.service`.
    pub fn service(&self, name: &str) -> UnitName {
        UnitName::known(format!("{}-{name}.service", self.prefix()))
    }

    /// The unit that runs the executor.
    pub fn bootstrap_unit(&self) -> UnitName {
        self.service("node-bootstrap")
    }

    /// The preset that enables the bootstrap unit, and keeps the others from starting too early.
    pub fn preset_path(&self) -> AbsPath {
        AbsPath::known(format!("/etc/systemd/system-preset/10-{}-node.preset", self.prefix()))
    }

    pub fn executor_delivery(&self) -> ExecutorDelivery {
        self.manifest.delivery.executor.map(|delivery| delivery.value).unwrap_or_default()
    }

    /// `delivery.baseUrl`, with no final slash.
    pub fn base_url(&self) -> Option<&str> {
        self.manifest.delivery.base_url.as_ref().map(|url| url.trim_end_matches('/'))
    }

    /// `/etc/PREFIX/node`, which holds generated files.
    pub fn node_folder(&self) -> AbsPath {
        AbsPath::known(format!("/etc/{}/node", self.prefix()))
    }

    pub fn node_file(&self, name: &str) -> AbsPath {
        AbsPath::known(format!("{}/{name}", self.node_folder()))
    }

    /// The member whose `folder` this is.
    pub fn member_in(&self, folder: &str) -> Option<&Member> {
        let (kind, name) = folder.split_once('/')?;
        let place = self.members.binary_search_by_key(&(kind == "pools", name), |it| (it.elastic, &*it.name.value));
        Some(&self.members[place.ok()?])
    }

    pub fn all_members(&self) -> Vec<&Member> {
        self.members.iter().collect()
    }

    /// The listed nodes, by name.
    pub fn nodes(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| !member.elastic)
    }
}

impl Member {
    /// The addresses that are known now.
    pub fn fixed_addresses(&self) -> &[Spanned<IpAddr>] {
        match &self.addresses {
            Addresses::Fixed(addresses) => addresses,
            Addresses::Auto(_) => &[],
        }
    }

    /// Its folder in the output and in golden trees.
    pub fn folder(&self) -> String {
        format!("{}/{}", if self.elastic { "pools" } else { "nodes" }, self.name)
    }
}
