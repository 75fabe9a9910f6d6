//! The cluster's network, with nothing left to default.

mod pod_ranges;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, Mutex, OnceLock};

use ipnet::{IpNet, Ipv6Net};

pub use pod_ranges::{CODES, RANGE_TOO_SMALL};

use super::Member;
use super::kubernetes::Kubernetes;
use super::lock::Lock;
use crate::bundle::{Family, Sha256};
use crate::diagnostic::{Report, Span, Spanned};
use crate::manifest::{self, Cni, Line, List, Manifest, Maybe, Mesh, Range};
use crate::profile::DistributionProfile;
use crate::source::codes::VALUE_INVALID;
use crate::source::{Stack, Tree, Value};

/// What meshd's tunnel carries unless it is told otherwise.
pub const MESHD_MTU: u16 = 1160;

/// The controller manager divides a pod range into at most 2 to this power of parts.
pub const MOST_RANGE_BITS: u8 = 16;

pub const MESHD_LINK: &str = "swmesh0";

pub struct Network {
    /// The `network` key, or else `kubernetes`. Defaults have this span.
    pub span: Span,
    /// The settings as they were written.
    pub written: manifest::Network,
    /// One per family, the primary family first. Never empty.
    pub pods: List<IpNet>,
    /// In the order of `pods`. Never empty.
    pub services: List<IpNet>,
    pub node_ranges: List<IpNet>,
    /// Every written pod and service range could be read, so rules that compare them have what the user meant.
    pub ranges_are_whole: bool,
    pub cni: Spanned<Cni>,
    /// `None` unless the conflist is generated.
    pub mesh: Spanned<Mesh>,
    /// The family of the addresses at which WireGuard peers reach each other.
    pub underlay: Family,
    pub link_mtu: Spanned<u16>,
    pub pod_mtu: Spanned<u16>,
    /// Whether the bundle masquerades. Any CNI that it does not generate does that itself.
    pub masquerade: bool,
    pub node_local_dns: Maybe<IpAddr>,
    /// The cluster gives each Node its pod range, so the node learns it at boot. Otherwise the controller manager must
    /// not allocate any: each node records its own in its Node.
    pub hands_out_ranges: bool,
    /// The cluster has nodes that this manifest knows nothing of.
    pub made_elsewhere: bool,
    pub shared: Shared,
}

/// What is derived from every node. It is the same on all of them, so the first to need it makes it for the rest.
#[derive(Default)]
pub struct Shared {
    pub routes: OnceLock<Arc<[u8]>>,
    /// Public keys differ between kinds of `Material`, so this is kept by the first peer's key.
    pub wireguard_peers: Mutex<Option<(String, Arc<[u8]>)>>,
    /// The lowest and the highest node address of each family.
    pub address_bounds: OnceLock<Vec<IpAddr>>,
    /// The addresses of nodes that `NO_PROXY` names, each between commas.
    pub direct_addresses: OnceLock<String>,
    pub node_addresses: OnceLock<Option<Vec<(&'static str, String)>>>,
}

impl Network {
    /// The prefix length of each node's part of `pods`, which is one of the cluster's pod ranges.
    pub fn node_prefix(&self, pods: &Spanned<IpNet>) -> Spanned<u8> {
        let (written, default) = match (pods.value, pods.prefix_len()) {
            (IpNet::V4(_), _) => (self.written.node_prefix.ipv4, 24),
            (IpNet::V6(_), ..64) => (self.written.node_prefix.ipv6, 64),
            (IpNet::V6(_), 64..80) => (self.written.node_prefix.ipv6, 80),
            (IpNet::V6(_), length) => (self.written.node_prefix.ipv6, (length + 8).min(120)),
        };
        written.unwrap_or(Spanned::new(default, pods.span))
    }

    /// The cluster's pod range of this family.
    pub fn pods_of(&self, family: Family) -> Option<&Spanned<IpNet>> {
        self.pods.iter().find(|range| Family::of(range.addr()) == family)
    }

    /// The address of the cluster's DNS service, which every distribution puts tenth in the primary range.
    pub fn dns_service(&self) -> IpAddr {
        nth_address(*self.services[0], 10)
    }

    /// The bytes that the mesh adds to each packet.
    pub fn mesh_overhead(&self) -> u16 {
        match (*self.mesh, self.underlay) {
            (Mesh::Wireguard, Family::Ipv4) => 60,
            (Mesh::Wireguard, Family::Ipv6) => 80,
            _ => 0,
        }
    }
}

impl Member {
    /// Its fixed address of this family.
    pub fn address_of(&self, family: Family) -> Option<IpAddr> {
        self.fixed_addresses().iter().map(|address| address.value).find(|address| Family::of(*address) == family)
    }
}

/// The address `offset` places after the start of `range`.
pub fn nth_address(range: IpNet, offset: u8) -> IpAddr {
    match range.network() {
        IpAddr::V4(start) => Ipv4Addr::from_bits(start.to_bits().wrapping_add(offset.into())).into(),
        IpAddr::V6(start) => Ipv6Addr::from_bits(start.to_bits().wrapping_add(offset.into())).into(),
    }
}

/// Also gives each member its pod ranges, and records them in `lock`.
pub fn resolve(
    manifest: &Manifest,
    documents: &Stack,
    kubernetes: &Kubernetes,
    members: &mut [Member],
    lock: &mut Lock,
    report: &mut Report,
) -> Network {
    let span = manifest.network.as_ref().map_or(kubernetes.span, |network| network.span);
    let written = manifest.network.clone().unwrap_or_default().value;
    let distribution = kubernetes.profile();
    let (pods, services, ranges_are_whole) = cluster_ranges(manifest, &written, distribution, span, report);

    let cni = written.cni.unwrap_or_else(|| match written.mesh {
        None if distribution.has_own_cni => Spanned::new(Cni::Distribution, span),
        mesh => Spanned::new(Cni::Bridge, mesh.map_or(span, |mesh| mesh.span)),
    });
    let default_mesh = if *cni == Cni::Bridge { Mesh::Routes } else { Mesh::None };
    let mesh = written.mesh.filter(|_| cni.is_generated()).unwrap_or(Spanned::new(default_mesh, cni.span));
    let holders = |family| members.iter().filter(|member| member.address_of(family).is_some()).count();
    let underlay = if holders(Family::Ipv6) > holders(Family::Ipv4) { Family::Ipv6 } else { Family::Ipv4 };

    let join = manifest.kubernetes.as_ref().and_then(|kubernetes| kubernetes.join.as_ref());
    let made_elsewhere = join.is_some_and(|join| join.has("token") || join.has("openbao"));
    let needs_own_ranges = mesh.lists_peers() || members.iter().any(|member| !member.pod_ranges.is_empty());
    let hands_out_ranges = *mesh == Mesh::Meshd
        || *cni == Cni::Distribution
        || members.iter().any(|member| member.elastic)
        || (made_elsewhere && !needs_own_ranges);

    let link_mtu = written.link_mtu.unwrap_or(Spanned::new(1500, span));
    let mut network = Network {
        span,
        pods,
        services,
        node_ranges: written.node_ranges.iter().map(|range| Spanned::new(range.0, range.span)).collect(),
        ranges_are_whole,
        cni,
        mesh,
        underlay,
        link_mtu,
        pod_mtu: link_mtu,
        masquerade: *cni != Cni::Distribution && written.masquerade.map_or(cni.is_generated(), |wanted| *wanted),
        node_local_dns: written.node_local_dns.map(|address| Spanned::new(address.0, address.span)),
        hands_out_ranges,
        made_elsewhere,
        shared: Shared::default(),
        written,
    };
    network.hands_out_ranges |= *cni == Cni::External && !needs_fixed_ranges(&network, documents, lock);
    network.pod_mtu = network.written.pod_mtu.unwrap_or(match *mesh {
        Mesh::Meshd => Spanned::new(MESHD_MTU, mesh.span),
        _ => Spanned::new(link_mtu.saturating_sub(network.mesh_overhead()), link_mtu.span),
    });
    pod_ranges::assign(&network, members, lock, report);
    network
}

/// Whether a cluster with an external CNI has a use for fixed ranges. One that was founded with them hands out none.
fn needs_fixed_ranges(network: &Network, documents: &Stack, lock: &Lock) -> bool {
    let mut names_them = |tree: &Tree| match &tree.value {
        Value::Expression(text) => text.source().contains("podRanges"),
        _ => tree.as_str() == Some("podRanges"),
    };
    let is_too_wide = |pods| network.node_prefix(pods).saturating_sub(pods.prefix_len()) > MOST_RANGE_BITS;
    !lock.pod_ranges.is_empty()
        || network.pods.iter().any(is_too_wide)
        || documents.0.iter().any(|layer| layer.tree.any(&mut names_them))
}

/// The pod ranges, the service ranges, and whether all that were written could be read.
fn cluster_ranges(
    manifest: &Manifest,
    written: &manifest::Network,
    distribution: &DistributionProfile,
    span: Span,
    report: &mut Report,
) -> (List<IpNet>, List<IpNet>, bool) {
    let ula = ula_range(&manifest.name);
    let mut pods = read_ranges(&written.pods, None, report);
    let mut services = read_ranges(&written.services, Some(ula), report);
    let are_whole = pods.len() == written.pods.len() && services.len() == written.services.len();
    if pods.is_empty() {
        pods.push(Spanned::new(distribution.default_pods.into(), span));
    }
    if services.is_empty() {
        let default =
            |pods: &Spanned<IpNet>| if pods.addr().is_ipv4() { distribution.default_services.into() } else { ula };
        services = pods.iter().map(|pods| Spanned::new(default(pods), span)).collect();
        services.dedup();
    }
    (pods, services, are_whole)
}

fn read_ranges(written: &[Spanned<Line>], ula: Option<IpNet>, report: &mut Report) -> List<IpNet> {
    let mut ranges = Vec::new();
    for text in written {
        match ula.filter(|_| &*text.value == "ula").map_or_else(|| text.parse(), |ula| Ok(Range(ula))) {
            Ok(Range(range)) => ranges.push(Spanned::new(range, text.span)),
            Err(invalid) => drop(report.add(VALUE_INVALID, text.span, invalid.cause, invalid.fix)),
        }
    }
    ranges
}

/// A /108 in `fd00::/8` that depends only on the cluster's name. Running clusters rest on it never changing.
fn ula_range(cluster: &str) -> IpNet {
    let hash = Sha256::of(format!("swc services {cluster}").as_bytes());
    let mut octets = [0; 16];
    octets[0] = 0xfd;
    octets[1..6].copy_from_slice(&hash.0[..5]);
    Ipv6Net::new_assert(octets.into(), 108).into()
}
