//! Where a node's container images come from.

use super::{ByArch, Certificates, List, Maybe, ServerName, Url, sections};
use crate::bundle::{Invalid, Sha256, checked_string};
use crate::syntax::Text;

sections! {
    #[derive(Default)]
    #[serde(default)]
    pub struct Registry {
        /// Tried in order, before the registry itself. A path in the URL takes the place of `/v2`.
        pub mirrors: List<Url>,
        /// For this host, whether it is asked as a registry or as a mirror.
        pub username: Maybe<Text>,
        /// As `${{ secrets.NAME }}`.
        pub password: Maybe<Text>,
        /// A CA that the container runtime trusts for this host alone.
        pub ca: Maybe<Certificates>,
    }

    pub struct ImageArchive {
        /// One URL, or one for each architecture. It ends in `.tar` or, but for k0s, `.tar.gz`, `.tgz` or `.tar.zst`.
        pub url: ByArch<Url>,
        /// One hash, or one for each architecture. Left out, it comes from the lock file: run `swc-gen lock`.
        pub sha256: Option<ByArch<Sha256>>,
    }
}

checked_string!(
    /// A registry as images name it, or `*` for all that have no entry.
    RegistryHost,
    |text| {
        let with_port = text.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok_and(|port| port > 0));
        let host = with_port.map_or(text, |(host, _)| host);
        let is_bare_ipv6 = host.contains(':') && !host.starts_with('[');
        let is_host = host.trim_matches(['[', ']']).parse::<ServerName>().is_ok() && !is_bare_ipv6;
        if text == RegistryHost::ANY || is_host && !text.contains(char::is_uppercase) {
            return Ok(());
        }
        let fix = "write it as an image's name starts, such as docker.io or registry.example.org:5000";
        Err(Invalid::new(format!("{text:?} is not a registry's host"), fix))
    }
);

impl RegistryHost {
    pub const ANY: &str = "*";

    /// The host that answers for it.
    pub fn server(&self) -> &str {
        if &**self == "docker.io" { "registry-1.docker.io" } else { self }
    }
}
