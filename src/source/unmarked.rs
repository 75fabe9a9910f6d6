//! Expressions that lack a part of their `${{ }}`, and so stay text.

use super::codes::EXPRESSION_UNMARKED;
use super::{Evaluator, Tree};

/// A file of such a name is another tool's template.
const TEMPLATE_ENDINGS: [&str; 6] = [".j2", ".jinja", ".jinja2", ".tmpl", ".tpl", ".template"];
const ROOTS: [&str; 5] = ["vars", "secrets", "facts", "node", "cluster"];

impl Evaluator<'_> {
    /// Looks through an evaluated tree. Braces alone say nothing: the name in them must be one of the manifest's.
    pub fn find_unmarked(&mut self, tree: &Tree) {
        if let Some(text) = tree.as_str() {
            return self.unmarked_in(text, tree);
        }
        for entry in tree.entries() {
            let key = entry.key.as_str().unwrap_or_default();
            if !TEMPLATE_ENDINGS.iter().any(|ending| key.ends_with(ending)) {
                self.unmarked_in(key, &entry.key);
                self.find_unmarked(&entry.value);
            }
        }
        if let super::Value::List(items) = &tree.value {
            items.iter().for_each(|item| self.find_unmarked(item));
        }
    }

    fn unmarked_in(&mut self, text: &str, tree: &Tree) {
        for (at, _) in text.match_indices('{') {
            let (before, after) = (&text[..at], &text[at + 1..]);
            // `{{ a.b }}` or `${ a.b }`. A whole `${{` was written as such on purpose.
            let inside = match (before.ends_with('$'), after.strip_prefix('{')) {
                (false, Some(inside)) if !before.ends_with('{') => inside,
                (true, None) => after,
                _ => continue,
            };
            let inside = inside.trim_start_matches(' ');
            let Some(root) = ROOTS.into_iter().find(|root| inside.starts_with(root)) else { continue };
            let Some(rest) = inside[root.len()..].strip_prefix('.') else { continue };
            let name = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
            if self.scope.has(root, name) {
                let length = text.len() - at - rest.len() + name.len();
                let message = format!("`{root}.{name}` is not filled in here, and reaches the node as it is written");
                let help = format!("write `${{{{ {root}.{name} }}}}`");
                self.report.add(EXPRESSION_UNMARKED, tree.span.at_offset(text, at, length), message, help);
                return;
            }
        }
    }
}
