//! The executor.

/// Runs `swc-boot` with this process's arguments.
pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
