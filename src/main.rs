//! The `texseg` command.

fn main() -> std::process::ExitCode {
    texseg::cli::run(std::env::args_os()).into()
}
