//! Streams an image through the kernels, tile by tile, into arrays or files.

mod census;
mod features;
mod files;
mod job;
mod join;
mod map;
mod options;
mod rasters;
mod tiling;

pub(crate) use census::fitted;
pub use features::{FeatureOptions, FeatureRun};
pub use files::{ClassArea, Outputs, Summary};
pub use job::Segmentation;
pub use map::{Layers, Map};
pub use options::{RegionOptions, SegmentOptions};
pub use rasters::Provenance;
pub(crate) use tiling::OVERHEAD;
