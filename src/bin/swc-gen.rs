use std::process::ExitCode;

fn main() -> ExitCode {
    // `cargo xtask dist` sets both. They are read here, so that the library is the same in every build.
    if let (Some(url), Some(sums)) = (option_env!("SWC_RELEASE_URL"), option_env!("SWC_RELEASE_SUMS"))
        && let Err(cause) = swc_gen::declare_release(url, sums)
    {
        eprintln!("error: this swc-gen was built with a faulty SWC_RELEASE_URL or SWC_RELEASE_SUMS: {cause}");
        return ExitCode::FAILURE;
    }
    swc_gen::run_compiler()
}
