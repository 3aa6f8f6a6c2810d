//! From each class's cost to a verdict, for classifiers that score a run of pixels at once.

use fearless_simd::{f32x16, prelude::*};

use super::columns::{LANES, RUN};
use crate::compute::cpu::math::exp;

/// A class's cost for each pixel of a run, in nats.
pub type Costs<S> = [f32x16<S>; 2];

/// The cheapest class so far for each pixel of a run.
pub struct Cheapest<S: Simd> {
    /// Its cost.
    pub costs: Costs<S>,
    classes: [f32x16<S>; 2],
}

impl<S: Simd> Cheapest<S> {
    /// Starts from `class`, which stands unless another has a finite cost.
    #[inline(always)]
    pub fn new(simd: S, class: u8) -> Self {
        Self { costs: [f32x16::splat(simd, f32::MAX); 2], classes: [f32x16::splat(simd, f32::from(class)); 2] }
    }

    /// Takes `class` where it costs less, or the same and is lower. Classes may come in any order.
    #[inline(always)]
    pub fn offer(&mut self, simd: S, class: u8, costs: Costs<S>) {
        let class = f32x16::splat(simd, f32::from(class));
        for ((least, leader), cost) in self.costs.iter_mut().zip(&mut self.classes).zip(costs) {
            let wins = cost.simd_lt(*least) | (cost.simd_eq(*least) & class.simd_lt(*leader));
            (*least, *leader) = (wins.select(cost, *least), wins.select(class, *leader));
        }
    }

    /// Writes the classes of as many pixels as `classes` holds.
    #[inline(always)]
    pub fn write(&self, classes: &mut [u8]) {
        let mut run = [0; RUN];
        for (half, leaders) in run.as_chunks_mut::<LANES>().0.iter_mut().zip(self.classes) {
            *half = leaders.to_int::<fearless_simd::i32x16<S>>().to_array().map(|class| class as u8);
        }
        classes.copy_from_slice(&run[..classes.len()]);
    }

    /// Writes probabilities in proportion to `exp(-cost)`, as pixels by classes. It uses up the classes' costs.
    #[inline(always)]
    pub fn weigh(&self, simd: S, costs: &mut [(u8, Costs<S>)], class_count: usize, probabilities: &mut [f32]) {
        let mut totals = [f32x16::splat(simd, 0.0); 2];
        for (_, costs) in costs.iter_mut() {
            for half in 0..2 {
                costs[half] = odds(simd, costs[half] - self.costs[half]);
                totals[half] += costs[half];
            }
        }
        probabilities.fill(0.0);
        for (class, odds) in costs.iter() {
            let shares = [(odds[0] / totals[0]).to_array(), (odds[1] / totals[1]).to_array()];
            for (pixel, &share) in probabilities.chunks_exact_mut(class_count).zip(shares.as_flattened()) {
                pixel[usize::from(*class)] = share;
            }
        }
    }
}

/// `exp(-excess)` for an excess of 0 or more. It is never 0, so a sum of these can be divided by.
#[inline(always)]
fn odds<S: Simd>(simd: S, excess: f32x16<S>) -> f32x16<S> {
    const NEGLIGIBLE: f32 = 40.0;
    let mut values = excess.simd_lt(NEGLIGIBLE).select(excess, f32x16::splat(simd, NEGLIGIBLE));
    for vector in values.as_mut_slice().chunks_exact_mut(S::f32s::LEN) {
        exp::<S>(-S::f32s::from_slice(simd, vector)).store_slice(vector);
    }
    values
}
