//! Training as the papers do: windows that lie wholly in one class, and any classifier.

use std::sync::Arc;

use ndarray::Array2;

use super::measure::{learn_levels, measure};
use super::windows::{Placing, Site, sites};
use super::{TrainOptions, TrainingSet};
use crate::compute::cpu::Cpu;
use crate::evaluate::Confusion;
use crate::learn::network::{Curve, Standard};
use crate::learn::{self, Classifier, Classify, Examples, Origin};
use crate::model::sampling::{fill_gaps, measured_rows};
use crate::model::{Features, Parts, Record};
use crate::texture::{Preset, Texture};
use crate::{Engine, Model, Result};

/// The most examples, and the most feature values, that a classifier is given.
const EXAMPLES: usize = 120_000;
const VALUES: usize = 16 << 20;

/// The training windows of a preset, on which several textures can be measured.
pub struct Windows<'a> {
    set: &'a TrainingSet<'a>,
    sites: Vec<Site>,
}

/// One texture on some windows.
pub struct Measured {
    /// With the levels that it learnt from the training pixels.
    pub texture: Texture,
    /// The windows, but for any whose own pixel is invalid.
    pub examples: Examples,
    /// Each feature's mean, which stands in where a matrix has no pair.
    pub means: Vec<f32>,
}

impl<'a> Windows<'a> {
    /// Places at most about `most` windows as `preset` does. `largest` is the texture with the most features that
    /// will be measured.
    pub fn cut(
        engine: &Engine,
        set: &'a TrainingSet<'a>,
        preset: Preset,
        largest: &Texture,
        most: usize,
        seed: u64,
    ) -> Result<Self> {
        let placing = match preset {
            Preset::Auto | Preset::Classic => Placing::Every(4),
            Preset::Stands => Placing::Packed,
            Preset::Constraints => Placing::Every(1),
        };
        let most = most.min(VALUES / largest.feature_count()).max(1);
        Ok(Self { set, sites: sites(engine, set, largest.matrices.window, placing, most, seed)? })
    }

    /// Measures a texture whose window is the one that these were cut for.
    pub fn measure(&self, engine: &Engine, texture: &Texture) -> Result<Measured> {
        // Learners make one copy.
        self.set.check_memory(engine, 2 * self.sites.len() * texture.feature_count() * size_of::<f32>())?;
        let texture = learn_levels(engine, self.set, texture)?;
        let features = measure(engine, self.set, &texture, &self.sites)?;
        let (mut examples, means) = examples(features, &self.sites, self.set.classes().len(), texture.matrices.window);
        let valid = measured_rows(&examples.features);
        if valid.len() < self.sites.len() {
            examples = examples.select(&valid);
        }
        fill_gaps(&mut examples.features, &means);
        match examples.by_class().iter().position(Vec::is_empty) {
            Some(class) => Err(self.set.unusable(class, "has no window on valid pixels")),
            None => Ok(Measured { texture, examples, means }),
        }
    }
}

/// The sites as examples, and each feature's mean. NaN stays.
pub(super) fn examples(
    features: Array2<f32>,
    sites: &[Site],
    class_count: usize,
    window: usize,
) -> (Examples, Vec<f32>) {
    let means = Standard::of(features.view(), |_| 0.0).means;
    let origin = |site: &Site| Origin { image: site.image, polygon: site.object as usize, window: site.window(window) };
    let (classes, origins) = sites.iter().map(|site| (site.class, origin(site))).unzip();
    (Examples { features, classes, class_count, origins: Some(origins) }, means)
}

/// Roughly what one core takes to train on that many feature values, where a GPU could do it instead.
pub(super) fn training_seconds(values: usize, options: &learn::Options) -> f64 {
    let networks = match (options.kind, options.hidden) {
        (learn::Kind::Network, Some(learn::network::Hidden::CrossValidated)) => 80.0,
        (learn::Kind::Network, _) => 1.0,
        _ => 0.0,
    };
    2e-7 * networks * values as f64
}

/// Trains a classifier on whichever back end repays its start.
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

    // A spread of a few thousand is enough to show how it fits, and nearest neighbours are slow on more.
    let shown =
        examples.select(&Vec::from_iter((0..examples.classes.len()).step_by(examples.classes.len().div_ceil(5000))));
    let mut given = vec![0; shown.classes.len()];
    classifier.classify(Cpu::best().level(), shown.features.view(), &mut given);
    let pairs = shown.classes.iter().zip(given).map(|(&truth, given)| (truth.into(), given.into()));
    Model::new(Parts {
        classes: set.classes().to_vec(),
        preset,
        input: set.input.clone(),
        smoothing: options.smooth.unwrap_or_default(),
        features: Features::Texture(texture),
        means: means.into(),
        classifier: Arc::new(classifier),
        record: Record {
            examples: examples.by_class().iter().map(Vec::len).collect(),
            curve,
            training: Some(Confusion::of_pairs(examples.class_count, pairs)),
            ..Record::default()
        },
    })
}
