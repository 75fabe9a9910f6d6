//! How much user-data each platform takes.

use crate::manifest::Platform;

#[derive(Clone, Copy)]
pub struct Limit {
    pub platform: &'static str,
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

impl Limit {
    pub fn of(platform: Platform) -> Option<Self> {
        let (platform, bytes, gzip) = match platform {
            Platform::Metal => return None,
            Platform::Aws => ("aws", 16_384, Gzip::Binary),
            Platform::Hetzner => ("hetzner", 32_768, Gzip::Base64),
            // The limit is 65,535 bytes of base64.
            Platform::Openstack => ("openstack", 49_149, Gzip::Binary),
            Platform::Azure => ("azure", 65_535, Gzip::Binary),
            Platform::Digitalocean => ("digitalocean", 65_536, Gzip::Refused),
            Platform::Gcp => ("gcp", 262_144, Gzip::Refused),
        };
        Some(Self { platform, bytes, gzip })
    }
}
