//! What all learners share.

use fearless_simd::Level;
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use super::network::Network;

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

impl Classifier {
    fn inner(&self) -> &dyn Classify {
        match self {
            Self::Network(_) => unimplemented!("the network's forward pass"),
        }
    }
}

impl Classify for Classifier {
    fn classify(&self, level: Level, features: ArrayView2<f32>, classes: &mut [u8]) {
        self.inner().classify(level, features, classes);
    }

    fn weigh(&self, level: Level, features: ArrayView2<f32>, classes: &mut [u8], probabilities: &mut [f32]) {
        self.inner().weigh(level, features, classes, probabilities);
    }
}
