//! Training as the papers do: windows that lie wholly in one class, and any classifier.

use std::sync::Arc;

use super::{Measured, TrainOptions, TrainingSet, Windows};
use crate::learn::network::Curve;
use crate::learn::{self, Classifier, Examples};
use crate::model::{Features, Parts, Record};
use crate::texture::Preset;
use crate::{Engine, Model, Result};

/// The most examples that a classifier is given.
const EXAMPLES: usize = 120_000;

/// Roughly the seconds that one core takes to train on that many feature values. It is 0 for classifiers that a GPU
/// cannot train.
pub(crate) fn training_seconds(values: usize, options: &learn::Options) -> f64 {
    let networks = match (options.kind, options.hidden) {
        (learn::ClassifierKind::Network, Some(learn::network::Hidden::CrossValidated)) => 80.0,
        (learn::ClassifierKind::Network, _) => 1.0,
        _ => 0.0,
    };
    2e-7 * networks * values as f64
}

/// Trains a classifier, on the GPU if the time saved exceeds the time that it takes to start.
pub(super) fn fit(
    engine: &Engine,
    examples: &Examples,
    options: &learn::Options,
) -> Result<(Classifier, Option<Curve>)> {
    learn::fit(engine, &*engine.backend(training_seconds(examples.features.len(), options))?, examples, options)
}

pub(super) fn train(engine: &Engine, set: &TrainingSet, preset: Preset, options: &TrainOptions) -> Result<Model> {
    let (kind, texture) = (options.kind()?, options.texture.texture(preset)?);
    let most = if preset == Preset::Constraints { EXAMPLES / 3 } else { EXAMPLES };
    let windows = Windows::cut(engine, set, preset, &texture, most, options.learning.seed)?;
    let Measured { texture, examples, means } = windows.measure(engine, &texture)?;
    let (classifier, curve) = fit(engine, &examples, &options.learning.options(kind, preset, &texture))?;

    // The training confusion matrix uses a few thousand evenly spaced examples, since nearest neighbours is slow on
    // more.
    let shown =
        examples.select(&Vec::from_iter((0..examples.classes.len()).step_by(examples.classes.len().div_ceil(5000))));
    let training = Some(classifier.confusion(&shown));
    Model::new(Parts {
        classes: set.classes().to_vec(),
        preset,
        input: set.input.clone(),
        smoothing: options.smooth.unwrap_or_default(),
        features: Features::Texture(texture),
        means: means.into(),
        classifier: Arc::new(classifier),
        guide: None,
        novelty: None,
        record: Record {
            examples: examples.by_class().iter().map(Vec::len).collect(),
            curve,
            training,
            ..Record::default()
        },
    })
}
