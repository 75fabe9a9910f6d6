//! Links to programs that are only a convenience, and so give way to whatever the manifest puts there.

use super::providers::Providers;
use super::{Builder, TaskId, mentions};
use crate::bundle::{AbsPath, file_name};
use crate::diagnostic::Span;
use crate::source::Tree;

pub struct Shortcut {
    pub path: AbsPath,
    pub target: AbsPath,
    pub origin: Span,
}

impl Builder<'_> {
    pub(super) fn link_shortcuts(&mut self) {
        for Shortcut { path, target, origin } in std::mem::take(&mut self.shortcuts) {
            if !self.has_program_named(file_name(&path)) && !self.is_made_by_command(&path) {
                self.link(TaskId::MAIN, path, &target, origin);
            }
        }
    }

    /// Whether the manifest brings one, or says that the image has it.
    pub fn has_program_named(&self, name: &str) -> bool {
        let settings = &self.node.settings;
        let paths = settings.files.keys().chain(settings.downloads.keys()).chain(settings.links.keys());
        paths.chain(&settings.provided.programs).any(|path| file_name(path) == name)
    }

    /// Such a command would fail on the link, or write through it and over its target.
    fn is_made_by_command(&self, path: &AbsPath) -> bool {
        let installs = |text: &str| ["ln", "mv", "install", "tar"].iter().any(|tool| mentions::has_name(text, tool));
        let makes =
            |text: &str| mentions::writes(text, path) || installs(text) && mentions::has_name(text, file_name(path));
        let mut in_raw = |tree: &Tree| tree.as_str().is_some_and(|text| makes(text) || text == &**path);
        Providers::new(self, &self.steps).commands().any(|(_, texts)| texts.iter().any(|text| makes(text)))
            || self.node.settings.cloud_init.as_ref().is_some_and(|raw| raw.0.any(&mut in_raw))
    }
}
