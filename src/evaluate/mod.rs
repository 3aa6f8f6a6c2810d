//! Accuracy assessment: drawing check points, scoring class maps against labels, and estimating areas.

mod areas;
mod matching;
mod sample;
mod score;
mod strata;

pub use crate::confusion::{ClassScore, Confusion};
pub use areas::{AreaEstimate, Estimates};
pub use sample::{Sample, SampleOptions, SampledClass, sample};
pub use score::{EvaluateOptions, Evaluation, ScoredClass, evaluate, evaluate_with};

/// How many threads may each hold a tile of this many pixels, within half the memory.
fn workers(engine: &crate::Engine, tile_pixels: usize) -> usize {
    /// The most that a thread holds for each pixel: labels, objects, and a map of doubles.
    const BYTES_PER_PIXEL: usize = 24;
    (engine.memory_shares().working() / (tile_pixels * BYTES_PER_PIXEL)).clamp(1, engine.threads())
}
