//! Stand-ins for programs that a test cannot install. The file's name chooses one.
//!
//! Each refuses any flag, file or variable that the real program's contract does not allow, and does as much of its
//! job as a node's boot can notice. None runs a container. What one was told is left in `/run/stand-ins/NAME.json`.

mod dumbpipe;
mod flags;
mod k0s;
mod k3s;
mod meshd;
mod system;

use std::process::ExitCode;

/// A refusal, with its reason.
type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn require(holds: bool, otherwise: impl Into<String>) -> Outcome {
    if holds { Ok(()) } else { Err(otherwise.into().into()) }
}

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args().collect();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let name = words[0].rsplit('/').next().unwrap_or_default();
    let outcome = match (name, &words[1..]) {
        ("k3s" | "k0s", ["kubectl", rest @ ..]) => system::become_kubectl(rest),
        ("k3s", ["crictl", "info"]) => k3s::crictl_info(),
        ("k3s", [role @ ("server" | "agent"), rest @ ..]) => k3s::run(role, rest),
        ("k0s", [role @ ("controller" | "worker"), rest @ ..]) => k0s::run(role, rest),
        ("socialweb-meshd", ["run", rest @ ..]) => meshd::run(rest),
        ("dumbpipe", ["connect-tcp", "--addr", address, ticket]) => dumbpipe::connect(address, ticket),
        (_, rest) => Err(format!("no such command: {rest:?}").into()),
    };
    outcome.map_or_else(
        |reason| {
            eprintln!("{name} refuses: {reason}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
