//! Measures the range of each band of the training images, which the model keeps to check new images against.

use std::cmp::Reverse;

use super::TrainingSet;
use super::survey::LabelBlock;
use crate::model::{MATCH_PATCHES, Scene, TAIL};
use crate::preprocess::ValueSample;
use crate::{Engine, Rect, Result};

/// The most images that are sampled for the scene's percentiles.
const IMAGES: usize = 32;
/// About how many pixels of each class are sampled, and the fraction of them that is trimmed from each end of the
/// range.
const CLASS_PIXELS: usize = 1024;
const CLASS_TAIL: f64 = 0.02;

/// Fills in the band ranges of `scene`, from a sample of the images of `set`.
pub fn with_ranges(engine: &Engine, set: &TrainingSet, mut scene: Scene) -> Result<Scene> {
    let images = Vec::from_iter((0..set.images.len()).step_by(set.images.len().div_ceil(IMAGES)));
    let sample = |&image: &usize| ValueSample::grid(engine, &*set.images[image], MATCH_PATCHES, images.len());
    let samples = set.visit(engine, "Sampling the bands", &images, |&image| image, sample)?;
    let sample = ValueSample::pooled(scene.bands.len(), samples);
    // The extremes keep a fill value, so that the training scene itself always passes the check.
    let ranges = sample.ranges(TAIL);
    let without_fill = ranges.as_ref().map(|ranges| sample.without_fill(ranges, TAIL));
    let class_ranges = class_ranges(engine, set)?;
    for (index, band) in scene.bands.iter_mut().enumerate() {
        let all = class_ranges.iter().chain(&ranges).map(|ranges| ranges[index]);
        band.extremes = all.clone().reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default();
        band.darkest_class = all.map(|[low, high]| low.abs().max(high.abs())).reduce(f64::min).unwrap_or_default();
        band.range = without_fill.as_ref().map_or(band.extremes, |ranges| ranges[index]);
    }
    Ok(scene)
}

/// The range of each band for each class, measured in the block that has the most pixels of that class. Classes are
/// sampled separately because a rare one, such as water, can lie wholly outside the scene's percentiles.
fn class_ranges(engine: &Engine, set: &TrainingSet) -> Result<Vec<Vec<[f64; 2]>>> {
    let fullest = |class: u8| Some((set.blocks.iter().min_by_key(|block| Reverse(block.count(class)))?, class));
    let mut tasks = Vec::from_iter((0..set.classes().len() as u8).filter_map(fullest));
    tasks.sort_by_key(|(block, _)| (block.image, block.bounds.top, block.bounds.left));
    let measure = |&(block, class): &(&LabelBlock, u8)| {
        let sample = |rect: Rect| {
            let is_class = set.read_labels(block.image, rect)?.classes.mapv_into(|label| u8::from(label == class));
            if !is_class.iter().any(|&is_class| is_class != 0) {
                return Ok(None);
            }
            let mut pixels = set.images[block.image].read(rect)?;
            pixels.valid = Some(if let Some(valid) = pixels.valid { is_class * valid } else { is_class });
            Ok(Some(ValueSample::of_pixels(&pixels, block.count(class) as usize / CLASS_PIXELS)))
        };
        let samples = block.strips().map(sample).collect::<Result<Vec<_>>>()?;
        Ok(ValueSample::pooled(set.input.bands, samples.into_iter().flatten()).ranges(CLASS_TAIL))
    };
    let ranges = set.visit(engine, "Sampling the classes", &tasks, |(block, _)| block.image, measure)?;
    Ok(ranges.into_iter().flatten().collect())
}
