//! `texseg sample`.

use std::path::PathBuf;

use clap::ValueHint::FilePath;

use super::session::Session;
use crate::Result;
use crate::evaluate::{SampleOptions, sample};
use crate::labels::ClassRaster;
use crate::report::aligned;
use crate::vector::Layer;

/// Draw random check points from each class of a map
#[derive(clap::Args)]
#[command(
    after_help = "Fill in each point's class from the image or in the field, then score the map against the points.

Example:
  texseg sample classes.tif -o checks.gpkg
  texseg evaluate classes.tif --labels checks.gpkg --areas"
)]
pub struct Sample {
    /// A class raster, from texseg or any other tool
    #[arg(value_name = "CLASSES", value_hint = FilePath)]
    map: PathBuf,
    /// The layer of points to write: .gpkg, .geojson or .csv
    #[arg(long, short, value_name = "CHECKS", value_hint = FilePath)]
    output: PathBuf,
    /// The points in each class
    #[arg(long, value_name = "N", default_value_t = SampleOptions::default().per_class)]
    per_class: usize,
    /// The seed of the random choice
    #[arg(long, value_name = "N", default_value_t)]
    seed: u64,
}

impl Sample {
    pub fn run(self, session: &Session) -> Result<()> {
        let map = ClassRaster::open(&self.map)?;
        Layer::default().check_output(&self.output)?;
        let output = session.claim(&self.output, map.files())?;
        let drawn = sample(&session.engine, &map, &SampleOptions { per_class: self.per_class, seed: self.seed })?;
        drawn.points.write(output)?;
        session.print(&drawn, || {
            let rows = drawn.classes.iter().map(|it| {
                vec![it.class.name.clone(), it.class.code.to_string(), it.pixels.to_string(), it.points.to_string()]
            });
            let (map, output) = (self.map.display(), self.output.display());
            format!(
                "{}\nWrote {output}. Fill in the field \"class\" of every point, without looking at the map, then run:\n  \
                 texseg evaluate {map} --labels {output} --areas",
                aligned(&["Class", "Code", "Pixels", "Points"], rows)
            )
        })
    }
}
