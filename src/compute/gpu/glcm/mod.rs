//! Kernels that build each window's grey-level co-occurrence matrices (GLCMs), measure them and classify them.
//!
//! Windows go through in blocks, one distance at a time. `sliding` or `equalized` counts their pairs, `features`
//! measures the GLCMs, and `export` or `scorer` takes the result. `hosted` hands it to a classifier on the CPU.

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
