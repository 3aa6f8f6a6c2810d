//! Naive Bayes, with a normal density for each class and feature.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use super::columns::{Column, Columns, RUN};
use super::costs::{Cheapest, Costs};
use super::examples::moments;
use super::stored::{Derived, all_finite, ensure};
use super::{Classify, Examples};
use crate::Result;

/// Features summed between checks of whether a class has already lost.
const STAGE: usize = 8;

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

/// A class's cost, `-ln(prior * density)` but for a constant, as a base and a sum of squares.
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
        let base = (spread - (density.examples as f64).ln()) as f32;
        Scorer { class, base, stages: terms.chunks(STAGE).map(stage).collect() }
    }
}

impl Scorer {
    /// The class's costs, or `None` once every pixel's has passed `limit`. Costs only grow, so that is exact.
    #[inline(always)]
    fn costs<S: Simd>(&self, simd: S, columns: &[Column], limit: Option<Costs<S>>) -> Option<Costs<S>> {
        let mut costs = [f32x16::splat(simd, self.base); 2];
        for stage in &self.stages {
            let mut sums = [f32x16::splat(simd, 0.0); 2];
            for term in stage {
                for (sum, values) in sums.iter_mut().zip(columns[term.feature as usize].load(simd)) {
                    let distance = values.mul_add(term.scale, term.shift);
                    *sum = distance.mul_add(distance, *sum);
                }
            }
            costs = [costs[0] + sums[0], costs[1] + sums[1]];
            if let Some(limit) = limit
                && (costs[0].simd_gt(limit[0]) & costs[1].simd_gt(limit[1])).all_true()
            {
                return None;
            }
        }
        Some(costs)
    }
}

impl Classify for Bayes {
    fn classify(&self, level: Level, features: ArrayView2<f32>, classes: &mut [u8]) {
        dispatch!(level, simd => classify(simd, self.scorers(), Columns::new(features), classes));
    }

    fn weigh(&self, level: Level, features: ArrayView2<f32>, classes: &mut [u8], probabilities: &mut [f32]) {
        dispatch!(level, simd => weigh(simd, self, Columns::new(features), classes, probabilities));
    }
}

#[inline(always)]
fn classify<S: Simd>(simd: S, scorers: &[Scorer], mut columns: Columns, classes: &mut [u8]) {
    // The class of the pixel before goes first: it most likely sets the cost that the others must beat.
    let mut favourite = 0;
    for (run, classes) in classes.chunks_mut(RUN).enumerate() {
        let columns = columns.of_run(simd, run);
        let mut cheapest = Cheapest::new(simd, scorers[0].class);
        for scorer in scorers[favourite..].iter().chain(&scorers[..favourite]) {
            if let Some(costs) = scorer.costs(simd, columns, Some(cheapest.costs)) {
                cheapest.offer(simd, scorer.class, costs);
            }
        }
        cheapest.write(classes);
        favourite = scorers.partition_point(|scorer| scorer.class < classes[classes.len() - 1]);
    }
}

#[inline(always)]
fn weigh<S: Simd>(simd: S, bayes: &Bayes, mut columns: Columns, classes: &mut [u8], probabilities: &mut [f32]) {
    let (scorers, class_count) = (bayes.scorers(), bayes.densities.len());
    let mut all = Vec::with_capacity(scorers.len());
    for (run, (classes, shares)) in classes.chunks_mut(RUN).zip(probabilities.chunks_mut(RUN * class_count)).enumerate()
    {
        let columns = columns.of_run(simd, run);
        let mut cheapest = Cheapest::new(simd, scorers[0].class);
        all.clear();
        for scorer in scorers {
            if let Some(costs) = scorer.costs(simd, columns, None) {
                cheapest.offer(simd, scorer.class, costs);
                all.push((scorer.class, costs));
            }
        }
        cheapest.write(classes);
        cheapest.weigh(simd, &mut all, class_count, shares);
    }
}
