//! The commands of `swc-gen`: argument parsing and printing.

mod bundle;
mod check;
mod completions;
mod diff;
mod explain;
mod golden;
mod graph;
mod image;
mod init;
mod inspect;
mod kubeconfig;
mod lock;
mod schema;
mod secrets;
mod session;
mod trial;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use session::Failure;

/// Compiles one validated cluster manifest into a first-boot bundle for each node.
#[derive(Parser)]
#[command(name = "swc-gen", version, after_help = "Exit status: 0 fine, 1 faults or differences found, 2 wrong usage.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write a short starter manifest
    Init(init::Args),
    /// Report every mistake that `bundle` would; needs no secrets and writes nothing
    Check(check::Args),
    /// Write each node's first-boot bundle
    Bundle(bundle::Args),
    /// Boot the bundles in virtual machines, and say whether each node becomes healthy
    Try(trial::Args),
    /// Write the plain-text trees that reviewers read, or compare them with the manifest
    Golden(golden::Args),
    /// Show what changes on which nodes between two manifests, golden folders or commits
    Diff(diff::Args),
    /// Write what belongs in a machine image: executor, downloads and packages
    Image(image::Args),
    /// Make the keys and tokens that are missing, list them, or renew one
    Secrets(secrets::Args),
    /// Print a short-lived kubeconfig, signed by the cluster's CA
    Kubeconfig(kubeconfig::Args),
    /// Record pod ranges, and fetch the hashes that are missing
    Lock(lock::Args),
    /// List or print the files of any output, with secrets hidden
    Inspect(inspect::Args),
    /// Explain a diagnostic code, or which line and layer made a node's file or value
    Explain(explain::Args),
    /// Draw a node's boot order or the cluster's address plan
    Graph(graph::Args),
    /// Print a JSON Schema
    Schema(schema::Args),
    /// Print shell completions
    Completions(completions::Args),
    #[command(hide = true)]
    Man(completions::ManArgs),
}

/// Runs `swc-gen` with this process's arguments.
pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Init(args) => init::run(args),
        Command::Check(args) => check::run(args),
        Command::Bundle(args) => bundle::run(args),
        Command::Try(args) => trial::run(args),
        Command::Golden(args) => golden::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Image(args) => image::run(args),
        Command::Secrets(args) => secrets::run(args),
        Command::Kubeconfig(args) => kubeconfig::run(args),
        Command::Lock(args) => lock::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Graph(args) => graph::run(args),
        Command::Schema(args) => schema::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Man(args) => completions::man(args),
    };
    outcome.map_or_else(Failure::exit, |()| ExitCode::SUCCESS)
}
