//! The `texseg` command.

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has started.
    unsafe { texseg::compute::gpu::quiet_drivers() };
    texseg::cli::run(std::env::args_os()).into()
}
