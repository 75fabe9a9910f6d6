//! One side's steps, by name.

use std::collections::HashMap;

use crate::bundle::Step;
use crate::review::index::Entry;

pub struct Steps<'a>(HashMap<&'a str, Vec<(&'a str, &'a Step)>>);

impl<'a> Steps<'a> {
    pub fn of(entries: &'a [Entry]) -> Self {
        let mut steps = HashMap::<_, Vec<_>>::new();
        for entry in entries {
            if let Entry::Step(task, step) = entry {
                steps.entry(step.name.as_str()).or_default().push((task.as_str(), step));
            }
        }
        Self(steps)
    }

    pub fn get(&self, task: &str, name: &str) -> Option<&'a Step> {
        self.0.get(name)?.iter().find(|(own, _)| *own == task).map(|(_, step)| *step)
    }

    /// Whether any task has a step of this name.
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }
}
