//! The form that networkd and NetworkManager share.

use std::fmt::Display;

/// Sections that may repeat, unlike a unit's. Every value is a name, a number or an address, so none needs escaping.
#[derive(Default)]
pub(super) struct Ini(pub String);

impl Ini {
    pub fn section(&mut self, name: &str) -> &mut Self {
        let gap = if self.0.is_empty() { "" } else { "\n" };
        self.0 += &format!("{gap}[{name}]\n");
        self
    }

    pub fn set(&mut self, key: &str, value: impl Display) -> &mut Self {
        self.0 += &format!("{key}={value}\n");
        self
    }

    pub fn each(&mut self, key: &str, values: impl IntoIterator<Item: Display>) -> &mut Self {
        values.into_iter().fold(self, |file, value| file.set(key, value))
    }
}
