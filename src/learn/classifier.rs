//! What all learners share.

use fearless_simd::Level;
use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use super::network::Network;

/// Labelled feature vectors, none of them NaN.
#[derive(Clone, Debug)]
pub struct Examples {
    /// Examples by features, in standard layout.
    pub features: Array2<f32>,
    /// Each example's class index.
    pub classes: Vec<u8>,
    /// The number of classes.
    pub class_count: usize,
}

/// A trained classifier. `features` is pixels by features, in standard layout and without NaN.
pub trait Classify: Send + Sync {
    /// Writes each pixel's class index. A tie goes to the lowest.
    fn classify(&self, level: Level, features: ArrayView2<f32>, classes: &mut [u8]);

    /// Writes each pixel's class index, and its probabilities as pixels by classes.
    fn weigh(&self, level: Level, features: ArrayView2<f32>, classes: &mut [u8], probabilities: &mut [f32]);
}

/// A trained classifier of any kind, as a model stores it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Classifier {
    /// A network trained by RPROP.
    Network(Network),
}
