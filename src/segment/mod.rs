//! Streams an image through the kernels, tile by tile, into arrays or files.

mod features;
mod files;
mod job;
mod join;
mod map;
mod rasters;
mod tiling;

pub use features::{FeatureOptions, FeatureRun};
pub use files::{ClassArea, Outputs, Summary};
pub use job::{SegmentOptions, Segmentation};
pub use map::{Layers, Map};
pub use rasters::Provenance;
pub use tiling::histogram;
pub(crate) use tiling::{OVERHEAD, pixel_bytes};
