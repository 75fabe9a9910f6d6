//! A k3s or k0s founder's choice between founding the cluster and joining it.

use minijinja::context;

use crate::blueprint::{Builder, File, Phase, exec, step};
use crate::bundle::{AbsPath, Action, Exec, Repeat, Step};
use crate::diagnostic::Span;
use crate::manifest::Endpoint;
use crate::resolve::kubernetes::Kubernetes;
use crate::syntax::templates::{builtin, concatenate};
use crate::syntax::unit::UnitFile;

const FOUNDER_TASK: &str = "found-or-join";

/// How a founder tells whether the cluster exists, and the flag that it takes either way.
pub struct Founding<'a> {
    /// The CA that a peer's certificate must come from.
    pub ca: &'a AbsPath,
    /// The port to ask at on the endpoint, and on a control plane itself.
    pub ports: [u16; 2],
    /// Is given the peer that answered.
    pub to_join: &'a dyn Fn(&Endpoint) -> String,
    pub to_found: &'a str,
}

/// Makes `unit` wait for the founder's choice, which is made once. Gives the words that end its command line.
pub fn found_or_join(
    b: &mut Builder<'_>,
    kubernetes: &Kubernetes,
    founding: Founding<'_>,
    unit: UnitFile,
    origin: Span,
) -> (UnitFile, String) {
    let node = b.node;
    let cluster = b.node.cluster;
    let Founding { ca, ports: [endpoint_port, own_port], to_join, to_found } = founding;
    let is_own = |address| node.member.fixed_addresses().iter().any(|own| own.value == address);
    let endpoint = kubernetes.endpoint.iter().filter(|endpoint| !endpoint.address().is_some_and(is_own));
    let endpoint = endpoint.map(|endpoint| Endpoint { port: endpoint_port, ..endpoint.value.clone() });
    let others = kubernetes.control_planes(&cluster.members).filter(|member| member.name != node.member.name);
    let others = others.filter_map(|member| Some(Endpoint::at(member.fixed_addresses().first()?.value, own_port)));
    let peers: Vec<_> = endpoint.chain(others).map(|peer| (peer.to_string(), to_join(&peer))).collect();
    if peers.is_empty() || kubernetes.control_planes(&cluster.members).len() == 1 {
        return (unit, to_found.to_owned());
    }
    let script = cluster.node_file("found-or-join.sh");
    let choice = cluster.node_file("found-or-join.env");
    let sections = [builtin!("probe.sh"), builtin!("found-or-join.sh")];
    let text = concatenate(sections.into_iter(), &context! { peers, ca, choice, to_found });
    b.file(script.clone(), File::new(text, origin));
    let choose =
        step("ask whether the cluster exists", Action::Exec(Exec { forever: true, ..exec(["/bin/sh", &*script]) }));

    let description = format!("{} node: found the cluster, or join it if a peer answers", cluster.prefix());
    let task = b.task(FOUNDER_TASK, &description, |unit| unit.needs("network-online.target"), origin);
    b.step(task, Phase::Commands, Step { repeat: Repeat::Never, watch: vec![script, ca.clone()], ..choose }, origin);
    let unit = unit.needs(task.unit(cluster)).service("ExecStartPre", format!("/usr/bin/test -s {choice}"));
    (unit.service("EnvironmentFile", choice), "$FOUND_OR_JOIN".to_owned())
}
