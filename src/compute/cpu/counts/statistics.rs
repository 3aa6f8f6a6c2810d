//! The statistics of a run of matrices.
//!
//! Most need only the histograms of `i + j` and `|i - j|`. Moments are taken about the mean, and sums are divided
//! last, so that nothing cancels in windows that are nearly flat and flat ones come out exact.

use std::f32::consts::LN_2;

use fearless_simd::prelude::*;

use super::windows::{Matrix, ZEROS};
use crate::compute::cpu::math::{Run, exp, ln, vectors};
use crate::texture::{Statistic, triangle_index};

/// One odd pair among the most that a window holds gives a variance well above this, and rounding one well below.
const FLAT: f32 = 1e-7;

/// What the statistics of a matrix share.
pub struct Summary {
    levels: usize,
    /// The histogram of `i + j`.
    sums: Vec<Run>,
    /// The histogram of `|i - j|`.
    differences: Vec<Run>,
    sum_mean: Run,
    sum_variance: Run,
    inertia: Run,
    /// The entropy of `(i, j)` and that of `i`, once they are known.
    entropies: [Option<Run>; 2],
}

/// Evaluates an expression of vectors over whole runs.
macro_rules! each {
    ($simd:ident, $($name:ident = $run:expr),* => $value:expr) => {{
        let mut out = ZEROS;
        for at in vectors::<S>() {
            $(let $name = $run.load($simd, at);)*
            out.store::<S>(at, $value);
        }
        out
    }};
}

impl Summary {
    pub fn new(levels: usize) -> Self {
        let (sums, differences) = (vec![ZEROS; 2 * levels - 1], vec![ZEROS; levels]);
        Self { levels, sums, differences, sum_mean: ZEROS, sum_variance: ZEROS, inertia: ZEROS, entropies: [None; 2] }
    }

    /// Starts on another matrix.
    #[inline(always)]
    pub fn read<S: Simd>(&mut self, simd: S, Matrix { cells, total }: &Matrix) {
        let levels = self.levels;
        for (sum, out) in self.sums.iter_mut().enumerate() {
            let highs = sum.div_ceil(2)..levels.min(sum + 1);
            *out = add_up(simd, highs.map(|high| &cells[high * (high + 1) / 2 + sum - high]));
        }
        for (difference, out) in self.differences.iter_mut().enumerate() {
            *out = add_up(simd, (difference..levels).map(|high| &cells[high * (high + 3) / 2 - difference]));
        }
        self.sum_mean = moment::<S, 1>(simd, &self.sums, &ZEROS, total);
        self.sum_variance = moment::<S, 2>(simd, &self.sums, &self.sum_mean, total);
        self.inertia = moment::<S, 2>(simd, &self.differences, &ZEROS, total);
        self.entropies = [None; 2];
    }

    /// A statistic of the matrix that was read last. Where that has no pair, it means nothing.
    #[inline(always)]
    pub fn statistic<S: Simd>(&mut self, simd: S, matrix: &Matrix, statistic: Statistic) -> Run {
        let (total, zero, one) = (&matrix.total, S::f32s::splat(simd, 0.0), S::f32s::splat(simd, 1.0));
        match statistic {
            Statistic::Energy => energy(simd, matrix, self.levels),
            Statistic::Inertia => self.inertia,
            Statistic::Correlation => each!(simd, along = self.sum_variance, across = self.inertia => {
                (along + across).simd_lt(FLAT).select(one, (along - across) / (along + across))
            }),
            Statistic::Variance => {
                each!(simd, along = self.sum_variance, across = self.inertia => (along + across) * 0.25)
            }
            Statistic::Homogeneity => {
                let mut sum = ZEROS;
                for (difference, counts) in self.differences.iter().enumerate() {
                    let weight = 1.0 / (1 + difference * difference) as f32;
                    sum = each!(simd, count = counts, sum = sum => count.mul_add(weight, sum));
                }
                each!(simd, sum = sum, total = total => sum / total)
            }
            Statistic::SumAverage => self.sum_mean,
            Statistic::Mean => each!(simd, mean = self.sum_mean => mean * 0.5),
            Statistic::SumVariance => self.sum_variance,
            Statistic::SumEntropy => entropy(simd, &self.sums, total),
            Statistic::DifferenceEntropy => entropy(simd, &self.differences, total),
            Statistic::Dissimilarity => moment::<S, 1>(simd, &self.differences, &ZEROS, total),
            Statistic::DifferenceVariance => {
                let mean = moment::<S, 1>(simd, &self.differences, &ZEROS, total);
                moment::<S, 2>(simd, &self.differences, &mean, total)
            }
            Statistic::ClusterShade => moment::<S, 3>(simd, &self.sums, &self.sum_mean, total),
            Statistic::ClusterProminence => moment::<S, 4>(simd, &self.sums, &self.sum_mean, total),
            Statistic::Entropy | Statistic::Information1 | Statistic::Information2 => {
                let joint = self.joint_entropy(simd, matrix);
                if statistic == Statistic::Entropy {
                    return joint;
                }
                let single = self.single_entropy(simd, matrix);
                each!(simd, joint = joint, single = single => {
                    let shared = (single * 2.0 - joint).max(0.0);
                    let measure = match statistic {
                        Statistic::Information1 => (-shared / single).max(-1.0),
                        _ => (one - exp::<S>(shared * -2.0)).max(0.0).sqrt(),
                    };
                    shared.simd_gt(0.0).select(measure, zero)
                })
            }
        }
    }

    #[inline(always)]
    fn joint_entropy<S: Simd>(&mut self, simd: S, Matrix { cells, total }: &Matrix) -> Run {
        if let Some(known) = self.entropies[0] {
            return known;
        }
        // A cell off the diagonal stands for two cells of the symmetric matrix, which adds a bit.
        let of_triangle = entropy(simd, cells, total);
        *self.entropies[0].insert(each!(simd, entropy = of_triangle, equal = self.differences[0], total = total => {
            ((total - equal) / total).mul_add(LN_2, entropy)
        }))
    }

    #[inline(always)]
    fn single_entropy<S: Simd>(&mut self, simd: S, Matrix { cells, total }: &Matrix) -> Run {
        if let Some(known) = self.entropies[1] {
            return known;
        }
        let mut sum = ZEROS;
        for level in 0..self.levels {
            let ends = add_up(simd, (0..self.levels).map(|other| &cells[triangle_index(level, other)]));
            sum = each!(simd, ends = ends, both = cells[triangle_index(level, level)], sum = sum => {
                (ends + both).mul_add(ln::<S>(ends + both), sum)
            });
        }
        *self.entropies[1].insert(each!(simd, sum = sum, total = total => from_sum::<S>(sum, total * 2.0)))
    }
}

#[inline(always)]
pub fn add_up<'a, S: Simd>(simd: S, runs: impl Iterator<Item = &'a Run>) -> Run {
    let mut sum = ZEROS;
    for run in runs {
        sum = each!(simd, count = run, sum = sum => count + sum);
    }
    sum
}

/// The mean of a power of the distance from `centre`.
#[inline(always)]
fn moment<S: Simd, const POWER: usize>(simd: S, histogram: &[Run], centre: &Run, total: &Run) -> Run {
    let (mut sum, mut bin) = (ZEROS, S::f32s::splat(simd, 0.0));
    for counts in histogram {
        sum = each!(simd, count = counts, centre = centre, sum = sum => {
            let mut term = count;
            for _ in 1..POWER {
                term *= bin - centre;
            }
            term.mul_add(bin - centre, sum)
        });
        bin += 1.0;
    }
    each!(simd, sum = sum, total = total => sum / total)
}

#[inline(always)]
fn energy<S: Simd>(simd: S, Matrix { cells, total }: &Matrix, levels: usize) -> Run {
    let (mut all, mut diagonal) = (ZEROS, ZEROS);
    for counts in cells {
        all = each!(simd, count = counts, sum = all => count.mul_add(count, sum));
    }
    for level in 0..levels {
        diagonal =
            each!(simd, count = cells[triangle_index(level, level)], sum = diagonal => count.mul_add(count, sum));
    }
    each!(simd, all = all, diagonal = diagonal, total = total => (all + diagonal) * 0.5 / (total * total))
}

#[inline(always)]
fn entropy<S: Simd>(simd: S, histogram: &[Run], total: &Run) -> Run {
    let mut sum = ZEROS;
    for counts in histogram {
        // The logarithm of 0 comes out finite, so an empty bin adds nothing.
        sum = each!(simd, count = counts, sum = sum => count.mul_add(ln::<S>(count), sum));
    }
    each!(simd, sum = sum, total = total => from_sum::<S>(sum, total))
}

/// An entropy from the sum of `count * ln(count)`.
#[inline(always)]
fn from_sum<S: Simd>(sum: S::f32s, total: S::f32s) -> S::f32s {
    (total * ln::<S>(total) - sum).max(0.0) / total
}
