//! Trains the papers' network: one hidden layer of sigmoids, with early stopping on a validation fold.

use std::ops::RangeInclusive;

use fastrand::Rng;

use super::{Curve, Schedule, StandardScaler};
use crate::compute::cpu::Cpu;
use crate::compute::{Backend, Batch, Learner, Rprop};
use crate::learn::{Classify, Examples, FOLDS, Folds};
use crate::message::{message, option};
use crate::network::{Activation, Network, Shape};
use crate::{Engine, Error, Result, limits};

/// Early stopping ends nearly every run. The cap is for a validation loss that keeps falling very slowly.
const SCHEDULE: Schedule = Schedule { epochs: 1000, patience: Some(50) };
/// The fold whose loss decides when training stops.
const VALIDATION: usize = 0;
const CANDIDATE_UNITS: RangeInclusive<usize> = 3..=10;

/// The least standard deviation that a GLCM cell is scaled by: about the share of one pair in a window.
const CELL_FLOOR: f32 = 1e-3;

/// The size of the hidden layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hidden {
    /// This many units.
    Units(usize),
    /// 3 to 10 units, by 10-fold cross-validation.
    CrossValidated,
}

impl std::str::FromStr for Hidden {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.parse() {
            Ok(units @ 1..=limits::HIDDEN_UNITS) => Ok(Self::Units(units)),
            _ if text.eq_ignore_ascii_case("cv") => Ok(Self::CrossValidated),
            _ => Err(Error::usage(message!(
                "{} takes 1 to {} or cv, not {text:?}",
                option("hidden"),
                limits::HIDDEN_UNITS.to_string()
            ))),
        }
    }
}

/// How to train a network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NetworkOptions {
    /// By default 6 units for 2 or 10 classes and 8 for any other number, as in Utgoff's experiments.
    pub hidden: Option<Hidden>,
    /// The seed of the initial weights and the folds.
    pub seed: u64,
    /// Whether every feature is a cell of a normalized GLCM (`tdf`).
    pub cells: bool,
}

/// Trains a network on `examples`.
pub fn fit(
    backend: &dyn Backend,
    examples: &Examples,
    options: &NetworkOptions,
    engine: &Engine,
) -> Result<(Network, Curve)> {
    let scaler = StandardScaler::of(examples.features.view(), |_| if options.cells { CELL_FLOOR } else { 0.0 });
    let mut inputs = examples.features.clone();
    scaler.apply(&mut inputs);
    let usual = Hidden::Units(if matches!(examples.class_count, 2 | 10) { 6 } else { 8 });
    let hidden = options.hidden.unwrap_or(usual);
    // Cross-validation tests on each of its folds, so early stopping needs one more.
    let count = FOLDS + usize::from(hidden == Hidden::CrossValidated);
    let folds = Folds::split(&examples.classes, examples.origins.as_deref(), count, false, options.seed);
    let mut fitting = Fitting {
        batch: Batch {
            inputs: inputs.view(),
            classes: &examples.classes,
            learners: Vec::new(),
            rprop: Rprop::default(),
        },
        is_validated: validated_classes(examples, &folds),
        folds,
        random: Rng::with_seed(options.seed),
    };
    let units = match hidden {
        Hidden::Units(units) => units,
        Hidden::CrossValidated => fitting.cross_validate(engine, backend)?,
    };
    let learner = fitting.learner(units, None);
    let shape = learner.shape.clone();
    fitting.batch.learners = vec![learner];
    engine.observer().begin("Training", SCHEDULE.epochs as u64);
    let trained = SCHEDULE.run(engine, backend, &fitting.batch)?.remove(0);
    Ok((scaler.network(&shape, trained.weights), trained.curve))
}

/// Whether each class has examples in the validation fold, and keeps most of its examples outside that fold's buffer.
fn validated_classes(examples: &Examples, folds: &Folds) -> Vec<bool> {
    let is_validated = |members: &Vec<usize>| {
        let kept = members.iter().filter(|&&member| folds.trains_on(VALIDATION, member)).count();
        2 * kept > members.len() && members.iter().any(|&member| folds.fold_of(member) == VALIDATION)
    };
    examples.by_class().iter().map(is_validated).collect()
}

/// The standardized examples and their folds, from which networks are set up for training.
struct Fitting<'a> {
    batch: Batch<'a>,
    folds: Folds,
    /// Whether each class has validation examples. A class that is too small for that trains on all its examples.
    is_validated: Vec<bool>,
    random: Rng,
}

impl Fitting<'_> {
    /// A network that does not train on the validation fold, nor on `test_fold`, nor on their buffers.
    ///
    /// A class that is too small to validate adds its training loss to the validation loss, at the weight of one fold.
    /// Otherwise training could stop before that class is learnt.
    fn learner(&mut self, units: usize, test_fold: Option<usize>) -> Learner {
        let (folds, classes) = (&self.folds, self.batch.classes);
        let weights = |(example, &class): (usize, &u8)| {
            let is_free = test_fold.is_none_or(|fold| folds.trains_on(fold, example));
            let (trains, validates) = (folds.trains_on(VALIDATION, example), folds.fold_of(example) == VALIDATION);
            if self.is_validated[usize::from(class)] {
                (f32::from(is_free && trains), f32::from(is_free && validates))
            } else {
                (f32::from(is_free), f32::from(is_free) / FOLDS as f32)
            }
        };
        let (mut training, mut held_out): (Vec<f32>, Vec<f32>) = classes.iter().enumerate().map(weights).unzip();
        for weights in [&mut training, &mut held_out] {
            let total = weights.iter().sum::<f32>().max(f32::MIN_POSITIVE);
            weights.iter_mut().for_each(|weight| *weight /= total);
        }
        let shape = Shape::plain(self.batch.inputs.ncols(), units, self.is_validated.len(), Activation::Sigmoid);
        Learner { weights: shape.first_weights(&mut self.random), shape, training, held_out, decay: 0.0 }
    }

    /// The smallest hidden layer with the best cross-validated accuracy. All sizes and folds train in one batch.
    fn cross_validate(&mut self, engine: &Engine, backend: &dyn Backend) -> Result<usize> {
        let trials: Vec<_> = CANDIDATE_UNITS.flat_map(|units| (1..=FOLDS).map(move |fold| (units, fold))).collect();
        self.batch.learners = Vec::from_iter(trials.iter().map(|&(units, fold)| self.learner(units, Some(fold))));
        engine.observer().begin("Choosing the hidden units", SCHEDULE.epochs as u64);
        let results = SCHEDULE.run(engine, backend, &self.batch)?;

        let mut right = vec![0; CANDIDATE_UNITS.end() + 1];
        let mut predicted = vec![0; self.batch.classes.len()];
        for ((&(units, fold), learner), trained) in trials.iter().zip(&self.batch.learners).zip(results) {
            let network = Network { shape: learner.shape.clone(), weights: trained.weights };
            network.predict(Cpu::best().instruction_set(), self.batch.inputs, &mut predicted);
            let is_right = |&example: &usize| predicted[example] == self.batch.classes[example];
            right[units] += self.folds.testing(fold).into_iter().filter(is_right).count();
        }
        Ok(CANDIDATE_UNITS.rev().max_by_key(|&units| right[units]).unwrap_or(*CANDIDATE_UNITS.start()))
    }
}
