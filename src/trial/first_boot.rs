//! What a node reads as it first boots: its user-data, byte for byte, and the trial's own files beside it.
//!
//! cloud-init gets those as vendor data. Ignition gets a config that holds them, and merges the node's.

use std::net::IpAddr;

use serde_json::{Value, json};

use super::disks::Disks;
use super::lan::addresses::{Lease, Wiring};
use super::lan::web::{Body, Site};
use super::qemu::Boot;
use crate::bundle::{Mode, RECEIVED_PATH, Sha256, UNIT_DIR};
use crate::diagnostic::{Span, Spanned};
use crate::emit::{self, Target};
use crate::feature::host::interfaces;
use crate::manifest::{Address, Interface, InterfaceAddress};
use crate::profile::{IGNITION_VERSION, NetworkForm};
use crate::resolve::Node;
use crate::syntax::shell::quote;
use crate::syntax::unit::{self, UnitFile};

const OWN_FOLDER: &str = "/etc/swc-try";
const AGENT_UNIT: &str = "swc-try-agent.service";
/// Linux takes time that grows with the square of the size to read a config from QEMU, so a larger one is served.
const LARGEST_INLINE_CONFIG: usize = 256 << 10;

struct OwnFile {
    path: String,
    text: String,
    mode: Mode,
}

/// The files that the trial adds to a node.
pub struct Additions(Vec<OwnFile>);

impl Additions {
    /// `authority` signed the web server's certificate.
    pub fn new(node: &Node<'_>, disks: &Disks, authority: Option<&str>) -> Self {
        let script = format!("{OWN_FOLDER}/agent.sh");
        let executor = node.system().executor_path();
        let command = unit::command(["/bin/sh", &script, &executor, &node.cluster.bootstrap_unit(), RECEIVED_PATH]);
        // It starts early and stays in emergency mode, so that it can tell of a boot that goes wrong.
        let agent = UnitFile::new("Agent of swc-gen try")
            .unit("DefaultDependencies", "no")
            .unit("IgnoreOnIsolate", "yes")
            .unit("After", "local-fs.target systemd-udevd.service")
            .unit("Conflicts", "shutdown.target")
            .unit("Before", "shutdown.target")
            .service("ExecStart", command)
            .service("Restart", "always")
            .service("RestartSec", 2);
        let wanted = UnitFile::default().unit("Wants", AGENT_UNIT);

        let mut additions = Self(Vec::new());
        additions.add(script, include_str!("agent.sh"), Mode::FILE);
        additions.add(format!("{OWN_FOLDER}/ca.crt"), authority.unwrap_or_default(), Mode::FILE);
        additions.add("/etc/udev/rules.d/90-swc-try.rules".into(), &disks.udev_rules(), Mode::FILE);
        for (name, file) in [("sysinit.target.d/swc-try.conf", wanted), (AGENT_UNIT, agent)] {
            additions.add(format!("{UNIT_DIR}/{name}"), &file.finish(Span::default()).text, Mode::FILE);
        }
        additions
    }

    fn add(&mut self, path: String, text: &str, mode: Mode) {
        if !text.is_empty() {
            self.0.push(OwnFile { path, text: text.to_owned(), mode });
        }
    }

    /// A NoCloud seed.
    pub fn seed(self, mut target: Target, user_data: Vec<u8>, wiring: &Wiring) -> Boot {
        target.host_name = Some(wiring.host_name.clone());
        if let Some(interface) = dual_stack(wiring) {
            let ethernets = json!({"lan": interfaces::netplan_entry(&interface)});
            target.network_config = Some(json!({"version": 2, "ethernets": ethernets}));
        }
        for card in &wiring.cards {
            if let Some((name, config)) = card.name.as_ref().zip(target.network_config.as_mut()) {
                let entry = &mut config["ethernets"][&*name.value];
                entry["match"] = json!({"macaddress": card.mac});
                entry["set-name"] = name.to_string().into();
            }
        }

        // User-data would replace the lists of a cloud-config, but leaves a boot hook alone.
        let mut hook = format!("#cloud-boothook\n#!/bin/sh\n[ ! -e {UNIT_DIR}/{AGENT_UNIT} ] || exit 0\n");
        let folders: Vec<_> = self.0.iter().filter_map(|file| Some(quote(file.path.rsplit_once('/')?.0))).collect();
        hook += &format!("umask 022\nmkdir -p {}\n", folders.join(" "));
        for OwnFile { path, text, .. } in &self.0 {
            hook += &format!("printf %s {} >{}\n", quote(text), quote(path));
        }
        hook += &format!("systemctl start --no-block {AGENT_UNIT}\n");
        Boot::Seed(emit::seed_of(&target, user_data, Some(hook.into_bytes())))
    }

    /// An Ignition config. `reference` is a resource that gives the node's own.
    pub fn ignition(mut self, node: &Node<'_>, reference: Value, wiring: &Wiring) -> Boot {
        for card in &wiring.cards {
            let Some(name) = &card.name else { continue };
            let link = format!("[Match]\nMACAddress={}\nDriver=virtio_net\n\n[Link]\nName={name}\n", card.mac);
            self.add(format!("/etc/systemd/network/00-swc-try-{name}.link"), &link, Mode::FILE);
        }
        match dual_stack(wiring) {
            Some(interface) if node.system().network_form == NetworkForm::NetworkManager => {
                let path = "/etc/NetworkManager/system-connections/swc-try.nmconnection".into();
                self.add(path, &interfaces::keyfile("swc-try", "", &interface, None), Mode::SECRET);
            }
            Some(interface) => {
                let path = "/etc/systemd/network/90-swc-try.network".into();
                self.add(path, &interfaces::networkd("", &interface), Mode::FILE);
            }
            None => {}
        }
        let file = |OwnFile { path, text, mode }: &OwnFile| {
            let contents = emit::Resource::compressed(text.as_bytes());
            json!({"path": path, "mode": mode.bits(), "overwrite": true, "contents": contents})
        };
        let config = json!({
            "ignition": {"version": IGNITION_VERSION, "config": {"merge": [reference]}},
            "storage": {"files": self.0.iter().map(file).collect::<Value>()},
        });
        Boot::Ignition(config.to_string().into_bytes())
    }
}

/// `None` for a config that is too large.
pub fn inline(config: &[u8]) -> Option<Value> {
    Some(json!(emit::Resource::compressed(config))).filter(|it| it.to_string().len() <= LARGEST_INLINE_CONFIG)
}

/// Serves a config at `server`. Its URL cannot be guessed, as it holds secrets.
pub fn served(config: Vec<u8>, server: IpAddr, site: &mut Site) -> Value {
    let url = format!("http://{server}/{}/config.ign", Sha256::of(&config));
    site.add(&url, Body::Bytes(config.into()));
    json!({"source": url})
}

/// The settings of the one card of a node that has an IPv6 address and no `interfaces`.
fn dual_stack(wiring: &Wiring) -> Option<Interface> {
    fn placeless<T>(value: T) -> Spanned<T> {
        Spanned::new(value, Span::default())
    }
    let Lease { address, gateway } = wiring.ipv6?;
    Some(Interface {
        mac: Some(placeless(wiring.cards.first()?.mac)),
        addresses: vec![placeless(InterfaceAddress(address))],
        gateways: vec![placeless(Address(gateway))],
        dhcp: Some(placeless(true)),
        ..Interface::default()
    })
}
