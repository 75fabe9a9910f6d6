//! Releases of Kubernetes, as each distribution names them.

use std::fmt;

use super::DistributionProfile;
use crate::bundle::Invalid;

/// A release of Kubernetes 1. It prints as its tag: `v1.34.3` or `v1.34.3+k3s1`.
#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    pub minor: u32,
    pub patch: u32,
    /// What follows the numbers: `-rc.1`, `+k3s1` or both.
    pub suffix: String,
}

impl Version {
    pub fn parse(text: &str, distribution: &DistributionProfile) -> Result<Self, Invalid> {
        let first = distribution.build.map(|(mark, first)| format!("{mark}{first}")).unwrap_or_default();
        let invalid = |numbers: &str| {
            let cause = format!("{text:?} is not a release of {}", distribution.name);
            Invalid::new(cause, format!("write the release's whole name, such as `v{numbers}{first}`"))
        };
        let number = |part: &str| part.parse::<u32>().ok().filter(|number| number.to_string() == part);
        let bare = text.strip_prefix(['v', 'V']).unwrap_or(text);
        let (numbers, suffix) = bare.split_at(bare.find(['-', '+']).unwrap_or(bare.len()));
        let (minor, patch) = match numbers.split('.').map(number).collect::<Vec<_>>()[..] {
            [Some(1), Some(minor), Some(patch)] => (minor, patch),
            [Some(1), Some(minor)] => return Err(invalid(&format!("1.{minor}.0"))),
            _ => return Err(invalid("1.34.3")),
        };
        let (stage, build) = suffix.split_at(suffix.find('+').unwrap_or(suffix.len()));
        let is_numbered = |rest: &str| number(rest.strip_prefix('.').unwrap_or(rest)).is_some();
        let is_stage = ["-alpha", "-beta", "-rc"].iter().any(|name| stage.strip_prefix(name).is_some_and(is_numbered));
        let is_build = match distribution.build {
            None => build.is_empty(),
            Some((mark, _)) => build.strip_prefix(mark).and_then(number).is_some(),
        };
        if (stage.is_empty() || is_stage) && is_build {
            Ok(Self { minor, patch, suffix: suffix.to_owned() })
        } else {
            Err(invalid(numbers))
        }
    }

    /// The tag as a part of a URL.
    pub fn in_url(&self) -> String {
        self.to_string().replace('+', "%2B")
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v1.{}.{}{}", self.minor, self.patch, self.suffix)
    }
}

#[cfg(test)]
mod tests {
    use super::super::distribution::{K0S, K3S, KUBEADM};
    use super::*;

    #[test]
    fn versions_fit_their_distribution() {
        for (text, distribution, tag) in [
            ("1.34.3", &KUBEADM, Some("v1.34.3")),
            ("v1.35.0-rc.1", &KUBEADM, Some("v1.35.0-rc.1")),
            ("1.34.3+k3s1", &K3S, Some("v1.34.3+k3s1")),
            ("v1.34.3-rc2+k3s1", &K3S, Some("v1.34.3-rc2+k3s1")),
            ("v1.34.3+k0s.0", &K0S, Some("v1.34.3+k0s.0")),
            ("1.34", &KUBEADM, None),
            ("1.34.3-00", &KUBEADM, None),
            ("1.34.3+k3s1", &KUBEADM, None),
            ("1.34.3", &K3S, None),
            ("v1.34.3+k0s0", &K0S, None),
            ("latest", &K0S, None),
        ] {
            assert_eq!(Version::parse(text, distribution).ok().map(|it| it.to_string()).as_deref(), tag, "{text}");
        }
    }
}
