//! One candidate's examples, and the models that are learnt from them.

use std::sync::Arc;

use ndarray::s;

use super::candidates::Candidate;
use super::collage::Collage;
use super::examples::{pick, term};
use super::ground::Ground;
use crate::compute::{Batch, Learner, Rprop};
use crate::learn::network::{Curve, Schedule, StandardScaler};
use crate::learn::{Classifier, ClassifierKind, Examples};
use crate::model::feature_spec::FeatureSpec;
use crate::model::{Features, Parts, Record, Smoothing};
use crate::network::{Activation, Dense, Shape};
use crate::preprocess::sampling::fill_gaps;
use crate::texture::Preset;
use crate::train::measure::{learn_levels, measure};
use crate::train::sites::Site;
use crate::train::{TrainOptions, presets, windows};
use crate::{Engine, Model, Result};

/// The most examples, and the most feature values, that a candidate learns from.
const EXAMPLES: usize = 60_000;
const VALUES: usize = 32 << 20;
/// For classifiers whose cost grows fast with their examples: the most for the model, and for those that choose it.
const SLOW_EXAMPLES: usize = 5000;
const SLOW_TRIAL_EXAMPLES: usize = 1000;
/// The epochs of the model, and of those that only serve to choose it.
const EPOCHS: usize = 100;
const TRIAL_EPOCHS: usize = 50;

/// The examples of one candidate.
pub struct Lesson {
    pub candidate: Candidate,
    /// Standardized for a recipe.
    examples: Examples,
    scaler: StandardScaler,
    /// The fold that holds out each example.
    folds: Vec<usize>,
}

fn is_slow(options: &TrainOptions) -> bool {
    matches!(options.classifier, Some(ClassifierKind::Tree | ClassifierKind::Knn))
}

/// A candidate, and where its examples lie.
pub struct Picked {
    pub candidate: Candidate,
    /// The sites of each patch, each with its fold.
    sites: Vec<Vec<(Site, usize)>>,
}

impl Picked {
    pub fn new(ground: &Ground, candidate: Candidate, options: &TrainOptions) -> Self {
        let cell = if let Features::FeatureSpec(spec) = &candidate.features { spec.cell } else { 1 };
        let most = if is_slow(options) { SLOW_EXAMPLES } else { EXAMPLES }.min(VALUES / candidate.features.count());
        let sites = ground.patches.iter().map(|patch| pick(ground, patch, cell, most, options.learning.seed)).collect();
        Self { candidate, sites }
    }

    /// The bytes that its examples take while it learns.
    pub fn bytes(&self) -> usize {
        let features = &self.candidate.features;
        let copies = if matches!(features, Features::FeatureSpec(_)) { 1 } else { 3 };
        copies * self.sites.iter().map(Vec::len).sum::<usize>() * features.count() * size_of::<f32>()
    }
}

impl Lesson {
    pub fn new(
        engine: &Engine,
        ground: &Ground,
        Picked { candidate, sites: picked }: &Picked,
        seed: u64,
    ) -> Result<Self> {
        let (set, mut candidate) = (ground.set, candidate.clone());
        let (sites, folds): (Vec<Site>, Vec<usize>) = picked.iter().flatten().copied().unzip();
        let regularization = candidate.regularization();
        let features = match &mut candidate.features {
            Features::FeatureSpec(spec) => {
                let needs_edges = !(candidate.sees_context && ground.outlines.meet);
                let collage =
                    needs_edges.then(|| Collage::new(engine, ground, spec, regularization, seed)).transpose()?;
                term(engine, ground, spec, picked, collage.as_ref(), seed)?
            }
            Features::Texture(texture) => {
                *texture = learn_levels(engine, set, texture)?;
                measure(engine, set, texture, &sites)?
            }
        };
        let scaler = StandardScaler::of(features.view(), |_| regularization.floor);
        let mut examples = windows::examples(features, &sites, set.classes().len(), candidate.features.windows()[0]);
        match candidate.features {
            Features::FeatureSpec(_) => scaler.apply(&mut examples.features),
            Features::Texture(_) => fill_gaps(&mut examples.features, &scaler.means),
        }
        Ok(Self { candidate, examples, scaler, folds })
    }

    /// Learns from all the examples but those of one fold. The model has no smoothing yet.
    pub fn learn(
        &mut self,
        engine: &Engine,
        ground: &Ground,
        held_out: Option<usize>,
        options: &TrainOptions,
    ) -> Result<Parts> {
        let mut kept = Vec::from_iter((0..self.folds.len()).filter(|&example| Some(self.folds[example]) != held_out));
        let mut examples = vec![0; ground.weights.len()];
        kept.iter().for_each(|&example| examples[usize::from(self.examples.classes[example])] += 1);
        if held_out.is_some() && is_slow(options) {
            kept = kept.iter().copied().step_by(kept.len().div_ceil(SLOW_TRIAL_EXAMPLES).max(1)).collect();
        }
        if kept.is_empty() {
            kept.extend(0..self.folds.len());
        }
        let (classifier, curve) = match self.candidate.features.clone() {
            Features::FeatureSpec(spec) => {
                // The examples are most of the memory, so those that are kept move to the front instead of being copied.
                let epochs = if held_out.is_some() { TRIAL_EPOCHS } else { EPOCHS };
                kept.iter().enumerate().for_each(|(to, &from)| self.swap(to, from));
                let learnt = self.network(engine, ground, &spec, kept.len(), epochs, options.learning.seed);
                kept.iter().enumerate().rev().for_each(|(to, &from)| self.swap(to, from));
                learnt?
            }
            Features::Texture(texture) => {
                let options = options.learning.options(options.kind()?, Preset::Auto, &texture);
                presets::fit(engine, &self.examples.select(&kept), &options)?
            }
        };
        Ok(Parts {
            classes: ground.set.classes().to_vec(),
            preset: Preset::Auto,
            input: ground.set.input.clone(),
            smoothing: Smoothing::None,
            features: self.candidate.features.clone(),
            means: self.scaler.means.clone().into(),
            classifier: Arc::new(classifier),
            record: Record { examples, curve, ..Record::default() },
        })
    }

    /// One model for each fold.
    pub fn models(&mut self, engine: &Engine, ground: &Ground, options: &TrainOptions) -> Result<Vec<Model>> {
        (0..ground.split.folds).map(|fold| Model::new(self.learn(engine, ground, Some(fold), options)?)).collect()
    }

    /// Swaps two examples.
    fn swap(&mut self, first: usize, second: usize) {
        if first != second {
            let (mut first_row, mut second_row) =
                self.examples.features.multi_slice_mut((s![first, ..], s![second, ..]));
            ndarray::Zip::from(&mut first_row).and(&mut second_row).for_each(std::mem::swap);
            self.examples.classes.swap(first, second);
        }
    }

    /// Trains on the first `count` examples.
    fn network(
        &self,
        engine: &Engine,
        ground: &Ground,
        spec: &FeatureSpec,
        count: usize,
        epochs: usize,
        seed: u64,
    ) -> Result<(Classifier, Option<Curve>)> {
        let part = Dense { inputs: spec.window_features(), units: self.candidate.units };
        let shape = Shape {
            first: vec![part; spec.windows.len()],
            outputs: ground.weights.len(),
            activation: Activation::Relu,
        };
        let (classes, mut members) = (&self.examples.classes[..count], vec![0.0; ground.weights.len()]);
        classes.iter().for_each(|&class| members[usize::from(class)] += 1.0);
        let share = |&class: &u8| (ground.weights[usize::from(class)] / members[usize::from(class)]) as f32;
        let learner = Learner {
            weights: shape.first_weights(&mut fastrand::Rng::with_seed(seed)),
            shape: shape.clone(),
            training: classes.iter().map(share).collect(),
            held_out: vec![0.0; count],
            decay: self.candidate.regularization().decay,
        };
        // Hundreds of inputs step together, so the papers' steps would overshoot.
        let rprop = Rprop { start: 0.003, most: 0.02, ..Rprop::default() };
        let batch =
            Batch { inputs: self.examples.features.slice(s![..count, ..]), classes, learners: vec![learner], rprop };
        let schedule = Schedule { epochs, patience: None };
        let backend = engine.backend(2e-10 * (schedule.epochs * count * shape.weight_count()) as f64)?;
        engine.observer().begin(&format!("Learning {}", self.candidate.name), schedule.epochs as u64);
        let mut trained = schedule.run(engine, &*backend, &batch)?.remove(0);
        let output = shape.weight_matrices()[spec.windows.len()];
        let units = trained.weights[output.weights()].chunks_exact_mut(output.inputs + 1);
        units
            .zip(ground.leanings(self.candidate.sees_context))
            .for_each(|(unit, leaning)| unit[output.inputs] += leaning);
        Ok((Classifier::Network(self.scaler.network(&shape, trained.weights)), Some(trained.curve)))
    }
}
