//! Checks the options against a map's grid, and runs the steps.

use std::collections::BTreeSet;
use std::path::Path;

use ndarray::ArrayView2;

use super::outlines::Outlines;
use super::ring::Ring;
use super::rows::Rows;
use super::sieve::{PatchGraph, Sieve};
use super::simplify::Tolerance;
use super::sizes::PixelSizes;
use super::trace::{Polygon, Tracer};
use super::{Area, ClassPolygons, PolygonOptions, Summary, is_layer};
use crate::class::{Class, NO_CLASS};
use crate::geo::Ground;
use crate::labels::ClassRaster;
use crate::message::{message, option};
use crate::output::Output;
use crate::raster::{Content, Info, WriteOptions, Writer};
use crate::style::{Style, Symbol};
use crate::vector::{PolygonLayer, Value, commit_layer};
use crate::{Engine, Error, Rect, Result};

/// The fields of each polygon, with their GeoPackage types.
const FIELDS: [(&str, &str); 3] = [("code", "INTEGER"), ("name", "TEXT"), ("hectares", "REAL")];

/// Making polygons on one grid.
pub(crate) struct Job<'a> {
    engine: &'a Engine,
    grid: &'a Info,
    ground: Option<Ground>,
    min_area: Option<Area>,
    tolerance: Option<Tolerance>,
    /// `None` if the output is a raster.
    layer: Option<PolygonLayer>,
}

impl<'a> Job<'a> {
    /// Refuses all that can be known to fail before a pixel is read.
    pub fn new(engine: &'a Engine, grid: &'a Info, options: &PolygonOptions, output: &Path) -> Result<Self> {
        options.check()?;
        if options.simplify.is_some() && !is_layer(output) {
            return Err(Error::usage(message!("{} is for polygons; write a .gpkg or a .geojson", option("simplify"))));
        }
        let (ground, metres) = (grid.georef.ground(), grid.georef.pixel_metres(grid.height, grid.width));
        let unknown = "the size of its pixels on the ground is unknown";
        if ground.is_none() && matches!(options.min_area, Some(Area::Hectares(_))) {
            let example = option("min_area").set_to(Area::Pixels(50.0));
            return Err(Error::in_file(
                &grid.name,
                message!("{unknown}, so give the area in pixels, as in {}", example),
            ));
        }
        let tolerance = match (options.simplify.filter(|&distance| distance > 0.0), metres) {
            (None, _) => None,
            (Some(distance), Some((height, width))) => {
                Some(Tolerance { columns: distance / width, aspect: height / width })
            }
            (Some(_), None) => {
                return Err(Error::in_file(&grid.name, message!("{unknown}, and {} is in metres", option("simplify"))));
            }
        };
        let layer =
            is_layer(output).then(|| PolygonLayer::new(output, &FIELDS, &grid.georef, grid.rect())).transpose()?;
        layer.iter().filter_map(PolygonLayer::warning).for_each(|warning| engine.warn(warning));
        Ok(Self { engine, grid, ground, min_area: options.min_area, tolerance, layer })
    }

    /// Writes the polygons to the output's temporary file, which the caller then [commits](Summary::commit).
    pub fn write_layer(&self, map: &ClassRaster, output: &Output) -> Result<Summary> {
        let layer = self.layer.as_ref().expect("the output is named as a layer");
        let mut rows = Rows::new(self.engine, map)?;
        let mut sieve = self.min_area.map(|min_area| self.sieve(&mut rows, min_area)).transpose()?;
        let (mut writer, mut totals) = (layer.create(output)?, Totals::new());
        let tracer = Tracer::new(PixelSizes::new(self.grid, self.ground.clone()), layer.is_mirrored());
        let sieve_bytes = sieve.as_ref().map_or(0, Sieve::bytes);
        let mut outlines = Outlines::new(self.grid.rect(), tracer, self.tolerance, rows.budget, sieve_bytes);
        rows.for_each("Tracing polygons", |_, runs, codes| {
            outlines.add_row(sieve.as_mut().map_or(runs, |sieve| sieve.apply(runs)), &mut |polygon| {
                totals.add(&polygon);
                let code = codes[usize::from(polygon.class)];
                let hectares = self.hectares(polygon.area).map_or(Value::Null, Value::Real);
                let values = [Value::Integer(code), Value::Text(class_name(map, code)), hectares];
                writer.push(&values, polygon.rings.iter().map(Ring::vertices))
            })
        })?;
        let summary = self.summary(map, &rows.codes, &totals);
        writer.finish(&summary.style()).map(|()| summary)
    }

    /// Writes the map with its small patches merged.
    pub fn write_raster(&self, map: &ClassRaster, output: Output) -> Result<Summary> {
        let mut rows = Rows::new(self.engine, map)?;
        // The writer needs the list of classes, so the first pass is made even if no patch is too small.
        let mut sieve = self.sieve(&mut rows, self.min_area.unwrap_or(Area::Pixels(0.0)))?;
        let (classes, Info { height, width, georef, .. }) = (classes(map, &rows.codes), self.grid);
        if classes.is_empty() {
            return Err(map.fault("none of its pixels has a class"));
        }
        let mut indices = [NO_CLASS; 256];
        for (index, code) in indices.iter_mut().zip(&rows.codes) {
            *index = classes.partition_point(|class| class.code < *code) as u8;
        }
        let strip_bytes = Writer::BLOCK * width;
        rows.budget.check(sieve.bytes() + strip_bytes, 1.0)?;
        let writer =
            Writer::create(output, *height, *width, georef, Content::Classes(classes), &WriteOptions::default())?;
        let (mut strip, mut totals) = (Vec::with_capacity(strip_bytes), Totals::new());
        totals.0.iter_mut().zip(&sieve.patches).for_each(|((polygons, ..), &patches)| *polygons = patches);
        let mut sizes = PixelSizes::new(self.grid, self.ground.clone());
        rows.for_each("Writing the map", |row, runs, _| {
            sizes.move_to(row);
            for run in sieve.apply(runs) {
                strip.resize(strip.len() + run.columns().len(), indices[usize::from(run.class)]);
                let (_, pixels, area) = &mut totals.0[usize::from(run.class)];
                (*pixels, *area) = (*pixels + run.columns().len() as u64, *area + sizes.of(run.columns()));
            }
            if strip.len() == strip_bytes || row + 1 == *height {
                let rect = Rect::new((row - row % Writer::BLOCK) as isize, 0, strip.len() / width, *width);
                writer.write_classes(
                    rect,
                    ArrayView2::from_shape((rect.height, *width), &strip).expect("rows are whole"),
                )?;
                strip.clear();
            }
            Ok(())
        })?;
        self.engine.install(|| writer.finish())?;
        Ok(self.summary(map, &rows.codes, &totals))
    }

    /// Reads the whole map, and decides what becomes of each patch.
    fn sieve(&self, rows: &mut Rows, min_area: Area) -> Result<Sieve> {
        let mut graph = match min_area {
            Area::Hectares(size) => PatchGraph::new(size, PixelSizes::new(self.grid, self.ground.clone())),
            Area::Pixels(size) => PatchGraph::new(size, PixelSizes::new(self.grid, None)),
        };
        let budget = rows.budget;
        rows.for_each("Finding small patches", |row, runs, _| {
            graph.add_row(row, runs);
            budget.check(graph.bytes(), self.grid.height as f64 / (row + 1) as f64)
        })?;
        graph.merge(self.engine)
    }

    /// An area from [`PixelSizes`], which counts pixels where it cannot measure the ground.
    fn hectares(&self, area: f64) -> Option<f64> {
        (self.ground.is_some() && area.is_finite()).then_some(area)
    }

    fn summary(&self, map: &ClassRaster, codes: &[i64], totals: &Totals) -> Summary {
        let classes = Vec::from_iter(classes(map, codes).into_iter().map(|class| {
            let index = codes.iter().position(|&code| code == class.code);
            let (polygons, pixels, area) = index.map_or((0, 0, 0.0), |index| totals.0[index]);
            ClassPolygons { class, polygons, pixels, hectares: self.hectares(area) }
        }));
        Summary { polygons: classes.iter().map(|class| class.polygons).sum(), classes }
    }
}

impl Summary {
    fn style(&self) -> Style {
        Style::by_code(FIELDS[0].0, &Vec::from_iter(self.classes.iter().map(|own| own.class.clone())))
    }

    /// Gives the layer that it describes its name and its style.
    pub(crate) fn commit(&self, layer: Output) -> Result<()> {
        commit_layer(layer, Some((&self.style(), Symbol::Fill)))
    }
}

/// The polygons, pixels and area of each class so far.
struct Totals([(u64, u64, f64); 256]);

impl Totals {
    fn new() -> Self {
        Self([(0, 0, 0.0); 256])
    }

    fn add(&mut self, polygon: &Polygon) {
        let (polygons, pixels, area) = &mut self.0[usize::from(polygon.class)];
        (*polygons, *pixels, *area) = (*polygons + 1, *pixels + polygon.pixels, *area + polygon.area);
    }
}

fn class_name(map: &ClassRaster, code: i64) -> String {
    map.legend.names.get(&code).cloned().unwrap_or_else(|| code.to_string())
}

/// The classes with these codes, and those that the map names without using, as far as the limit on classes allows.
fn classes(map: &ClassRaster, codes: &[i64]) -> Vec<Class> {
    let mut all = BTreeSet::from_iter(map.legend.names.keys().copied().filter(|&code| !map.is_nodata(code)));
    all.extend(codes);
    if all.len() > crate::limits::CLASSES {
        all.retain(|code| codes.contains(code));
    }
    Class::list(all.into_iter().map(|code| (code, class_name(map, code))), |code| map.colour(code))
}
