//! Socket units that would listen at one address.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use super::codes::PORT_TWICE;
use super::node::Node;
use super::unit::{Found, NEEDS, Unit};
use crate::diagnostic::Report;

const SSH_PORT: u16 = 22;

struct Listener<'a> {
    unit: &'a Unit<'a>,
    found: Found<'a>,
    /// `None` for a path, or another address with no port.
    address: Option<SocketAddr>,
}

pub fn check(node: &Node, units: &[Unit], report: &mut Report) {
    let is_wanted = |socket: &Unit| {
        let mut wanted = units.iter().flat_map(|it| it.mentions(NEEDS).chain(it.mentions(&["Wants", "Sockets"])));
        socket.is_enabled || wanted.any(|it| it.item.text == socket.name)
    };
    let mut earlier: Vec<Listener> = Vec::new();
    for unit in units.iter().filter(|it| it.kind() == "socket" && !it.masked && !it.is_template() && is_wanted(it)) {
        for found in
            ["ListenStream", "ListenDatagram", "ListenSequentialPacket"].into_iter().flat_map(|it| unit.all(it))
        {
            let everywhere = |port| SocketAddr::new(Ipv6Addr::UNSPECIFIED.into(), port);
            let address = found.value.parse().map(everywhere).or(found.value.parse()).ok();
            let listener = Listener { unit, found, address };
            if let Some(other) = earlier.iter().find(|other| other.excludes(&listener)) {
                let message = format!("{} listens at {} already", other.unit.name, other.found.value);
                let diagnostic = report.add(PORT_TWICE, found.span(), message, "give each an address of its own");
                diagnostic.also(other.found.span(), "the first");
            } else if listener.takes_the_port_of_ssh(node) {
                let message = format!("the image's SSH server listens on port {SSH_PORT}");
                report.add(PORT_TWICE, found.span(), message, "choose another port, or move that server");
            }
            earlier.push(listener);
        }
    }
}

impl Listener<'_> {
    fn covers(&self, own: IpAddr, other: IpAddr) -> bool {
        let takes_both = own.is_ipv6() && self.unit.is("BindIPv6Only", &["ipv6-only", "yes", "true"]).is_none();
        own == other || own.is_unspecified() && (own.is_ipv4() == other.is_ipv4() || takes_both)
    }

    fn excludes(&self, other: &Self) -> bool {
        let value = |key, it: &Self| it.unit.last(key).map(|found| found.value.clone());
        let (Some(own), Some(theirs)) = (self.address, other.address) else {
            return self.found.value == other.found.value && !self.found.value.contains('%');
        };
        let devices = (value("BindToDevice", self), value("BindToDevice", other));
        let is_apart = matches!(devices, (Some(own), Some(theirs)) if own != theirs)
            || ["NetworkNamespacePath", "SocketProtocol"].into_iter().any(|key| value(key, self) != value(key, other))
            || [self, other].iter().any(|it| it.unit.yes("PrivateNetwork").is_some())
            || [self, other].iter().all(|it| it.unit.yes("ReusePort").is_some());
        self.found.key == other.found.key
            && own.port() == theirs.port()
            && !is_apart
            && (self.covers(own.ip(), theirs.ip()) || other.covers(theirs.ip(), own.ip()))
    }

    fn takes_the_port_of_ssh(&self, node: &Node) -> bool {
        let is_changed = || {
            node.units.keys().any(|name| name.starts_with("ssh"))
                || node.compiled.paths().any(|path| path.starts_with("/etc/ssh/sshd_config"))
        };
        self.found.key == "ListenStream" && self.address.is_some_and(|it| it.port() == SSH_PORT) && !is_changed()
    }
}
