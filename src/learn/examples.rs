//! What learners learn from.

use ndarray::{Array2, Axis};

use crate::Rect;

/// Labelled feature vectors, none of them NaN.
#[derive(Clone, Debug)]
pub struct Examples {
    /// Examples by features, in standard layout.
    pub features: Array2<f32>,
    /// Each example's class index.
    pub classes: Vec<u8>,
    /// The number of classes.
    pub class_count: usize,
    /// Where each example was cut, so that cross-validation keeps overlapping windows together.
    /// `None` says that the examples are independent.
    pub origins: Option<Vec<Origin>>,
}

/// Where an example was cut.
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
}
