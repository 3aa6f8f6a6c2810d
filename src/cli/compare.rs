//! `texseg compare`.

use std::path::PathBuf;

use super::session::Session;
use super::training_flags::TrainingFlags;
use crate::Result;
use crate::compare::{CompareOptions, compare};
use crate::report::{comparison_page, comparison_text};

/// Cross-validate feature sets with classifiers, and test which differences are real
#[derive(clap::Args)]
#[command(after_help = "Without --preset, windows are cut as by classic.

Examples:
  texseg compare ortho.tif --labels stands.gpkg --field type --preset stands --report comparison.html
  texseg compare textures/ --sets tdf,haralick,energy+entropy --classifiers network,bayes")]
pub struct Compare {
    /// Also write the figures as one HTML page
    #[arg(long, value_name = "F.html", value_hint = clap::ValueHint::FilePath)]
    report: Option<PathBuf>,
    #[command(flatten)]
    inputs: TrainingFlags,
    #[command(flatten, next_help_heading = "Comparison")]
    options: CompareOptions,
}

impl Compare {
    pub fn run(self, session: &Session) -> Result<()> {
        let set = self.inputs.open(session)?;
        let report = self.report.map(|path| session.claim(&path, set.files())).transpose()?;
        let comparison = compare(&session.engine, &set, &self.options)?;
        if let Some(report) = report {
            report.write(comparison_page("Feature sets and classifiers", set.classes(), &comparison))?;
        }
        session.print(&comparison, || comparison_text(&comparison))
    }
}
