//! `texseg polygons`.

use std::path::PathBuf;

use clap::ValueHint::FilePath;

use super::flags::PolygonFlags;
use super::segment::hectares;
use super::session::Session;
use crate::Result;
use crate::labels::ClassRaster;
use crate::polygons::{is_layer, polygons};
use crate::report::aligned;

/// Turn a class map into polygons, with a minimum area and simpler borders
#[derive(clap::Args)]
#[command(after_help = "Examples:
  texseg polygons classes.tif -o cover.gpkg --min-area 0.5ha --simplify 1
  texseg polygons classes.tif -o sieved.tif --min-area 50px")]
pub struct Polygons {
    /// A class raster, from texseg or any other tool
    #[arg(value_name = "CLASSES.tif", value_hint = FilePath)]
    classes: PathBuf,
    /// A .gpkg or .geojson of polygons with code, name and hectares; or a .tif of the map with small patches merged
    #[arg(long, short, value_name = "OUT", value_hint = FilePath)]
    output: PathBuf,
    #[command(flatten)]
    options: PolygonFlags,
}

impl Polygons {
    pub fn run(self, session: &Session) -> Result<()> {
        let map = ClassRaster::open(&self.classes)?;
        let summary = polygons(&session.engine, &map, &self.options.into(), session.claim(&self.output, map.files())?)?;
        session.print(&summary, || {
            let head =
                ["Class", "Code", if is_layer(&self.output) { "Polygons" } else { "Patches" }, "Pixels", "Hectares"];
            let columns = head.len() - usize::from(summary.classes.iter().all(|own| own.hectares.is_none()));
            let rows = summary.classes.iter().map(|own| {
                let cells = [
                    own.class.name.clone(),
                    own.class.code.to_string(),
                    own.polygons.to_string(),
                    own.pixels.to_string(),
                ];
                cells.into_iter().chain(own.hectares.filter(|_| columns == head.len()).map(hectares)).collect()
            });
            format!("Wrote {}\n\n{}", self.output.display(), aligned(&head[..columns], rows))
        })
    }
}
