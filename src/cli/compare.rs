//! `texseg compare`.

use std::path::PathBuf;

use super::flags::{LearningFlags, TextureFlags, TrainingFlags, parse};
use super::session::Session;
use crate::compare::{CompareOptions, compare};
use crate::report::{comparison_page, comparison_text};
use crate::texture::FeatureSet;
use crate::train::ClassifierKind;
use crate::{OutputFormat, Result};

/// Cross-validate feature sets with classifiers, and test which differences are real
#[derive(clap::Args)]
#[command(
    after_help = "Without --preset, windows are cut as by classic. --preset auto cuts them likewise, and compares the
default model too, as the set auto.

Examples:
  texseg compare ortho.tif --labels stands.gpkg --field type --preset stands --report comparison.html
  texseg compare ortho.tif --labels outlines.gpkg --preset auto --classifiers network
  texseg compare textures/ --sets tdf,haralick,energy+entropy --classifiers network,bayes"
)]
pub struct Compare {
    /// Also write the figures as one HTML page
    #[arg(long, value_name = "F.html", value_hint = clap::ValueHint::FilePath)]
    report: Option<PathBuf>,
    #[command(flatten)]
    inputs: TrainingFlags,
    /// The feature sets; join statistics into one set with +, as in energy+entropy
    #[arg(long, value_name = "SET,...", value_delimiter = ',', default_value = "tdf,csf")]
    #[arg(value_parser = parse_set, help_heading = "Comparison")]
    sets: Vec<FeatureSet>,
    /// The classifiers
    #[arg(long, value_name = "NAME,...", value_enum, ignore_case = true, value_delimiter = ',')]
    #[arg(default_value = "network,tree,knn,bayes", help_heading = "Comparison")]
    classifiers: Vec<ClassifierKind>,
    /// Make folds of whole polygons or blocks even where no windows overlap
    #[arg(long, help_heading = "Comparison")]
    group: bool,
    #[command(flatten)]
    texture: TextureFlags,
    #[command(flatten)]
    learning: LearningFlags,
}

fn parse_set(text: &str) -> Result<FeatureSet, String> {
    parse(&text.replace('+', ","))
}

impl Compare {
    pub fn run(self, session: &Session) -> Result<()> {
        let set = self.inputs.open(&session.engine)?;
        let report = self.report.map(|path| session.claim_as(OutputFormat::Html, &path, set.files())).transpose()?;
        let options = CompareOptions {
            sets: self.sets,
            classifiers: self.classifiers,
            group: self.group,
            texture: self.texture.into(),
            learning: self.learning.into(),
        };
        let comparison = compare(&session.engine, &set, &options)?;
        if let Some(report) = report {
            report.write(comparison_page("Feature sets and classifiers", set.classes(), &comparison))?;
        }
        session.print(&comparison, || comparison_text(&comparison))
    }
}
