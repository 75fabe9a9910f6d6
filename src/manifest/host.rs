//! Files, downloads, packages and the proxy.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::Deserialize;
use serde::de::{self, value::MapAccessDeserializer, value::SeqAccessDeserializer};

use super::{
    AccountName, ByArch, Line, List, Map, Maybe, OneOr, PackageVersion, RawMap, Url, WrittenMode, choices, sections,
};
use crate::bundle::{AbsPath, Invalid, Sha256, UnitName, string_form};
use crate::diagnostic::{Span, Spanned};
use crate::syntax::Text;

sections! {
    /// Exactly one of `content`, `source` and `template`. One given in a higher layer replaces the others.
    pub struct File {
        /// The text itself.
        pub content: Maybe<Text>,
        /// A local file, copied as it is.
        pub source: Maybe<String>,
        /// A local file whose `${{ }}` expressions are evaluated.
        pub template: Maybe<Text>,
        /// Octal. The default is 0644, or 0600 for a file that holds a secret.
        pub mode: Maybe<WrittenMode>,
        /// The default is root.
        pub owner: Maybe<AccountName>,
        /// The default is root.
        pub group: Maybe<AccountName>,
    }

    pub struct Directory {
        /// Octal. The default is 0755.
        pub mode: Maybe<WrittenMode>,
        /// The default is root or, with no `group` and inside the home of one of `users`, that user.
        pub owner: Maybe<AccountName>,
        /// The default is root.
        pub group: Maybe<AccountName>,
    }

    pub struct Download {
        /// One URL, or one for each architecture.
        pub url: ByArch<Url>,
        /// One hash, or one for each architecture. Left out, it comes from the lock file: run `swc-gen lock`.
        pub sha256: Option<ByArch<Sha256>>,
        /// Octal. The default is 0755 in a `bin` or `sbin` folder or with `unpack`, and otherwise 0644.
        pub mode: Maybe<WrittenMode>,
        /// The default is root.
        pub owner: Maybe<AccountName>,
        /// The default is root.
        pub group: Maybe<AccountName>,
        /// `true` unpacks a tar.gz into the folder at this path; `{strip: N}` also drops N leading folders.
        pub unpack: Maybe<OneOr<Switch, Unpack>>,
    }

    pub struct Unpack {
        /// How many leading parts of each path to drop.
        #[serde(default)]
        pub strip: u32,
    }

    /// The signing key is pinned: give `keyUrl` with `keyFingerprint` or `keySha256`, or give `keySource`.
    pub struct Repository {
        /// The base URL; for dnf it may hold `$releasever` and `$basearch`.
        pub url: Spanned<Url>,
        /// apt only. The default, `/`, is a flat repository.
        pub suite: Maybe<Line>,
        /// apt only. The default is `main`, or none for a flat repository.
        #[serde(default)]
        pub components: List<Line>,
        /// Where the signing key is. It is ASCII-armoured, unless the URL ends in `.gpg`.
        pub key_url: Maybe<Url>,
        /// The key's fingerprint, which stays when the key is extended.
        pub key_fingerprint: Maybe<super::Fingerprint>,
        /// The key's hash. With no fingerprint either, it comes from the lock file: run `swc-gen lock`.
        pub key_sha256: Maybe<Sha256>,
        /// A local file with the signing key, which then travels in the bundle.
        pub key_source: Maybe<String>,
    }

    #[derive(Default)]
    #[serde(default)]
    pub struct Proxy {
        /// The proxy for http.
        pub http: Maybe<Text>,
        /// The proxy for https. The default is the one for http.
        pub https: Maybe<Text>,
        /// Reached directly, besides loopback and the cluster's own ranges and addresses.
        pub no_proxy: List<Line>,
    }

    pub struct ModuleUse {
        /// The module's file.
        #[serde(rename = "source")]
        _source: String,
        /// Values for its options.
        #[serde(rename = "options")]
        _options: Option<RawMap>,
    }

    /// Stock units, and programs under `/usr/bin`, `/usr/sbin`, `/bin`, `/sbin` and `/usr/lib`, are assumed.
    #[derive(Default)]
    #[serde(default)]
    pub struct Provided {
        /// Programs by path.
        pub programs: List<AbsPath>,
        /// Units by name.
        pub units: List<UnitName>,
        /// Users and groups by name.
        pub users: List<AccountName>,
    }
}

choices! {
    /// A boolean that stands where a map could.
    pub enum Switch {
        True,
        False,
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum PackageWish {
    Any,
    Held(PackageVersion),
    LeftOut,
}

impl FromStr for PackageWish {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text {
            "true" | "True" | "TRUE" => Ok(Self::Any),
            "false" | "False" | "FALSE" => Ok(Self::LeftOut),
            _ if text.starts_with(|c: char| c.is_ascii_digit()) => text.parse().map(Self::Held),
            _ => {
                Err(Invalid::new(format!("{text:?} is not a version"), "write `true`, `false` or a version like 1.2.3"))
            }
        }
    }
}

impl fmt::Display for PackageWish {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Any => "true",
            Self::Held(version) => version,
            Self::LeftOut => "false",
        })
    }
}

string_form!(PackageWish);

/// Name to whether it is loaded. A list says `true` of each.
#[derive(Clone, Debug, schemars::JsonSchema)]
#[schemars(inline, with = "OneOr<Vec<String>, Map<String, bool>>", description = "")]
pub struct KernelModules<K>(pub Map<K, bool>);

impl<'de, K: Deserialize<'de> + Ord> Deserialize<'de> for KernelModules<K> {
    fn deserialize<D: de::Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        names_or_map(reader).map(Self)
    }
}

impl<K> Default for KernelModules<K> {
    fn default() -> Self {
        Self(Map::new())
    }
}

/// What a list says of each name in it.
pub trait Listed {
    fn listed(span: Span) -> Self;
}

impl Listed for bool {
    fn listed(_: Span) -> Self {
        true
    }
}

impl Listed for Spanned<PackageWish> {
    fn listed(span: Span) -> Self {
        Spanned::new(PackageWish::Any, span)
    }
}

pub fn names_or_map<'de, D, K, V>(reader: D) -> Result<Map<K, V>, D::Error>
where
    D: de::Deserializer<'de>,
    K: Deserialize<'de> + Ord,
    V: Deserialize<'de> + Listed,
{
    reader.deserialize_tuple(0, NamesOrMap(PhantomData))
}

struct NamesOrMap<K, V>(PhantomData<(K, V)>);

impl<'de, K: Deserialize<'de> + Ord, V: Deserialize<'de> + Listed> de::Visitor<'de> for NamesOrMap<K, V> {
    type Value = Map<K, V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list or a map")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, names: A) -> Result<Self::Value, A::Error> {
        let names = List::<K>::deserialize(SeqAccessDeserializer::new(names))?;
        Ok(names.into_iter().map(|name| (V::listed(name.span), name)).map(|(value, name)| (name, value)).collect())
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        Deserialize::deserialize(MapAccessDeserializer::new(map))
    }
}
