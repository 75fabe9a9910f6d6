fn main() -> std::process::ExitCode {
    swc_gen::run_compiler()
}
