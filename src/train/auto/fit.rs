//! The third step: a classifier for some of a candidate's examples.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use ndarray::{Array1, Array2, ArrayView2};

use super::candidates::{Candidate, Family};
use super::extract::Extracted;
use super::mixup::{Mixup, Row};
use super::sample::{Coverage, Labelled};
use super::tuning::{
    ANCHORS, DECAY_CLASSES, DENSE_PRIORS, FIRST_STEP, LARGEST_STEP, LONE_PIXEL_SHARE, SCENE_SITES, SLOW_FOLD_EXAMPLES,
    TEXTURE_DECAY, TEXTURE_EPOCHS, TEXTURE_FOLD_EPOCHS,
};
use super::{novelty, priors, self_training};
use crate::compute::cpu::Cpu;
use crate::compute::{Batch, Classify, Learner, Rprop};
use crate::learn::network::{Curve, Schedule, Trained};
use crate::learn::{Classifier, ClassifierKind};
use crate::model::{EdgeGuide, Features, Parts, Record, Smoothing};
use crate::network::{Activation, Dense, Network, Shape};
use crate::texture::Preset;
use crate::train::{TrainOptions, presets};
use crate::{Engine, Result};

/// What a fit is for, which decides how long it may take.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// The model itself.
    Final,
    /// One fold of cross-validation.
    Fold,
    /// The model after a few more labels, starting from the [`Fitted::weights`] of the one before.
    Update(&'a [f32]),
}

/// A trained classifier.
pub struct Fitted {
    pub classifier: Classifier,
    pub curve: Option<Curve>,
    /// A folded network's weights for standardized inputs and without priors.
    pub weights: Vec<f32>,
}

/// Whether the classifier's cost grows fast with its examples.
pub fn is_slow(options: &TrainOptions) -> bool {
    matches!(options.classifier, Some(ClassifierKind::Tree | ClassifierKind::Knn))
}

/// The most rows of inputs that are held while a candidate with this many examples learns.
pub fn rows_held(labelled: &Labelled, candidate: &Candidate, examples: usize) -> usize {
    match candidate.family {
        Family::LandCover => {
            // Mixup makes up to two rows of each draw, and self-training draws as many again.
            let copies = if labelled.coverage == Coverage::Sparse { 4 } else { 2 };
            examples + SCENE_SITES + copies * labelled.hyperparameters().draws
        }
        Family::Texture => examples,
        Family::Glcm => 3 * examples,
    }
}

/// All that a fit needs.
#[derive(Clone, Copy)]
pub struct Fitter<'a> {
    pub engine: &'a Engine,
    pub labelled: &'a Labelled<'a>,
    pub data: &'a Extracted,
    pub options: &'a TrainOptions,
}

impl Fitter<'_> {
    /// The model of all the examples, still without smoothing, and its [`Fitted::weights`].
    pub fn fit_all(&self, purpose: Purpose) -> Result<(Parts, Vec<f32>)> {
        let all = Vec::from_iter(0..self.data.samples.len());
        let mut fitted = self.fit(&all, purpose)?;
        let weights = std::mem::take(&mut fitted.weights);
        let novelty = (self.data.candidate.family == Family::LandCover).then(|| novelty::detector(self.data));
        Ok((Parts { novelty, ..self.parts(&all, fitted) }, weights))
    }

    /// The model that was fitted to the examples `kept`, without smoothing.
    pub fn parts(&self, kept: &[usize], fitted: Fitted) -> Parts {
        let (set, candidate) = (self.labelled.set, &self.data.candidate);
        let sharpening = self.labelled.hyperparameters().sharpening;
        Parts {
            classes: set.classes().to_vec(),
            preset: Preset::Auto,
            input: set.input.clone(),
            smoothing: Smoothing::None,
            features: candidate.features.clone(),
            means: self.data.means.clone().into(),
            classifier: Arc::new(fitted.classifier),
            guide: candidate.guide.clone().map(|bands| EdgeGuide { bands, sharpening }),
            novelty: None,
            record: Record { examples: self.examples_by_class(kept), curve: fitted.curve, ..Record::default() },
        }
    }

    /// How many of the examples `kept` each class has.
    pub fn examples_by_class(&self, kept: &[usize]) -> Vec<usize> {
        let mut counts = vec![0; self.labelled.pixels.len()];
        kept.iter().for_each(|&index| counts[usize::from(self.data.examples.classes[index])] += 1);
        counts
    }

    /// Learns from the examples with the indices `kept`.
    pub fn fit(&self, kept: &[usize], purpose: Purpose) -> Result<Fitted> {
        let (Self { engine, data, options, .. }, is_fold) = (*self, matches!(purpose, Purpose::Fold));
        if let Features::Texture(texture) = &data.candidate.features {
            let step = if is_fold && is_slow(options) { kept.len().div_ceil(SLOW_FOLD_EXAMPLES) } else { 1 };
            let examples = data.examples.select(&Vec::from_iter(kept.iter().copied().step_by(step)));
            let options = options.learning.options(options.kind()?, Preset::Auto, texture);
            let (classifier, curve) = presets::fit(engine, &examples, &options)?;
            return Ok(Fitted { classifier, curve, weights: Vec::new() });
        }
        let mut random = Rng::with_seed(options.learning.seed);
        let start = match purpose {
            Purpose::Update(weights) => weights.to_vec(),
            _ => {
                let is_land_cover = data.candidate.family == Family::LandCover;
                let scale = if is_land_cover { self.labelled.hyperparameters().first_weight_scale } else { 1.0 };
                self.shape().first_weights(&mut random).into_iter().map(|weight| weight * scale).collect()
            }
        };
        let weights = balanced(
            kept.iter().map(|&index| (data.examples.classes[index], data.samples[index].weight)),
            &self.labelled.class_weights,
        );
        let (trained, log_priors) = if data.candidate.family == Family::Texture {
            let mut training = vec![0.0; data.samples.len()];
            kept.iter().zip(weights).for_each(|(&index, weight)| training[index] = weight);
            let epochs = if matches!(purpose, Purpose::Final) { TEXTURE_EPOCHS } else { TEXTURE_FOLD_EPOCHS };
            let (inputs, classes) = (data.examples.features.view(), &data.examples.classes);
            // The mean-field CRF would count any prior again at every pixel.
            (
                self.rprop(inputs, classes, training, start, TEXTURE_DECAY, epochs)?,
                self.class_weight_correction().to_vec(),
            )
        } else {
            self.land_cover(kept, &weights, start, purpose, &mut random)?
        };
        let classifier = Classifier::Network(self.network(trained.weights.clone(), &log_priors));
        Ok(Fitted { classifier, curve: Some(trained.curve), weights: trained.weights })
    }

    /// Trains with mixup, and on sparse labels once more with pseudo-labels. Also returns the log priors.
    fn land_cover(
        &self,
        kept: &[usize],
        weights: &[f32],
        start: Vec<f32>,
        purpose: Purpose,
        random: &mut Rng,
    ) -> Result<(Trained, Vec<f32>)> {
        let (data, classes) = (self.data, self.labelled.pixels.len());
        let settings = self.labelled.hyperparameters();
        let count =
            if matches!(purpose, Purpose::Final) { settings.draws } else { settings.draws / 2 }.max(8 * classes);
        let drawn = Vec::from_iter(resample(weights, count, random).into_iter().map(|index| kept[index]));
        let example = |&index: &usize| (data.examples.features.row(index), data.examples.classes[index]);
        let mut rows = Vec::from_iter(drawn.iter().map(example));
        let decay = settings.decay * (DECAY_CLASSES / classes as f32).powi(2).min(1.0);
        let epochs = if matches!(purpose, Purpose::Update(_)) { settings.epochs / 2 } else { settings.epochs };
        let is_fine = data.candidate.spec().cell == 1 && self.labelled.coverage == Coverage::Sparse;
        let pasted = if is_fine { LONE_PIXEL_SHARE } else { 0.0 };
        let mixup = Mixup { most: settings.mixup, pasted, window_inputs: data.candidate.basis.inputs };
        let train = |rows: &[Row], start: Vec<f32>, random: &mut Rng| {
            let (inputs, classes, training) = mixup.apply(rows, random);
            self.rprop(inputs.view(), &classes, training, start, decay, epochs)
        };
        let first = if settings.mixup > 0.0 {
            train(&rows, start, random)?
        } else {
            // A small mask's examples are each drawn several times. One row with their summed weight does as well.
            let mut shares = BTreeMap::new();
            drawn.iter().for_each(|&index| *shares.entry(index).or_insert(0.0) += 1.0 / count as f32);
            let (distinct, training): (Vec<usize>, Vec<f32>) = shares.into_iter().unzip();
            let examples = data.examples.select(&distinct);
            self.rprop(examples.features.view(), &examples.classes, training, start, decay, epochs)?
        };
        match self.labelled.coverage {
            Coverage::WholeImages => return Ok((first, self.class_weight_correction().to_vec())),
            Coverage::Dense => {
                let shares = self.labelled.shares.iter().map(|&share| share as f32).collect();
                return Ok((
                    first,
                    (priors::log_priors(&shares, DENSE_PRIORS) + self.class_weight_correction()).to_vec(),
                ));
            }
            Coverage::Sparse => {}
        }

        let probabilities = priors::adjusted(self.scene_probabilities(&first).view());
        let labels = self_training::pseudo_labels(data, &drawn[..ANCHORS.min(count)], probabilities);
        let odds = balanced(labels.iter().copied(), &self.labelled.class_weights);
        let site = |index: usize| (data.scene_inputs.row(index), labels[index].0);
        rows.extend(resample(&odds, count, random).into_iter().map(site));
        random.shuffle(&mut rows);
        let shares = self_training::shares(&labels, classes);
        let log_priors = priors::log_priors(&shares, priors::sparse_rule(&shares, &self.labelled.shapes)).to_vec();
        Ok((train(&rows, first.weights, random)?, log_priors))
    }

    /// What to add to the outputs to undo the class weights of training, which leaves equal priors.
    fn class_weight_correction(&self) -> Array1<f32> {
        self.labelled.class_weights.iter().map(|weight| -weight.ln() as f32).collect()
    }

    /// One hidden layer of ReLUs, with a part for each window.
    fn shape(&self) -> Shape {
        let candidate = &self.data.candidate;
        let part = Dense { inputs: candidate.basis.inputs, units: candidate.units };
        Shape {
            first: vec![part; candidate.spec().windows.len()],
            outputs: self.labelled.pixels.len(),
            activation: Activation::Relu,
        }
    }

    fn rprop(
        &self,
        inputs: ArrayView2<f32>,
        classes: &[u8],
        training: Vec<f32>,
        weights: Vec<f32>,
        decay: f32,
        epochs: usize,
    ) -> Result<Trained> {
        let (engine, seconds) = (self.engine, 2e-10 * (epochs * classes.len() * weights.len()) as f64);
        let learner = Learner { weights, shape: self.shape(), held_out: vec![0.0; training.len()], training, decay };
        let rprop = Rprop { start: FIRST_STEP, most: LARGEST_STEP, ..Rprop::default() };
        let batch = Batch { inputs: inputs.view(), classes, learners: vec![learner], rprop };
        let backend = engine.backend(seconds)?;
        engine.observer().begin(&format!("Learning {}", self.data.candidate.name), epochs as u64);
        Ok(Schedule { epochs, patience: None }.run(engine, &*backend, &batch)?.remove(0))
    }

    /// The probabilities at the scene's sites, as sites by classes.
    fn scene_probabilities(&self, trained: &Trained) -> Array2<f32> {
        let (network, inputs) =
            (Network { shape: self.shape(), weights: trained.weights.clone() }, &self.data.scene_inputs);
        let mut probabilities = Array2::zeros((inputs.nrows(), network.shape.classes()));
        let flat = probabilities.as_slice_mut().expect("a new array is contiguous");
        network.predict_probabilities(Cpu::best().instruction_set(), inputs.view(), &mut vec![0; inputs.nrows()], flat);
        probabilities
    }

    /// The network for raw features, with the log priors added to its outputs.
    fn network(&self, mut weights: Vec<f32>, log_priors: &[f32]) -> Network {
        let shape = self.shape();
        let output = shape.weight_matrices()[shape.first.len()];
        let units = weights[output.weights()].chunks_exact_mut(output.inputs + 1);
        units.zip(log_priors).for_each(|(unit, prior)| unit[output.inputs] += prior);
        self.data.candidate.basis.expand_network(&self.data.scaler.network(&shape, weights))
    }
}

/// Scales the weights of each class's members so that they add up to that class's weight.
fn balanced(members: impl Iterator<Item = (u8, f32)> + Clone, class_weights: &[f64]) -> Vec<f32> {
    let mut totals = vec![0.0; class_weights.len()];
    members.clone().for_each(|(class, weight)| totals[usize::from(class)] += f64::from(weight));
    let scale = |class: usize| (class_weights[class] / totals[class]) as f32;
    members.map(|(class, weight)| weight * scale(class.into())).collect()
}

/// Draws `count` indices with these odds, in random order. Systematic resampling gives each nearly its due.
fn resample(odds: &[f32], count: usize, random: &mut Rng) -> Vec<usize> {
    let step = odds.iter().copied().map(f64::from).sum::<f64>() / count as f64;
    let (mut drawn, mut reached) = (Vec::with_capacity(count), random.f64());
    for (index, &odds) in odds.iter().enumerate() {
        reached += f64::from(odds) / step;
        drawn.resize((reached as usize).min(count), index);
    }
    random.shuffle(&mut drawn);
    drawn
}
