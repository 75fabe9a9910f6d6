//! `swc-gen completions`, and the manual pages that a release holds.

use std::path::PathBuf;

use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;
use super::session::{Outcome, print};
use crate::pipeline::folder::cannot;

#[derive(clap::Args)]
#[command(after_help = "Example:
  swc-gen completions bash >swc-gen.bash")]
pub struct Args {
    #[arg(value_enum)]
    shell: Shell,
    /// The program to complete
    #[arg(long, value_enum, default_value_t)]
    program: Program,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Program {
    #[default]
    SwcGen,
    SwcBoot,
}

impl Program {
    fn command(self) -> clap::Command {
        match self {
            Self::SwcGen => Cli::command(),
            Self::SwcBoot => crate::boot::command(),
        }
    }
}

pub fn run(args: Args) -> Outcome {
    let mut command = args.program.command();
    let mut script = Vec::new();
    let name = command.get_name().to_owned();
    clap_complete::generate(args.shell, &mut command, name, &mut script);
    print(&script)
}

#[derive(clap::Args)]
pub struct ManArgs {
    /// Where to write a page for each command of both programs
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn man(args: ManArgs) -> Outcome {
    let write = |program: Program| {
        std::fs::create_dir_all(&args.folder).and_then(|()| clap_mangen::generate_to(program.command(), &args.folder))
    };
    let written = [Program::SwcGen, Program::SwcBoot].into_iter().try_for_each(write);
    Ok(written.map_err(|error| cannot("write", &args.folder, &error))?)
}
