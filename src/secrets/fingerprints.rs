//! A fingerprint of each secret in the lock file, so that review can tell when one changes.
//!
//! A plain hash would let anyone test guesses. That is harmless for keys and random tokens. Any other value is hashed
//! with a key of its own, which is one more secret of the folder.

use std::collections::BTreeMap;

use ring::hmac;

use super::needs::{KUBECONFIG, PASSWORD_LENGTH};
use super::store::Store;

pub const KEY: &str = "fingerprint-key";
const ENDING: &str = ".fingerprint";
const BYTES: usize = 8;

/// Its name under `public` in the lock file.
pub fn name_of(secret: &str) -> String {
    format!("{secret}{ENDING}")
}

pub fn secret_of(name: &str) -> Option<&str> {
    name.strip_suffix(ENDING)
}

fn digest(key: &[u8], name: &str, value: &[u8]) -> String {
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), &[name.as_bytes(), b"\0", value].concat());
    tag.as_ref()[..BYTES].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Store {
    /// Whether a secret is one that a person may have chosen.
    pub(super) fn is_guessable(&self, name: &str) -> bool {
        let is_chosen = || self.get(name).is_some_and(|value| value.len() != PASSWORD_LENGTH);
        self.declared.contains(name) && !self.generated.contains_key(name)
            || self.generated.get(name) == Some(&true) && is_chosen()
    }

    /// Of the secrets at hand, by their names in the lock file.
    pub(super) fn fingerprints(&self) -> BTreeMap<String, String> {
        let own = self.get(KEY).map(|key| digest(b"", KEY, key));
        // With another key, every value would seem to have changed.
        let key = self.get(KEY).filter(|_| self.public.get(&name_of(KEY)).is_none_or(|it| Some(it) == own.as_ref()));
        let names = self.generated.keys().chain(&self.declared).filter(|name| *name != KUBECONFIG);
        let each = names.filter_map(|name| {
            let key: &[u8] = if self.is_guessable(name) { key? } else { b"" };
            Some((name_of(name), digest(key, name, self.get(name)?)))
        });
        each.chain(key.and(own).map(|own| (name_of(KEY), own))).collect()
    }
}
