fn main() -> std::process::ExitCode {
    swc_gen::run_executor()
}

/// Stands in for the unwinder that `xtask/executor.ld` leaves out, and finds no frames. Seeing that, the optimiser drops
/// the standard library's reader of debug information, a tenth of the program.
#[cfg(without_unwinder)]
#[unsafe(no_mangle)]
extern "C" fn _Unwind_Backtrace(_visit: *const (), _state: *mut ()) -> std::ffi::c_int {
    const END_OF_STACK: std::ffi::c_int = 5;
    END_OF_STACK
}
