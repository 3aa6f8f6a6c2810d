//! The command line: flags and printing only. It lives in the library so that the Python package can offer it.

mod batch;
mod bench;
mod compare;
mod completions;
mod console;
mod demo;
mod devices;
mod evaluate;
mod features;
mod flags;
mod inspect;
mod label;
mod polygons;
mod sample;
mod segment;
mod session;
mod stands;
mod suggest;
mod train;
mod wildcards;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

pub use self::flags::flag;
use self::session::{CommonFlags, Session};
pub use self::wildcards::expand as expand_wildcards;
use crate::Result;
use crate::report::one_line;

/// Segments large aerial mosaics by texture.
#[derive(Parser)]
#[command(name = "texseg", version, max_term_width = 110)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: CommonFlags,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Demo),
    Label(label::Label),
    Train(train::Train),
    Suggest(suggest::Suggest),
    Segment(segment::Segment),
    Sample(sample::Sample),
    Polygons(polygons::Polygons),
    Evaluate(evaluate::Evaluate),
    Features(features::Features),
    Stands(stands::Stands),
    Compare(compare::Compare),
    Inspect(inspect::Inspect),
    Bench(bench::Bench),
    Devices(devices::Devices),
    Completions(completions::Completions),
}

impl Command {
    fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Evaluate(command) => command.run(session),
            Self::Label(command) => command.run(session),
            Self::Sample(command) => command.run(session),
            Self::Train(command) => command.run(session),
            Self::Suggest(command) => command.run(session),
            Self::Segment(command) => command.run(session),
            Self::Polygons(command) => command.run(session),
            Self::Features(command) => command.run(session),
            Self::Inspect(command) => command.run(session),
            Self::Completions(command) => command.run(session),
            Self::Demo(command) => command.run(session),
            Self::Stands(command) => command.run(session),
            Self::Compare(command) => command.run(session),
            Self::Bench(command) => command.run(session),
            Self::Devices(command) => command.run(session),
        }
    }
}

/// Runs the command in `arguments`, which start with the program's name, and returns its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(error) if error.use_stderr() => {
            // The message may quote an argument, so it is not printed by clap.
            console::say(error.render().to_string().trim_end());
            return error.exit_code() as u8;
        }
        Err(error) => return if error.print().is_ok() { error.exit_code() as u8 } else { 1 },
    };
    match Session::start(&arguments.common).and_then(|session| arguments.command.run(&session)) {
        Ok(()) => 0,
        Err(error) => {
            console::say(&format!("error: {}", one_line(&error.message().spelled(flag))));
            if error.is_usage() { 2 } else { 1 }
        }
    }
}
