//! What a manifest's objects make and use, and the order that follows from it.

use std::collections::{BTreeMap, BTreeSet};

use saphyr_parser::{Event, Parser};

use crate::blueprint::Graph;
use crate::diagnostic::Spanned;
use crate::manifest::{KubernetesManifest, Name};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Thing {
    Namespace(String),
    /// A group of the API, which a CRD adds.
    Group(String),
}

impl Thing {
    fn is_in_every_cluster(&self) -> bool {
        match self {
            Self::Namespace(name) => name == "default" || name.starts_with("kube-"),
            Self::Group(group) => {
                !group.contains('.') || (group.ends_with(".k8s.io") && !group.starts_with("gateway."))
            }
        }
    }
}

#[derive(Default)]
pub struct Objects {
    makes: BTreeSet<Thing>,
    uses: BTreeSet<Thing>,
    /// Each object's kind, namespace and name.
    holds: BTreeSet<[String; 3]>,
}

impl Objects {
    /// Reads as far as the text is YAML. The rules report the rest.
    pub fn read(text: &str) -> Self {
        let mut found = Self::default();
        // For each open collection: in a map, the key whose value is being read; in a list, "-".
        let mut open: Vec<Option<String>> = Vec::new();
        let mut fields = BTreeMap::new();
        for (event, _) in Parser::new_from_str(text.trim_start_matches('\u{feff}')).map_while(Result::ok) {
            match event {
                Event::MappingStart(..) => {
                    open.push(None);
                    continue;
                }
                Event::SequenceStart(..) => {
                    open.push(Some("-".to_owned()));
                    continue;
                }
                Event::Scalar(word, ..) if open.last() == Some(&None) => {
                    open.pop();
                    open.push(Some(word.into_owned()));
                    continue;
                }
                Event::Scalar(word, ..) if in_object(&open).len() <= 2 => {
                    let keys: Vec<&str> = in_object(&open).iter().flatten().map(String::as_str).collect();
                    fields.insert(keys.join("."), word.into_owned());
                }
                Event::MappingEnd | Event::SequenceEnd => {
                    open.pop();
                    if in_object(&open).is_empty() {
                        found.add(&std::mem::take(&mut fields));
                    }
                }
                _ => {}
            }
            if let Some(key) = open.last_mut().filter(|key| key.as_deref() != Some("-")) {
                *key = None;
            }
        }
        found
    }

    /// Names each object that `other` does not hold.
    pub fn lacking_in(&self, other: &Self) -> Vec<String> {
        let named = |[kind, namespace, name]: &[String; 3]| {
            format!("{kind} {namespace}{}{name}", if namespace.is_empty() { "" } else { "/" })
        };
        self.holds.difference(&other.holds).map(named).collect()
    }

    fn add(&mut self, fields: &BTreeMap<String, String>) {
        let field = |key: &str| fields.get(key).cloned().unwrap_or_default();
        let (kind, namespace, name) = (field("kind"), field("metadata.namespace"), field("metadata.name"));
        match kind.as_str() {
            "Namespace" => self.makes.extend([Thing::Namespace(name.clone())]),
            "CustomResourceDefinition" => self.makes.extend([Thing::Group(field("spec.group"))]),
            _ => {}
        }
        self.uses.extend(field("apiVersion").split_once('/').map(|(group, _)| Thing::Group(group.to_owned())));
        self.uses.extend((!namespace.is_empty()).then(|| Thing::Namespace(namespace.clone())));
        self.holds.extend((!name.is_empty()).then_some([kind, namespace, name]));
    }
}

/// The open keys below the object, which is the document or an item of a `List`.
fn in_object(open: &[Option<String>]) -> &[Option<String>] {
    match open {
        [Some(items), Some(dash), rest @ ..] if items == "items" && dash == "-" => rest,
        _ => open,
    }
}

/// A manifest, with its objects unless it is a download.
pub(super) type Known<'a> = (&'a Spanned<Name>, &'a KubernetesManifest, Option<Objects>);

/// For each manifest, those that should go first although `after` does not name them.
pub(super) fn turns<'a>(all: &[Known<'a>]) -> Vec<Vec<&'a Spanned<Name>>> {
    let places: BTreeMap<_, _> = all.iter().enumerate().map(|(at, (name, ..))| (*name, at)).collect();
    let after =
        |(_, manifest, _): &Known<'_>| manifest.after.iter().filter_map(|name| places.get(name).copied()).collect();
    let mut graph = Graph(all.iter().map(after).collect());
    let mut turns = vec![Vec::new(); all.len()];
    let is_made = |thing: &Thing| all.iter().any(|(.., it)| it.as_ref().is_some_and(|it| it.makes.contains(thing)));
    // What is known comes before what is guessed, since an order that would close a circle is left out.
    let reasons: [&dyn Fn(usize, usize) -> bool; 4] = [
        &|at, other| match (&all[at].2, &all[other].2) {
            (Some(user), Some(maker)) => user.uses.difference(&user.makes).any(|thing| maker.makes.contains(thing)),
            _ => false,
        },
        // Of two that set one object, the same one must win on every node.
        &|at, other| match (&all[at].2, &all[other].2) {
            (Some(later), Some(earlier)) => other < at && !later.holds.is_disjoint(&earlier.holds),
            _ => false,
        },
        &|at, other| match (&all[at].2, &all[other].2) {
            (Some(user), None) => user.uses.iter().any(|thing| !thing.is_in_every_cluster() && !is_made(thing)),
            _ => false,
        },
        // A download may use what any other makes, or set what an earlier one does.
        &|at, other| match (&all[at].2, &all[other].2) {
            (None, Some(maker)) => !maker.makes.is_empty(),
            (None, None) => other < at,
            _ => false,
        },
    ];
    for should_follow in reasons {
        for (at, turn) in turns.iter_mut().enumerate() {
            for other in (0..all.len()).filter(|&other| should_follow(at, other)) {
                if !graph.0[at].contains(&other) && graph.follow(at, other) {
                    turn.push(all[other].0);
                }
            }
        }
    }
    turns
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_are_found_in_documents_and_lists() {
        let found = Objects::read(
            "kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {labels: {name: other}, name: team}}
  - {kind: CustomResourceDefinition, spec: {versions: [{name: v1}], group: example.org}}
---
apiVersion: widgets.example.org/v1
kind: Widget
spec: {metadata: {namespace: inner}}
metadata: {name: a, namespace: shop}
",
        );
        assert_eq!(found.makes, [Thing::Namespace("team".into()), Thing::Group("example.org".into())].into());
        assert_eq!(found.uses, [Thing::Namespace("shop".into()), Thing::Group("widgets.example.org".into())].into());
    }
}
