//! Gaussian naive Bayes: a normal density for each class and feature.
//!
//! Prediction abandons a class as soon as its running log-likelihood falls below the best class's, which skips most of
//! the features for most classes.

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*};
use fearless_simd_macros::simd;
use serde::{Deserialize, Serialize};

use super::Examples;
use super::examples::moments;
use super::stored::{Derived, all_finite, ensure};
use crate::Result;
use crate::compute::cpu::head::largest;
use crate::compute::cpu::math::{RUN, Run, softmax, vectors};
use crate::compute::{Classify, PredictRun};

/// The features that are summed between checks of whether a class can be abandoned.
const STAGE: usize = 8;
/// A class whose log-likelihood is this far below another's has a probability that rounds to 0.
const NEGLIGIBLE_GAP: f32 = 16.0;
/// The score of a class that was abandoned, or had no examples.
const ABANDONED: Run = Run([f32::MIN; RUN]);

/// A naive Bayes classifier.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bayes {
    densities: Vec<Density>,
    #[serde(skip)]
    scorers: Derived<Vec<Scorer>>,
}

/// The fitted normal density of one class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Density {
    /// How many there were. A class with none is never chosen.
    pub examples: usize,
    /// Each feature's mean.
    pub means: Vec<f32>,
    /// Each feature's standard deviation.
    pub deviations: Vec<f32>,
}

/// Computes one class's log joint probability, up to a constant, as `base` minus a sum of squared z-scores.
#[derive(Clone)]
struct Scorer {
    class: u8,
    base: f32,
    /// The terms that best separate this class from the others come first, so that it can be abandoned early.
    stages: Vec<[Term; STAGE]>,
}

/// The square of `feature * scale + shift`.
#[derive(Clone, Copy, Default)]
struct Term {
    feature: u32,
    scale: f32,
    shift: f32,
}

impl Bayes {
    pub(super) fn fit(examples: &Examples) -> Self {
        let density = |members: Vec<usize>| {
            let (means, deviations) = moments(examples.features.view(), members.iter().copied());
            Density { examples: members.len(), means, deviations }
        };
        Self { densities: examples.by_class().into_iter().map(density).collect(), scorers: Derived::default() }
    }

    /// Each class's density.
    pub fn densities(&self) -> &[Density] {
        &self.densities
    }

    /// The features that count: those that vary within every class.
    pub fn used_features(&self) -> Vec<usize> {
        let varies = |&feature: &usize| self.seen().all(|(_, class)| class.deviations[feature].is_normal());
        (0..self.densities[0].means.len()).filter(varies).collect()
    }

    pub(super) fn validate(&self, features: usize, classes: usize) -> Result<()> {
        ensure(self.densities.len() == classes, "the densities do not match the classes")?;
        ensure(self.seen().next().is_some(), "no class has examples")?;
        self.densities.iter().try_for_each(|Density { means, deviations, .. }| {
            ensure(means.len() == features && deviations.len() == features, "a density does not match the features")?;
            ensure(all_finite(means) && all_finite(deviations), "a density is not finite")?;
            ensure(deviations.iter().all(|&deviation| deviation >= 0.0), "a standard deviation is negative")
        })
    }

    fn seen(&self) -> impl Iterator<Item = (u8, &Density)> {
        (0..=u8::MAX).zip(&self.densities).filter(|(_, density)| density.examples > 0)
    }

    fn scorers(&self) -> &[Scorer] {
        self.scorers.get(|| {
            let used = self.used_features();
            self.seen().map(|(class, density)| self.scorer(class, density, &used)).collect()
        })
    }

    fn scorer(&self, class: u8, density: &Density, used: &[usize]) -> Scorer {
        let term = |&feature: &usize| {
            let scale = std::f32::consts::FRAC_1_SQRT_2 / density.deviations[feature];
            let shift = -density.means[feature] * scale;
            let typical = |other: &Density| (other.means[feature] * scale + shift).powi(2).ln_1p();
            let separation: f32 = self.seen().map(|(_, other)| typical(other)).sum();
            (separation, Term { feature: feature as u32, scale, shift })
        };
        let mut terms: Vec<(f32, Term)> = used.iter().map(term).collect();
        terms.sort_by(|a, b| b.0.total_cmp(&a.0));
        let stage = |terms: &[(f32, Term)]| std::array::from_fn(|at| terms.get(at).map_or(Term::default(), |t| t.1));
        let spread: f64 = used.iter().map(|&feature| f64::from(density.deviations[feature]).ln()).sum();
        let base = ((density.examples as f64).ln() - spread) as f32;
        Scorer { class, base, stages: terms.chunks(STAGE).map(stage).collect() }
    }
}

impl Scorer {
    /// The class's scores, or `None` once every pixel's is below `cutoff`. Each further term can only lower a score, so
    /// stopping early never changes the winner.
    #[inline(always)]
    fn scores<S: Simd>(&self, simd: S, features: &[Run], cutoff: &Run) -> Option<Run> {
        let mut scores = Run([self.base; RUN]);
        for stage in &self.stages {
            for term in stage {
                let values = &features[term.feature as usize];
                for at in vectors::<S>() {
                    let distance = values.load(simd, at).mul_add(term.scale, term.shift);
                    scores.store::<S>(at, (-distance).mul_add(distance, scores.load(simd, at)));
                }
            }
            let mut is_beaten = S::mask32s::splat(simd, true);
            for at in vectors::<S>() {
                is_beaten &= scores.load(simd, at).simd_lt(cutoff.load(simd, at));
            }
            if is_beaten.all_true() {
                return None;
            }
        }
        Some(scores)
    }
}

impl Classify for Bayes {
    fn prepare(&self, instruction_set: InstructionSet) -> PredictRun<'_> {
        let (mut order, mut scores) = (Vec::from_iter(self.scorers()), vec![ABANDONED; self.densities.len()]);
        Box::new(move |features, count, probabilities| {
            let classes =
                dispatch!(instruction_set, simd => predict_run(simd, &order, features, &mut scores, probabilities));
            // Move-to-front: neighbouring pixels usually share a class, and scoring it first lets the others be
            // abandoned sooner.
            if let Some(winner) = order.iter().position(|scorer| scorer.class == classes[count - 1]) {
                order[..=winner].rotate_right(1);
            }
            classes
        })
    }
}

#[simd]
fn predict_run<S: Simd>(
    simd: S,
    order: &[&Scorer],
    features: &[Run],
    scores: &mut [Run],
    probabilities: &mut [Run],
) -> [u8; RUN] {
    let (mut cutoff, slack) = (ABANDONED, if probabilities.is_empty() { 0.0 } else { NEGLIGIBLE_GAP });
    for scorer in order {
        let own = &mut scores[usize::from(scorer.class)];
        *own = scorer.scores(simd, features, &cutoff).unwrap_or(ABANDONED);
        for at in vectors::<S>() {
            cutoff.store::<S>(at, (own.load(simd, at) - slack).max(cutoff.load(simd, at)));
        }
    }
    if !probabilities.is_empty() {
        // Whether a class was abandoned depends on the other pixels of the run. Clamping all scores to the cutoff keeps
        // that out of the probabilities.
        for (probabilities, scores) in probabilities.iter_mut().zip(&*scores) {
            for at in vectors::<S>() {
                probabilities.store::<S>(at, scores.load(simd, at).max(cutoff.load(simd, at)));
            }
        }
        softmax(simd, probabilities);
    }
    largest(simd, scores)
}
