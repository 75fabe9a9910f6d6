//! The cluster's Kubernetes settings, with nothing left to default.

use super::Member;
use crate::diagnostic::{Report, Span, Spanned};
use crate::manifest::{
    self, Distribution, Endpoint, Install, LabelKey, Manifest, Maybe, Name, Role, Upgrades, VirtualIp,
};
use crate::profile::{DistributionProfile, Version};
use crate::source::codes::VALUE_INVALID;

pub struct Kubernetes {
    /// The `kubernetes` key.
    pub span: Span,
    pub distribution: Distribution,
    pub version: Spanned<Version>,
    pub install: Spanned<Install>,
    /// Where the manifest leaves upgrades to another tool, if it does.
    pub external_upgrades: Option<Span>,
    /// `None` when nodes learn it at boot, or after an error.
    pub endpoint: Maybe<Endpoint>,
    pub virtual_ip: Maybe<VirtualIp>,
    /// What the API's certificate must hold, beside the endpoint's host.
    pub api_names: Vec<String>,
    pub has_external_cloud: bool,
    /// Where a control plane itself listens. A load balancer's port is the endpoint's alone.
    pub api_port: u16,
    /// The control plane that starts the cluster unless a peer answers. `None` when every control plane joins.
    pub founder: Option<Name>,
    pub founded: bool,
    pub join: Spanned<JoinKind>,
    /// Positions in `Cluster::members`, so that no node has to search them all.
    control_planes: Vec<usize>,
    pub role_label: Maybe<LabelKey>,
}

/// Where join material comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JoinKind {
    /// From `swc-gen secrets`.
    Generated,
    /// `join.token`: the cluster was made elsewhere.
    Token,
    /// Workers fetch it at boot. Control planes, if the manifest has any, use what `swc-gen secrets` makes.
    OpenBao,
}

impl Kubernetes {
    pub fn profile(&self) -> &'static DistributionProfile {
        self.distribution.profile()
    }

    pub fn control_planes<'a>(&'a self, members: &'a [Member]) -> impl ExactSizeIterator<Item = &'a Member> + Clone {
        self.control_planes.iter().map(|&at| &members[at])
    }

    pub fn is_founder(&self, member: &Member) -> bool {
        !member.elastic && self.founder.as_ref() == Some(&member.name)
    }

    /// Whether the cluster's CA and tokens are those that `swc-gen secrets` makes.
    pub fn has_own_secrets(&self) -> bool {
        self.join.value != JoinKind::Token && !self.control_planes.is_empty()
    }
}

pub fn resolve(manifest: &Manifest, members: &[Member], report: &mut Report) -> Option<Kubernetes> {
    let written = manifest.kubernetes.as_ref()?;
    let distribution = *written.distribution;
    let profile = distribution.profile();
    let join = join_kind(written);
    let founded = written.founded.is_some_and(|founded| founded.value);

    let control_planes: Vec<usize> = (0..members.len()).filter(|&at| members[at].role == Role::ControlPlane).collect();
    let listed = || control_planes.iter().map(|&at| &members[at]).filter(|member| !member.elastic);
    let founder = listed().find(|member| member.init.is_some_and(|init| init.value)).or_else(|| listed().next());

    let virtual_address = written.virtual_ip.as_ref().map(|it| Spanned::new(it.address.0, it.address.span));
    let endpoint = match &written.endpoint {
        Some(text) => match text.parse() {
            Ok(endpoint) => Some(Spanned::new(endpoint, text.span)),
            Err(invalid) => refuse(invalid, text.span, report),
        },
        None if virtual_address.is_some() => {
            virtual_address.map(|address| Spanned::new(Endpoint::at(*address, Endpoint::DEFAULT_PORT), address.span))
        }
        None if join.value == JoinKind::Token => None,
        None => founder.and_then(|founder| default_endpoint(manifest, founder)),
    };
    let is_direct = |endpoint: &Endpoint| {
        // Beside a virtual address, a name is taken to lead to it.
        virtual_address.is_some_and(|own| endpoint.address().is_none_or(|address| address == *own))
            || listed().flat_map(Member::fixed_addresses).any(|address| endpoint.address() == Some(address.value))
    };
    let mut api_names: Vec<String> = Vec::new();
    for name in virtual_address.iter().map(ToString::to_string).chain(written.api_names.iter().map(ToString::to_string))
    {
        if !api_names.contains(&name) && endpoint.as_ref().is_none_or(|endpoint| endpoint.host != name) {
            api_names.push(name);
        }
    }
    let direct_port = endpoint.as_ref().filter(|endpoint| is_direct(endpoint)).map(|endpoint| endpoint.port);
    // A stand-in for a bad version lets the other mistakes be found.
    let version = Version::parse(&written.version, profile)
        .map_or_else(|invalid| refuse(invalid, written.version.span, report), Some)
        .unwrap_or(Version { minor: profile.newest_minor, patch: 0, suffix: String::new() });

    Some(Kubernetes {
        span: written.span,
        distribution,
        version: Spanned::new(version, written.version.span),
        install: written.install.unwrap_or(Spanned::new(profile.default_install, written.distribution.span)),
        external_upgrades: written.upgrades.filter(|it| it.value == Upgrades::External).map(|it| it.span),
        endpoint,
        virtual_ip: written.virtual_ip.clone(),
        api_names,
        has_external_cloud: written.cloud_provider.is_some(),
        api_port: direct_port.unwrap_or(Endpoint::DEFAULT_PORT),
        founder: founder.filter(|_| !founded && join.value != JoinKind::Token).map(|node| node.name.value.clone()),
        founded,
        join,
        control_planes,
        role_label: written.role_label.clone(),
    })
}

fn refuse<T>(invalid: crate::bundle::Invalid, span: Span, report: &mut Report) -> Option<T> {
    report.add(VALUE_INVALID, span, invalid.cause, invalid.fix);
    None
}

fn join_kind(written: &Spanned<manifest::Kubernetes>) -> Spanned<JoinKind> {
    match &written.join {
        Some(join) if join.has("openbao") => Spanned::new(JoinKind::OpenBao, join.span()),
        Some(join) if join.has("token") => Spanned::new(JoinKind::Token, join.span()),
        _ => Spanned::new(JoinKind::Generated, written.span),
    }
}

/// The API server advertises an address of the primary family, which is that of the first pod range.
fn default_endpoint(manifest: &Manifest, founder: &Member) -> Maybe<Endpoint> {
    let first_range = manifest.network.as_ref().and_then(|network| network.pods.first());
    let is_ipv4 = first_range.is_none_or(|range| !range.contains(':') && &*range.value != "ula");
    let addresses = founder.fixed_addresses();
    let address = addresses.iter().find(|address| address.is_ipv4() == is_ipv4).or(addresses.first())?;
    Some(Spanned::new(Endpoint::at(address.value, Endpoint::DEFAULT_PORT), address.span))
}
