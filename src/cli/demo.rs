//! `texseg demo`.

use std::path::PathBuf;

use super::session::Session;
use crate::message::shell_word;
use crate::report::percent;
use crate::{Result, demo};

/// Generate a scene, train on a few outlines, segment it, score the map and draw it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  texseg demo
  texseg demo trial --device gpu")]
pub struct Demo {
    /// Where to write
    #[arg(default_value = "texseg-demo", value_hint = clap::ValueHint::DirPath)]
    folder: PathBuf,
}

impl Demo {
    pub fn run(self, session: &Session) -> Result<()> {
        let demo = demo::run(&session.engine, &self.folder, session.overwrite)?;
        session.print(&demo, || {
            let word = |name: &str| shell_word(&self.folder.join(name).to_string_lossy());
            let files: String = demo::FILES.iter().map(|(name, what)| format!("  {name:18}{what}\n")).collect();
            format!(
                "Trained in {:.2} s and segmented in {:.2} s.\nOutside the outlined examples, {} of {} pixels are right.\n\n\
                 In {}:\n{files}\nTo draw on this scene yourself and watch its map change, run:\n  texseg label {} --labels {}",
                demo.training_seconds,
                demo.segmenting_seconds,
                percent(demo.evaluation.accuracy),
                demo.evaluation.pixels,
                self.folder.display(),
                word("scene.tif"),
                word("my-examples.gpkg"),
            )
        })
    }
}
