//! Opening labels, from files or from memory.

use std::path::{Path, PathBuf};

use super::{ClassRaster, LabelOptions, Labels, drawn, masks, pairing};
use crate::message::{message, option};
use crate::raster::Info;
use crate::vector::Layer;
use crate::{Engine, Error, Result};

/// The labels of one file.
#[derive(Clone)]
pub enum LabelSource {
    /// Codes or colours, on any grid.
    Raster(ClassRaster),
    /// Polygons, lines or points, in any coordinate system.
    Layer(Layer),
}

impl LabelSource {
    /// What messages call it: usually its path.
    pub(super) fn name(&self) -> &str {
        match self {
            Self::Raster(raster) => &raster.info().name,
            Self::Layer(layer) => &layer.name,
        }
    }

    /// Every file that it was read from.
    pub fn files(&self) -> &[PathBuf] {
        match self {
            Self::Raster(raster) => raster.files(),
            Self::Layer(layer) => layer.files(),
        }
    }

    /// Opens a vector layer or a label raster, as its extension says. `layer` picks among several layers.
    pub fn open(path: &Path, layer: Option<&str>) -> Result<Self> {
        if Layer::is_vector(path) {
            Layer::open(path, layer).map(Self::Layer)
        } else {
            ClassRaster::open(path).map(Self::Raster)
        }
    }
}

impl Labels {
    /// Reads one file for each image, or one vector layer for all of them, and lays them on the images' grids.
    /// Files are paired with images by name where the names show a pairing, and otherwise by order.
    /// What is left out or assumed goes to the engine's observer as warnings.
    pub fn open(engine: &Engine, paths: &[impl AsRef<Path>], images: &[&Info], options: &LabelOptions) -> Result<Self> {
        check_count(paths.len(), paths.iter().all(|path| Layer::is_vector(path.as_ref())), images.len())?;
        let sources = paths.iter().map(|path| LabelSource::open(path.as_ref(), options.layer.as_deref()));
        Self::new(engine, sources.collect::<Result<_>>()?, images, options)
    }

    /// As [`open`](Self::open), for labels that are already open or in memory.
    pub fn new(engine: &Engine, sources: Vec<LabelSource>, images: &[&Info], options: &LabelOptions) -> Result<Self> {
        let sources =
            if sources.len() == images.len() { pairing::in_order_of(images, sources, engine)? } else { sources };
        let (mut rasters, mut layers) = (Vec::new(), Vec::new());
        for source in sources {
            match source {
                LabelSource::Raster(raster) => rasters.push(raster),
                LabelSource::Layer(layer) => layers.push(layer),
            }
        }
        check_count(rasters.len() + layers.len(), rasters.is_empty(), images.len())?;
        match (rasters.first(), layers.first()) {
            (Some(raster), Some(layer)) => Err(Error::usage(format!(
                "{} is a raster and {} a vector layer: give labels of one kind",
                raster.info().name,
                layer.name
            ))),
            (Some(raster), None) if options.field.is_some() || options.layer.is_some() => Err(Error::usage(message!(
                "{} and {} are for vector layers, but {} is a raster",
                option("field"),
                option("layer"),
                &raster.info().name
            ))),
            (Some(_), None) => masks::labels(rasters, images, options, engine),
            (None, _) => drawn::labels(&layers, images, options, engine),
        }
    }
}

fn check_count(files: usize, are_layers: bool, images: usize) -> Result<()> {
    if images > 0 && (files == images || (files == 1 && are_layers)) {
        return Ok(());
    }
    Err(Error::usage(message!(
        "{} takes one file for each image, or one vector layer for all. Images: {images}, label files: {files}",
        option("labels")
    )))
}
