//! The platforms that machines run on.

use crate::manifest::{Os, Platform};

pub struct PlatformProfile {
    /// As the manifest writes it.
    pub name: &'static str,
    /// Its machines start from stock images, on a network that the platform sets up and filters.
    pub is_cloud: bool,
    pub user_data: Option<UserDataLimit>,
    /// What its network usually carries, where that is less than 1500 bytes.
    pub mtu: Option<u16>,
    /// The same, between private addresses.
    pub private_mtu: Option<u16>,
    /// What `swc-gen init` writes unless it is told otherwise.
    pub starter_os: Os,
    /// The systems whose stock images here have no cloud-init, and run a startup script instead.
    pub images_without_user_data: &'static [Os],
    /// Where its agents and cloud-init ask about the machine. A proxy cannot reach these for them.
    pub metadata_hosts: &'static [&'static str],
    /// On some sizes of machine, cloud-init mounts a scratch disk at `/mnt`.
    pub has_scratch_disks: bool,
}

#[derive(Clone, Copy)]
pub struct UserDataLimit {
    /// Of the file as it is written.
    pub bytes: usize,
    pub gzip: Gzip,
}

/// How the platform passes gzipped user-data to cloud-init.
#[derive(Clone, Copy, PartialEq)]
pub enum Gzip {
    Binary,
    Base64,
    /// Not at all, or only with a further setting.
    Refused,
}

const fn cloud(name: &'static str, bytes: usize, gzip: Gzip) -> PlatformProfile {
    let user_data = Some(UserDataLimit { bytes, gzip });
    PlatformProfile { name, is_cloud: true, user_data, metadata_hosts: &[METADATA], ..METAL }
}

const METADATA: &str = "169.254.169.254";

const METAL: PlatformProfile = PlatformProfile {
    name: "metal",
    is_cloud: false,
    user_data: None,
    mtu: None,
    private_mtu: None,
    starter_os: Os::Debian,
    images_without_user_data: &[],
    metadata_hosts: &[],
    has_scratch_disks: false,
};
const AWS: PlatformProfile = PlatformProfile {
    metadata_hosts: &[METADATA, "fd00:ec2::254"],
    has_scratch_disks: true,
    ..cloud("aws", 16_384, Gzip::Binary)
};
const AZURE: PlatformProfile = PlatformProfile {
    metadata_hosts: &[METADATA, "168.63.129.16"],
    has_scratch_disks: true,
    ..cloud("azure", 65_535, Gzip::Binary)
};
const DIGITALOCEAN: PlatformProfile = cloud("digitalocean", 65_536, Gzip::Refused);
const GCP: PlatformProfile = PlatformProfile {
    mtu: Some(1460),
    private_mtu: Some(1460),
    starter_os: Os::Ubuntu,
    images_without_user_data: &[Os::Debian, Os::Rhel],
    metadata_hosts: &[METADATA, "metadata.google.internal"],
    ..cloud("gcp", 262_144, Gzip::Refused)
};
const HETZNER: PlatformProfile = PlatformProfile { private_mtu: Some(1450), ..cloud("hetzner", 32_768, Gzip::Base64) };
/// Its limit is 65,535 bytes of base64.
const OPENSTACK: PlatformProfile =
    PlatformProfile { has_scratch_disks: true, ..cloud("openstack", 49_149, Gzip::Binary) };

impl Platform {
    pub fn profile(self) -> &'static PlatformProfile {
        match self {
            Self::Metal => &METAL,
            Self::Aws => &AWS,
            Self::Azure => &AZURE,
            Self::Digitalocean => &DIGITALOCEAN,
            Self::Gcp => &GCP,
            Self::Hetzner => &HETZNER,
            Self::Openstack => &OPENSTACK,
        }
    }
}
