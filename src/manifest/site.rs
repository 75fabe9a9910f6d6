//! What ties a node to its site: time, names, trust and the kernel's command line.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use super::{Address, List, Map, Maybe, is_dns_name, sections};
use crate::bundle::{Invalid, checked_string, string_form};
use crate::diagnostic::suggest;

sections! {
    #[derive(Default)]
    #[serde(default)]
    pub struct HostsFile {
        /// `true` lists each node whose addresses are known.
        pub cluster: bool,
        /// Gives the nodes their full names too.
        pub domain: Maybe<DomainName>,
        /// Further names, by address.
        pub entries: Map<Address, List<DomainName>>,
    }

    /// One or more certificates in PEM, by exactly one of `content` and `source`.
    pub struct Certificates {
        /// The PEM itself.
        pub content: Maybe<String>,
        /// A local file.
        pub source: Maybe<String>,
    }
}

checked_string!(DomainName, |text| {
    let is_numbers = text.chars().all(|c| c.is_ascii_digit() || c == '.');
    if is_dns_name(&text.to_ascii_lowercase()) && !is_numbers {
        return Ok(());
    }
    let fix = "write one such as site.example.org, with no port, scheme or final dot";
    Err(Invalid::new(format!("{text:?} is not a DNS name"), fix))
});

/// A DNS name in lower case, or an address.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ServerName(String);

impl FromStr for ServerName {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.parse::<IpAddr>().is_ok() || text.parse::<DomainName>().is_ok() {
            return Ok(Self(text.to_ascii_lowercase()));
        }
        let fix = "write one such as server.example.org or 192.0.2.1, with no port or scheme";
        Err(Invalid::new(format!("{text:?} is neither a DNS name nor an address"), fix))
    }
}

impl fmt::Display for ServerName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

string_form!(ServerName);

checked_string!(
    /// One word of the kernel's command line. Boot loaders read their settings as scripts, so few symbols are safe.
    KernelArgument,
    |text| {
        let fits = |c: char| c.is_ascii_alphanumeric() || "_-.,:=/+@%^".contains(c);
        if text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_') && text.chars().all(fits) {
            return Ok(());
        }
        let fix = "write a list of `name` or `name=value`, each of letters, digits and `_-.,:=/+@%^`";
        Err(Invalid::new(format!("{text:?} is not one kernel argument"), fix))
    }
);

/// A zone of the tz database, under a name that every system has.
#[derive(Clone, Copy, Debug)]
pub struct TimeZone(&'static str);

impl TimeZone {
    /// Each name, and its zone's. Debian 13 leaves out the old names, which the list has as `OLD=NEW`.
    fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
        let words = include_str!("data/time-zones.txt").split_ascii_whitespace();
        words.map(|word| word.split_once('=').unwrap_or((word, word)))
    }

    pub fn named(text: &str) -> Option<Self> {
        Self::all().find(|(name, _)| *name == text).map(|(_, zone)| Self(zone))
    }
}

impl FromStr for TimeZone {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Self::named(text).ok_or_else(|| {
            let otherwise = "write one such as Europe/Berlin or UTC; `timedatectl list-timezones` has them all";
            let fix = suggest(text, Self::all().map(|(name, _)| name), otherwise);
            Invalid::new(format!("{text:?} is not a time zone"), fix)
        })
    }
}

impl fmt::Display for TimeZone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

string_form!(TimeZone);
