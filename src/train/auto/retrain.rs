//! Runs the steps of training, and keeps what a later training on the same images can use again.

use std::collections::HashSet;

use super::candidates::{self, Candidate, Family};
use super::extract::Extracted;
use super::fit::{self, Fitter, Purpose, is_slow};
use super::patches::{self, Patch};
use super::sample::{Labelled, Sample};
use super::scene::SceneSample;
use super::select::{self, Trial, macro_f1};
use super::tuning::{CLEAR_MARGIN, EXAMPLES, FEATURE_VALUES, SLOW_EXAMPLES, TEXTURE_EXAMPLES};
use crate::limits::within;
use crate::model::{Parts, Smoothing};
use crate::train::survey::LabelBlock;
use crate::train::{TrainOptions, TrainingSet};
use crate::{Engine, Model, Rect, Result, limits};

/// Trains the default model again and again on the same images while their labels change.
///
/// It keeps its sample of the scene, the features of the examples and the network's weights. So one more outline costs
/// only that outline's pixels and a short fit. A training that fails or is cancelled leaves all that in place.
pub struct Retrainer {
    options: TrainOptions,
    last: Option<Last>,
}

/// What the last training left behind.
struct Last {
    /// Each image's name and extent. Images are told apart by these.
    images: Vec<(String, Rect)>,
    /// The classes' names.
    classes: Vec<String>,
    scene: SceneSample,
    /// Where the labels lay, and the patches that were read of them.
    labels: Option<(Vec<LabelBlock>, Vec<Patch>)>,
    data: Extracted,
    weights: Vec<f32>,
    smoothing: Smoothing,
}

impl Retrainer {
    /// One that has learnt nothing yet. Whatever preset `options` name, it trains the default model.
    pub fn new(options: TrainOptions) -> Result<Self> {
        options.check().map(|()| Self { options, last: None })
    }

    /// Trains from random weights, with cross-validation. The model is the one that [`train`](crate::train::train) gives.
    pub fn train(&mut self, engine: &Engine, set: &TrainingSet) -> Result<Model> {
        let (options, seed) = (&self.options, self.options.learning.seed);
        let last = self.last.as_ref().filter(|last| last.images == images(set) && !last.scene.follows_labels);
        let scene = last.map_or_else(|| SceneSample::sample(engine, set), |last| Ok(last.scene.clone()))?;
        let labelled = Labelled::read(engine, set, &scene, seed)?;
        let candidates = candidates::choose(engine, &labelled, &scene, options)?;
        let sampled = sample(engine, &labelled, candidates, options)?;
        let extract = |(candidate, samples): &(Candidate, Vec<Sample>)| {
            Extracted::new(engine, &labelled, &scene, candidate, samples, last.map(|last| &last.data), seed)
        };

        let (mut trials, mut data) = (Vec::<Trial>::new(), None);
        for candidate in &sampled {
            if trials.first().is_some_and(|first| macro_f1(&first.best(None).1) + CLEAR_MARGIN > 1.0) {
                break;
            }
            // Only one candidate's examples are held at a time, since they are most of the memory.
            drop(data.take());
            let data = data.insert(extract(candidate)?);
            let choices = select::smoothings(&labelled, &candidate.0, options.smooth);
            trials.push(Fitter { engine, labelled: &labelled, data, options }.cross_validate(choices)?);
        }
        let (chosen, choice) = select::select(&trials, None);
        let data = data.filter(|_| chosen == trials.len() - 1).map_or_else(|| extract(&sampled[chosen]), Ok)?;
        let smoothing = trials[chosen].choices[choice].smoothing;
        let (mut parts, weights) =
            Fitter { engine, labelled: &labelled, data: &data, options }.fit_all(Purpose::Final)?;
        select::record(&trials, labelled.held_out_words(), &mut parts.record);
        self.last = Some(Last::new(labelled, scene, data, weights, smoothing));
        Model::new(Parts { smoothing, ..parts })
    }

    /// Trains on changed labels, quickly: from the last weights, with the last features and smoothing, and with new
    /// examples only where the labels changed. There is no cross-validation, so the model has no held-out accuracy.
    pub fn update(&mut self, engine: &Engine, set: &TrainingSet) -> Result<Model> {
        let (options, seed) = (&self.options, self.options.learning.seed);
        self.last.take_if(|last| last.images != images(set));
        let has_same_classes = self.last.as_ref().is_some_and(|last| last.classes == class_names(set));
        let labels = self.last.as_mut().and_then(|last| last.labels.take()).filter(|_| has_same_classes);
        let refreshed = labels.map(|(blocks, patches)| patches::refresh(engine, set, &blocks, patches)).transpose()?;
        let (chosen, kept) =
            refreshed.flatten().map_or_else(|| patches::choose(engine, set, seed).map(|all| (all, 0)), Ok)?;

        let last = self.last.as_ref();
        let scene = last.map_or_else(|| SceneSample::sample(engine, set), |last| Ok(last.scene.clone()))?;
        let labelled = Labelled::of(set, &scene, chosen)?;
        let (candidate, smoothing) = match last {
            Some(last) => (last.data.candidate.clone(), last.smoothing),
            None => first_guess(engine, &labelled, &scene, options)?,
        };
        let (candidate, mut samples) = sample(engine, &labelled, vec![candidate], options)?.remove(0);
        let known: HashSet<_> = last.iter().flat_map(|last| &last.data.samples).map(Sample::place).collect();
        samples.retain(|sample| sample.patch >= kept || known.contains(&sample.place()));
        let data = Extracted::new(engine, &labelled, &scene, &candidate, &samples, last.map(|last| &last.data), seed)?;
        let purpose = last.filter(|_| has_same_classes).map_or(Purpose::Final, |last| Purpose::Update(&last.weights));
        let (parts, weights) = Fitter { engine, labelled: &labelled, data: &data, options }.fit_all(purpose)?;
        self.last = Some(Last::new(labelled, scene, data, weights, smoothing));
        Model::new(Parts { smoothing, ..parts })
    }
}

impl Last {
    fn new(labelled: Labelled, scene: SceneSample, data: Extracted, weights: Vec<f32>, smoothing: Smoothing) -> Self {
        let (set, labels) = (labelled.set, Some((labelled.set.blocks.clone(), labelled.patches)));
        Self { images: images(set), classes: class_names(set), scene, labels, data, weights, smoothing }
    }
}

/// The candidate and the smoothing that cross-validation would choose unless another scored clearly better.
fn first_guess(
    engine: &Engine,
    labelled: &Labelled,
    scene: &SceneSample,
    options: &TrainOptions,
) -> Result<(Candidate, Smoothing)> {
    let candidate = candidates::choose(engine, labelled, scene, options)?.swap_remove(0);
    let choices = select::smoothings(labelled, &candidate, options.smooth);
    let preferred = choices.into_iter().min_by(|a, b| a.penalty.total_cmp(&b.penalty));
    Ok((candidate, preferred.map_or(Smoothing::None, |choice| choice.smoothing)))
}

fn class_names(set: &TrainingSet) -> Vec<String> {
    set.classes().iter().map(|class| class.name.clone()).collect()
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
