//! A YAML tree that remembers where each value was written. Clones share their contents.

use std::sync::Arc;

use super::interpolation::Interpolation;
use super::limits;
use crate::diagnostic::{Span, Spanned};

#[derive(Clone, Debug)]
pub struct Tree {
    pub span: Span,
    pub value: Value,
    /// Something in here has yet to be evaluated. Results never are, so they are not evaluated again.
    pub(super) pending: bool,
    /// What shared contents would come to if they were written out; see `limits`.
    weight: u32,
    depth: u8,
}

#[derive(Clone, Debug)]
pub enum Value {
    /// `null` or `~`.
    Null,
    /// A key with nothing after it. It changes no lower layer; alone, it is an empty map, list or text.
    Blank,
    /// Text as written. Only a `plain` (unquoted) one can be a number or a boolean in raw settings and expressions.
    Scalar {
        text: Arc<str>,
        plain: bool,
    },
    /// Text with `${{ }}` in it.
    Expression(Arc<Interpolation>),
    List(Arc<[Tree]>),
    Map(Arc<[Entry]>),
    /// Stands for something whose fault has been reported, so that nothing reports it again.
    Failed,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Tree,
    pub value: Tree,
}

pub type Key = Spanned<Arc<str>>;

impl Entry {
    pub fn new(key: &Key, value: Tree) -> Self {
        Self { key: Tree::text(key.value.clone(), key.span), value }
    }
}

impl Tree {
    pub fn new(value: Value, span: Span) -> Self {
        let pending = match &value {
            Value::Expression(_) => true,
            Value::List(items) => items.iter().any(|item| item.pending),
            Value::Map(entries) => entries.iter().any(|entry| entry.key.pending || entry.value.pending),
            _ => false,
        };
        let mut tree = Self { span, value: Value::Null, pending, weight: 1, depth: 0 };
        let weigh = |text: &str| u32::try_from(limits::text_weight(text.len())).unwrap_or(u32::MAX);
        match &value {
            Value::Scalar { text, .. } => tree.weight = weigh(text),
            Value::Expression(text) => tree.weight = weigh(text.source()),
            Value::List(items) => {
                for item in items.iter() {
                    tree.count(item, 0);
                }
            }
            Value::Map(entries) => {
                for entry in entries.iter() {
                    tree.count(&entry.value, entry.key.weight - 1);
                }
            }
            Value::Null | Value::Blank | Value::Failed => {}
        }
        Self { value, ..tree }
    }

    fn count(&mut self, child: &Tree, key_weight: u32) {
        self.weight = self.weight.saturating_add(child.weight).saturating_add(key_weight);
        self.depth = self.depth.max(child.depth.saturating_add(1));
    }

    pub(super) fn weight(&self) -> u64 {
        self.weight.into()
    }

    /// The levels of maps and lists in it.
    pub(super) fn depth(&self) -> usize {
        self.depth.into()
    }

    /// Whether the two are one value. Lists and maps that are merely equal are not.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        match (&self.value, &other.value) {
            (Value::Scalar { text, plain }, Value::Scalar { text: other, plain: also }) => {
                text == other && plain == also
            }
            (Value::List(items), Value::List(others)) => Arc::ptr_eq(items, others),
            (Value::Map(entries), Value::Map(others)) => Arc::ptr_eq(entries, others),
            _ => false,
        }
    }

    pub fn text(text: impl Into<Arc<str>>, span: Span) -> Self {
        Self::new(Value::Scalar { text: text.into(), plain: false }, span)
    }

    /// A scalar as if it were written without quotes, so it may be a number or a boolean.
    pub fn plain(text: impl ToString, span: Span) -> Self {
        Self::new(Value::Scalar { text: text.to_string().into(), plain: true }, span)
    }

    pub fn list(items: impl IntoIterator<Item = Tree>, span: Span) -> Self {
        Self::new(Value::List(items.into_iter().collect()), span)
    }

    pub fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Tree)>, span: Span) -> Self {
        let entries = entries.into_iter().map(|(key, value)| Entry { key: Self::text(key, span), value });
        Self::new(Value::Map(entries.collect()), span)
    }

    /// The same value, as if it were written at `span`.
    pub fn at(self, span: Span) -> Self {
        Self { span, ..self }
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    /// A map's entries; none for anything else.
    pub fn entries(&self) -> &[Entry] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    /// A list's items. One value stands for a list of one.
    pub fn items(&self) -> &[Tree] {
        match &self.value {
            Value::List(items) => items,
            Value::Null | Value::Blank => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Tree> {
        self.entries().iter().find(|entry| entry.key.as_str() == Some(key)).map(|entry| &entry.value)
    }

    /// The value that these keys lead to, one inside the other.
    pub fn get_in<'k>(&self, keys: impl IntoIterator<Item = &'k str>) -> Option<&Tree> {
        keys.into_iter().try_fold(self, |tree, key| tree.get(key))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    /// Whether `test` holds for this value or for any key or value inside it.
    pub fn any(&self, test: &mut impl FnMut(&Tree) -> bool) -> bool {
        test(self)
            || match &self.value {
                Value::List(items) => items.iter().any(|item| item.any(test)),
                Value::Map(entries) => entries.iter().any(|entry| entry.key.any(test) || entry.value.any(test)),
                _ => false,
            }
    }

    /// What the value is, for messages.
    pub fn kind(&self) -> &'static str {
        match self.value {
            Value::Null | Value::Blank | Value::Failed => "nothing",
            Value::Scalar { .. } | Value::Expression(_) => "one value",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
        }
    }

    /// The value as JSON, holes and all. A plain scalar is a number or boolean only where that loses nothing:
    /// `15` and `true` are, `1.30`, `0644` and `no` stay text.
    pub fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Scalar { text, plain: true } => typed_scalar(text).unwrap_or_else(|| (**text).into()),
            Value::Scalar { text, plain: false } => (**text).into(),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Map(entries) => {
                let said = entries.iter().filter(|entry| !matches!(entry.value.value, Value::Blank));
                said.filter_map(|entry| Some((entry.key.as_str()?, entry.value.to_json()))).collect()
            }
            Value::Null | Value::Blank | Value::Failed | Value::Expression(_) => serde_json::Value::Null,
        }
    }
}

pub(super) fn boolean(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" => Some(true),
        "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

pub(super) fn typed_scalar(text: &str) -> Option<serde_json::Value> {
    let number = || text.parse::<serde_json::Number>().ok().filter(|number| number.to_string() == text);
    boolean(text).map(Into::into).or_else(|| number().map(Into::into))
}
