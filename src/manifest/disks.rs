//! A machine's data disks and network shares.

use std::fmt;
use std::str::FromStr;

use super::{List, Maybe, ServerName, choices, sections};
use crate::bundle::{AbsPath, FilesystemType, Invalid, checked_string, string_form};
use crate::diagnostic::Spanned;

checked_string!(
    /// One option of `mount -o`, or several with commas between them.
    MountOption,
    |text| {
        let is_fstab_only = |option: &&str| *option == "noauto" || option.starts_with("x-systemd.");
        if text.is_empty() || !text.chars().all(|c| c.is_ascii_graphic()) {
            return Err(Invalid::new(format!("{text:?} is not a mount option"), "write a list: `[noatime, nodev]`"));
        }
        match text.split(',').find(is_fstab_only) {
            None => Ok(()),
            Some(option) => Err(Invalid::new(
                format!("`{option}` only works in /etc/fstab, and this disk is mounted by a unit"),
                "remove it, and change the mount's unit with a drop-in under `units`",
            )),
        }
    }
);

sections! {
    pub struct Mount {
        /// The disk or partition: a path, `LABEL=`, `UUID=`, `PARTLABEL=` or `PARTUUID=`. One that holds data is never
        /// formatted. Or an NFS share, as `server:/path`.
        pub device: Spanned<Device>,
        /// The default is `ext4`. With `LABEL=` or `UUID=` it is whatever is there, and for a share `nfs`.
        pub format: Maybe<MountFormat>,
        /// Mount options.
        #[serde(default)]
        pub options: List<MountOption>,
        /// `true` lets a boot go on without the disk. The option `nofail` implies it.
        #[serde(default)]
        optional: bool,
    }
}

choices! {
    pub enum MountFormat {
        Ext4,
        Xfs,
        Nfs,
        Nfs4,
    }
}

/// What is mounted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Device {
    Disk(AbsPath),
    /// A link that udev makes only for a file system that exists.
    Formatted(AbsPath),
    /// `server:/path`.
    Share(String),
}

impl FromStr for Device {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if let Some((tag @ ("LABEL" | "UUID" | "PARTLABEL" | "PARTUUID"), value)) = text.split_once('=') {
            let value = value.trim_matches('"');
            if value.is_empty() {
                return Err(Invalid::new(format!("`{tag}=` names nothing"), "add the value that `blkid` shows"));
            }
            // As udev writes it.
            let escape = |c: char| match c {
                _ if c.is_ascii_alphanumeric() || "#+-.:=@_".contains(c) || !c.is_ascii() => c.to_string(),
                _ => format!("\\x{:02x}", u32::from(c)),
            };
            let name: String = value.chars().map(escape).collect();
            let path = format!("/dev/disk/by-{}/{name}", tag.to_lowercase()).parse()?;
            return Ok(if tag.starts_with("PART") { Self::Disk(path) } else { Self::Formatted(path) });
        }
        let Some((server, path)) = text.split_once(":/").filter(|_| !text.starts_with('/')) else {
            return text.parse().map(Self::Disk);
        };
        let is_bare_ipv6 = server.contains(':') && !server.starts_with('[');
        if is_bare_ipv6 || path.starts_with('/') || path.contains(char::is_control) {
            let fix = "write `server:/path`, with an IPv6 address in brackets";
            return Err(Invalid::new(format!("{text:?} is not an NFS share"), fix));
        }
        server.trim_matches(['[', ']']).parse::<ServerName>().map(|_| Self::Share(text.to_owned()))
    }
}

impl Device {
    /// `None` for a share.
    pub fn path(&self) -> Option<&AbsPath> {
        match self {
            Self::Disk(path) | Self::Formatted(path) => Some(path),
            Self::Share(_) => None,
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Disk(path) | Self::Formatted(path) => path.fmt(f),
            Self::Share(share) => share.fmt(f),
        }
    }
}

string_form!(Device);

impl MountFormat {
    /// As `mount -t` takes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ext4 => "ext4",
            Self::Xfs => "xfs",
            Self::Nfs => "nfs",
            Self::Nfs4 => "nfs4",
        }
    }

    /// `None` for a share's.
    pub fn of_disk(self) -> Option<FilesystemType> {
        match self {
            Self::Ext4 => Some(FilesystemType::Ext4),
            Self::Xfs => Some(FilesystemType::Xfs),
            Self::Nfs | Self::Nfs4 => None,
        }
    }
}

impl Mount {
    pub fn has_option(&self, wanted: &str) -> bool {
        self.options.iter().flat_map(|option| option.split(',')).any(|option| option == wanted)
    }

    pub fn is_optional(&self) -> bool {
        self.optional || self.has_option("nofail")
    }

    /// `None` where it is whatever the device holds.
    pub fn filesystem(&self) -> Option<MountFormat> {
        self.format.map(|format| format.value).or(match self.device.value {
            Device::Disk(_) => Some(MountFormat::Ext4),
            Device::Formatted(_) => None,
            Device::Share(_) => Some(MountFormat::Nfs),
        })
    }
}
