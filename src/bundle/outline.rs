//! A plan without its hashes, borrowed. The compiler and `diff` can make one without packing a bundle.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::{HoleGraph, Plan, Step, Template};

pub struct Outline<'a> {
    /// The paths of the bundle's files.
    pub files: BTreeSet<Cow<'a, str>>,
    pub holes: HoleGraph<'a>,
    pub environment: Vec<&'a Template>,
    pub tasks: BTreeMap<Cow<'a, str>, Vec<&'a Step>>,
}

impl<'a> Outline<'a> {
    /// The steps of every task.
    pub fn steps(&self) -> impl Iterator<Item = &'a Step> {
        self.tasks.values().flatten().copied()
    }
}

impl Plan {
    pub fn outline(&self) -> Outline<'_> {
        Outline {
            files: self.files.keys().map(|path| Cow::from(&**path)).collect(),
            holes: self.hole_graph(),
            environment: self.environment.values().collect(),
            tasks: self.tasks.iter().map(|(name, task)| (name.into(), task.steps.iter().collect())).collect(),
        }
    }
}
