//! Streams an image through the kernels, tile by tile, into arrays or files.

mod files;
mod job;
mod join;
mod map;
mod options;
mod predictor;

pub use crate::compute::Layers;
pub use crate::features::{FeatureOptions, FeatureRun};
pub use crate::streaming::Provenance;
pub use files::{ClassArea, Outputs, Summary};
pub use job::Segmentation;
pub use map::Map;
pub use options::{RegionOptions, SegmentOptions};
pub use predictor::Predictor;
