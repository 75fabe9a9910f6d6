//! Static network settings, in each system's own form.
//!
//! The executor may itself need the network, so these are files that the system reads before any unit of ours runs.

mod ini;
mod keyfile;
mod netplan;
mod networkd;

use std::net::IpAddr;

use ipnet::IpNet;

pub use self::keyfile::keyfile;
pub use self::netplan::entry as netplan_entry;
pub use self::networkd::network as networkd;
use crate::blueprint::{Builder, File};
use crate::bundle::{AbsPath, Mode};
use crate::diagnostic::Spanned;
use crate::manifest::Interface;
use crate::profile::NetworkForm;

/// How often a bond looks at its cards. Without a number, the kernel never does.
const MONITOR_MILLISECONDS: u32 = 100;

pub fn lower(b: &mut Builder<'_>) {
    let interfaces = &b.node.settings.interfaces;
    let prefix = b.node.cluster.prefix();
    let Some(first) = interfaces.keys().next() else { return };
    match b.node.system().network_form {
        NetworkForm::Networkd => {
            for (name, interface) in interfaces {
                let path = |kind: &str| AbsPath::known(format!("/etc/systemd/network/10-{prefix}-{name}.{kind}"));
                b.file(path("network"), File::new(networkd(name, interface), name.span));
                if let Some(device) = networkd::netdev(name, interface) {
                    b.file(path("netdev"), File::new(device, name.span));
                }
            }
        }
        NetworkForm::NetworkManager => {
            for (name, interface) in interfaces {
                let id = format!("{prefix}-{name}");
                let path = AbsPath::known(format!("/etc/NetworkManager/system-connections/{id}.nmconnection"));
                let link = interface.vlan.as_ref().and_then(|vlan| interfaces.get(&vlan.link));
                // NetworkManager ignores a keyfile that others can read.
                b.file(path, File::new(keyfile(&id, name, interface, link), name.span).with_mode(Mode::SECRET));
            }
        }
        NetworkForm::CloudInit => b.out.network_config = Some(Spanned::new(netplan::document(interfaces), first.span)),
    }
}

struct Route {
    /// `None` for the default route.
    to: Option<IpNet>,
    via: IpAddr,
    /// The neighbour is on the link, though no static subnet says so.
    is_forced: bool,
}

fn routes(interface: &Interface) -> impl Iterator<Item = Route> {
    let defaults = interface.gateways.iter().map(|gateway| (None, gateway.0));
    let all = defaults.chain(interface.routes.iter().map(|(to, via)| (Some(to.0), via.0)));
    all.map(|(to, via)| Route { to, via, is_forced: !interface.reaches(via) })
}
