//! One node's settings, with every layer merged and every expression evaluated.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::de::DeserializeOwned;

use super::members::{NODE_KEYS, POOL_KEYS};
use super::project::Sections;
use super::{Addresses, Cluster, Member, Project, hole_names, modules};
use crate::bundle::Family;
use crate::diagnostic::{Report, Span, Spanned};
use crate::manifest::{
    AccountName, Fact, Join, KubernetesManifest, Map, Maybe, Name, OpenBaoSettings, RawMap, Secret, Settings,
    link_interfaces,
};
use crate::profile::{PlatformProfile, System};
use crate::source::{Evaluator, MergeLevel, Scope, Stack, Tree, Value, read};
use crate::syntax::Text;

pub struct Node<'a> {
    pub cluster: &'a Cluster,
    pub member: &'a Member,
    /// Role, pools, addresses and pod ranges are the member's, and are not repeated here.
    pub settings: Settings,
    /// The settings as a tree, to say where a value came from.
    pub tree: Tree,
    /// The hole `node.name` in an elastic pool.
    pub name: Text,
    /// The holes `node.addresses[N]` when they are found at boot.
    pub addresses: Vec<Text>,
    /// The holes `node.podRanges[N]` when the cluster hands them out.
    pub pod_ranges: Vec<Text>,
    pub secrets: Map<Name, Secret>,
    pub facts: Map<Name, Fact>,
    pub openbao: Maybe<OpenBaoSettings>,
    pub join: Maybe<Join>,
    pub manifests: Map<Name, KubernetesManifest>,
    pub cni_plugins: Vec<RawMap>,
    /// The holes that `b64encode` has made of others.
    pub encoded_holes: BTreeMap<String, Span>,
    /// The entries of `users` by the real path of their home, once a rule has asked.
    pub residents: OnceLock<BTreeMap<String, Vec<AccountName>>>,
}

impl Node<'_> {
    pub fn system(&self) -> &'static System {
        self.settings.os.map(|os| os.value).unwrap_or_default().profile()
    }

    pub fn platform(&self) -> &'static PlatformProfile {
        self.platform_choice().profile()
    }

    pub fn platform_choice(&self) -> crate::manifest::Platform {
        self.settings.platform.map(|platform| platform.value).unwrap_or_default()
    }

    /// Whether any key or value of the settings holds one of these words.
    pub fn mentions_any(&self, words: &[&str]) -> bool {
        self.tree.any(&mut |each| each.as_str().is_some_and(|text| words.iter().any(|word| text.contains(word))))
    }

    /// Whether the platform's stock image of this system runs a startup script, and ignores user-data.
    pub fn takes_startup_script(&self) -> bool {
        self.platform().images_without_user_data.contains(&self.settings.os.map(|os| os.value).unwrap_or_default())
    }

    /// The origin of what no one setting causes.
    pub fn span(&self) -> Span {
        self.member.name.span
    }
}

impl Cluster {
    /// The families in which a node finds its addresses at boot, in order.
    pub fn address_families(&self) -> Vec<Family> {
        let pods = self.network.iter().flat_map(|network| &network.pods);
        let families: Vec<Family> = pods.map(|range| Family::of(range.addr())).collect();
        if families.is_empty() { vec![Family::Ipv4] } else { families }
    }
}

impl Project {
    /// The secrets that any node declares. One whose settings differ between nodes comes more than once.
    pub fn declared_secrets(&self) -> Vec<(Spanned<Name>, Secret)> {
        let layers = &self.per_node.get("secrets").0;
        let may_differ = layers.iter().any(|layer| layer.tree.any(&mut |it| matches!(it.value, Value::Expression(_))));
        let asked = if may_differ { usize::MAX } else { layers.len().min(1) };
        let of_member = |member| self.node(member, &mut Report::default()).secrets.into_iter();
        self.cluster.members.iter().take(asked).flat_map(of_member).collect()
    }

    pub fn node<'a>(&'a self, member: &'a Member, report: &mut Report) -> Node<'a> {
        let cluster = &self.cluster;
        let mut evaluator = Evaluator { sources: &self.sources, scope: Scope::default(), report };
        let (name, addresses, pod_ranges) = identity(cluster, member);
        evaluator.scope.set("cluster", self.cluster_view.clone());
        evaluator.scope.set("node", view(cluster, member, &name, &addresses, &pod_ranges));

        let mut keys = Sections(evaluator.entries(&member.layers));
        let mut vars = self.vars.clone();
        vars.extend(keys.get("vars"));
        let vars = evaluator.entries(&vars);
        evaluator.scope.set_vars(vars);
        for kind in ["secrets", "facts"] {
            let declared = evaluator.entries(self.per_node.get(kind));
            let usable = declared.iter().filter(|(name, stack)| !stack.is_removed() && name.parse::<Name>().is_ok());
            let holes =
                usable.map(|(name, _)| (&*name.value, Tree::text(Text::hole(&format!("{kind}.{name}")), name.span)));
            evaluator.scope.set(kind, Tree::map(holes, Span::default()));
        }

        let mut layers = modules::layers(&mut evaluator, keys.get("modules"), &self.validators);
        if !layers.is_empty() {
            layers.extend(&member.layers);
            keys = Sections(evaluator.entries(&layers));
        }
        let read_earlier = |key: &str| NODE_KEYS.contains(&key) || POOL_KEYS.contains(&key);
        keys.0.retain(|(key, _)| !read_earlier(key) && !["role", "vars", "modules"].contains(&&*key.value));
        let tree = evaluator.join(keys.0, member.name.span, MergeLevel::Settings);
        evaluator.find_unmarked(&tree);

        let mut settings: Settings = read(&tree, evaluator.report).unwrap_or_default();
        link_interfaces(&mut settings.interfaces);

        let section = |name: &str| self.per_node.get(name);
        Node {
            cluster,
            member,
            settings,
            tree,
            name,
            addresses,
            pod_ranges,
            secrets: setting(&mut evaluator, section("secrets"), MergeLevel::Anywhere),
            facts: setting(&mut evaluator, section("facts"), MergeLevel::Anywhere),
            openbao: setting(&mut evaluator, section("openbao"), MergeLevel::Anywhere),
            join: setting(&mut evaluator, section("join"), MergeLevel::Anywhere),
            manifests: setting(&mut evaluator, section("manifests"), MergeLevel::Documents),
            cni_plugins: setting(&mut evaluator, section("cniPlugins"), MergeLevel::Anywhere),
            encoded_holes: evaluator.scope.encoded_holes,
            residents: OnceLock::new(),
        }
    }
}

fn setting<T: DeserializeOwned + Default>(evaluator: &mut Evaluator<'_>, stack: &Stack, place: MergeLevel) -> T {
    if stack.is_empty() {
        return T::default();
    }
    let tree = evaluator.merge(stack, place);
    evaluator.find_unmarked(&tree);
    read(&tree, evaluator.report).unwrap_or_default()
}

fn identity(cluster: &Cluster, member: &Member) -> (Text, Vec<Text>, Vec<Text>) {
    let holes = |name: fn(usize) -> String, count: usize| (0..count).map(|at| Text::hole(&name(at))).collect();
    let name = if member.elastic { Text::hole(hole_names::NODE_NAME) } else { Text::from(&*member.name.value) };
    let addresses = match &member.addresses {
        Addresses::Auto(_) => holes(hole_names::address, cluster.address_families().len()),
        Addresses::Fixed(fixed) => texts(fixed),
    };
    let pod_ranges = match &cluster.network {
        Some(network) if network.hands_out_ranges => holes(hole_names::pod_range, network.pods.len()),
        _ => texts(&member.pod_ranges),
    };
    (name, addresses, pod_ranges)
}

fn texts<T: ToString>(values: &[Spanned<T>]) -> Vec<Text> {
    values.iter().map(|each| each.value.to_string().into()).collect()
}

/// What expressions see of a node.
fn view(cluster: &Cluster, member: &Member, name: &Text, addresses: &[Text], pod_ranges: &[Text]) -> Tree {
    let span = member.name.span;
    let list = |texts: &[Text]| Tree::list(texts.iter().map(|text| Tree::text(text.clone(), span)), span);
    let pools = Tree::list(member.pools.iter().map(|pool| Tree::text(&*pool.name.value, span)), span);
    let is_init = member.init.is_some_and(|init| init.value)
        || cluster.kubernetes.as_ref().is_some_and(|kubernetes| kubernetes.is_founder(member));
    let entries = [
        ("name", Tree::text(name.clone(), span)),
        ("init", Tree::plain(is_init, span)),
        ("role", Tree::text(member.role.name(), span)),
        ("pools", pools),
        ("addresses", list(addresses)),
        ("podRanges", list(pod_ranges)),
    ];
    Tree::map(entries, span)
}

/// What expressions see of the cluster. No node can learn what another finds at boot, so that is left out.
pub(super) fn cluster_view(cluster: &Cluster) -> Tree {
    let span = cluster.manifest.name.span;
    let nodes = cluster.nodes().map(|member| {
        view(
            cluster,
            member,
            &Text::from(&*member.name.value),
            &texts(member.fixed_addresses()),
            &texts(&member.pod_ranges),
        )
    });
    let mut entries = vec![("name", Tree::text(&**cluster.name(), span)), ("nodes", Tree::list(nodes, span))];
    if let Some(endpoint) = cluster.kubernetes.as_ref().and_then(|kubernetes| kubernetes.endpoint.as_ref()) {
        let parts = [("host", Tree::text(&*endpoint.host, span)), ("port", Tree::plain(endpoint.port, span))];
        entries.push(("endpoint", Tree::map(parts, span)));
    }
    if let Some(network) = &cluster.network {
        for (name, ranges) in [("pods", &network.pods), ("services", &network.services)] {
            entries.push((name, Tree::list(ranges.iter().map(|range| Tree::text(range.to_string(), span)), span)));
        }
    }
    Tree::map(entries, span)
}

/// Whether the text holds a pod range that the cluster hands out.
pub fn holds_pod_range(text: &Text) -> bool {
    text.holes().any(hole_names::is_pod_range)
}
