//! Writing polygons that were traced on a raster's grid, one at a time, so that a layer of any size takes little memory.

mod json_sink;
mod package_sink;

use std::path::{Path, PathBuf};

use self::json_sink::JsonSink;
use self::package_sink::PackageSink;
use super::{geojson, geopackage};
use crate::geo::{Crs, Georef, Grid, Point, Reprojection};
use crate::output::Output;
use crate::style::Style;
use crate::vector::geometry::is_clockwise;
use crate::vector::{Layer, Value};
use crate::{Error, Rect, Result};

/// The column and line of a pixel corner.
type Vertex = [u32; 2];
/// A field's name and GeoPackage type.
type FieldSpec = (&'static str, &'static str);

/// A format that polygons can be streamed to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PolygonFormat {
    GeoPackage,
    GeoJson,
}

impl PolygonFormat {
    /// The format that a name's extension says.
    pub fn of(path: &Path) -> Option<Self> {
        match &*path.extension()?.to_str()?.to_lowercase() {
            "gpkg" => Some(Self::GeoPackage),
            "geojson" | "json" => Some(Self::GeoJson),
            _ => None,
        }
    }
}

/// A layer that has been checked, and can be written.
pub(crate) struct PolygonLayer {
    path: PathBuf,
    fields: &'static [FieldSpec],
    crs: Option<Crs>,
    /// Without one, coordinates are columns and rows.
    grid: Option<Grid>,
    /// For GeoJSON, the way to WGS 84.
    to_degrees: Option<Reprojection>,
    centre: Point,
}

impl PolygonLayer {
    /// For polygons on a raster that covers `rect`. Fails if `path` may not be replaced, or its format cannot place them.
    pub fn new(path: &Path, fields: &'static [FieldSpec], georef: &Georef, rect: Rect) -> Result<Self> {
        let grid = Grid::of(georef);
        let mut empty = Layer::default();
        empty.crs = georef.crs.clone().filter(|_| grid.is_some());
        empty.is_on_unknown_map = grid.is_some() && empty.crs.is_none();
        let named = |cause| Error::from_boxed(path, cause);
        let to_degrees = match PolygonFormat::of(path) {
            Some(PolygonFormat::GeoJson) if empty.is_on_unknown_map => {
                return Err(Error::in_file(
                    path,
                    "GeoJSON is in WGS 84, but the map states no projection. Write a .gpkg",
                ));
            }
            Some(PolygonFormat::GeoJson) => Some(geojson::to_degrees(&empty).map_err(named)?),
            _ => geopackage::check_replaceable(path).map(|()| None).map_err(named)?,
        };
        let centre = [rect.width as f64 / 2.0, rect.height as f64 / 2.0];
        Ok(Self { path: path.to_owned(), fields, crs: empty.crs, grid, to_degrees, centre })
    }

    /// What the user should know about its coordinates.
    pub fn warning(&self) -> Option<String> {
        let warning = self.to_degrees.as_ref()?.warning(self.on_map(self.centre))?;
        Some(format!("{}: {warning}", self.path.display()))
    }

    /// Whether a ring that runs anticlockwise on a screen runs clockwise in the layer. Outer rings should not.
    pub fn is_mirrored(&self) -> bool {
        let ([x, y], anticlockwise) = (self.centre, [[0.0, 0.0], [0.0, 1.0], [1.0, 1.0]]);
        let placed = anticlockwise.into_iter().map(|[right, down]| self.placed([x + right, y + down]));
        placed.collect::<Option<_>>().is_some_and(is_clockwise)
    }

    /// Starts the output's temporary file.
    pub fn create(&self, output: &Output) -> Result<PolygonWriter<'_>> {
        let sink = match self.to_degrees {
            Some(_) => JsonSink::create(&output.temporary()).map(Sink::GeoJson),
            None => PackageSink::create(self, &output.temporary()).map(|sink| Sink::GeoPackage(Box::new(sink))),
        };
        Ok(PolygonWriter { layer: self, sink: sink.map_err(|cause| Error::from_boxed(&self.path, cause))? })
    }

    #[inline]
    fn on_map(&self, pixel: Point) -> Point {
        self.grid.as_ref().map_or(pixel, |grid| grid.to_map(pixel))
    }

    fn placed(&self, pixel: Point) -> Option<Point> {
        let point = self.on_map(pixel);
        self.to_degrees.as_ref().map_or(Some(point), |reprojection| reprojection.apply(point))
    }
}

/// A layer that is being written.
pub(crate) struct PolygonWriter<'a> {
    layer: &'a PolygonLayer,
    sink: Sink,
}

enum Sink {
    GeoPackage(Box<PackageSink>),
    GeoJson(JsonSink),
}

impl PolygonWriter<'_> {
    /// Adds a polygon, from a value for each field and its closed rings, the outer first.
    pub fn push<R>(&mut self, values: &[Value], rings: impl Iterator<Item = R> + Clone) -> Result<()>
    where
        R: ExactSizeIterator<Item = Vertex>,
    {
        let pushed = match &mut self.sink {
            Sink::GeoPackage(sink) => sink.push(self.layer, values, rings),
            Sink::GeoJson(sink) => sink.push(self.layer, values, rings),
        };
        pushed.map_err(|cause| Error::from_boxed(&self.layer.path, cause))
    }

    /// Completes and closes the file. A GeoPackage holds the style too.
    pub fn finish(self, style: &Style) -> Result<()> {
        let finished = match self.sink {
            // An editor may have opened the old file since the job began.
            Sink::GeoPackage(sink) => sink.finish(style).and_then(|()| geopackage::check_replaceable(&self.layer.path)),
            Sink::GeoJson(sink) => sink.finish(),
        };
        finished.map_err(|cause| Error::from_boxed(&self.layer.path, cause))
    }
}
