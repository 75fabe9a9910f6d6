//! The keys and kinds of value that another program takes, and the comparison of a tree with them.
//!
//! A shape is written as YAML:
//!
//! | Written | Takes |
//! | --- | --- |
//! | `any`, `text`, `flag`, `number` | Anything, or one value of that kind |
//! | `address`, `subnet`, `range` | An IP address: without a prefix length, with one, or either way |
//! | `a\|b` | One of these words |
//! | `[SHAPE]` | A list |
//! | `{a b: SHAPE, "*": SHAPE}` | A map with the keys `a` and `b`; `*` is any other key |
//! | `{or: [SHAPE, SHAPE]}` | The one of these that is a list, a map or a single value, as the value is |

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;

use super::{Tree, Value, foreign_documents};
use crate::diagnostic::{Code, Report, closest, slip, suggest};
use crate::syntax::MARK;

/// A text of another kind altogether would give a fault for each of its values.
pub const MOST_FAULTS: usize = 20;

pub enum Shape {
    Any,
    Text,
    Flag,
    Number,
    Address,
    Subnet,
    Range,
    Choice(Vec<String>),
    List(Box<Shape>),
    Map { keys: BTreeMap<String, Arc<Shape>>, others: Option<Box<Shape>> },
    Either(Vec<Shape>),
}

/// How a program takes what does not fit.
pub struct Strictness<'a> {
    pub program: &'a str,
    pub unknown_key: &'static Code,
    /// Its releases differ too much to know all keys, so only one that is nearly a known key is reported.
    pub slips_only: bool,
    pub wrong_value: &'static Code,
    /// `"1"` is no number to it, and `1` no text.
    pub is_typed: bool,
}

impl Shape {
    /// Reads a shape that is built into the program. It stands under `shape`, so that other keys can hold anchors.
    pub fn known(text: &str) -> Self {
        let documents = foreign_documents(text, &mut Report::default()).expect("a built-in shape is YAML");
        Self::of(documents[0].get("shape").expect("a built-in shape has the key `shape`"))
    }

    fn of(tree: &Tree) -> Self {
        if let Some(choices) = tree.get("or") {
            return Self::Either(choices.items().iter().map(Self::of).collect());
        }
        match &tree.value {
            Value::List(items) => Self::List(Box::new(Self::of(&items[0]))),
            Value::Map(entries) => {
                let mut keys = BTreeMap::new();
                for entry in entries.iter().filter(|entry| entry.key.as_str() != Some("*")) {
                    let shape = Arc::new(Self::of(&entry.value));
                    let names = entry.key.as_str().unwrap_or_default().split_whitespace();
                    keys.extend(names.map(|name| (name.to_owned(), shape.clone())));
                }
                Self::Map { keys, others: tree.get("*").map(|others| Box::new(Self::of(others))) }
            }
            _ => match tree.as_str().unwrap_or_default() {
                "any" => Self::Any,
                "text" => Self::Text,
                "flag" => Self::Flag,
                "number" => Self::Number,
                "address" => Self::Address,
                "subnet" => Self::Subnet,
                "range" => Self::Range,
                words => {
                    assert!(words.contains('|'), "`{words}` is no shape");
                    Self::Choice(words.split('|').filter(|word| !word.is_empty()).map(str::to_owned).collect())
                }
            },
        }
    }

    /// The shape of one of a map's keys.
    pub fn of_key(&self, key: &str) -> Option<&Self> {
        let Self::Map { keys, others } = self else { return None };
        keys.get(key).map(|shape| &**shape).or(others.as_deref())
    }

    /// `name` is what messages call the tree. They quote keys and no values, since a value may be a secret.
    pub fn check(&self, name: &str, tree: &Tree, strictness: &Strictness<'_>, report: &mut Report) {
        Comparison { strictness, report, faults: 0 }.compare(self, name, tree);
    }

    fn has_the_form_of(&self, tree: &Tree) -> bool {
        match self {
            Self::Any => true,
            Self::Either(shapes) => shapes.iter().any(|shape| shape.has_the_form_of(tree)),
            Self::List(_) => matches!(tree.value, Value::List(_)),
            Self::Map { .. } => matches!(tree.value, Value::Map(_)),
            _ => tree.as_str().is_some(),
        }
    }

    fn takes(&self, tree: &Tree, text: &str, is_typed: bool) -> bool {
        match self {
            Self::Text if is_typed => tree.to_json().is_string(),
            Self::Flag if is_typed => tree.to_json().is_boolean(),
            Self::Number if is_typed => tree.to_json().is_number(),
            Self::Flag => flag(text).is_some(),
            Self::Number => text.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit()),
            Self::Address => text.split('%').next().is_some_and(|address| address.parse::<IpAddr>().is_ok()),
            Self::Subnet => text.parse::<IpNet>().is_ok(),
            Self::Range => is_range(text),
            Self::Choice(words) => words.iter().any(|word| word.eq_ignore_ascii_case(text)),
            _ => true,
        }
    }

    fn described(&self) -> String {
        match self {
            Self::Any | Self::Text => "one text".into(),
            Self::Flag => "`true` or `false`".into(),
            Self::Number => "a number".into(),
            Self::Address => "an IP address".into(),
            Self::Subnet => "an address with its prefix length, such as 192.0.2.10/24".into(),
            Self::Range => "an address or a range, such as 192.0.2.0/24".into(),
            Self::Choice(words) => format!("one of `{}`", words.join("`, `")),
            Self::List(_) => "a list".into(),
            Self::Map { keys, .. } if (1..=4).contains(&keys.len()) => {
                format!("a map with `{}`", keys.keys().cloned().collect::<Vec<_>>().join("`, `"))
            }
            Self::Map { .. } => "a map".into(),
            Self::Either(shapes) => shapes.iter().map(Self::described).collect::<Vec<_>>().join(" or "),
        }
    }
}

/// A boolean, as YAML 1.1 and systemd spell it.
pub fn flag(text: &str) -> Option<bool> {
    match &*text.to_ascii_lowercase() {
        "true" | "yes" | "on" | "y" | "t" | "1" => Some(true),
        "false" | "no" | "off" | "n" | "f" | "0" => Some(false),
        _ => None,
    }
}

/// An address, with or without a prefix length.
pub fn is_range(text: &str) -> bool {
    text.parse::<IpNet>().is_ok() || text.parse::<IpAddr>().is_ok()
}

/// A key for a message. What is too long for a key may be a secret that has slipped to a line of its own.
pub fn shown_key(key: &str) -> String {
    let is_plain = key.len() <= 40 && !key.contains(|c: char| c.is_control() || c.is_whitespace());
    if is_plain { format!("`{key}`") } else { "of this name".to_owned() }
}

struct Comparison<'a> {
    strictness: &'a Strictness<'a>,
    report: &'a mut Report,
    faults: usize,
}

impl Comparison<'_> {
    fn compare(&mut self, shape: &Shape, name: &str, tree: &Tree) {
        let is_unknown = matches!(tree.value, Value::Null | Value::Blank | Value::Failed | Value::Expression(_));
        if is_unknown || self.faults >= MOST_FAULTS || tree.as_str().is_some_and(|text| text.contains(MARK)) {
            return;
        }
        if !shape.has_the_form_of(tree) {
            return self.wrong(shape, name, tree);
        }
        match shape {
            Shape::Either(shapes) => {
                if let Some(shape) = shapes.iter().find(|shape| shape.has_the_form_of(tree)) {
                    self.compare(shape, name, tree);
                }
            }
            Shape::List(item) => {
                for each in tree.items() {
                    self.compare(item, name, each);
                }
            }
            Shape::Map { keys, .. } => {
                for entry in tree.entries() {
                    let Some(key) = entry.key.as_str() else { continue };
                    match shape.of_key(key) {
                        Some(inner) => self.compare(inner, key, &entry.value),
                        None => self.unknown(keys, key, &entry.key),
                    }
                }
            }
            _ if tree.as_str().is_some_and(|text| !shape.takes(tree, text, self.strictness.is_typed)) => {
                self.wrong(shape, name, tree);
            }
            _ => {}
        }
    }

    fn wrong(&mut self, shape: &Shape, name: &str, tree: &Tree) {
        self.faults += 1;
        let likely = match (shape, tree.as_str()) {
            (Shape::Choice(words), Some(text)) => closest(text, words.iter().map(String::as_str)),
            _ => None,
        };
        let quotes = match shape {
            Shape::Text if tree.as_str().is_some() => ", in quotes",
            Shape::Flag | Shape::Number if self.strictness.is_typed => ", without quotes",
            _ => "",
        };
        let help = match likely {
            Some(likely) => format!("did you mean `{likely}`?"),
            None => format!("write {}{quotes}", shape.described()),
        };
        let message = format!("{} cannot read this value of the key {}", self.strictness.program, shown_key(name));
        self.report.add(self.strictness.wrong_value, tree.span, message, help);
    }

    fn unknown(&mut self, keys: &BTreeMap<String, Arc<Shape>>, key: &str, written: &Tree) {
        let Strictness { program, unknown_key, slips_only, .. } = *self.strictness;
        let names = || keys.keys().map(String::as_str);
        let is_slip = || slip(key, names()).is_some_and(|likely| !likely.eq_ignore_ascii_case(key));
        if self.faults >= MOST_FAULTS || key.contains(MARK) || slips_only && !is_slip() {
            return;
        }
        self.faults += 1;
        let help = suggest(key, names(), "check its spelling and its place against the program's manual");
        self.report.add(unknown_key, written.span, format!("{program} has no key {} here", shown_key(key)), help);
    }
}
