//! What the kernels ask of a trained classifier.

use fearless_simd::Level;
use ndarray::ArrayView2;

use super::Network;
use super::cpu::head::put;
use super::cpu::math::{RUN, Run, ZEROS};
use super::cpu::product::Rows;
use super::cpu::transpose::{for_each_run, transpose};

/// Decides one run of pixels after another, on one thread.
///
/// It takes a run for each feature, how many of the pixels count, and either nothing or a run for each class to fill
/// with probabilities. It returns each pixel's class index. A tie goes to the lowest.
pub type Judge<'a> = Box<dyn FnMut(&[Run], usize, &mut [Run]) -> [u8; RUN] + 'a>;

/// A trained classifier. No feature that it is given is NaN.
pub trait Classify: std::fmt::Debug + Send + Sync {
    /// Readies it for one thread.
    fn judge(&self, level: Level) -> Judge<'_>;

    /// Itself, if it is a network: kernels fuse that with the features, and shaders run nothing else.
    fn network(&self) -> Option<&Network> {
        None
    }

    /// Writes each pixel's class index. `features` is pixels by features, in standard layout.
    fn classify(&self, level: Level, features: ArrayView2<f32>, classes: &mut [u8]) {
        self.weigh(level, features, classes, &mut []);
    }

    /// The same, with the probabilities as pixels by classes.
    fn weigh(&self, level: Level, features: ArrayView2<f32>, classes: &mut [u8], probabilities: &mut [f32]) {
        let class_count = probabilities.len() / classes.len().max(1);
        let (mut judge, mut shares) = (self.judge(level), vec![ZEROS; class_count]);
        for_each_run(level, features, |runs, pixels| {
            put(&judge(runs, pixels.len(), &mut shares), &mut classes[pixels.clone()]);
            let by_pixel = &mut probabilities[pixels.start * class_count..];
            if class_count > 0 {
                transpose(Rows::of_runs(&shares), (class_count, pixels.len()), by_pixel, class_count);
            }
        });
    }
}
