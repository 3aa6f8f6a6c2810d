//! Naive Bayes on a run of pixels.

use std::f32::consts::FRAC_1_SQRT_2;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::windows::ZEROS;
use crate::compute::cpu::math::{RUN, Run, round, softmax, vectors};
use crate::learn::Bayes;
use crate::learn::bayes::Density;

/// Features summed between checks of whether a class has already lost.
const STAGE: usize = 8;
/// A class that costs this many nats more than another has a probability that rounds to 0.
const HOPELESS: f32 = 16.0;

/// Each class's cost, `-ln(prior * density)` but for a constant, as a base and a sum of squares.
pub struct Costs {
    /// The last run's winner is first: it most likely sets the cost that the others must beat.
    classes: Vec<Class>,
}

struct Class {
    index: u8,
    base: f32,
    /// The squares of `feature * scale + shift`, with those first that other classes' pixels make largest.
    terms: Vec<(u32, f32, f32)>,
}

impl Costs {
    pub fn new(bayes: &Bayes) -> Self {
        let used = bayes.used_features();
        let seen = || (0..=u8::MAX).zip(bayes.densities()).filter(|(_, density)| density.examples > 0);
        let class = |(index, density): (u8, &Density)| {
            let term = |&feature: &usize| {
                let scale = FRAC_1_SQRT_2 / density.deviations[feature];
                (feature as u32, scale, -density.means[feature] * scale)
            };
            let mut terms: Vec<_> = used.iter().map(term).collect();
            terms.sort_by_cached_key(|&(feature, scale, shift)| {
                let distances = seen().map(|(_, other)| (other.means[feature as usize] * scale + shift).abs());
                std::cmp::Reverse(distances.map(f32::sqrt).sum::<f32>().to_bits())
            });
            let spread: f64 = used.iter().map(|&feature| f64::from(density.deviations[feature]).ln()).sum();
            Class { index, base: (spread - (density.examples as f64).ln()) as f32, terms }
        };
        Self { classes: seen().map(class).collect() }
    }
}

/// The pixels' classes. `shares` is empty, or takes each class's probabilities.
#[simd]
pub fn decide<S: Simd>(simd: S, costs: &mut Costs, features: &[Run], shares: &mut [Run]) -> [u8; RUN] {
    let (mut least, mut leaders) = (Run([f32::MAX; RUN]), ZEROS);
    let slack = if shares.is_empty() { 0.0 } else { HOPELESS };
    shares.fill(Run([f32::MIN; RUN]));
    leaders.0.fill(costs.classes.iter().map(|class| class.index).min().unwrap_or(0).into());
    for class in &costs.classes {
        let Some(costs) = class.costs(simd, features, &least, slack) else { continue };
        let index = S::f32s::splat(simd, class.index.into());
        for at in vectors::<S>() {
            let (cost, best, leader) = (costs.load(simd, at), least.load(simd, at), leaders.load(simd, at));
            let wins = cost.simd_lt(best) | (cost.simd_eq(best) & index.simd_lt(leader));
            least.store::<S>(at, wins.select(cost, best));
            leaders.store::<S>(at, wins.select(index, leader));
            if let Some(shares) = shares.get_mut(usize::from(class.index)) {
                shares.store::<S>(at, cost.simd_lt(best + slack).select(-cost, shares.load(simd, at)));
            }
        }
    }
    if !shares.is_empty() {
        // Whether a hopeless class was given up depends on the other pixels of the run, and must not show.
        for shares in shares.iter_mut() {
            for at in vectors::<S>() {
                shares.store::<S>(at, (shares.load(simd, at) + least.load(simd, at)).max(-HOPELESS));
            }
        }
        softmax(simd, shares);
    }
    let mut classes = [0; RUN];
    for (class, leader) in classes.iter_mut().zip(leaders.0) {
        *class = round(leader) as u8;
    }
    if let Some(winner) = costs.classes.iter().position(|class| class.index == classes[RUN - 1]) {
        costs.classes[..=winner].rotate_right(1);
    }
    classes
}

impl Class {
    /// Its costs, or `None` once every pixel's is more than `slack` past the least. Costs only grow, so that is exact.
    #[inline(always)]
    fn costs<S: Simd>(&self, simd: S, features: &[Run], least: &Run, slack: f32) -> Option<Run> {
        let mut costs = Run([self.base; RUN]);
        for stage in self.terms.chunks(STAGE) {
            for &(feature, scale, shift) in stage {
                let values = &features[feature as usize];
                for at in vectors::<S>() {
                    let distance = values.load(simd, at).mul_add(scale, shift);
                    costs.store::<S>(at, distance.mul_add(distance, costs.load(simd, at)));
                }
            }
            let mut lost = S::mask32s::splat(simd, true);
            for at in vectors::<S>() {
                lost &= (costs.load(simd, at) - least.load(simd, at)).simd_gt(slack);
            }
            if lost.all_true() {
                return None;
            }
        }
        Some(costs)
    }
}
