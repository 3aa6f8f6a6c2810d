//! Whether two back ends gave the same answer, but for rounding.

use ndarray::{Array3, Axis, s};

use super::{Backend, Batch, Segmented};
use crate::class::NO_CLASS;
use crate::{Rect, Result};

/// A kernel's result for a tile.
pub(crate) trait Answer: Sized {
    /// The results for `part` of a `core`. `step` is the spacing of the pixels that the kernel computes.
    fn part(&self, part: Rect, core: Rect, step: usize) -> Self;

    /// The share of its values that differ from the other's by more than rounding.
    fn disagreement(&self, other: &Self) -> f64;

    /// Whether its pixels differ from each other, so that no constant answer could match it.
    fn varies(&self) -> bool;
}

fn share(differing: impl ExactSizeIterator<Item = bool>) -> f64 {
    let count = differing.len().max(1);
    differing.filter(|&differs| differs).count() as f64 / count as f64
}

/// The planes' values for a part of the core, where they have one for each `step` pixels.
fn sampled<T: Clone>(planes: &Array3<T>, part: Rect, step: usize) -> Array3<T> {
    let cells = |pixels: std::ops::Range<usize>| pixels.start / step..pixels.end.div_ceil(step);
    planes.slice(s![.., cells(part.rows()), cells(part.cols())]).to_owned()
}

/// Probabilities that differ by more than this do so by more than rounding.
const PROBABILITY_TOLERANCE: f32 = 2e-3;

impl Answer for Segmented {
    fn part(&self, part: Rect, core: Rect, _: usize) -> Self {
        Self {
            classes: self.classes.slice(s![part.rows(), part.cols()]).to_owned(),
            confidence: self.confidence.as_ref().map(|all| all.slice(s![part.rows(), part.cols()]).to_owned()),
            probabilities: self.probabilities.as_ref().map(|all| sampled(all, part, core.height / all.dim().1)),
        }
    }

    fn disagreement(&self, other: &Self) -> f64 {
        let far =
            |(own, other): (&f32, &f32)| own.is_nan() != other.is_nan() || (own - other).abs() > PROBABILITY_TOLERANCE;
        let classes = share(self.classes.iter().zip(&other.classes).map(|(own, other)| own != other));
        let confidence = self.confidence.as_ref().zip(other.confidence.as_ref());
        let probabilities = self.probabilities.as_ref().zip(other.probabilities.as_ref());
        classes
            .max(confidence.map_or(0.0, |(own, other)| share(own.iter().zip(other).map(far))))
            .max(probabilities.map_or(0.0, |(own, other)| share(own.iter().zip(other).map(far))))
    }

    fn varies(&self) -> bool {
        let mut classes = self.classes.iter().filter(|&&class| class != NO_CLASS);
        classes.next().is_some_and(|first| classes.any(|class| class != first))
    }
}

impl Answer for Array3<f32> {
    fn part(&self, part: Rect, _: Rect, step: usize) -> Self {
        sampled(self, part, step)
    }

    fn disagreement(&self, other: &Self) -> f64 {
        let near = |a: f32, b: f32| (a - b).abs() <= 5e-3 * (1.0 + a.abs()) || a.is_nan() && b.is_nan();
        let features = self.axis_iter(Axis(0)).zip(other.axis_iter(Axis(0)));
        features.map(|(own, other)| share(own.iter().zip(&other).map(|(&a, &b)| !near(a, b)))).fold(0.0, f64::max)
    }

    fn varies(&self) -> bool {
        self.outer_iter().any(|feature| {
            let mut values = feature.iter().filter(|value| !value.is_nan());
            values.next().is_some_and(|first| values.any(|value| value != first))
        })
    }
}

/// How far two back ends' first epochs of a batch lie apart: the largest relative error of a loss or a gradient.
pub(crate) fn training_disagreement(batch: &Batch, trusted: &dyn Backend, doubted: &dyn Backend) -> Result<f64> {
    let all: Vec<usize> = (0..batch.learners.len()).collect();
    let first_epoch = |backend: &dyn Backend| -> Result<[Vec<f32>; 2]> {
        let mut trainer = backend.trainer(batch)?;
        let epochs = trainer.run(&all, 1)?.concat();
        let gradient = all.last().map(|&last| trainer.gradient(last)).transpose()?;
        let losses = epochs.iter().flat_map(|epoch| [epoch.training_loss, epoch.held_out_loss]);
        Ok([losses.collect(), gradient.unwrap_or_default()])
    };
    let error = |(right, found): (Vec<f32>, Vec<f32>)| {
        let size: f64 = right.iter().map(|&value| f64::from(value).powi(2)).sum();
        let gap: f64 = right.iter().zip(&found).map(|(&right, &found)| f64::from(right - found).powi(2)).sum();
        if gap.is_nan() { f64::INFINITY } else { (gap / size.max(1e-20)).sqrt() }
    };
    Ok(first_epoch(trusted)?.into_iter().zip(first_epoch(doubted)?).map(error).fold(0.0, f64::max))
}
