//! Has an update find a secret or fact again, when something that the bundle brings for it has changed.

use std::collections::{BTreeMap, BTreeSet};

use super::builder::AddedStep;
use super::providers::Providers;
use super::{Builder, File};
use crate::bundle::{AbsPath, Mode, Sha256, Step, is_within};
use crate::diagnostic::Spanned;

impl Builder<'_> {
    /// `steps` are in their final order.
    pub(super) fn watch_values(&mut self, steps: &mut [AddedStep]) {
        if self.node.secrets.is_empty() && self.node.facts.is_empty() {
            return;
        }
        let providers = Providers::new(self, steps);
        let mut stamps = BTreeMap::new();
        let mut watches: Vec<BTreeSet<AbsPath>> = Vec::new();
        let mut rewritten: Vec<(&AbsPath, BTreeSet<AbsPath>)> = Vec::new();
        for AddedStep { step, .. } in steps.iter() {
            let mut watch = BTreeSet::new();
            for (_, definition) in self.declared_holes(providers.own_holes_of(&step.action)) {
                let source = &definition.hole.source;
                watch.extend(providers.paths_behind(source).into_iter().cloned());
                let commands = providers.writer_of(source).into_iter().map(|(at, _)| &steps[at].step);
                for command in commands.filter(|command| command.can_repeat() && step.can_repeat()) {
                    let (path, stamp) = self.stamp(command);
                    watch.extend(command.watch.iter().chain([&path]).cloned());
                    stamps.insert(path, stamp);
                }
            }
            // What reads a file that will be written again must be looked at again too.
            for read in step.reads() {
                let inherited = rewritten.iter().filter(|(path, _)| is_within(path, &read));
                watch.extend(inherited.flat_map(|(_, watch)| watch.iter().cloned()));
            }
            watch.retain(|path| step.can_repeat() && !step.watch.contains(path));
            rewritten.extend(step.value.action.path().filter(|_| !watch.is_empty()).map(|path| (path, watch.clone())));
            watches.push(watch);
        }
        for (added, watch) in steps.iter_mut().zip(watches) {
            added.step.value.watch.extend(watch);
        }
        for (path, stamp) in stamps {
            self.file(path, stamp);
        }
    }

    /// A step can watch only files, so this one changes when the command does.
    fn stamp(&self, command: &Spanned<Step>) -> (AbsPath, File) {
        let name = Sha256::of(command.name.as_bytes()).to_string();
        let hash = Sha256::of(&serde_json::to_vec(&command.action).expect("a step's keys are strings"));
        let file = File::new(format!("{}: {hash}\n", command.name), command.span).with_mode(Mode::FILE);
        (self.node.cluster.node_file(&format!("commands/{}", &name[..16])), file)
    }
}
