//! `swc-gen init`.

mod advice;

use std::path::PathBuf;
use std::str::FromStr;

use self::advice::Advice;
use super::session::{Failure, ManifestArgs, Outcome, conclude, note, take_turn};
use crate::blueprint::Inputs;
use crate::bundle::{Arch, Invalid, Sha256};
use crate::diagnostic::{Format, Report};
use crate::manifest::{Distribution, Endpoint, Os, Platform, Url};
use crate::pipeline::starter::{self, ExecutorSource, MANIFEST_FILE, MachineAddress, Starter};
use crate::pipeline::{self, executors, release};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  swc-gen init --ssh-key ~/.ssh/id_ed25519.pub
  swc-gen init shop --distribution k3s --control-plane 192.0.2.10 --worker 192.0.2.11")]
pub struct Args {
    /// Where to write cluster.yaml, a .gitignore, and the schema for editors
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Start a Kubernetes cluster rather than plain hosts
    #[arg(long, value_enum)]
    distribution: Option<Distribution>,
    /// The system of the stock image that the machines boot [default: debian, or ubuntu on gcp]
    #[arg(long, value_enum)]
    os: Option<Os>,
    /// Where the machines run; metal also stands for Proxmox, libvirt and the like
    #[arg(long, value_enum, default_value_t)]
    platform: Platform,
    /// A file of public keys that may log in as the user ops; may be repeated
    // A private key's own text starts with hyphens, and clap would print it as an unknown flag.
    #[arg(long, value_name = "FILE", allow_hyphen_values = true)]
    ssh_key: Vec<PathBuf>,
    /// The IP address of a control plane; may be repeated
    #[arg(long, value_name = "ADDRESS", value_delimiter = ',', value_parser = parse::<MachineAddress>)]
    control_plane: Vec<MachineAddress>,
    /// The IP address of a worker, or of a plain host; may be repeated
    #[arg(long, value_name = "ADDRESS", value_delimiter = ',', value_parser = parse::<MachineAddress>)]
    worker: Vec<MachineAddress>,
    /// A load balancer or DNS name for the Kubernetes API [default: the first control plane]
    #[arg(long, value_name = "HOST:PORT", requires = "distribution", value_parser = parse::<Endpoint>)]
    endpoint: Option<Endpoint>,
    /// Have nodes download swc-boot from your own server, where you publish out/downloads
    #[arg(long, value_name = "URL", value_parser = parse_base_url)]
    base_url: Option<Url>,
}

fn parse<T: FromStr<Err = Invalid>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|invalid: Invalid| format!("{}; {}", invalid.cause, invalid.fix))
}

fn parse_base_url(text: &str) -> Result<Url, String> {
    if text.contains(['?', '#']) { Err("name the folder alone, with no `?` or `#`".into()) } else { parse(text) }
}

pub fn run(args: Args) -> Outcome {
    let has_addresses = !args.control_plane.is_empty() || !args.worker.is_empty();
    if has_addresses && args.dir.to_str().is_some_and(|dir| dir.parse::<MachineAddress>().is_ok()) {
        let cause = format!("{} is an address, where a folder was expected", args.dir.display());
        return Err(Failure::Usage(Invalid::new(cause, "put --control-plane or --worker before each address")));
    }
    let machines = starter::machines(args.distribution.is_some(), &args.control_plane, &args.worker);
    let platform = args.platform.profile();
    let at_hand: Vec<Arch> = executors::beside_this_program().into_keys().collect();
    // A released swc-gen may have been downloaded without its executors.
    let needs_release = platform.is_cloud || (at_hand.is_empty() && release::own().is_some());
    let executor = match args.base_url {
        Some(url) => ExecutorSource::PublishedAt(url),
        None if needs_release => ExecutorSource::Release,
        None => ExecutorSource::Embedded,
    };
    let arch = match at_hand[..] {
        [only] if !matches!(executor, ExecutorSource::Release) => Some(only),
        _ => None,
    };
    let starter = Starter {
        machines: machines.map_err(Failure::Usage)?,
        name: starter::cluster_name(&args.dir),
        distribution: args.distribution,
        endpoint: args.endpoint,
        os: args.os.unwrap_or(platform.starter_os),
        platform: args.platform,
        executor,
        arch,
        keys: starter::keys::read_all(args.ssh_key.iter().map(PathBuf::as_path))?,
    };
    starter::write(&starter, &args.dir, |manifest| take_turn(&[manifest]))?;

    let advice = Advice {
        starter: &starter,
        folder: &args.dir,
        has_examples: args.distribution.is_some() && !has_addresses,
        has_executor: !at_hand.is_empty(),
        has_errors: check(args.dir.join(MANIFEST_FILE)).is_err(),
    };
    note(&advice.text());
    Ok(())
}

/// Shows now what the later commands would, such as user-data that the platform has no room for.
fn check(manifest: PathBuf) -> Outcome {
    let (mut project, mut report) =
        ManifestArgs { manifest, vars: Vec::new(), confine: Default::default() }.load(Format::Human)?;
    // Any hash takes as much room as the one that `lock` will fetch.
    for url in pipeline::lock::urls(&project, &mut Report::default()) {
        let hash = Sha256::of(url.as_bytes());
        project.cluster.lock.hashes.insert(url, hash);
    }
    pipeline::check_nodes(&project, &Inputs::STAND_IN, None, &mut report);
    conclude(&report, &project.sources, Format::Human)
}
