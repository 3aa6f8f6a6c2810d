//! Training examples: feature vectors with their classes and their places.

use ndarray::{Array2, ArrayView2, Axis};

use super::stored::{all_finite, ensure};
use crate::{Rect, Result, limits};

/// Labelled feature vectors, none of them NaN.
#[derive(Clone, Debug)]
pub struct Examples {
    /// Examples by features, in standard layout.
    pub features: Array2<f32>,
    /// Each example's class index.
    pub classes: Vec<u8>,
    /// The number of classes.
    pub class_count: usize,
    /// Where each example's window lies, so that cross-validation keeps overlapping windows together. `None` says that
    /// the examples are independent.
    pub origins: Option<Vec<Origin>>,
}

/// Where an example's window lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// Which image.
    pub image: usize,
    /// Which polygon of that image. A label raster or a whole image can count as one.
    pub polygon: usize,
    /// The pixels that it was measured on.
    pub window: Rect,
}

impl Examples {
    /// Independent examples.
    pub fn new(features: Array2<f32>, classes: Vec<u8>, class_count: usize) -> Self {
        Self { features, classes, class_count, origins: None }
    }

    /// The examples at `indices`, in that order.
    pub fn select(&self, indices: &[usize]) -> Self {
        Self {
            features: self.features.select(Axis(0), indices).as_standard_layout().into_owned(),
            classes: indices.iter().map(|&index| self.classes[index]).collect(),
            class_count: self.class_count,
            origins: self.origins.as_ref().map(|origins| indices.iter().map(|&index| origins[index]).collect()),
        }
    }

    /// The examples of each class.
    pub fn by_class(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.class_count];
        for (example, &class) in self.classes.iter().enumerate() {
            members[usize::from(class)].push(example);
        }
        members
    }

    /// Fails if there are no examples, if the fields disagree in size, or if a feature is not finite.
    pub fn check(&self) -> Result<()> {
        let count = self.classes.len();
        ensure(count > 0, "there are no examples to learn from")?;
        ensure(self.features.ncols() > 0, "the examples have no features")?;
        let placed = self.origins.as_ref().is_none_or(|origins| origins.len() == count);
        ensure(
            self.features.nrows() == count && placed,
            "the examples' features, classes and origins differ in number",
        )?;
        ensure(self.class_count <= limits::CLASSES, "the examples have too many classes")?;
        let known = self.classes.iter().all(|&class| usize::from(class) < self.class_count);
        ensure(known, "an example's class does not exist")?;
        ensure(self.features.is_standard_layout(), "the examples' features are not in standard layout")?;
        ensure(rows(self.features.view()).all(all_finite), "an example has a feature that is not finite")
    }
}

/// The rows of an array in standard layout.
pub(super) fn rows(features: ArrayView2<'_, f32>) -> std::slice::ChunksExact<'_, f32> {
    features.to_slice().expect("features are in standard layout").chunks_exact(features.ncols())
}

/// Each feature's mean and standard deviation over some rows. A constant feature's deviation is exactly 0.
pub(super) fn moments(features: ArrayView2<f32>, members: impl Iterator<Item = usize>) -> (Vec<f32>, Vec<f32>) {
    let (mut sums, mut count) = (vec![(0.0f64, 0.0f64); features.ncols()], 0.0f64);
    for member in members {
        count += 1.0;
        for ((mean, squares), &value) in sums.iter_mut().zip(features.row(member)) {
            let step = f64::from(value) - *mean;
            *mean += step / count;
            *squares += step * (f64::from(value) - *mean);
        }
    }
    sums.iter().map(|&(mean, squares)| (mean as f32, (squares / count.max(1.0)).sqrt() as f32)).unzip()
}
