//! Active learning: the places where one more outline would help a model most.
//!
//! 1. `squares` picks a systematic sample of the images, so that a gigapixel costs little more than a few megapixels.
//! 2. `sites` runs the model there, and records its doubt and its features at a few thousand sites.
//! 3. `cover` greedily picks the sites that are like the most doubtful ground.
//! 4. `places` gives each one its coordinates and its reason.

mod cover;
mod places;
mod sites;
mod squares;

use serde::Deserialize;

pub use self::places::{Place, Suggestions};
use crate::labels::{LabelOptions, LabelSource, Labels};
use crate::message::option;
use crate::raster::Source;
use crate::segment::{SegmentOptions, Segmentation};
use crate::{Engine, Error, Model, Result, limits};

/// How to suggest places.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct SuggestOptions {
    /// The most places. A longer list starts with the places of a shorter one.
    pub count: usize,
    /// How the images are brought into line with the model, and how its probabilities are smoothed.
    #[serde(flatten)]
    pub segmenting: SegmentOptions,
    /// How to read the labels.
    #[serde(flatten)]
    pub labels: LabelOptions,
}

impl Default for SuggestOptions {
    fn default() -> Self {
        Self { count: 10, segmenting: SegmentOptions::default(), labels: LabelOptions::default() }
    }
}

/// Finds the places in `images` where one more outline would help `model` most. They are far apart, and on valid
/// ground that `labels` do not cover. There are fewer than asked for if little such ground is left.
///
/// `labels` are one source for each image, one vector layer for all, or none.
pub fn suggest(
    engine: &Engine,
    model: &Model,
    images: &[impl Source],
    labels: Vec<LabelSource>,
    options: &SuggestOptions,
) -> Result<Suggestions> {
    limits::within(option("count"), options.count, 1..=limits::PLACES)?;
    if images.is_empty() {
        return Err(Error::usage("no image was given"));
    }
    let prepare = |image| {
        let options = SegmentOptions { min_confidence: None, ..options.segmenting };
        let segmentation = Segmentation::new(engine, model, image, options)?;
        // Each image has its own cache, and there may be thousands.
        if images.len() > 1 {
            segmentation.image().set_cache(0);
        }
        Ok(segmentation)
    };
    let segmentations = images.iter().map(prepare).collect::<Result<Vec<_>>>()?;
    let grids = Vec::from_iter(segmentations.iter().map(Segmentation::grid));
    let native = Vec::from_iter(images.iter().map(Source::info));
    let is_averaged = grids.iter().zip(&native).any(|(grid, native)| grid.rect() != native.rect());
    let full_size = native.iter().filter(|_| is_averaged).copied().cloned().collect();
    let reading = LabelOptions { native: full_size, ..options.labels.clone() };
    let labels = (!labels.is_empty()).then(|| Labels::new(engine, labels, &grids, &reading)).transpose()?;
    labels.iter().for_each(|labels| labels.set_cache(engine.memory_shares().small_cache()));

    let sample = sites::sample(engine, model, &segmentations, labels.as_ref())?;
    let chosen = cover::choose(&sample, &grids, options.count).into_iter().map(|index| &sample.sites[index]);
    let places = chosen.map(|site| Place::of(site, model.classes(), grids[site.image], native[site.image]));
    Ok(Suggestions { places: places.collect() })
}
