//! The papers' network: one layer of sigmoids, stopped early on a held-out share.

use std::ops::RangeInclusive;

use fastrand::Rng;

use super::{Curve, Schedule, StandardScaler};
use crate::compute::cpu::Cpu;
use crate::compute::{Backend, Batch, Learner, Rprop};
use crate::learn::{Classify, Examples};
use crate::message::{message, option};
use crate::network::{Activation, Network, Shape};
use crate::{Engine, Error, Result, limits};

/// The cap only ends runs whose held-out loss creeps down for ever.
const SCHEDULE: Schedule = Schedule { epochs: 1000, patience: Some(50) };
const FOLDS: usize = 10;
const CANDIDATE_UNITS: RangeInclusive<usize> = 3..=10;

/// The least deviation that a cell of a triangular distribution is scaled by: about one pair in a window.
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
    /// Fixes the first weights and what is held out.
    pub seed: u64,
    /// Whether every feature is a cell of a triangular distribution.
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
    let mut lesson = Lesson {
        batch: Batch {
            inputs: inputs.view(),
            classes: &examples.classes,
            learners: Vec::new(),
            rprop: Rprop::default(),
        },
        class_count: examples.class_count,
        random: Rng::with_seed(options.seed),
    };
    let usual = Hidden::Units(if matches!(examples.class_count, 2 | 10) { 6 } else { 8 });
    let (units, parts) = match options.hidden.unwrap_or(usual) {
        Hidden::Units(units) => (units, FOLDS),
        Hidden::CrossValidated => (lesson.cross_validate(engine, backend)?, FOLDS + 1),
    };
    let part = lesson.deal(parts);
    let learner = lesson.learner(units, |example| part[example] != 0, |example| part[example] == 0);
    let shape = learner.shape.clone();
    lesson.batch.learners = vec![learner];
    engine.observer().begin("Training", SCHEDULE.epochs as u64);
    let trained = SCHEDULE.run(engine, backend, &lesson.batch)?.remove(0);
    Ok((scaler.network(&shape, trained.weights), trained.curve))
}

struct Lesson<'a> {
    batch: Batch<'a>,
    class_count: usize,
    random: Rng,
}

impl Lesson<'_> {
    /// Deals each class's examples into `parts` at random. A class reaches part 0, which stops training, last.
    fn deal(&mut self, parts: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.batch.classes.len()).collect();
        self.random.shuffle(&mut order);
        let (mut dealt, mut part) = (vec![0; self.class_count], vec![0; order.len()]);
        for example in order {
            let dealt = &mut dealt[usize::from(self.batch.classes[example])];
            *dealt += 1;
            part[example] = *dealt % parts;
        }
        part
    }

    /// With too few examples to hold any out, training stops on its own loss.
    fn learner(&mut self, units: usize, trains: impl Fn(usize) -> bool, stops: impl Fn(usize) -> bool) -> Learner {
        let sample_weights = |member: &dyn Fn(usize) -> bool| {
            let examples = 0..self.batch.classes.len();
            let count = examples.clone().filter(|&example| member(example)).count();
            (count > 0).then(|| examples.map(|example| f32::from(member(example)) / count as f32).collect::<Vec<_>>())
        };
        let training = sample_weights(&trains).unwrap_or_else(|| vec![0.0; self.batch.classes.len()]);
        let held_out = sample_weights(&stops).unwrap_or_else(|| training.clone());
        let shape = Shape::plain(self.batch.inputs.ncols(), units, self.class_count, Activation::Sigmoid);
        Learner { weights: shape.first_weights(&mut self.random), shape, training, held_out, decay: 0.0 }
    }

    /// The fewest units that get the most examples right. Every size and fold trains in one batch.
    fn cross_validate(&mut self, engine: &Engine, backend: &dyn Backend) -> Result<usize> {
        let part = self.deal(FOLDS + 1);
        let trials: Vec<_> = CANDIDATE_UNITS.flat_map(|units| (1..=FOLDS).map(move |fold| (units, fold))).collect();
        self.batch.learners = Vec::from_iter(trials.iter().map(|&(units, fold)| {
            self.learner(units, |example| ![0, fold].contains(&part[example]), |example| part[example] == 0)
        }));
        engine.observer().begin("Choosing the hidden units", SCHEDULE.epochs as u64);
        let results = SCHEDULE.run(engine, backend, &self.batch)?;

        let mut right = vec![0; CANDIDATE_UNITS.end() + 1];
        let mut answers = vec![0; part.len()];
        for ((&(units, fold), learner), trained) in trials.iter().zip(&self.batch.learners).zip(results) {
            let network = Network { shape: learner.shape.clone(), weights: trained.weights };
            network.predict(Cpu::best().instruction_set(), self.batch.inputs, &mut answers);
            let is_right = |&example: &usize| part[example] == fold && answers[example] == self.batch.classes[example];
            right[units] += (0..part.len()).filter(is_right).count();
        }
        Ok(CANDIDATE_UNITS.rev().max_by_key(|&units| right[units]).unwrap_or(*CANDIDATE_UNITS.start()))
    }
}
