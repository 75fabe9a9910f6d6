//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::bundle::Sha256;

/// Applies a first-boot bundle that swc-gen compiled
#[derive(Parser)]
#[command(name = "swc-boot", version, after_help = EXIT_STATUS)]
pub struct Cli {
    #[command(subcommand)]
    pub job: Job,
}

const EXIT_STATUS: &str = "Exit status:
  0  done
  1  not done, and trying again may help; for `verify`, something has drifted
  2  wrong usage
  3  a fault that trying again cannot cure";

#[derive(Subcommand)]
pub enum Job {
    /// Unpack BUNDLE if it is given, check the files against the plan, and run the main task
    #[command(after_help = "Examples:
  swc-boot apply bundle.tar.gz
  swc-boot apply bundle.tar.gz --update --dry-run")]
    Apply {
        /// A bundle.tar.gz, as a file or a URL [default: the bundle that is on the node]
        bundle: Option<String>,
        /// The hash that BUNDLE must have; required for a URL
        #[arg(long, value_name = "HASH", requires = "bundle")]
        sha256: Option<Sha256>,
        #[command(flatten)]
        place: RootOption,
        /// Print what would change, and change nothing
        #[arg(long)]
        dry_run: bool,
        /// Replace the node's bundle or, with no BUNDLE, mend what has drifted; no join or `run` command is repeated
        #[arg(long)]
        update: bool,
        /// Allow a downgrade of Kubernetes, a skipped minor version, or one ahead of the API server
        #[arg(long, requires = "update")]
        any_version: bool,
        #[command(flatten)]
        limits: Limits,
    },
    /// Go back to the bundle that was in force before the last update
    #[command(after_help = "Example:
  swc-boot rollback --dry-run")]
    Rollback {
        #[command(flatten)]
        place: RootOption,
        /// Print what would change, and change nothing
        #[arg(long)]
        dry_run: bool,
        /// Allow going back to an earlier minor version of Kubernetes
        #[arg(long)]
        any_version: bool,
        #[command(flatten)]
        limits: Limits,
    },
    /// Run one task of the plan, as the generated units do
    #[command(after_help = "Example:
  swc-boot task kubeadm")]
    Task {
        /// One of the tasks that `status` lists
        name: String,
        #[command(flatten)]
        limits: Limits,
    },
    /// Show how far each task has come, and why one waits or has failed
    #[command(after_help = "Example:
  swc-boot status --healthy --wait --patience 600")]
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Succeed only if the bundle's units are up too, and a Kubernetes node is Ready
        #[arg(long, conflicts_with = "root")]
        healthy: bool,
        /// Return only when every task is done or one has failed; with --healthy, when the node is so or cannot become so
        #[arg(long)]
        wait: bool,
        /// Stop waiting after this long [default: never]
        #[arg(long, value_name = "SECONDS", requires = "wait")]
        patience: Option<u32>,
        #[command(flatten)]
        place: RootOption,
    },
    /// Wait as `status --healthy --wait` does, and print one line for the console
    #[command(hide = true)]
    Conclude,
    /// Compare the machine with its bundle, and list what has drifted
    #[command(after_help = "Example:
  swc-boot verify --root /mnt/node")]
    Verify {
        #[command(flatten)]
        place: RootOption,
    },
    /// In an image build: install the downloads and packages of BUNDLE
    #[command(after_help = "Example:
  swc-boot bake bundle.tar.gz")]
    Bake {
        /// What `swc-gen image` wrote, as a file or a URL
        bundle: String,
        /// The hash that BUNDLE must have; required for a URL
        #[arg(long, value_name = "HASH")]
        sha256: Option<Sha256>,
        #[command(flatten)]
        place: RootOption,
        #[command(flatten)]
        limits: Limits,
    },
    /// At the end of an image build: remove the machine's identity and first-boot state
    #[command(after_help = "Example:
  swc-boot seal --root /mnt/image")]
    Seal {
        #[command(flatten)]
        place: RootOption,
    },
}

#[derive(Args, Default)]
pub struct RootOption {
    /// Work on the system in DIR: nothing outside it is touched, and nothing is started
    #[arg(long, value_name = "DIR")]
    pub root: Option<PathBuf>,
}

#[derive(Args, Default)]
pub struct Limits {
    /// How long to wait for a fault to pass [default: 120, or without end in a systemd unit]
    #[arg(long, value_name = "SECONDS")]
    pub patience: Option<u32>,
    /// The largest download to accept [default: 16384]
    #[arg(long, value_name = "MIB")]
    pub max_download: Option<u32>,
}
