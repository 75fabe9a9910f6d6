//! What a node will have, by its bundle or by its image: the accounts and paths that rules ask about.

mod accounts;
mod paths;

pub use accounts::{AccountKind, is_sysusers_file};
pub use paths::{AtPath, MOST_LINKS};

use super::{Compiled, mentions};
use crate::bundle::Action;
use crate::profile::stock;

impl Compiled<'_> {
    /// Whether the manifest lists `key` under `section`, even if its entry has a fault and was left out.
    pub fn lists(&self, section: &str, key: &str) -> bool {
        self.node.tree.get(section).and_then(|entries| entries.get(key)).is_some_and(|entry| !entry.is_null())
    }

    pub fn package_may_bring(&self, name: &str) -> bool {
        self.blueprint.steps().any(|step| {
            matches!(&step.action, Action::Packages(packages)
                if packages.install.keys().any(|package| stock::may_come_with(package, name)))
        })
    }

    /// Whether one of the manifest's own commands or scripts names `word`, and so may be what makes it.
    pub fn is_scripted(&self, word: &str) -> bool {
        let text = self.scripts.get_or_init(|| self.scripts());
        text.contains(word) && (mentions::names(text, word) || mentions::has_name(text, word))
    }

    fn scripts(&self) -> String {
        let settings = &self.node.settings;
        let mut text = String::new();
        for word in settings.run.0.iter().flat_map(|(_, run)| run.command.words()) {
            text.extend([word.as_marked(), "\n"]);
        }
        let files = settings.files.keys().filter_map(|path| self.blueprint.files.get(&path.value));
        for script in files.filter(|file| file.mode().bits() & 0o100 != 0) {
            text.extend([std::str::from_utf8(&script.content.shown()).unwrap_or_default(), "\n"]);
        }
        text
    }
}
