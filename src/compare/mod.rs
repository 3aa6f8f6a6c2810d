//! Compares feature sets and classifiers on labelled images.

mod anova;
mod trials;

pub use anova::{Anova, Effect};
pub use trials::{Comparison, Entrants, MeasuredSet, Trial, run_trials};
use trials::{DefaultModel, run_trials_with};

use crate::learn::ClassifierKind;
use crate::message::{message, option};
use crate::texture::{FeatureSet, Preset, TextureOptions};
use crate::train::{Learning, TrainingSet, Windows, training_seconds};
use crate::{Engine, Error, Result};

/// The most windows that are compared on, since every classifier is trained ten times on each set.
const WINDOWS: usize = 10_000;

/// What to compare.
#[derive(Clone, Debug, PartialEq)]
pub struct CompareOptions {
    /// The feature sets.
    pub sets: Vec<FeatureSet>,
    /// The classifiers.
    pub classifiers: Vec<ClassifierKind>,
    /// Whether to make folds of whole polygons or blocks even where no windows overlap.
    pub group: bool,
    /// The windows and their grey levels. Without a preset, `classic`. With `auto` they are those of `classic`, and the
    /// default model is compared too.
    pub texture: TextureOptions,
    /// How the classifiers learn.
    pub learning: Learning,
}

/// Cross-validates every classifier on every set, on one partition of the same windows.
pub fn compare(engine: &Engine, set: &TrainingSet, options: &CompareOptions) -> Result<Comparison> {
    if options.texture.set.is_some() {
        return Err(Error::usage(message!("compare takes {}, not {}", option("sets"), option("set"))));
    }
    options.learning.check(&options.classifiers)?;
    let preset = options.texture.preset.unwrap_or(Preset::Classic);
    let texture = |features: &FeatureSet| {
        TextureOptions { set: Some(features.clone()), ..options.texture.clone() }.texture(preset)
    };
    let textures = options.sets.iter().map(texture).collect::<Result<Vec<_>>>()?;
    let largest = textures.iter().max_by_key(|texture| texture.feature_count());
    let largest = largest.ok_or_else(|| Error::usage(message!("{} names no set", option("sets"))))?;
    let windows = Windows::cut(engine, set, preset, largest, WINDOWS, options.learning.seed)?;
    let measured = textures.iter().map(|texture| {
        Ok(MeasuredSet {
            name: texture.set.to_string().replace(',', "+"),
            features: texture.set.features(&texture.matrices, false),
            examples: windows.measure(engine, texture)?.examples,
        })
    });
    let measured = measured.collect::<Result<Vec<_>>>()?;
    let learning = options.learning.options(ClassifierKind::Network, preset, largest);
    let values = measured.iter().map(|set| set.examples.features.len()).sum::<usize>();
    let backend = engine.backend(10.0 * training_seconds(values, &learning))?;
    let entrants = Entrants { kinds: options.classifiers.clone(), learning, group: options.group };
    let default_model = (preset == Preset::Auto).then_some(DefaultModel { set, learning: &options.learning });
    run_trials_with(engine, &*backend, &measured, &entrants, default_model)
}
