//! Streams an image through the kernels, tile by tile, into arrays or files.

mod census;
mod features;
mod files;
mod job;
mod join;
mod map;
mod options;
mod predictor;
mod provenance;
mod rasters;
mod tiling;

pub use crate::compute::Layers;
pub(crate) use census::fitted;
pub use features::{FeatureOptions, FeatureRun};
pub use files::{ClassArea, Outputs, Summary};
pub use job::Segmentation;
pub use map::Map;
pub use options::{RegionOptions, SegmentOptions};
pub use predictor::Predictor;
pub use provenance::Provenance;
pub(crate) use tiling::OVERHEAD;
