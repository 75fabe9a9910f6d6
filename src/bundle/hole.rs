//! Values that only the booting machine can know, and where it finds them.

use serde::{Deserialize, Serialize};

use super::plan::is_default;
use super::{AbsPath, Invalid, Template, checked_string};

checked_string!(
    /// What a hole is called, such as `secrets.apiKey` or `node.podRanges[0]`.
    HoleName,
    |text| if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-[]".contains(c)) { Ok(()) } else { Err(Invalid::new(format!("{text:?} cannot name a hole"), "use letters, digits and `._-[]`")) }
);

#[cfg(feature = "compiler")]
impl HoleName {
    /// A name that the program itself spells, from constants and checked names.
    pub fn known(text: impl AsRef<str>) -> Self {
        debug_assert!(text.as_ref().parse::<Self>().is_ok(), "{}", text.as_ref());
        Self(text.as_ref().into())
    }
}

/// A value read from `source`, passed through `transforms` in order, then held to `check`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Hole {
    pub source: Source,
    /// The value reaches no log, message, journal or command line. A hole made from a secret one is secret.
    #[serde(default, skip_serializing_if = "is_default")]
    pub secret: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transforms: Vec<Transform>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
}

/// Where a value comes from. One that is not there yet is waited for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Source {
    /// A file's bytes.
    File(AbsPath),
    /// The output of a command, repeated until it succeeds and prints something.
    Command(Vec<Template>),
    /// A systemd credential.
    Credential(String),
    /// One field of a KV version 2 secret, read as the plan's `openbao` says.
    Openbao { mount: Template, path: Template, field: String },
    /// The machine's host name.
    HostName,
    /// The machine's address in `range` or, without one, the source address of the family's default route.
    Address {
        family: Family,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "compiler", schemars(with = "Option<String>"))]
        range: Option<ipnet::IpNet>,
    },
    /// Text and other holes, joined.
    Text(Template),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    Ipv4,
    Ipv6,
}

impl Family {
    pub fn of(address: std::net::IpAddr) -> Self {
        if address.is_ipv4() { Self::Ipv4 } else { Self::Ipv6 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Transform {
    /// Drops white space at both ends.
    Trim,
    /// Drops all white space.
    StripWhitespace,
    /// Drops line breaks.
    StripNewlines,
    Lowercase,
    /// One member, a string or a number, of a JSON object.
    JsonField(String),
    /// The value of the first `NAME=value` line, as it is written.
    EnvField(String),
    /// The first of the addresses or ranges, split at white space and commas, that is of this family.
    OfFamily(Family),
    /// The hexadecimal SHA-256 of a PEM file: of its literal bytes for one certificate, of the root's DER for a chain.
    CertificateHash,
    /// Keeps a value that starts with `prefix`, and puts `prepend` before any other.
    UnlessPrefixed {
        prefix: String,
        prepend: Template,
    },
    Gzip,
    /// Standard, padded base64.
    Base64,
}

/// What a value must be before it is used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Check {
    /// An address range with no host bits, inside this one.
    Range(#[cfg_attr(feature = "compiler", schemars(with = "String"))] ipnet::IpNet),
    /// A unicast address of this family.
    Address(Family),
    /// 1 to 65535.
    Port,
    /// A DNS name: at most 64 lower-case letters and digits, with inner `.` and `-`.
    Name,
    /// A Kubernetes label value.
    Label,
    /// Printable ASCII with no space or quote, and not empty.
    Token,
    /// Lower-case letters and digits, and not empty.
    Ticket,
    /// One or more PEM certificates.
    Certificate,
}

/// How to reach OpenBao and sign in with a JWT.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "compiler", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct OpenBao {
    pub address: Template,
    /// The only CA to trust; without it, the machine's own store.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca: Option<AbsPath>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<Template>,
    pub mount: Template,
    pub role: Template,
    /// Read afresh for each login.
    pub jwt: Source,
}
