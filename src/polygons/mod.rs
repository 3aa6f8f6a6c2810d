//! Turns a class map into polygons, with a minimum mapping unit and simplified borders.
//!
//! The map streams through these steps, a row at a time: `rows` encodes it as runs, `sieve` merges small patches,
//! `corners` finds where borders turn, `simplify` leaves some of those corners out, and `trace` joins the rest into
//! rings.
//!
//! ```no_run
//! use texseg::labels::ClassRaster;
//! use texseg::polygons::{PolygonOptions, polygons};
//! use texseg::{Engine, Output, Resources};
//!
//! let map = ClassRaster::open("classes.tif".as_ref())?;
//! let options = PolygonOptions { min_area: Some("0.5ha".parse()?), simplify: Some(1.0) };
//! let output = Output::claim("cover.gpkg", false, map.files())?;
//! polygons(&Engine::new(Resources::default())?, &map, &options, output)?;
//! # Ok::<(), texseg::Error>(())
//! ```

mod arena;
mod corners;
mod job;
mod options;
mod outlines;
mod ring;
mod rows;
mod sieve;
mod simplify;
mod sizes;
mod trace;

use std::path::Path;

use serde::Serialize;

pub(crate) use self::job::Job;
pub use self::options::{Area, PolygonOptions};
use crate::class::Class;
use crate::labels::ClassRaster;
use crate::output::Output;
use crate::vector::PolygonFormat;
use crate::{Engine, Error, Result};

/// What was written.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The number of polygons, or of patches in a raster.
    pub polygons: u64,
    /// The classes, sorted by code.
    pub classes: Vec<ClassPolygons>,
}

/// How much of the result one class covers.
#[derive(Clone, Debug, Serialize)]
pub struct ClassPolygons {
    /// The class.
    #[serde(flatten)]
    pub class: Class,
    /// The number of its polygons.
    pub polygons: u64,
    /// Its pixels, once small patches are merged.
    pub pixels: u64,
    /// The true area of its polygons on the ground, if the map is georeferenced.
    pub hectares: Option<f64>,
}

/// Writes a polygon for each 4-connected patch of a class map, with the fields `code`, `name` and `hectares`.
///
/// The output's extension gives its format: `.gpkg` or `.geojson`, or `.tif` for the map itself with its small patches
/// merged.
pub fn polygons(engine: &Engine, map: &ClassRaster, options: &PolygonOptions, output: Output) -> Result<Summary> {
    if let bands @ 2.. = map.info().bands {
        return Err(map.fault(format!("it has {bands} bands, but a class map is one band of codes")));
    }
    if !is_layer(output.path()) && !is_raster(output.path()) {
        return Err(Error::in_file(
            output.path(),
            "polygons cannot be written under this name; end its name in .gpkg, .geojson or .tif",
        ));
    }
    let job = Job::new(engine, map.info(), options, output.path())?;
    if is_raster(output.path()) {
        return job.write_raster(map, output);
    }
    let summary = job.write_layer(map, &output)?;
    summary.commit(output).map(|()| summary)
}

/// Whether an output's name asks for polygons rather than pixels.
pub fn is_layer(path: &Path) -> bool {
    PolygonFormat::of(path).is_some()
}

fn is_raster(path: &Path) -> bool {
    path.extension().is_some_and(|end| end.eq_ignore_ascii_case("tif") || end.eq_ignore_ascii_case("tiff"))
}
