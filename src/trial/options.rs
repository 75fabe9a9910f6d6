//! How a trial is run, as the command line gives it.

use std::path::PathBuf;
use std::time::Duration;

use super::images::Choice;
use super::qemu::Firmware;

#[derive(clap::Args)]
pub struct Options {
    /// A disk image, which is never changed. With several systems, give one for each os
    #[arg(long, value_name = "[OS=]FILE", required = true)]
    pub image: Vec<Choice>,
    /// Run this with `sh -c`, as root, in each node once it is healthy; may be repeated
    #[arg(long, value_name = "COMMAND")]
    pub run: Vec<String>,
    /// Then reboot the nodes, judge them again, and repeat the commands
    #[arg(long)]
    pub reboot: bool,
    /// After the verdict, open a root shell [default: on the first node that failed, or else the first]
    #[arg(long, value_name = "NODE", num_args = 0..=1)]
    pub shell: Option<Option<String>>,
    /// Keep each node's disks, console and journal in this new folder
    #[arg(long, value_name = "DIR")]
    pub keep: Option<PathBuf>,
    /// How long the whole trial may take, in seconds or as `10m` [default: 20m, or 60m under emulation]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// Give up once every node has only waited for this long [default: 5m, or 15m under emulation]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub patience: Option<Duration>,
    /// Let the nodes reach what this machine can reach
    #[arg(long)]
    pub online: bool,
    /// Serve this copy of a pinned download, or a folder of them, at the manifest's URL; may be repeated
    #[arg(long, value_name = "PATH")]
    pub serve: Vec<PathBuf>,
    /// Take a secret from a file; may be repeated
    #[arg(long, value_name = "[NODE:]NAME=FILE")]
    pub secret: Vec<String>,
    /// Give a fact its value; may be repeated
    #[arg(long, value_name = "[NODE:]NAME=VALUE")]
    pub fact: Vec<String>,
    /// Use the real secrets in this folder and the environment [default: throwaway secrets]
    #[arg(long, value_name = "DIR")]
    pub secrets: Option<PathBuf>,
    /// The swc-boot to deliver, once for each architecture [default: the one beside swc-gen]
    #[arg(long, value_name = "FILE")]
    pub executor: Vec<PathBuf>,
    /// Each node's memory [default: 2048, or 1024 for a plain host with cloud-init]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(128..))]
    pub memory: Option<u32>,
    /// Each node's processors [default: 2, or 1 for a plain host]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..=255))]
    pub cpus: Option<u16>,
    /// The firmware [default: a BIOS if the image can boot from one]
    #[arg(long, value_enum)]
    pub firmware: Option<Firmware>,
    /// Emulate the processor, even where KVM works
    #[arg(long)]
    pub emulate: bool,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse::<u32>().map(|seconds| Duration::from_secs(seconds.into()));
    let parsed = seconds.or_else(|_| humantime::parse_duration(text)).ok();
    parsed.filter(|it| it.as_secs() > 0).ok_or("write a number of seconds above 0, or a time such as 10m or 1h")
}
