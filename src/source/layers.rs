//! Merging layers: maps merge by key, anything else replaces, and `null` removes.
//!
//! Keys are evaluated first and values last, so an expression that a higher layer replaces is never evaluated.

use std::collections::HashMap;
use std::sync::Arc;

use super::codes::VALUE_INVALID;
use super::scope::within_limits;
use super::yaml::report_duplicate;
use super::{Entry, Key, Scope, Sources, Tree, Value};
use crate::diagnostic::{Report, Span, Spanned};

/// What one file, pool, node or module says at some place.
#[derive(Clone, Debug)]
pub struct Layer {
    pub tree: Tree,
    /// In a module, its options.
    pub options: Option<Arc<Tree>>,
}

/// The layers that speak of one place, lowest first.
#[derive(Clone, Debug, Default)]
pub struct Stack(pub Vec<Layer>);

impl Stack {
    pub fn push(&mut self, tree: Tree) {
        self.0.push(Layer { tree, options: None });
    }

    /// Lays `higher` on top. A layer with nothing in it removes nothing.
    pub fn extend(&mut self, higher: &Stack) {
        self.0.extend(higher.0.iter().filter(|layer| !matches!(layer.tree.value, Value::Blank)).cloned());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the top layer takes away what the others say.
    pub fn is_removed(&self) -> bool {
        self.0.last().is_some_and(|top| top.tree.is_null())
    }

    pub fn span(&self) -> Span {
        self.0.last().map(|layer| layer.tree.span).unwrap_or_default()
    }

    pub(super) fn below_top(&self) -> Self {
        Self(self.0[..self.0.len().saturating_sub(1)].to_vec())
    }
}

/// Where in a manifest a merge is, for the few keys that are treated apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MergeLevel {
    Anywhere,
    /// A node's settings.
    Settings,
    /// A map of things that have `content`, `source` or `template`.
    Documents,
    /// One of those.
    Document,
}

impl MergeLevel {
    fn below(self, key: &str) -> Self {
        match (self, key) {
            (Self::Settings, "files") => Self::Documents,
            (Self::Documents, _) => Self::Document,
            _ => Self::Anywhere,
        }
    }
}

/// A document's ways to give its text. One in a higher layer replaces the others.
const CONTENT_KEYS: [&str; 5] = ["content", "source", "template", "url", "chart"];

pub struct Evaluator<'a> {
    pub sources: &'a Sources,
    pub scope: Scope,
    pub report: &'a mut Report,
}

impl Evaluator<'_> {
    /// The value that the layers add up to. A removed key stays, as `null`, so that it can remove a generated one.
    pub fn merge(&mut self, stack: &Stack, level: MergeLevel) -> Tree {
        let Some(top) = stack.0.last() else { return Tree::new(Value::Blank, Span::default()) };
        let span = top.tree.span;
        if stack.is_removed() {
            return Tree::new(Value::Null, span);
        }
        if stack.0.len() == 1 && !top.tree.pending {
            return top.tree.clone();
        }
        let top = self.unwrap(top);
        let merged = match &top.tree.value {
            Value::Map(_) => {
                let entries = self.entries_under(top, stack, level);
                self.join(entries, span, level)
            }
            Value::List(items) if top.tree.pending => {
                let alone = |item: &Tree| Stack(vec![Layer { tree: item.clone(), options: top.options.clone() }]);
                Tree::list(items.iter().map(|item| self.merge(&alone(item), MergeLevel::Anywhere)), span)
            }
            _ => return top.tree,
        };
        if let Err(fault) = within_limits(&merged) {
            self.refuse(fault, span);
            return Tree::new(Value::Failed, span);
        }
        merged
    }

    /// One level of a merge: each key, lower layers' first, with the layers that speak of it.
    pub fn entries(&mut self, stack: &Stack) -> Vec<(Key, Stack)> {
        let Some(top) = stack.0.last() else { return Vec::new() };
        let top = self.unwrap(top);
        match top.tree.value {
            Value::Map(_) => return self.entries_under(top, stack, MergeLevel::Anywhere),
            Value::Null | Value::Blank | Value::Failed => {}
            _ => {
                let message = format!("expected a map, but found {}", top.tree.kind());
                self.report.add(VALUE_INVALID, top.tree.span, message, "write `key: value` pairs here");
            }
        }
        Vec::new()
    }

    /// The rest of a merge that `entries` began.
    pub fn join(&mut self, entries: Vec<(Key, Stack)>, span: Span, level: MergeLevel) -> Tree {
        let entries = entries.iter().map(|(key, stack)| {
            let value = if level == MergeLevel::Settings && &*key.value == "packages" {
                let maps = Stack(stack.0.iter().map(|layer| self.names_as_map(layer)).collect());
                self.merge(&maps, level.below(key))
            } else {
                self.merge(stack, level.below(key))
            };
            let is_template = level == MergeLevel::Document && &*key.value == "template";
            Entry::new(key, if is_template { self.render(value, stack) } else { value })
        });
        Tree::new(Value::Map(entries.collect()), span)
    }

    /// A list of names says `true` of each, so that it merges with other layers as their maps do.
    fn names_as_map(&mut self, layer: &Layer) -> Layer {
        let mut layer = self.unwrap(layer);
        let is_name = |item: &Tree| matches!(item.value, Value::Scalar { .. } | Value::Expression(_));
        let names = layer.tree.items();
        if (matches!(layer.tree.value, Value::List(_)) || !names.is_empty()) && names.iter().all(is_name) {
            let entries = names.iter().map(|name| Entry { key: name.clone(), value: Tree::text("true", name.span) });
            layer.tree = Tree::new(Value::Map(entries.collect()), layer.tree.span);
        }
        layer
    }

    /// The layer with its value evaluated, if that is an expression.
    fn unwrap(&mut self, layer: &Layer) -> Layer {
        let tree = match &layer.tree.value {
            Value::Expression(text) => self.interpolate(text, layer.tree.span, layer.options.as_deref()),
            _ => layer.tree.clone(),
        };
        Layer { tree, options: layer.options.clone() }
    }

    fn entries_under(&mut self, top: Layer, stack: &Stack, level: MergeLevel) -> Vec<(Key, Stack)> {
        let lower = stack.0.iter().rev().skip(1).map(|layer| self.unwrap(layer));
        let mut maps: Vec<Layer> =
            std::iter::once(top).chain(lower).take_while(|layer| matches!(layer.tree.value, Value::Map(_))).collect();
        maps.reverse();

        let mut entries: Vec<(Key, Stack)> = Vec::new();
        // Each key's place in `entries`, and the last layer that gave it.
        let mut known: HashMap<Arc<str>, (usize, usize)> = HashMap::new();
        for (rank, Layer { tree, options }) in maps.iter().enumerate() {
            for entry in tree.entries() {
                let Some(key) = self.key(&entry.key, options.as_deref()) else { continue };
                let layer = Layer { tree: entry.value.clone(), options: options.clone() };
                match known.get_mut(&key.value) {
                    Some((at, last)) if *last == rank => {
                        report_duplicate(&key, key.span, entries[*at].0.span, self.report)
                    }
                    // Commenting out a block's last line must not remove what lower layers say.
                    Some((_, last)) if matches!(entry.value.value, Value::Blank) => *last = rank,
                    Some((at, last)) => {
                        *last = rank;
                        entries[*at].0 = key;
                        entries[*at].1.0.push(layer);
                    }
                    None => {
                        known.insert(key.value.clone(), (entries.len(), rank));
                        entries.push((key, Stack(vec![layer])));
                    }
                }
            }
        }
        if level == MergeLevel::Document {
            let rank = |(key, stack): &(Key, Stack)| {
                (CONTENT_KEYS.contains(&&*key.value) && !stack.is_removed()).then(|| known[&key.value].1)
            };
            let highest = entries.iter().filter_map(rank).max();
            entries.retain(|entry| rank(entry).is_none() || rank(entry) == highest);
        }
        entries
    }

    fn key(&mut self, key: &Tree, options: Option<&Tree>) -> Option<Key> {
        let evaluated = match &key.value {
            Value::Scalar { text, .. } => return Some(Spanned::new(text.clone(), key.span)),
            Value::Expression(text) => self.interpolate(text, key.span, options),
            _ => return None,
        };
        match evaluated.value {
            Value::Scalar { text, .. } => return Some(Spanned::new(text, evaluated.span)),
            Value::Failed => {}
            _ => {
                let message = format!("a key must be text, but this gives {}", evaluated.kind());
                self.report.add(VALUE_INVALID, key.span, message, "pick one value");
            }
        }
        None
    }

    /// Replaces a template's path with its rendered text.
    fn render(&mut self, path: Tree, stack: &Stack) -> Tree {
        let Some(name) = path.as_str() else { return path };
        let Some(tree) = self.sources.template(Spanned::new(name, path.span), self.report) else {
            return Tree::new(Value::Failed, path.span);
        };
        self.unwrap(&Layer { tree, options: stack.0.last().and_then(|layer| layer.options.clone()) }).tree
    }
}
