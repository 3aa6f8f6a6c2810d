//! Tiles of the map. They are always segmented at the model's own scale, and thinned afterwards for a distant view.

use std::collections::HashMap;

use parking_lot::Mutex;
use serde::Deserialize;

use super::image_tiles::checked_step;
use super::job::Job;
use crate::limits::within;
use crate::model::Stretch;
use crate::raster::Source;
use crate::segment::{Layers, SegmentOptions, Segmentation};
use crate::{Error, Model, Rect, Result};

/// The largest side of a tile, in the image's pixels.
const LARGEST_SIDE: usize = 1024;
/// About what the default model reads round a tile, and the bytes that its kernels hold for each pixel.
const HALO: usize = 128;
const KERNEL_BYTES: usize = 24;

/// A model that the page shows.
pub struct LiveModel {
    pub model: Model,
    /// Counts the models of one job.
    pub version: u64,
    /// The revision of the drawing that it learnt from.
    pub revision: u64,
    /// For each image that it has run on: the result of checking that image's values, which is done once.
    pub stretches: Mutex<HashMap<usize, Stretch>>,
}

#[derive(Deserialize)]
pub struct MapTile {
    image: usize,
    /// The [`LiveModel::version`] that is wanted.
    version: u64,
    /// The pixels of the image that it covers.
    top: u32,
    left: u32,
    height: usize,
    width: usize,
    /// Only one pixel in this many is returned, down and across.
    step: usize,
    confidence: bool,
}

impl MapTile {
    /// About the memory that it takes.
    pub fn bytes(&self, job: &Job) -> usize {
        let pixel_bytes = job.images.get(self.image).map_or(0, |image| image.info().pixel_bytes());
        (self.height.max(self.width).min(LARGEST_SIDE) + 2 * HALO).pow(2) * (2 * pixel_bytes + KERNEL_BYTES)
    }

    /// Each pixel's index among the model's classes, and then, if asked for, each one's confidence from 0 to 255.
    /// `None` if a newer model has taken the place of that one.
    pub fn render(&self, job: &Job) -> Result<Option<Vec<u8>>> {
        let Some(live) = job.status.lock().model.clone().filter(|live| live.version == self.version) else {
            return Ok(None);
        };
        within("a tile's side", self.height.max(self.width), 1..=LARGEST_SIDE)?;
        let (image, step) = (job.images.view(self.image)?, checked_step(self.step)?);
        let rect = Rect::new(self.top as isize, self.left as isize, self.height, self.width);
        if rect.intersect(&image.info().rect()) != Some(rect) {
            return Err(Error::usage("that tile does not lie within the image"));
        }
        // From far away there are thousands of tiles, and the image's overviews are needed sooner.
        if step <= 2 {
            job.images.urgency.note();
        }
        let segmentation = {
            let mut stretches = live.stretches.lock();
            let (options, known) = (SegmentOptions::default(), stretches.get(&self.image).cloned());
            let segmentation = Segmentation::with_stretch(&job.tile_engine, &live.model, &**image, options, known)?;
            stretches.insert(self.image, segmentation.stretch().clone());
            segmentation
        };

        // The map's grid is coarser than the image's where the model averages the image down.
        let [across, down] = segmentation.grid().georef.coarseness(&image.info().georef);
        let on_grid = |pixels: std::ops::Range<usize>, factor: f64, length: usize| {
            let middles = pixels.clone().step_by(step).map(|start| (start + step / 2).min(pixels.end - 1));
            Vec::from_iter(middles.map(|pixel| (((pixel as f64 + 0.5) / factor) as usize).min(length - 1)))
        };
        let rows = on_grid(rect.rows(), down, segmentation.grid().height);
        let cols = on_grid(rect.cols(), across, segmentation.grid().width);
        let (top, left) = (rows[0], cols[0]);
        let window =
            Rect::new(top as isize, left as isize, rows[rows.len() - 1] + 1 - top, cols[cols.len() - 1] + 1 - left);
        let map = segmentation.window(window, Layers { confidence: self.confidence, probabilities: false })?;
        let places = || rows.iter().flat_map(|row| cols.iter().map(move |col| (row - top, col - left)));
        let mut bytes = Vec::with_capacity(2 * rows.len() * cols.len());
        places().for_each(|place| bytes.push(map.classes[place]));
        map.confidence.inspect(|confidence| places().for_each(|place| bytes.push((confidence[place] * 255.0) as u8)));
        Ok(Some(bytes))
    }
}
