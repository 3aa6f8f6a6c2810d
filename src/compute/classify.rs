//! What the kernels ask of a trained classifier.

use fearless_simd::Level as InstructionSet;
use ndarray::ArrayView2;

use super::cpu::head::put;
use super::cpu::math::{RUN, Run, ZEROS};
use super::cpu::product::Rows;
use super::cpu::transpose::{for_each_run, transpose};
use crate::network::Network;

/// Predicts one run of pixels at a time, on one thread.
///
/// Its arguments are a run for each feature, the number of pixels that are in use, and a run for each class to fill
/// with probabilities, or an empty slice if none are wanted. It returns each pixel's class index. A tie goes to the
/// lowest.
pub type PredictRun<'a> = Box<dyn FnMut(&[Run], usize, &mut [Run]) -> [u8; RUN] + 'a>;

/// A trained classifier. No feature that it is given is NaN.
pub trait Classify: std::fmt::Debug + Send + Sync {
    /// Makes a predictor with buffers of its own, for one thread.
    fn prepare(&self, instruction_set: InstructionSet) -> PredictRun<'_>;

    /// The classifier as a network, if it is one. The kernels fuse a network with feature extraction, and it is the
    /// only classifier that runs on a GPU.
    fn network(&self) -> Option<&Network> {
        None
    }

    /// Writes each pixel's class index. `features` is pixels by features, in standard layout.
    fn predict(&self, instruction_set: InstructionSet, features: ArrayView2<f32>, classes: &mut [u8]) {
        self.predict_probabilities(instruction_set, features, classes, &mut []);
    }

    /// The same, with the probabilities as pixels by classes.
    fn predict_probabilities(
        &self,
        instruction_set: InstructionSet,
        features: ArrayView2<f32>,
        classes: &mut [u8],
        probabilities: &mut [f32],
    ) {
        let class_count = probabilities.len() / classes.len().max(1);
        let (mut predict_run, mut class_runs) = (self.prepare(instruction_set), vec![ZEROS; class_count]);
        for_each_run(instruction_set, features, |runs, pixels| {
            put(&predict_run(runs, pixels.len(), &mut class_runs), &mut classes[pixels.clone()]);
            let by_pixel = &mut probabilities[pixels.start * class_count..];
            if class_count > 0 {
                transpose(Rows::of_runs(&class_runs), (class_count, pixels.len()), by_pixel, class_count);
            }
        });
    }
}
