//! The flags that every command takes, and the engine and output that they set up.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde_json::json;

use super::console::Console;
use crate::output::{Output, OutputFormat};
use crate::report::{is_unprintable, printable};
use crate::{Device, Engine, Error, Resources, Result};

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct CommonFlags {
    /// Where to compute
    #[arg(long, global = true, value_enum, ignore_case = true, default_value_t, display_order = 100)]
    device: Device,
    /// Worker threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", display_order = 101)]
    threads: Option<usize>,
    /// Memory budget in bytes, such as 256M or 4G
    #[arg(long, global = true, value_name = "SIZE", default_value = "512M", display_order = 102)]
    memory: String,
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 103)]
    json: bool,
    /// Print progress and the result as lines of JSON, for a program that runs texseg
    #[arg(long, global = true, conflicts_with_all = ["json", "quiet"], display_order = 103)]
    events: bool,
    /// Show no progress
    #[arg(long, short, global = true, display_order = 104)]
    quiet: bool,
    /// Replace outputs that exist
    #[arg(long, global = true, display_order = 105)]
    overwrite: bool,
}

/// One run of one command.
pub struct Session {
    pub engine: Engine,
    pub overwrite: bool,
    json: bool,
    events: bool,
    console: Arc<Console>,
}

impl Session {
    pub fn start(flags: &CommonFlags) -> Result<Self> {
        let console = Arc::new(Console::new(flags.quiet, flags.events));
        let memory = Resources::parse_memory(&flags.memory)?;
        let engine = Engine::new(Resources { device: flags.device, threads: flags.threads, memory })?
            .observed_by(console.clone());
        Ok(Self { engine, overwrite: flags.overwrite, json: flags.json, events: flags.events, console })
    }

    /// Claims an output, which may be none of `inputs`.
    pub fn claim(&self, path: &Path, inputs: &[PathBuf]) -> Result<Output> {
        Output::claim(path, self.overwrite, inputs)
    }

    /// Claims an output that will be in this format, whatever its name.
    pub fn claim_as(&self, format: OutputFormat, path: &Path, inputs: &[PathBuf]) -> Result<Output> {
        self.claim(path, inputs).and_then(|output| format.check(path).map(|()| output))
    }

    /// As [`print`](Self::print), but JSON takes one line, so that a program can read it while the command goes on.
    pub fn print_line(&self, result: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        self.print_as(result, text, serde_json::to_string)
    }

    /// Prints a command's result: `result` itself under `--json`, both under `--events`, and else its `text`.
    pub fn print(&self, result: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        self.print_as(result, text, serde_json::to_string_pretty)
    }

    fn print_as<T: Serialize>(
        &self,
        result: &T,
        text: impl FnOnce() -> String,
        to_json: fn(&T) -> serde_json::Result<String>,
    ) -> Result<()> {
        self.console.clear();
        let text = if self.events {
            serde_json::to_string(&json!({ "result": result, "text": printable(&text()) })).map(printable_json)
        } else if self.json {
            to_json(result).map(printable_json)
        } else {
            Ok(printable(&text()))
        };
        text.map_err(std::io::Error::from)
            .and_then(|text| writeln!(std::io::stdout(), "{}", text.trim_end()))
            .map_err(Error::io(Path::new("standard output")))
    }
}

/// JSON in which every character that could command a terminal is escaped. JSON itself requires that of only some.
fn printable_json(json: String) -> String {
    let escaped = |letter: char| match letter {
        '\x7F'.. if is_unprintable(letter) => format!("\\u{:04x}", u32::from(letter)),
        _ => letter.into(),
    };
    json.chars().map(escaped).collect()
}

impl Drop for Session {
    fn drop(&mut self) {
        self.console.clear();
    }
}
