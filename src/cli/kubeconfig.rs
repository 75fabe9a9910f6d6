//! `swc-gen kubeconfig`.

use std::path::PathBuf;
use std::time::Duration;

use super::session::{ManifestArgs, Outcome, conclude, print};
use crate::diagnostic::Format;
use crate::manifest::Url;
use crate::secrets::lifetime::{self, Access};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  swc-gen kubeconfig
  swc-gen kubeconfig prod.yaml --user ada --group developers --ttl 30m")]
pub struct Args {
    #[command(flatten)]
    manifest: ManifestArgs,
    /// The user's name [default: swc-admin]
    #[arg(long, value_name = "NAME", value_parser = name)]
    user: Option<String>,
    /// The user's group [default: the administrators', or none with --user]
    #[arg(long, value_name = "NAME", value_parser = name)]
    group: Option<String>,
    /// The API's address [default: the manifest's endpoint]
    #[arg(long, value_name = "URL", value_parser = server)]
    server: Option<Url>,
    /// How long it works; it cannot be revoked
    #[arg(long, value_name = "TIME", default_value = "8h", value_parser = humantime::parse_duration)]
    ttl: Duration,
    /// The secrets folder [default: secrets/CLUSTER beside the manifest]
    #[arg(long, value_name = "DIR")]
    secrets: Option<PathBuf>,
}

fn name(text: &str) -> Result<String, &'static str> {
    let is_plain = !text.trim().is_empty() && !text.contains(char::is_control);
    if is_plain { Ok(text.into()) } else { Err("write a name, on one line") }
}

fn server(text: &str) -> Result<Url, &'static str> {
    text.parse().ok().filter(|_| text.starts_with("https://")).ok_or("write it as https://HOST:PORT")
}

pub fn run(args: Args) -> Outcome {
    let (project, report) = args.manifest.load_with_secrets(args.secrets.as_deref(), Format::Human)?;
    conclude(&report, &project.sources, Format::Human)?;
    let access = Access {
        user: args.user.as_deref(),
        group: args.group.as_deref(),
        server: args.server.as_deref(),
        lifetime: args.ttl,
    };
    print(lifetime::kubeconfig(&project, args.secrets.as_deref(), &access)?.as_bytes())
}
