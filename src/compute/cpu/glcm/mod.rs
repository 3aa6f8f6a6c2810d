//! Grey-level co-occurrence matrices (GLCMs) for every pixel on the CPU, with their features and any classifier on
//! those.
//!
//! Windows are processed in runs of horizontal neighbours, one window to a SIMD lane. `sliding` counts their pairs
//! where grey levels are fixed, and `equalized` where each window has its own. `features` turns the counts into
//! features, and `export` or `scorer` takes the result.
//!
//! A pairing is one distance and angle. Its GLCM is symmetric, so only the lower triangle is kept, as 16-bit cells.

mod changes;
mod crossings;
mod differences;
mod direct;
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
