//! Haralick's statistics of a run of GLCMs.
//!
//! Most need only the histograms of `i + j` and `|i - j|`. Moments are taken about the mean, and sums are divided last.
//! That avoids catastrophic cancellation in nearly flat windows, and makes flat ones exact.

use std::f32::consts::LN_2;
use std::mem::replace;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::matrix::Matrix;
use crate::compute::cpu::math::{RUN, Run, ZEROS, exp, vectors};
use crate::texture::{Statistic, triangle_index};

/// A window whose variance is below this counts as flat. One differing pair in the largest window gives far more, and
/// rounding error far less.
const FLAT: f32 = 1e-7;

/// `log2(1 + x) / x` from 0 to 1, highest power first. The logarithm is within 3 millionths.
const SERIES: [f32; 6] = [-0.026457768, 0.12345231, -0.2795389, 0.45827112, -0.718282, 1.4425532];

/// Intermediate results that several statistics of a GLCM share.
pub struct Summary {
    levels: usize,
    /// Which of the fields that are computed on demand are up to date.
    known: Known,
    /// The histogram of `i + j`.
    sums: Vec<Run>,
    /// The histogram of `i`, which counts both pixels of a pair.
    marginal: Vec<Run>,
    sum_mean: Run,
    sum_variance: Run,
    inertia: Run,
    /// The entropy of `(i, j)`, and that of `i`.
    joint_entropy: Run,
    marginal_entropy: Run,
}

#[derive(Default)]
struct Known {
    sums: bool,
    joint_entropy: bool,
    marginal_entropy: bool,
}

/// Sets a run to an expression of vectors.
macro_rules! set {
    ($out:expr; $simd:ident, $($name:ident = $run:expr),* => $value:expr) => {
        for at in vectors::<S>() {
            $(let $name = $run.load($simd, at);)*
            let value = $value;
            $out.store::<S>(at, value);
        }
    };
}

impl Summary {
    pub fn new(levels: usize) -> Self {
        Self {
            levels,
            known: Known::default(),
            sums: vec![ZEROS; 2 * levels - 1],
            marginal: vec![ZEROS; levels],
            sum_mean: ZEROS,
            sum_variance: ZEROS,
            inertia: ZEROS,
            joint_entropy: ZEROS,
            marginal_entropy: ZEROS,
        }
    }

    /// Starts on another matrix.
    #[inline(always)]
    pub fn start<S: Simd>(&mut self, simd: S, Matrix { total, differences, moments: [sum, square], .. }: &Matrix) {
        self.known = Known::default();
        weighted(simd, differences, total, |bin| bin * bin, &mut self.inertia);
        for at in vectors::<S>() {
            let (total, sum) = (total.load(simd, at), sum.load(simd, at).cast_signed());
            let mean = sum.to_float::<S::f32s>() / total;
            // Centre both sums on the integer nearest the mean, in exact integer arithmetic, so that the variance does
            // not suffer cancellation.
            let centre: S::i32s = (mean + 0.5).to_int();
            let rest = sum - centre * total.to_int::<S::i32s>();
            let square: S::f32s = (square.load(simd, at).cast_signed() - centre * (sum + rest)).to_float();
            let (rest, reciprocal) = (rest.to_float::<S::f32s>(), total.recip());
            self.sum_mean.store::<S>(at, mean);
            self.sum_variance.store::<S>(at, (square - rest * rest * reciprocal) * reciprocal);
        }
    }

    /// Writes a statistic. Where the matrix has no pair, it means nothing.
    #[inline(always)]
    pub fn statistic<S: Simd>(&mut self, simd: S, matrix: &Matrix, statistic: Statistic, out: &mut Run) {
        let (total, zero, one) = (&matrix.total, S::f32s::splat(simd, 0.0), S::f32s::splat(simd, 1.0));
        if matches!(statistic, Statistic::SumEntropy | Statistic::ClusterShade | Statistic::ClusterProminence) {
            self.find_sums(simd, matrix);
        }
        match statistic {
            // An off-diagonal cell of the triangle is two cells of the symmetric GLCM, each with half its count.
            Statistic::Energy => set!(out; simd, sum = matrix.squares, total = total => sum * 0.5 / (total * total)),
            Statistic::Inertia => set!(out; simd, inertia = self.inertia => inertia),
            Statistic::Correlation => set!(out; simd, along = self.sum_variance, across = self.inertia => {
                (along + across).simd_lt(FLAT).select(one, (along - across) / (along + across))
            }),
            Statistic::Variance => {
                set!(out; simd, along = self.sum_variance, across = self.inertia => (along + across) * 0.25);
            }
            Statistic::Homogeneity => weighted(simd, &matrix.differences, total, |bin| 1.0 / (1.0 + bin * bin), out),
            Statistic::SumAverage => set!(out; simd, mean = self.sum_mean => mean),
            Statistic::Mean => set!(out; simd, mean = self.sum_mean => mean * 0.5),
            Statistic::SumVariance => set!(out; simd, variance = self.sum_variance => variance),
            Statistic::SumEntropy => entropy(simd, &self.sums, total, out),
            Statistic::DifferenceEntropy => entropy(simd, &matrix.differences, total, out),
            Statistic::Dissimilarity => weighted(simd, &matrix.differences, total, |bin| bin, out),
            Statistic::DifferenceVariance => {
                let mut mean = ZEROS;
                weighted(simd, &matrix.differences, total, |bin| bin, &mut mean);
                moment::<S, 2>(simd, &matrix.differences, &mean, total, out);
            }
            Statistic::ClusterShade => moment::<S, 3>(simd, &self.sums, &self.sum_mean, total, out),
            Statistic::ClusterProminence => moment::<S, 4>(simd, &self.sums, &self.sum_mean, total, out),
            Statistic::Entropy => {
                self.find_joint_entropy(simd, matrix);
                set!(out; simd, joint = self.joint_entropy => joint);
            }
            Statistic::Information1 | Statistic::Information2 => {
                self.find_joint_entropy(simd, matrix);
                self.find_marginal_entropy(simd, matrix);
                set!(out; simd, joint = self.joint_entropy, marginal = self.marginal_entropy => {
                    let mutual_information = (marginal * 2.0 - joint).max(0.0);
                    let measure = match statistic {
                        Statistic::Information1 => (-mutual_information / marginal).max(-1.0),
                        _ => (one - exp::<S>(mutual_information * -2.0)).max(0.0).sqrt(),
                    };
                    mutual_information.simd_gt(0.0).select(measure, zero)
                });
            }
        }
    }

    #[inline(always)]
    fn find_sums<S: Simd>(&mut self, simd: S, Matrix { cells, .. }: &Matrix) {
        if !replace(&mut self.known.sums, true) {
            for (sum, out) in self.sums.iter_mut().enumerate() {
                let highs = sum.div_ceil(2)..self.levels.min(sum + 1);
                add_up(simd, highs.map(|high| &cells[high * (high + 1) / 2 + sum - high]), out);
            }
        }
    }

    #[inline(always)]
    fn find_joint_entropy<S: Simd>(&mut self, simd: S, Matrix { cells, total, differences, .. }: &Matrix) {
        if !replace(&mut self.known.joint_entropy, true) {
            entropy(simd, cells, total, &mut self.joint_entropy);
            // An off-diagonal cell is two equal cells of the symmetric GLCM, so each pair in one adds ln 2 to the
            // entropy.
            set!(self.joint_entropy; simd, entropy = self.joint_entropy, equal = differences[0], total = total => {
                ((total - equal) / total).mul_add(LN_2, entropy)
            });
        }
    }

    #[inline(always)]
    fn find_marginal_entropy<S: Simd>(&mut self, simd: S, Matrix { cells, total, .. }: &Matrix) {
        if !replace(&mut self.known.marginal_entropy, true) {
            for (level, out) in self.marginal.iter_mut().enumerate() {
                let others = (0..self.levels).chain([level]);
                add_up(simd, others.map(|other| &cells[triangle_index(level, other)]), out);
            }
            let mut twice = ZEROS;
            set!(twice; simd, total = total => total + total);
            entropy(simd, &self.marginal, &twice, &mut self.marginal_entropy);
        }
    }
}

#[inline(always)]
fn add_up<'a, S: Simd>(simd: S, runs: impl Iterator<Item = &'a Run>, out: &mut Run) {
    let mut sums = zeros(simd);
    for run in runs {
        for (sum, at) in sums.iter_mut().zip(vectors::<S>()) {
            *sum += run.load(simd, at);
        }
    }
    for (sum, at) in sums.into_iter().zip(vectors::<S>()) {
        out.store::<S>(at, sum);
    }
}

/// Sums for the vectors of a run. Unlike a [`Run`], they stay in registers.
#[inline(always)]
fn zeros<S: Simd>(simd: S) -> [S::f32s; RUN / 4] {
    [S::f32s::splat(simd, 0.0); RUN / 4]
}

/// The mean of a function of the bin.
#[inline(always)]
fn weighted<S: Simd>(simd: S, histogram: &[Run], total: &Run, weight: impl Fn(f32) -> f32, out: &mut Run) {
    let (mut sums, mut bin) = (zeros(simd), 0.0);
    for counts in histogram {
        for (vector, at) in vectors::<S>().enumerate() {
            sums[vector] = counts.load(simd, at).mul_add(weight(bin), sums[vector]);
        }
        bin += 1.0;
    }
    for (vector, at) in vectors::<S>().enumerate() {
        out.store::<S>(at, sums[vector] / total.load(simd, at));
    }
}

/// The mean of a power of the distance from `centre`.
#[inline(always)]
fn moment<S: Simd, const POWER: usize>(simd: S, histogram: &[Run], centre: &Run, total: &Run, out: &mut Run) {
    let (mut sums, mut bin) = (zeros(simd), S::f32s::splat(simd, 0.0));
    for counts in histogram {
        for (vector, at) in vectors::<S>().enumerate() {
            let (mut term, distance) = (counts.load(simd, at), bin - centre.load(simd, at));
            for _ in 1..POWER {
                term *= distance;
            }
            sums[vector] = term.mul_add(distance, sums[vector]);
        }
        bin += 1.0;
    }
    for (vector, at) in vectors::<S>().enumerate() {
        out.store::<S>(at, sums[vector] / total.load(simd, at));
    }
}

#[simd]
fn entropy<S: Simd>(simd: S, histogram: &[Run], total: &Run, out: &mut Run) {
    // Two vectors at a time leave enough registers for the logarithm's coefficients.
    for start in (0..RUN / (2 * S::f32s::LEN)).map(|step| step * 2 * S::f32s::LEN) {
        let (places, mut sums) = ([start, start + S::f32s::LEN], [S::f32s::splat(simd, 0.0); 2]);
        for counts in histogram {
            for (sum, &at) in sums.iter_mut().zip(&places) {
                *sum = counts.load(simd, at).mul_add(log2::<S>(counts.load(simd, at)), *sum);
            }
        }
        for (&sum, &at) in sums.iter().zip(&places) {
            let total = total.load(simd, at);
            out.store::<S>(at, (total * log2::<S>(total) - sum).max(0.0) * LN_2 / total);
        }
    }
}

/// A polynomial approximation of log2, with no division, since entropy is most of the work for most sets. It is finite
/// for 0, so an empty bin adds nothing.
#[inline(always)]
fn log2<S: Simd>(count: S::f32s) -> S::f32s {
    const ONE: u32 = 1f32.to_bits();
    let power: S::f32s = ((count.to_bits() - ONE).cast_signed() >> 23).to_float();
    let rest = S::f32s::from_bits((count.to_bits() & 0x007f_ffff) | ONE) - 1.0;
    let [a, b, c, d, e, f] = SERIES;
    let series = rest.mul_add(a, b).mul_add(rest, c).mul_add(rest, d).mul_add(rest, e).mul_add(rest, f);
    series.mul_add(rest, power)
}
