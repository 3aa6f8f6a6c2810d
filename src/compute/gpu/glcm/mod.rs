//! The counts family: every pixel's real matrices, their features, and any classifier on those.
//!
//! Windows go through in blocks, one distance at a time. `sliding` or `equalized` counts their pairs, `features`
//! measures the matrices, and `export` or `scorer` takes the result. `hosted` feeds the CPU's other classifiers.

mod equalized;
mod export;
mod features;
mod hosted;
mod scorer;
mod sliding;
mod thresholds;
mod values;
mod windows;

pub(super) use export::Extractor;
pub(super) use hosted::Hosted;
pub(super) use scorer::GlcmScorer;
