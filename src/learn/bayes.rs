//! Naive Bayes, with a normal density for each class and feature.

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

/// Features summed between checks of whether a class has already lost.
const STAGE: usize = 8;
/// A class that is this many nats behind another has a probability that rounds to 0.
const HOPELESS: f32 = 16.0;
/// The score of a class that was given up, or had no examples.
const LOST: Run = Run([f32::MIN; RUN]);

/// A naive Bayes classifier.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bayes {
    densities: Vec<Density>,
    #[serde(skip)]
    scorers: Derived<Vec<Scorer>>,
}

/// One class's examples, summed up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Density {
    /// How many there were. A class with none is never chosen.
    pub examples: usize,
    /// Each feature's mean.
    pub means: Vec<f32>,
    /// Each feature's standard deviation.
    pub deviations: Vec<f32>,
}

/// A class's score, `ln(prior * density)` but for a constant, as a base less a sum of squares.
#[derive(Clone)]
struct Scorer {
    class: u8,
    base: f32,
    /// Those that other classes' pixels make largest come first, so a losing class is soon given up.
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
            let telling: f32 = self.seen().map(|(_, other)| typical(other)).sum();
            (telling, Term { feature: feature as u32, scale, shift })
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
    /// Its scores, or `None` once every pixel's is below `bar`. Scores only fall, so that is exact.
    #[inline(always)]
    fn scores<S: Simd>(&self, simd: S, features: &[Run], bar: &Run) -> Option<Run> {
        let mut scores = Run([self.base; RUN]);
        for stage in &self.stages {
            for term in stage {
                let values = &features[term.feature as usize];
                for at in vectors::<S>() {
                    let distance = values.load(simd, at).mul_add(term.scale, term.shift);
                    scores.store::<S>(at, (-distance).mul_add(distance, scores.load(simd, at)));
                }
            }
            let mut lost = S::mask32s::splat(simd, true);
            for at in vectors::<S>() {
                lost &= scores.load(simd, at).simd_lt(bar.load(simd, at));
            }
            if lost.all_true() {
                return None;
            }
        }
        Some(scores)
    }
}

impl Classify for Bayes {
    fn prepare(&self, instruction_set: InstructionSet) -> PredictRun<'_> {
        let (mut order, mut scores) = (Vec::from_iter(self.scorers()), vec![LOST; self.densities.len()]);
        Box::new(move |features, count, probabilities| {
            let classes =
                dispatch!(instruction_set, simd => decide(simd, &order, features, &mut scores, probabilities));
            // Recent winners go first: they most likely set the score that the others must beat.
            if let Some(winner) = order.iter().position(|scorer| scorer.class == classes[count - 1]) {
                order[..=winner].rotate_right(1);
            }
            classes
        })
    }
}

#[simd]
fn decide<S: Simd>(
    simd: S,
    order: &[&Scorer],
    features: &[Run],
    scores: &mut [Run],
    probabilities: &mut [Run],
) -> [u8; RUN] {
    let (mut bar, slack) = (LOST, if probabilities.is_empty() { 0.0 } else { HOPELESS });
    for scorer in order {
        let own = &mut scores[usize::from(scorer.class)];
        *own = scorer.scores(simd, features, &bar).unwrap_or(LOST);
        for at in vectors::<S>() {
            bar.store::<S>(at, (own.load(simd, at) - slack).max(bar.load(simd, at)));
        }
    }
    if !probabilities.is_empty() {
        // Whether a hopeless class was given up depends on the other pixels of the run, and must not show.
        for (probabilities, scores) in probabilities.iter_mut().zip(&*scores) {
            for at in vectors::<S>() {
                probabilities.store::<S>(at, scores.load(simd, at).max(bar.load(simd, at)));
            }
        }
        softmax(simd, probabilities);
    }
    largest(simd, scores)
}
