//! The default model. Training has four steps:
//!
//! 1. `sample` picks labelled pixels as examples, and `scene` picks unlabelled sites all over the images.
//! 2. `extract` measures a candidate's features there.
//! 3. `fit` trains a classifier on them.
//! 4. `validate` cross-validates that by whole shapes, and `select` picks the candidate and the smoothing.
//!
//! The tuned numbers are in `tuning`.

mod bands;
mod basis;
mod candidates;
mod cutmix;
mod extract;
mod fit;
mod lighting;
mod mixup;
mod novelty;
mod patches;
mod priors;
mod sample;
mod scene;
mod select;
mod self_training;
mod shapes;
mod tuning;
mod validate;

use self::candidates::{Candidate, Family};
use self::extract::Extracted;
use self::fit::{Fitter, Purpose, is_slow};
use self::sample::{Labelled, Sample};
use self::scene::SceneSample;
use self::select::{Trial, macro_f1};
use self::tuning::{CLEAR_MARGIN, EXAMPLES, FEATURE_VALUES, SLOW_EXAMPLES, TEXTURE_EXAMPLES};
use super::{TrainOptions, TrainingSet};
use crate::class::Class;
use crate::limits::within;
use crate::model::{Parts, Smoothing};
use crate::{Engine, Model, Rect, Result, limits};

/// Trains the default model again and again on the same images while their labels change.
///
/// It keeps its sample of the scene, the features of the examples and the network's weights. So one more outline costs
/// only that outline's pixels and a short fit.
pub struct Retrainer {
    options: TrainOptions,
    last: Option<Last>,
}

/// What the last training left behind.
struct Last {
    /// Each image's name and extent.
    images: Vec<(String, Rect)>,
    classes: Vec<Class>,
    scene: SceneSample,
    data: Extracted,
    weights: Vec<f32>,
    smoothing: Smoothing,
}

impl Retrainer {
    /// One that has learnt nothing yet. Whatever preset `options` name, it trains the default model.
    pub fn new(options: TrainOptions) -> Result<Self> {
        options.check().map(|()| Self { options, last: None })
    }

    /// Trains from random weights, with cross-validation. The model is the one that [`train`](super::train) gives.
    pub fn train(&mut self, engine: &Engine, set: &TrainingSet) -> Result<Model> {
        let (options, seed) = (&self.options, self.options.learning.seed);
        let (scene, mut data) = match self.last.take().filter(|last| last.images == images(set)) {
            Some(last) => (last.scene, Some(last.data)),
            None => (SceneSample::sample(engine, set)?, None),
        };
        let labelled = Labelled::read(engine, set, &scene, seed)?;
        let candidates = candidates::choose(engine, &labelled, &scene, options)?;
        let sampled = sample(engine, &labelled, candidates, options)?;

        // Only one candidate's examples are held at a time, since they are most of the memory.
        let mut trials: Vec<Trial> = Vec::new();
        for (candidate, samples) in &sampled {
            if trials.first().is_some_and(|first| macro_f1(&first.best(None).1) + CLEAR_MARGIN > 1.0) {
                break;
            }
            let earlier = data.take();
            let data = data.insert(Extracted::new(engine, &labelled, &scene, candidate, samples, earlier, seed)?);
            let choices = select::smoothings(&labelled, candidate, options.smooth);
            trials.push(Fitter { engine, labelled: &labelled, data, options }.cross_validate(choices)?);
        }
        let (chosen, choice) = select::select(&trials, None);
        let data = match data.filter(|_| chosen == trials.len() - 1) {
            Some(data) => data,
            None => Extracted::new(engine, &labelled, &scene, &sampled[chosen].0, &sampled[chosen].1, None, seed)?,
        };
        let smoothing = trials[chosen].choices[choice].smoothing;
        let (mut parts, weights) =
            Fitter { engine, labelled: &labelled, data: &data, options }.fit_all(Purpose::Final)?;
        select::record(&trials, labelled.held_out_words(), &mut parts.record);
        self.last =
            Some(Last { images: images(set), classes: set.classes().to_vec(), scene, data, weights, smoothing });
        Model::new(Parts { smoothing, ..parts })
    }

    /// Trains on changed labels, quickly: from the last weights, with the last features and smoothing, and with no
    /// cross-validation, so the model has no held-out accuracy. The first call, or one with other images, is a
    /// [`train`](Self::train). Images are told apart by name and size.
    pub fn update(&mut self, engine: &Engine, set: &TrainingSet) -> Result<Model> {
        let Some(last) = self.last.take().filter(|last| last.images == images(set)) else {
            return self.train(engine, set);
        };
        let (options, seed) = (&self.options, self.options.learning.seed);
        let labelled = Labelled::read(engine, set, &last.scene, seed)?;
        let (candidate, samples) = &sample(engine, &labelled, vec![last.data.candidate.clone()], options)?[0];
        let data = Extracted::new(engine, &labelled, &last.scene, candidate, samples, Some(last.data), seed)?;
        let purpose = if last.classes == set.classes() { Purpose::Update(&last.weights) } else { Purpose::Final };
        let (parts, weights) = Fitter { engine, labelled: &labelled, data: &data, options }.fit_all(purpose)?;
        self.last = Some(Last { classes: set.classes().to_vec(), data, weights, ..last });
        Model::new(Parts { smoothing: last.smoothing, ..parts })
    }
}

fn images(set: &TrainingSet) -> Vec<(String, Rect)> {
    set.images.iter().map(|image| (image.info().name.clone(), image.info().rect())).collect()
}

/// Each candidate with its examples. It refuses at once if those of any would not fit in memory.
fn sample(
    engine: &Engine,
    labelled: &Labelled,
    candidates: Vec<Candidate>,
    options: &TrainOptions,
) -> Result<Vec<(Candidate, Vec<Sample>)>> {
    let (mut sampled, mut values) = (Vec::new(), 0);
    for candidate in candidates {
        within("the number of features", candidate.features.count(), 1..=limits::FEATURES)?;
        let (cell, count) = match candidate.family {
            Family::LandCover => {
                let count = (labelled.pixels.iter().sum::<u64>() / 16) as usize;
                (candidate.spec().cell, count.clamp(*EXAMPLES.start(), *EXAMPLES.end()))
            }
            Family::Texture => (candidate.spec().cell, TEXTURE_EXAMPLES),
            Family::Glcm => (1, if is_slow(options) { SLOW_EXAMPLES } else { TEXTURE_EXAMPLES }),
        };
        let samples = labelled.sample(cell, count.min(FEATURE_VALUES / candidate.inputs()), options.learning.seed);
        values = values.max(fit::rows_held(labelled, &candidate, samples.len()) * candidate.inputs());
        sampled.push((candidate, samples));
    }
    let labels: usize = labelled.patches.iter().map(|patch| patch.rect.area()).sum();
    labelled.set.check_memory(engine, values * size_of::<f32>() + labels).map(|()| sampled)
}
