//! Segmenting into files.

use ndarray::Axis;
use serde::Serialize;

use super::{Layers, Segmentation};
use crate::class::Class;
use crate::labels::ClassRaster;
use crate::message::{message, option};
use crate::output::{Batch, Output, OutputFormat, with_suffix};
use crate::polygons::{self, PolygonOptions};
use crate::raster::{Content, Cropped, Info, SIDECARS, Sealed, Source, WriteOptions, Writer, Written, write_preview};
use crate::streaming::Provenance;
use crate::streaming::Rasters;
use crate::{Error, Rect, Result};

/// The files that one pass writes.
#[derive(Debug)]
pub struct Outputs {
    /// The class codes: a GeoTIFF, or polygons if its name ends in `.gpkg` or `.geojson`.
    pub classes: Output,
    /// See [`Map::confidence`](super::Map::confidence).
    pub confidence: Option<Output>,
    /// One band for each class.
    pub probabilities: Option<Output>,
    /// A small PNG of the classes.
    pub preview: Option<Output>,
}

/// What a class map holds.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// Its width in pixels.
    pub width: usize,
    /// Its height in pixels.
    pub height: usize,
    /// The pixels with no class: invalid, outside the region, or below `min_confidence`.
    pub unclassified: u64,
    /// How much of it each class covers.
    pub classes: Vec<ClassArea>,
}

/// How much of a map one class covers.
#[derive(Clone, Debug, Serialize)]
pub struct ClassArea {
    /// The class.
    #[serde(flatten)]
    pub class: Class,
    /// Its pixels.
    pub pixels: u64,
    /// Their true area on the ground, if the map is georeferenced.
    pub hectares: Option<f64>,
}

impl Outputs {
    fn all(&self) -> impl Iterator<Item = &Output> {
        [&self.confidence, &self.probabilities, &self.preview].into_iter().flatten().chain([&self.classes])
    }

    /// Checks the names before any work is done.
    fn check(&self) -> Result<()> {
        self.preview.iter().try_for_each(|preview| OutputFormat::Png.check(preview.path()))?;
        // Writing a raster removes its sidecars, so none of them may be another output.
        let paths = Vec::from_iter(self.all().map(Output::path));
        let mut sidecars = paths.iter().flat_map(|path| SIDECARS.map(|suffix| with_suffix(path, suffix)));
        match sidecars.find(|sidecar| paths.contains(&sidecar.as_path())) {
            Some(sidecar) => Err(Error::in_file(&sidecar, "its name is that of another output's sidecar")),
            None => Ok(()),
        }
    }

    /// The class codes alone.
    pub fn classes(classes: Output) -> Self {
        Self { classes, confidence: None, probabilities: None, preview: None }
    }
}

impl Segmentation<'_> {
    /// Segments the [`area`](Self::area) into Cloud Optimized GeoTIFFs, which get their names once all are complete.
    pub fn to_files(&self, outputs: Outputs, provenance: &Provenance) -> Result<Summary> {
        self.window_to_files(self.area(), outputs, provenance)
    }

    /// As [`to_files`](Self::to_files), for the part of any rectangle that lies on the grid.
    pub fn window_to_files(&self, area: Rect, outputs: Outputs, provenance: &Provenance) -> Result<Summary> {
        self.window_to_polygons(area, outputs, &PolygonOptions::default(), provenance)
    }

    /// As [`window_to_files`](Self::window_to_files), with options for the polygons. Unless those are the defaults,
    /// the classes' output must be named as a layer. The other outputs show the pixels before any patch is merged.
    pub fn window_to_polygons(
        &self,
        area: Rect,
        mut outputs: Outputs,
        polygons: &PolygonOptions,
        provenance: &Provenance,
    ) -> Result<Summary> {
        outputs.check()?;
        let batch = Batch::of(outputs.all());
        let grid = Cropped::new(&*self.image, area)?.info().clone();
        let area = area.intersect(&self.grid().rect()).unwrap_or(area);
        let mut tracing = None;
        if polygons::is_layer(outputs.classes.path()) {
            tracing = Some(polygons::Job::new(self.engine, &grid, polygons, outputs.classes.path())?);
            outputs.classes = outputs.classes.into_intermediate();
        } else if *polygons != PolygonOptions::default() {
            let name = option(if polygons.min_area.is_some() { "min_area" } else { "simplify" });
            return Err(Error::usage(message!("{} is for polygons here; write a .gpkg or a .geojson", name)));
        } else {
            OutputFormat::Map.check(outputs.classes.path())?;
        }
        let layers =
            Layers { confidence: outputs.confidence.is_some(), probabilities: outputs.probabilities.is_some() };
        let floats = |band_names| Content::Floats { band_names };
        let names = || self.classes().iter().map(|class| class.name.clone()).collect();
        let contents = [
            Some((outputs.classes, Content::Classes(self.classes().to_vec()))),
            outputs.confidence.map(|output| (output, floats(vec!["confidence".into()]))),
            outputs.probabilities.map(|output| (output, floats(names()))),
        ];
        let job = format!("{} {:?} {area:?} {layers:?}", self.model.to_json(), self.options);
        let options = WriteOptions { compress: true, resume: Some(provenance.resume(&job)?) };
        let rasters = Rasters::create(self.engine, &grid, contents.into_iter().flatten().collect(), &options)?;
        let mut sealed = rasters.seal(self.engine, |rasters| {
            self.predictor(layers)?.stream(area, &|tile| !rasters.have(tile.within(&area)), &|block, map| {
                let block = block.within(&area);
                let confidence = map.confidence.as_ref().map(|plane| plane.view().insert_axis(Axis(0)));
                let planes = confidence.into_iter().chain(map.probabilities.as_ref().map(|planes| planes.view()));
                (1..).zip(planes).try_for_each(|(index, planes)| rasters.get(index).write_floats(block, planes))?;
                rasters.get(0).write_classes(block, map.classes.view())
            })
        })?;
        let classes = sealed.remove(0);
        outputs.preview.map(|preview| write_preview(&classes.path(), self.classes(), preview)).transpose()?;
        let commit_others = || sealed.into_iter().try_for_each(|raster| raster.commit().map(drop));
        let summary = if let Some(tracing) = tracing {
            let (output, traced, summary) = self.trace(&tracing, classes, &grid)?;
            commit_others()?;
            traced.commit(output).map(|()| summary)?
        } else {
            commit_others()?;
            Summary::of(&grid, self.classes(), &classes.commit()?)
        };
        batch.finish().map(|()| summary)
    }

    /// Turns the finished map into polygons, in its output's work folder. The saved tiles stay until that is committed.
    fn trace(
        &self,
        tracing: &polygons::Job,
        classes: Sealed,
        grid: &Info,
    ) -> Result<(Output, polygons::Summary, Summary)> {
        self.image.set_cache(0);
        let (path, output, written) = classes.set_aside()?;
        let mut summary = Summary::of(grid, self.classes(), &written);
        let mut map = ClassRaster::open(&path)?;
        // A TIFF has no colour table for codes that are negative or very large.
        map.legend.colours = self.classes().iter().map(|class| (class.code, class.colour)).collect();
        let traced = tracing.write_layer(&map, &output)?;
        for own in &traced.classes {
            let areas = summary.classes.iter_mut().filter(|area| area.class.code == own.class.code);
            areas.for_each(|area| (area.pixels, area.hectares) = (own.pixels, own.hectares));
        }
        Ok((output, traced, summary))
    }
}

impl Summary {
    pub(super) fn of(grid: &Info, classes: &[Class], written: &Written) -> Self {
        let ground = grid.georef.ground();
        let hectares = ground.as_ref().map(|_| 0.0);
        let mut areas =
            Vec::from_iter(classes.iter().map(|class| ClassArea { class: class.clone(), pixels: 0, hectares }));
        for (block, counts) in grid.rect().tiles(Writer::BLOCK, Writer::BLOCK).zip(written.counts.rows()) {
            let pixel = ground.as_ref().and_then(|ground| ground.pixel_hectares(block));
            for (area, &count) in areas.iter_mut().zip(counts).filter(|(_, count)| **count > 0) {
                area.pixels += u64::from(count);
                let added = pixel.map(|pixel| f64::from(count) * pixel);
                area.hectares = area.hectares.zip(added).map(|(sum, added)| sum + added);
            }
        }
        let unclassified = grid.rect().area() as u64 - areas.iter().map(|area| area.pixels).sum::<u64>();
        Self { width: grid.width, height: grid.height, unclassified, classes: areas }
    }
}
