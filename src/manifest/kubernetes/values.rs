//! Kubernetes's own single values, each parsed once.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

use crate::bundle::{Invalid, checked_string, is_label_value, string_form};
use crate::diagnostic::suggest;

/// The nearest valid label value: each run of other characters becomes one `-`.
pub fn labelify(text: &str) -> String {
    let fits = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let is_symbol = |c: char| !c.is_ascii_alphanumeric();
    let joined = text.split(|c| !fits(c)).filter(|run| !run.is_empty()).collect::<Vec<_>>().join("-");
    let joined = joined.trim_start_matches(is_symbol);
    joined[..joined.len().min(63)].trim_end_matches(is_symbol).to_owned()
}

/// How a label's value is written, for a fix.
pub fn label_value_rule(text: &str) -> String {
    let rule = "use at most 63 letters and digits, with `-`, `_` or `.` between them";
    match labelify(text) {
        mended if mended.is_empty() => rule.to_owned(),
        mended => format!("{rule}: `{mended}`"),
    }
}

pub fn is_dns_name(text: &str) -> bool {
    let is_part = |part: &str| {
        let fits = part.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
        fits && (1..=63).contains(&part.len()) && !part.starts_with('-') && !part.ends_with('-')
    };
    text.len() <= 253 && text.split('.').all(is_part)
}

checked_string!(
    /// The key of a label or taint.
    LabelKey,
    |text| {
        let (domain, name) = text.split_once('/').map_or((None, text), |(domain, name)| (Some(domain), name));
        let fix = if domain.is_some_and(|domain| !is_dns_name(domain)) {
            "before the slash, write a DNS name in lower case, as in `example.org/tier`".to_owned()
        } else if name.is_empty() || !is_label_value(name) {
            label_value_rule(name)
        } else {
            return Ok(());
        };
        let fix = match text.split_once('=') {
            Some((key, value)) => format!("write the key and the value apart: `{key}: \"{value}\"`"),
            None => fix,
        };
        Err(Invalid::new(format!("{text:?} is not a valid key for a label or taint"), fix))
    }
);

checked_string!(Namespace, |text| {
    let fix = "use at most 63 lower-case letters and digits, with `-` between them";
    let is_valid = is_dns_name(text) && !text.contains('.');
    is_valid.then_some(()).ok_or_else(|| Invalid::new(format!("{text:?} cannot name a namespace"), fix))
});

/// What follows a taint's key: `value:Effect`, or the effect alone.
#[derive(Clone, Debug, PartialEq)]
pub struct Taint {
    /// May be empty.
    pub value: String,
    pub effect: &'static str,
}

impl Taint {
    const EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

    /// `key=value:Effect`, as the kubelet's flag takes it.
    pub fn with_key(&self, key: &str) -> String {
        format!("{key}{}{}:{}", if self.value.is_empty() { "" } else { "=" }, self.value, self.effect)
    }
}

impl FromStr for Taint {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (value, written) = text.rsplit_once(':').unwrap_or(("", text));
        let Some(effect) = Self::EFFECTS.into_iter().find(|effect| *effect == written) else {
            let fix = format!("a taint is \"value:Effect\"; {}", suggest(written, Self::EFFECTS, ""));
            return Err(Invalid::new(format!("{written:?} is not a taint's effect"), fix));
        };
        if !is_label_value(value) {
            return Err(Invalid::new(format!("{value:?} is not a valid value for a taint"), label_value_rule(value)));
        }
        Ok(Self { value: value.to_owned(), effect })
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.value, self.effect)
    }
}

string_form!(Taint);

/// A release of a program other than Kubernetes.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct ProgramVersion(pub [u32; 3]);

impl FromStr for ProgramVersion {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let numbers: Option<Vec<u32>> = text.trim_start_matches('v').split('.').map(|it| it.parse().ok()).collect();
        let version = numbers.and_then(|numbers| numbers.try_into().ok()).map(Self);
        version
            .ok_or_else(|| Invalid::new(format!("{text:?} is not a release"), "write all three numbers, as in `2.3.4`"))
    }
}

impl fmt::Display for ProgramVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(f, "{major}.{minor}.{patch}")
    }
}

string_form!(ProgramVersion);

/// Where the API answers. It prints as `host:port`, with an IPv6 address in brackets.
#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    /// A DNS name or an address, with no brackets.
    pub host: String,
    pub port: u16,
}

impl Endpoint {
    pub const DEFAULT_PORT: u16 = 6443;

    pub fn at(address: IpAddr, port: u16) -> Self {
        Self { host: address.to_string(), port }
    }

    pub fn address(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }

    pub fn url(&self) -> String {
        format!("https://{self}")
    }
}

impl FromStr for Endpoint {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let fix = "write `host:port`, such as api.example.org:6443, 192.0.2.10:6443 or \"[2001:db8::10]:6443\"";
        let invalid = || Invalid::new("this is not the host and port of an API server", fix);
        let (bare, default_port) = match text.strip_prefix("https://") {
            Some(rest) => (rest.trim_end_matches('/'), 443),
            None => (text, Self::DEFAULT_PORT),
        };
        let (host, port) = match bare.rsplit_once(':') {
            Some((host, port)) if !bare.ends_with(']') && bare.parse::<Ipv6Addr>().is_err() => {
                (host, port.parse().ok().filter(|port| *port > 0).ok_or_else(invalid)?)
            }
            _ => (bare, default_port),
        };
        let host = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host).to_lowercase();
        let is_numbers = host.chars().all(|c| c.is_ascii_digit() || c == '.');
        match host.parse::<IpAddr>() {
            Ok(address) if !address.is_unspecified() && !address.is_multicast() => Ok(Self::at(address, port)),
            Err(_) if is_dns_name(&host) && !is_numbers => Ok(Self { host, port }),
            _ => Err(invalid()),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endpoints_have_one_form() {
        for (text, form) in [
            ("API.example.org", Some("api.example.org:6443")),
            ("https://api.example.org:8443/", Some("api.example.org:8443")),
            ("https://api.example.org", Some("api.example.org:443")),
            ("2001:db8::10", Some("[2001:db8::10]:6443")),
            ("[2001:DB8::10]:443", Some("[2001:db8::10]:443")),
            ("192.0.2.300:6443", None),
            ("0.0.0.0:6443", None),
            ("host:0", None),
            ("http://host:80", None),
            ("", None),
        ] {
            assert_eq!(text.parse::<Endpoint>().ok().map(|it| it.to_string()).as_deref(), form, "{text}");
        }
    }

    #[test]
    fn any_title_becomes_a_valid_label_value() {
        let long = format!("{}-b", "a".repeat(62));
        for (title, value) in
            [("GPU node (large)", "GPU-node-large"), ("_a", "a"), ("a- b", "a--b"), (&long, &long[..62])]
        {
            assert_eq!(labelify(title), value);
            assert!(is_label_value(value));
        }
    }
}
