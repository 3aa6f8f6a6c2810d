//! The classifiers.

mod classifier;
mod examples;
pub mod network;
mod options;

pub use classifier::{Classifier, Classify};
pub use examples::{Examples, Origin};
pub use options::{FeatureKind, Kind, Metric, Options};
