//! Finds the classes that are labelled only on nodata, such as in the gap of one band of a stack.

use super::limited::{LimitedLabels, OUTSIDE};
use super::survey::LabelBlock;
use crate::class::NO_CLASS;
use crate::raster::Source;
use crate::{Engine, Result};

/// The rows of a block that are read at a time, so that hundreds of bands fit in memory.
const ROWS: usize = 32;

/// Removes the labels that lie on no valid pixel from `blocks`, and returns them. If that would leave fewer than two
/// classes it removes none, and training then refuses the first such class.
///
/// The search for a class ends at its first valid pixel, so it usually reads one strip for each class.
pub fn remove_labels_on_nodata(
    engine: &Engine,
    images: &[Box<dyn Source + '_>],
    labels: &LimitedLabels,
    blocks: &mut Vec<LabelBlock>,
) -> Result<Vec<u8>> {
    let (mut is_used, mut is_valid) = ([false; 256], [false; 256]);
    blocks.iter().flat_map(|block| &block.pixels).for_each(|&(label, _)| is_used[usize::from(label)] = true);
    // Unlabelled ground, where it is learnt as the background, is never removed.
    is_valid[usize::from(NO_CLASS)] = is_used[usize::from(NO_CLASS)];
    for blocks in blocks.chunk_by(|a, b| a.image == b.image) {
        let (index, image) = (blocks[0].image, &images[blocks[0].image]);
        let least = image.least_cache(super::survey::BLOCK);
        engine.check_memory(&image.info().name, least)?;
        image.set_cache(least.max(engine.memory_shares().small_cache()));
        for block in blocks {
            for rect in block.bounds.tiles(ROWS, block.bounds.width) {
                if block.pixels.iter().all(|&(label, _)| is_valid[usize::from(label)]) {
                    break;
                }
                let (classes, valid) = (labels.read(index, rect)?.classes, image.read(rect)?.valid);
                for (place, &label) in
                    classes.indexed_iter().filter(|(_, label)| !matches!(**label, NO_CLASS | OUTSIDE))
                {
                    is_valid[usize::from(label)] |= valid.as_ref().is_none_or(|valid| valid[place] != 0);
                }
            }
        }
        // Each image has its own cache, and there may be thousands.
        if images.len() > 1 {
            image.set_cache(0);
        }
    }
    if is_valid.iter().filter(|&&is_valid| is_valid).count() < 2 {
        return Ok(Vec::new());
    }
    blocks.retain_mut(|block| {
        block.pixels.retain(|&(label, _)| is_valid[usize::from(label)]);
        !block.pixels.is_empty()
    });
    Ok((0..NO_CLASS).filter(|&label| is_used[usize::from(label)] && !is_valid[usize::from(label)]).collect())
}
