//! From labelled images to a model.

mod auto;
mod classes;
mod fold;
mod label_counts;
mod limited;
mod measure;
mod on_nodata;
mod options;
mod presets;
mod scene;
mod set;
mod sites;
mod survey;
mod windows;

pub use auto::Retrainer;
pub use label_counts::LabelCounts;
pub use options::{Learning, TrainOptions};
pub(crate) use presets::training_seconds;
pub use set::{Labelling, Reading, TrainingSet};
pub use windows::{Measured, Windows};

pub use crate::learn::network::Hidden;
pub use crate::learn::{ClassifierKind, Metric};

use crate::texture::Preset;
use crate::{Engine, Model, Result};

/// Learns the classes of `set`. The same set, options and back end give the same model on any number of threads.
pub fn train(engine: &Engine, set: &TrainingSet, options: &TrainOptions) -> Result<Model> {
    options.check()?;
    match options.texture.preset.unwrap_or_default() {
        Preset::Auto => Retrainer::new(options.clone())?.train(engine, set),
        preset => presets::train(engine, set, preset, options),
    }
}

/// A hash of `parts`. Random choices use it in place of a generator, so that they do not depend on the order of work.
fn hash(parts: [u64; 4]) -> u64 {
    parts.into_iter().fold(0, |state, part| fastrand::Rng::with_seed(state ^ part).u64(..))
}
