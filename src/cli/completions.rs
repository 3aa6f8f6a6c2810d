//! `texseg completions`.

use clap::CommandFactory;

use super::session::Session;
use crate::Result;

/// Print a script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  texseg completions bash > ~/.local/share/bash-completion/completions/texseg
  texseg completions fish > ~/.config/fish/completions/texseg.fish")]
pub struct Completions {
    /// The shell
    #[arg(value_enum, ignore_case = true)]
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, session: &Session) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::Arguments::command(), "texseg", &mut script);
        let script = String::from_utf8_lossy(&script);
        session.print(&script, || script.to_string())
    }
}
