//! The `texseg` command.

/// Tiles are freed and made again all the time. The system's allocator hands their pages back each time, which costs a
/// seventh of a run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has started.
    unsafe { texseg::compute::gpu::quiet_drivers() };
    texseg::cli::run(std::env::args_os()).into()
}
