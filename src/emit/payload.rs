//! The files that a carrier writes.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::bundle::{AbsPath, Bundle, BundleFile, Mode, PLAN_PATH, SECRET_DIR};

#[derive(Clone, Default)]
pub struct Payload(pub BTreeMap<AbsPath, BundleFile>);

pub fn is_secret(path: &AbsPath) -> bool {
    path.is_under(SECRET_DIR)
}

impl From<Bundle> for Payload {
    fn from(Bundle { files, plan }: Bundle) -> Self {
        let mut text = serde_json::to_vec(&plan).expect("a plan's keys are strings");
        text.push(b'\n');
        let mut payload = Self(files);
        payload.add(PLAN_PATH, text, Mode::FILE);
        payload
    }
}

impl Payload {
    pub fn add(&mut self, path: &str, bytes: impl Into<Arc<[u8]>>, mode: Mode) {
        self.0.insert(AbsPath::known(path), BundleFile { bytes: bytes.into(), mode });
    }

    pub fn only(&self, keep: impl Fn(&AbsPath) -> bool) -> Self {
        Self(self.0.iter().filter(|(path, _)| keep(path)).map(|(path, file)| (path.clone(), file.clone())).collect())
    }

    /// The bytes of all files together.
    pub fn size(&self) -> usize {
        self.0.values().map(|file| file.bytes.len()).sum()
    }
}
