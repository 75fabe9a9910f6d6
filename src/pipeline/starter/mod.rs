//! A first manifest, for stock images.

mod folder;
pub mod keys;
mod machines;
mod network;

use minijinja::{Value, context};

pub use self::folder::{MANIFEST_FILE, OUTPUT_FOLDER, cluster_name, write};
pub use self::machines::{Machine, MachineAddress, machines};
use crate::bundle::{Arch, Encoding};
use crate::manifest::{Distribution, Endpoint, Os, Platform, Role, SshKey, Url};
use crate::syntax::templates::builtin;

/// The account that the SSH keys log in to.
pub const USER: &str = "ops";

pub struct Starter {
    pub name: String,
    pub distribution: Option<Distribution>,
    pub endpoint: Option<Endpoint>,
    pub os: Os,
    pub platform: Platform,
    pub executor: ExecutorSource,
    /// `None` when there is an executor for each.
    pub arch: Option<Arch>,
    pub keys: Vec<SshKey>,
    /// Never empty. Control planes come first.
    pub machines: Vec<Machine>,
}

pub enum ExecutorSource {
    Embedded,
    Release,
    PublishedAt(Url),
}

impl Starter {
    pub fn control_planes(&self) -> usize {
        self.machines.iter().filter(|machine| machine.role == Role::ControlPlane).count()
    }

    /// Several control planes need an endpoint. With none given, the founder's address has to do.
    pub fn fragile_endpoint(&self) -> Option<Endpoint> {
        let founder = self.machines[0].address.filter(|_| self.control_planes() > 1 && self.endpoint.is_none())?;
        Some(Endpoint::at(founder.ip, Endpoint::DEFAULT_PORT))
    }

    fn manifest(&self) -> String {
        let base_url = match &self.executor {
            ExecutorSource::PublishedAt(url) => Some(quoted(url)),
            ExecutorSource::Embedded | ExecutorSource::Release => None,
        };
        builtin!("starter.yaml").render_literal(context! {
            schema_file => folder::SCHEMA_FILE,
            name => self.name,
            base_url,
            is_embedded => matches!(self.executor, ExecutorSource::Embedded),
            kubernetes => self.distribution.map(|distribution| self.kubernetes(distribution)),
            network => self.distribution.map(|distribution| network::choose(self, distribution)),
            os => self.os.profile().name,
            arch => self.arch,
            platform => self.platform.profile().name,
            user => USER,
            keys => self.keys.iter().map(|key| quoted(key)).collect::<Vec<_>>(),
            has_addresses => self.machines[0].address.is_some(),
            nodes => self.machines.iter().enumerate().map(|(at, it)| self.node(it, at == 0)).collect::<Vec<_>>(),
        })
    }

    fn kubernetes(&self, distribution: Distribution) -> Value {
        let fragile = self.fragile_endpoint();
        let takes_policy = self.os.profile().enforces_selinux && self.os.profile().packages.is_some();
        let has_no_package = self.os.profile().packages.is_some_and(|packages| packages.containerd.is_none());
        context! {
            distribution => distribution.profile().name,
            version => distribution.profile().starter_version,
            endpoint => self.endpoint.as_ref().or(fragile.as_ref()).map(|endpoint| quoted(&endpoint.to_string())),
            is_endpoint_fragile => fragile.is_some(),
            lacks_containerd => has_no_package && !distribution.profile().has_own_containerd,
            policy => distribution.profile().selinux_policy.filter(|_| takes_policy),
        }
    }

    fn node(&self, machine: &Machine, is_first: bool) -> Value {
        let mut settings = Vec::new();
        if machine.role == Role::ControlPlane {
            settings.push(format!("role: {}", machine.role.name()));
        }
        if is_first && self.control_planes() > 1 {
            settings.push("init: true".to_owned());
        }
        if let Some(address) = machine.address {
            settings.push(format!("addresses: [{}]", in_list(address.ip)));
        }
        context! { name => machine.name, settings => format!("{{{}}}", settings.join(", ")) }
    }
}

/// A value that the manifest reads back as this very text, with no expression in it.
fn quoted(text: &str) -> String {
    let mut escaped = String::new();
    Encoding::Json.escape(&text.replace("${{", "${{ '${{' }}"), &mut escaped);
    format!("\"{escaped}\"")
}

/// An address or a range between brackets, where the colons of IPv6 would mean something.
fn in_list(address: impl ToString) -> String {
    let text = address.to_string();
    if text.contains(':') { quoted(&text) } else { text }
}
