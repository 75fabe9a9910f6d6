//! Ports, as the manifest and nft both write them.

use std::fmt;
use std::str::FromStr;

use crate::bundle::{Invalid, string_form};

/// One port, or a range of them with both ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ports {
    pub first: u16,
    pub last: u16,
}

impl Ports {
    pub fn contains(self, port: u16) -> bool {
        (self.first..=self.last).contains(&port)
    }
}

impl FromStr for Ports {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let port = |digits: &str| digits.trim().parse().ok().filter(|&port: &u16| port > 0);
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        match (port(first), port(last)) {
            (Some(first), Some(last)) if first <= last => Ok(Self { first, last }),
            (Some(first), Some(last)) => {
                Err(Invalid::new(format!("the ports {text} run backwards"), format!("did you mean `{last}-{first}`?")))
            }
            _ => {
                let fix = match text.split_once('/') {
                    Some((port, protocol)) => format!("write `ports: [{port}], protocols: [{protocol}]`"),
                    None => "write a number from 1 to 65535, or a range such as `8000-8100`".to_owned(),
                };
                Err(Invalid::new(format!("there is no port {text:?}"), fix))
            }
        }
    }
}

impl fmt::Display for Ports {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.first == self.last { self.first.fmt(f) } else { write!(f, "{}-{}", self.first, self.last) }
    }
}

string_form!(Ports);
