//! How many labelled pixels there are to learn from, and how many labels are left out.

use super::TrainingSet;
use crate::class::NO_CLASS;
use crate::labels::LeftOut;
use crate::{Engine, Result};

/// What the labels of a training set amount to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LabelCounts {
    /// For each class, its labelled pixels where the image has data.
    pub pixels: Vec<u64>,
    /// The labels that are not used.
    pub left_out: LeftOut,
}

impl TrainingSet<'_> {
    /// Counts the labels. It reads the labelled parts of the images, to find the labels that lie on nodata.
    pub fn count_labels(&self, engine: &Engine) -> Result<LabelCounts> {
        let on_nodata = |block: &super::survey::LabelBlock| {
            let Some(valid) = self.images[block.image].read(block.bounds)?.valid else { return Ok(Vec::new()) };
            let mut counts = [0u64; 256];
            let labels = self.labels.read(block.image, block.bounds)?.classes;
            labels.iter().zip(&valid).for_each(|(&label, &valid)| counts[usize::from(label)] += u64::from(valid == 0));
            Ok(Vec::from_iter(
                (0..=u8::MAX).zip(counts).filter(|&(label, count)| count > 0 && self.class_of(label) != NO_CLASS),
            ))
        };
        let found = self.visit(engine, "Counting the labels", &self.blocks, |block| block.image, on_nodata)?;
        let (mut pixels, mut left_out) = (self.pixels(), self.labels.left_out());
        left_out.pixels_outside_region = self.outside_region;
        for (label, count) in found.into_iter().flatten() {
            pixels[usize::from(self.class_of(label))] -= count;
            left_out.nodata_pixels += if label == NO_CLASS { 0 } else { count };
        }
        if self.has_background() {
            // Unlabelled pixels are learnt as the background class.
            left_out.zero_pixels = 0;
        }
        Ok(LabelCounts { pixels, left_out })
    }
}
