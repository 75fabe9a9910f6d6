//! `swc-gen lock`.

use std::collections::BTreeSet;
use std::collections::btree_map::Entry;
use std::io::{self, Write};
use std::process::{Command, Stdio};

use sha2::Digest;

use super::session::{ManifestArgs, Outcome, conclude, note};
use crate::blueprint::pins::PIN_MISSING;
use crate::blueprint::{Executors, Inputs};
use crate::bundle::{Invalid, Sha256};
use crate::diagnostic::Format;
use crate::secrets::Material;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    manifest: ManifestArgs,
}

pub fn run(args: Args) -> Outcome {
    let (project, mut report) = args.manifest.load(Format::Human)?;
    let inputs = Inputs { material: Material::StandIn, executors: Executors::StandIn };
    let members: Vec<_> = project.cluster.members.iter().collect();
    let each = project.compile_each(&members, &inputs, &mut report, |node, _| node.blueprint.locked_urls.clone());
    let urls: BTreeSet<String> = each.into_iter().flatten().collect();
    report.retain(|diagnostic| diagnostic.code.name != PIN_MISSING.name);
    conclude(&report, &project.sources, Format::Human)?;

    let mut lock = project.cluster.lock.clone();
    lock.hashes.retain(|url, _| urls.contains(url));
    for url in urls {
        if let Entry::Vacant(missing) = lock.hashes.entry(url) {
            note(&format!("Fetching {}\n", missing.key()));
            let hash = fetch_hash(missing.key())?;
            missing.insert(hash);
        }
    }
    let path = lock.path().display();
    note(&if lock.save()? { format!("Wrote {path}.\n") } else { format!("Nothing to add to {path}.\n") });
    Ok(())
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
