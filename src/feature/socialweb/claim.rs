//! The claim: who an elastic machine is, in files that its provider puts on it.

use super::conventions;
use crate::blueprint::Builder;
use crate::bundle::{Check, Hole, Source, Transform};
use crate::diagnostic::Span;
use crate::feature::openbao::{CA_FILE, Login, link};
use crate::resolve::{Node, hole_names};
use crate::syntax::Text;

pub(super) struct Claim {
    jwt_mount: Text,
    role: Text,
    pub kv_mount: Text,
    pub kv_path: Text,
    audience: Text,
    ca: Text,
    ticket: Text,
}

impl Claim {
    /// Defines the claim's holes, `node.name` among them, if the node has a claim.
    pub fn define(b: &mut Builder<'_>, origin: Span) -> Option<Self> {
        let node = b.node;
        let cluster = node.cluster;
        let names_path = node.join.as_ref()?.openbao.as_ref()?.path.is_some();
        if !node.member.elastic || (names_path && !conventions(cluster).always_claimed) {
            return None;
        }
        let file = |name: &str| Hole::new(Source::File(cluster.node_file(name)));
        let field = |name: &str, check| file("claim.json").then(Transform::JsonField(name.to_owned())).checked(check);
        b.hole(hole_names::NODE_NAME, field("node", Check::Name), origin);
        let [jwt_mount, role, kv_mount, kv_path] = ["jwtMount", "role", "kvMount", "kvPath"]
            .map(|name| b.hole(&format!("claim.{name}"), field(name, Check::Name), origin));
        let ticket = file(link::TICKET_FILE).then(Transform::StripWhitespace).checked(Check::Ticket);
        Some(Self {
            jwt_mount,
            role,
            kv_mount,
            kv_path,
            audience: b.hole("claim.audience", field("audience", Check::Token), origin),
            ca: b.hole("claim.ca", file(CA_FILE).checked(Check::Certificate), origin),
            ticket: b.hole("claim.ticket", ticket, origin),
        })
    }

    /// Every value, the node's name aside.
    pub fn values(&self) -> [&Text; 7] {
        [&self.jwt_mount, &self.role, &self.kv_mount, &self.kv_path, &self.audience, &self.ca, &self.ticket]
    }

    /// The JWT comes from the script that each provider puts on its machines.
    pub fn login(&self, node: &Node<'_>) -> Login {
        let script = format!("{}/guest-login.sh", node.system().bin_dir);
        let jwt = Source::Command(vec![script.as_str().into(), "token".into(), self.audience.raw()]);
        Login { mount: self.jwt_mount.raw(), role: self.role.raw(), jwt }
    }
}
