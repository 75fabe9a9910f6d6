//! What a step depends on, hashed, so that an update can tell whether it changed.

use serde_json::{Value, json};

use super::state::Received;
use crate::bundle::{Action, Plan, Sha256, Source, Step, Template};

/// A plan, with what it leaves out.
pub struct Inputs<'a> {
    pub plan: &'a Plan,
    pub received: &'a Received,
    /// Reads one of the bundle's files.
    pub read: &'a dyn Fn(&str) -> Option<Vec<u8>>,
}

impl Inputs<'_> {
    pub fn fingerprint(&self, step: &Step) -> Sha256 {
        let watched = step.reads();
        let is_watched =
            |path: &crate::bundle::AbsPath| watched.iter().any(|watched| **path == *watched || path.is_under(watched));
        let mut parts = vec![self.own(&step.action)];
        if !watched.is_empty() {
            parts.extend(self.plan.files.keys().filter(|path| is_watched(path)).map(|path| self.member(path)));
            let writers = self.plan.steps().filter(|other| other.action.path().is_some_and(is_watched));
            parts.extend(writers.map(|other| self.own(&other.action)));
        }
        Sha256::of(Value::Array(parts).to_string().as_bytes())
    }

    /// A step's own text, its template and its holes.
    fn own(&self, action: &Action) -> Value {
        let mut files: Vec<String> = action.path().map(ToString::to_string).into_iter().collect();
        let mut template = Template::default();
        if let Some(path) = action.template_file() {
            template = (self.read)(&path).and_then(|bytes| Template::parse(&bytes).ok()).unwrap_or_default();
            files.push(path);
        }
        let holes = self.plan.holes_behind(action.templates().into_iter().chain([&template]));
        let mut server = None;
        for hole in holes.values() {
            match &hole.source {
                Source::File(path) => files.push(path.to_string()),
                Source::Openbao { .. } => server = self.plan.openbao.as_ref(),
                Source::Command(_)
                | Source::Credential(_)
                | Source::HostName
                | Source::Address { .. }
                | Source::Text(_) => {}
            }
        }
        json!([action, holes, server, files.iter().map(|path| self.member(path)).collect::<Vec<_>>()])
    }

    fn member(&self, path: &str) -> Value {
        json!([path, self.plan.files.get(path), self.received.secrets.get(path)])
    }
}
