//! `texseg evaluate`.

use std::path::PathBuf;

use super::flags::LabelFlags;
use super::session::Session;
use super::wildcards::expand;
use crate::evaluate::{EvaluateOptions, Evaluation, evaluate_with};
use crate::labels::{ClassRaster, Labels};
use crate::report::{Fact, areas_page, areas_text, evaluation_page, evaluation_text};
use crate::{OutputFormat, Result};

/// Score class maps against labels
#[derive(clap::Args)]
#[command(
    override_usage = "texseg evaluate <CLASSES>... --labels <LABELS>... [OPTIONS]",
    after_help = "Examples:
  texseg evaluate classes.tif --labels checks.gpkg --field cover --report accuracy.html
  texseg evaluate classes.tif --labels checks.gpkg --areas
  texseg evaluate classes.tif --labels dead.geojson --background forest
  texseg evaluate maps/*.tif --labels masks/*.png --unlabelled '#9B9B9B' --json"
)]
pub struct Evaluate {
    /// Class rasters, from texseg or any other tool; several are scored as one
    #[arg(required = true, value_name = "CLASSES")]
    maps: Vec<PathBuf>,
    /// Also estimate each class's true area, with a 95% interval, from the points of texseg sample
    #[arg(long)]
    areas: bool,
    /// Also write the figures as one HTML page
    #[arg(long, value_name = "F.html", value_hint = clap::ValueHint::FilePath)]
    report: Option<PathBuf>,
    /// One label raster or vector layer for each map, paired by name or else by order, or one layer for all
    #[arg(long, required = true, num_args = 1.., value_name = "LABELS", value_hint = clap::ValueHint::FilePath, help_heading = "Labels")]
    labels: Vec<PathBuf>,
    #[command(flatten)]
    options: LabelFlags,
    /// Score all unlabelled ground as the map's class of this name or code
    #[arg(long, value_name = "NAME", help_heading = "Labels")]
    background: Option<String>,
}

impl Evaluate {
    pub fn run(mut self, session: &Session) -> Result<()> {
        (self.maps, self.labels) = (expand(&self.maps)?, expand(&self.labels)?);
        let maps: Vec<ClassRaster> = self.maps.iter().map(|path| ClassRaster::open(path)).collect::<Result<_>>()?;
        let grids: Vec<_> = maps.iter().map(ClassRaster::info).collect();
        let labels = Labels::open(&session.engine, &self.labels, &grids, &self.options.into())?;
        let inputs: Vec<PathBuf> = maps.iter().flat_map(ClassRaster::files).chain(labels.files()).cloned().collect();
        let report =
            self.report.as_ref().map(|path| session.claim_as(OutputFormat::Html, path, &inputs)).transpose()?;
        let options = EvaluateOptions { areas: self.areas, background: self.background };
        let evaluation = evaluate_with(&session.engine, &maps, &labels, &options)?;
        let classes: Vec<_> = evaluation.classes.iter().map(|scored| scored.class.clone()).collect();
        let facts = pixel_counts(&evaluation);
        if let Some(report) = report {
            let title = format!("{} against {}", names(&self.maps), names(&self.labels));
            report.write(match &evaluation.estimates {
                Some(estimates) => areas_page(&title, estimates, &evaluation.confusion, &facts),
                None => evaluation_page(&title, &classes, &evaluation.confusion, &facts),
            })?;
        }
        session.print(&evaluation, || match &evaluation.estimates {
            Some(estimates) => areas_text(estimates, &evaluation.confusion, &facts),
            None => evaluation_text(&classes, &evaluation.confusion, &facts),
        })
    }
}

/// The pixels that were scored, and those that were not.
fn pixel_counts(evaluation: &Evaluation) -> Vec<Fact> {
    [("Pixels scored".into(), evaluation.pixels.to_string())].into_iter().chain(evaluation.left_out.facts()).collect()
}

/// The first file's name. Reports get shared, so they leave out the names of folders.
fn names(paths: &[PathBuf]) -> String {
    let first = paths.first().and_then(|path| path.file_name()).unwrap_or_default().display();
    if paths.len() > 1 { format!("{first} and {} more", paths.len() - 1) } else { first.to_string() }
}
