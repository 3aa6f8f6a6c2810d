//! The counts family: every pixel's real matrices, their features, and any classifier on those.
//!
//! Windows go through in runs of neighbours, one to a lane. `sliding` or `equalized` counts their pairs, `features`
//! measures the matrices, and `export` or `scorer` takes the result.

mod changes;
mod differences;
mod equalized;
mod export;
mod features;
mod first_layer;
mod matrix;
mod pairs;
mod requantize;
mod scorer;
mod sliding;
mod statistics;
mod thresholds;
mod values;
mod windows;

pub(crate) use export::Extractor;
pub use export::features_at;
pub(crate) use scorer::GlcmScorer;
