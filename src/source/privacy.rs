//! Which files review may show. A manifest can name any file of the machine, and a pull request can change the manifest.

use std::path::{Component, Path, PathBuf};

/// Beside the manifest. It holds a folder for each cluster.
pub const SECRETS_FOLDER: &str = "secrets";
/// In each cluster's secrets folder. No secret's name starts with a dot.
pub const SECRETS_MARKER: &str = ".swc-secrets.json";
/// Together they mark an output folder, whose carriers hold secrets.
pub const OUTPUT_MARKERS: [&str; 2] = ["SHA256SUMS", "index.json"];

/// Starts an age private key, which people paste in place of the public one.
pub const AGE_IDENTITY: &str = "AGE-SECRET-KEY-";
pub(super) const AMONG_SECRETS: &str = "among the secrets";

/// All its paths are real: absolute, and with no link in them.
#[derive(Default)]
pub(super) struct Privacy {
    /// The repository or, without one, the folders of the manifest and its includes.
    roots: Vec<PathBuf>,
    has_repository: bool,
    secrets: Vec<PathBuf>,
    confine: Option<PathBuf>,
}

impl Privacy {
    pub fn new(manifest: &Path, secrets: &[PathBuf], confine: Option<&Path>) -> Self {
        let folder = real_path(&manifest.with_file_name("."));
        let repository = repository_of(&folder).map(Path::to_owned);
        Self {
            secrets: secrets.iter().chain([&folder.join(SECRETS_FOLDER)]).map(|path| real_path(path)).collect(),
            has_repository: repository.is_some(),
            roots: vec![repository.unwrap_or(folder)],
            confine: confine.map(real_path),
        }
    }

    /// For a file that has turned out to be a part of the manifest.
    pub fn admit_folder_of(&mut self, real: &Path) {
        if !self.has_repository && self.is_private(real) {
            self.roots.extend(real.parent().map(Path::to_owned));
        }
    }

    pub fn is_private(&self, real: &Path) -> bool {
        self.roots.iter().all(|root| self.obstacle(root, real).is_some())
    }

    /// Why `--confine` forbids the file.
    pub fn refusal(&self, real: &Path) -> Option<&'static str> {
        self.obstacle(self.confine.as_ref()?, real)
    }

    fn obstacle(&self, root: &Path, real: &Path) -> Option<&'static str> {
        let is_kernels = |path: &Path| ["/proc", "/sys", "/dev"].iter().any(|folder| path.starts_with(folder));
        let Some(inside) = real.strip_prefix(root).ok().filter(|_| is_kernels(root) || !is_kernels(real)) else {
            return Some("outside that folder");
        };
        let folders = || real.ancestors().skip(1).take_while(|folder| *folder != root);
        if inside.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
            Some("under .git")
        } else if self.secrets.iter().any(|secret| real.starts_with(secret) && !root.starts_with(secret))
            || folders().any(|folder| folder.join(SECRETS_MARKER).exists())
        {
            Some(AMONG_SECRETS)
        } else if folders().any(|folder| OUTPUT_MARKERS.iter().all(|name| folder.join(name).exists())) {
            Some("in an output folder")
        } else {
            None
        }
    }
}

/// The top of the work tree that holds a real path.
pub fn repository_of(real: &Path) -> Option<&Path> {
    real.ancestors().find(|folder| folder.join(".git").exists())
}

/// Where a path leads, with links followed as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    let whole = std::path::absolute(path).unwrap_or_default();
    let found = whole.ancestors().find_map(|start| Some((start.canonicalize().ok()?, whole.strip_prefix(start).ok()?)));
    let Some((mut real, rest)) = found else { return whole };
    for part in rest.components() {
        match part {
            Component::ParentDir => drop(real.pop()),
            Component::Normal(name) => real.push(name),
            _ => {}
        }
    }
    real
}
