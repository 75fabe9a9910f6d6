//! Developer tasks, run as `cargo xtask TASK`.

mod bench;
mod dist;
mod install;
mod tables;
mod test;

use std::env;
use std::process::{Command, ExitCode};

use swc_tools::mode::{self, Mode};

const USAGE: &str = "\
usage: cargo xtask TASK

  test [FILTER]      Check formatting and lints, then run the tests
  test --quick       Run only the tests that need no root and no outside program
  cluster [FILTER]   Boot the kubeadm clusters that `test` boots
  cluster --all      Boot the slow ones too
  vm [FILTER]        Boot nodes on a real kernel under QEMU
  soak               Boot and update random manifests; --count N (30), --seed FIRST (from the clock)
  generate           Rewrite schemas/, golden/, the generated docs and the examples of `explain`
  tables             Ask each release of Kubernetes for its flags and feature gates
  bench              Measure the programs; or only install, fleet, mesh, sweep, executor or waits
  dist               Build a release in target/dist/
  install-check      Install from the packaged crate and from Git, and use each

As root, every task but `test --quick` installs the Debian packages that it needs on this machine.";

/// A task's failure is a sentence for the person who ran it.
type Outcome<T = ()> = Result<T, String>;

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let mode = if arguments.contains(&"--quick") { Mode::Quick } else { Mode::Install };
    // SAFETY: no other thread has started. This process reads the mode, and so do the tests that it starts.
    unsafe { env::set_var(mode::VARIABLE, mode.name()) };
    let outcome = match arguments[..] {
        ["test", "--quick", ref filter @ ..] | ["test", ref filter @ .., "--quick"] => test::quick(filter),
        ["test", ref filter @ ..] => test::everything(filter),
        ["cluster", "--all", ref filter @ ..] => test::all_clusters(filter),
        ["cluster", ref filter @ ..] => test::clusters(filter),
        ["vm", ref filter @ ..] => test::virtual_machines(filter),
        ["soak", ref flags @ ..] => test::soak(flags),
        ["generate"] => test::generate(),
        ["tables"] => tables::run(),
        ["bench", ref rest @ ..] => bench::run(rest),
        ["dist"] => dist::run(),
        ["install-check"] => install::run(),
        ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    outcome.map_or_else(
        |error| {
            eprintln!("xtask: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Shows a command, and runs it on this terminal.
fn step(command: &mut Command) -> Outcome {
    let program = std::path::Path::new(command.get_program()).file_name().unwrap_or_default();
    let words: Vec<_> = [program].into_iter().chain(command.get_args()).map(|word| word.to_string_lossy()).collect();
    let shown = words.join(" ");
    eprintln!("$ {shown}");
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("`{shown}` failed ({status})")),
        Err(error) => Err(format!("cannot start `{shown}`: {error}")),
    }
}

/// Cargo in the workspace, with arguments that are split at spaces.
fn cargo(arguments: &str) -> Command {
    let mut command = swc_tools::process::cargo();
    command.args(arguments.split(' '));
    command
}
