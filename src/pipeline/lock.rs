//! Brings the lock file up to date, and saves it.

use std::collections::BTreeSet;
use std::collections::btree_map::Entry;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use sha2::Digest;

use crate::blueprint::Inputs;
use crate::blueprint::pins::{PIN_ADVISED, PIN_MISSING};
use crate::bundle::{Invalid, Sha256};
use crate::diagnostic::Report;
use crate::resolve::Project;
use crate::resolve::lock::Lock;

/// The URLs whose hash the manifest leaves to the lock file. That one has none yet is no mistake here.
pub fn urls(project: &Project, report: &mut Report) -> BTreeSet<String> {
    let members = project.cluster.all_members();
    let each = project.compile_each(&members, &Inputs::STAND_IN, report, |node, _| node.blueprint.locked_urls.clone());
    report.retain(|diagnostic| ![PIN_MISSING.name, PIN_ADVISED.name].contains(&diagnostic.code.name));
    each.into_iter().flatten().collect()
}

/// Makes the lock hold the hashes of these URLs alone. `fetching` is told of each that has to be downloaded.
pub fn pin(lock: &mut Lock, urls: BTreeSet<String>, fetching: impl Fn(&str)) -> Result<(), Invalid> {
    lock.hashes.retain(|url, _| urls.contains(url));
    for url in urls {
        if let Entry::Vacant(missing) = lock.hashes.entry(url) {
            fetching(missing.key());
            let hash = fetch_hash(missing.key())?;
            missing.insert(hash);
        }
    }
    Ok(())
}

/// Replaces the file, whole, if anything changed. Says whether it did.
pub fn save(lock: &Lock) -> Result<bool, Invalid> {
    let Some(text) = lock.changed_text()? else { return Ok(false) };
    write_whole(lock.path(), text.as_bytes()).map_err(|error| {
        Invalid::new(format!("cannot write {}: {error}", lock.path().display()), "make its folder writable")
    })?;
    Ok(true)
}

pub(super) fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A file that is a link stays one.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    let mut file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    fs::File::open(folder)?.sync_all()
}

/// Through the host's curl, so that its trust store and proxy apply.
fn fetch_hash(url: &str) -> Result<Sha256, Invalid> {
    let redirects = if url.starts_with("https:") { "=https" } else { "=http,https" };
    let run = || -> io::Result<_> {
        let mut curl = Command::new("curl")
            .args(["--disable", "--silent", "--show-error", "--fail", "--globoff", "--location"])
            .args(["--proto-redir", redirects, "--connect-timeout", "30", "--speed-time", "60", "--config", "-"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        // A `Url` holds no quote, backslash or line break.
        curl.stdin.take().map_or(Ok(()), |mut settings| writeln!(settings, "url = \"{url}\""))?;
        let mut hasher = sha2::Sha256::new();
        let length = curl.stdout.take().map_or(Ok(0), |mut body| io::copy(&mut body, &mut hasher))?;
        Ok((Sha256(hasher.finalize().into()), length, curl.wait_with_output()?))
    };
    let (hash, length, ended) =
        run().map_err(|error| Invalid::new(format!("cannot run curl: {error}"), "install curl"))?;
    let why = match (ended.status.success(), length) {
        (true, 1..) => return Ok(hash),
        (true, 0) => "the server sent nothing".to_owned(),
        (false, _) => String::from_utf8_lossy(&ended.stderr).trim().to_owned(),
    };
    Err(Invalid::new(format!("cannot fetch {url}: {why}"), "check the URL, or give its `sha256` in the manifest"))
}
