//! Choices that follow from a seed and a name, so that a later edition of a manifest can keep some and change others.

use swc_lab::sha256;

#[derive(Clone, Copy)]
pub struct Dice {
    pub seed: u64,
    /// 0 for the manifest that a node boots.
    pub edition: u64,
}

impl Dice {
    /// For what an update cannot change.
    pub fn lasting(self) -> Self {
        Self { edition: 0, ..self }
    }

    fn number(self, name: &str) -> u64 {
        let roll = |name: String| u64::from_str_radix(&sha256(format!("{} {name}", self.seed))[..12], 16).unwrap();
        // Some updates change little, and some nearly all.
        let changed_percent = [10, 30, 30, 100][roll("share".into()) as usize % 4];
        let is_changed = roll(format!("changes {} {name}", self.edition)) % 100 < changed_percent;
        roll(format!("{} {name}", if is_changed { self.edition } else { 0 }))
    }

    pub fn chance(self, name: &str, percent: u64) -> bool {
        self.number(name) % 100 < percent
    }

    pub fn pick<T: Clone>(self, name: &str, options: &[T]) -> T {
        options[self.number(name) as usize % options.len()].clone()
    }
}
