//! Finds the classes that are labelled only on nodata, such as in the gap of one band of a stack.

use std::sync::atomic::{AtomicBool, Ordering};

use super::limited::{LimitedLabels, OUTSIDE};
use super::survey::LabelBlock;
use crate::class::NO_CLASS;
use crate::raster::Source;
use crate::streaming::visit;
use crate::{Engine, Result};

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
    let mut is_used = [false; 256];
    blocks.iter().flat_map(|block| &block.pixels).for_each(|&(label, _)| is_used[usize::from(label)] = true);
    // Unlabelled ground, where it is learnt as the background, is never removed.
    let found: [_; 256] =
        std::array::from_fn(|label| AtomicBool::new(label == usize::from(NO_CLASS) && is_used[label]));
    let search = |block: &LabelBlock| {
        let is_open = || block.pixels.iter().any(|&(label, _)| !found[usize::from(label)].load(Ordering::Relaxed));
        for rect in block.strips().take_while(|_| is_open()) {
            let (classes, valid) = (labels.read(block.image, rect)?.classes, images[block.image].read(rect)?.valid);
            for (place, &label) in classes.indexed_iter() {
                if !matches!(label, NO_CLASS | OUTSIDE) && valid.as_ref().is_none_or(|valid| valid[place] != 0) {
                    found[usize::from(label)].store(true, Ordering::Relaxed);
                }
            }
        }
        Ok(())
    };
    visit(engine, images, "Checking the labels", blocks, |block| block.image, search)?;
    let is_valid = found.map(AtomicBool::into_inner);
    if is_valid.iter().filter(|&&is_valid| is_valid).count() < 2 {
        return Ok(Vec::new());
    }
    blocks.retain_mut(|block| {
        block.pixels.retain(|&(label, _)| is_valid[usize::from(label)]);
        !block.pixels.is_empty()
    });
    Ok((0..NO_CLASS).filter(|&label| is_used[usize::from(label)] && !is_valid[usize::from(label)]).collect())
}
