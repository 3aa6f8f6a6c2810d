//! The matrix product behind every network layer. Layers are too thin to repay a library's packing.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::math::{RUN, Run};

/// The terms that a narrow product takes at a time.
const STEPS: usize = 4;
/// It asks for the left side's rows this many ahead.
const AHEAD: usize = 32;
/// The numbers in a cache line.
const CACHE_LINE: usize = 16;

/// Rows of numbers, `stride` apart.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub values: &'a [f32],
    pub stride: usize,
}

impl<'a> Rows<'a> {
    /// Each run as a row.
    #[inline(always)]
    pub fn of_runs(runs: &'a [Run]) -> Self {
        Self { values: bytemuck::cast_slice(runs), stride: RUN }
    }
}

/// The sizes of a product: `rows` by `inner`, times `inner` by `columns`.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub rows: usize,
    pub inner: usize,
    /// Rounded up to whole vectors: the right side and the result need room for a multiple of 16.
    pub columns: usize,
}

/// Adds `left` times `right` to `out`, whose rows are `stride` apart. Each sum runs in the order of `inner`.
#[simd]
pub fn add_product<S: Simd>(simd: S, sizes: Sizes, left: Rows, right: Rows, out: &mut [f32], stride: usize) {
    let lanes = S::f32s::LEN;
    let mut column = 0;
    while column < sizes.columns {
        let right = Rows { values: &right.values[column..], ..right };
        let out = &mut out[column..];
        // Each panel keeps at least eight sums in flight, within the registers of its instruction set.
        column += match (sizes.columns - column).div_ceil(lanes) {
            4.. if lanes == 16 => panel::<S, 4, 4>(simd, sizes, left, right, out, stride),
            3 | 5.. => panel::<S, 4, 3>(simd, sizes, left, right, out, stride),
            2.. => panel::<S, 4, 2>(simd, sizes, left, right, out, stride),
            _ => panel::<S, 8, 1>(simd, sizes, left, right, out, stride),
        };
    }
}

/// All rows of `VECTORS` vectors of columns. Returns how many columns that is.
#[inline(always)]
fn panel<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    sizes: Sizes,
    left: Rows,
    right: Rows,
    out: &mut [f32],
    stride: usize,
) -> usize {
    let mut row = 0;
    while row < sizes.rows {
        let left = Rows { values: &left.values[row * left.stride..], ..left };
        let out = &mut out[row * stride..];
        row += match sizes.rows - row {
            rows if rows >= ROWS => patch::<S, ROWS, VECTORS>(simd, sizes.inner, left, right, out, stride),
            2.. => patch::<S, 2, VECTORS>(simd, sizes.inner, left, right, out, stride),
            _ => patch::<S, 1, VECTORS>(simd, sizes.inner, left, right, out, stride),
        };
    }
    VECTORS * S::f32s::LEN
}

/// The part of the result that fits in registers. Returns its rows.
#[inline(always)]
fn patch<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    inner: usize,
    left: Rows,
    right: Rows,
    out: &mut [f32],
    stride: usize,
) -> usize {
    let lanes = S::f32s::LEN;
    let mut factors = [&left.values[..inner]; ROWS];
    let mut sums = [[S::f32s::splat(simd, 0.0); VECTORS]; ROWS];
    for (row, factors) in factors.iter_mut().enumerate() {
        *factors = &left.values[row * left.stride..][..inner];
    }
    // With one vector to a row, finding the factors is most of the work, so each row gives several at a time.
    let leaps = if VECTORS == 1 { inner / STEPS } else { 0 };
    for leap in 0..leaps {
        for line in (0..ROWS * STEPS).step_by(CACHE_LINE) {
            prefetch(left.values, AHEAD * left.stride + leap * ROWS * STEPS + line);
        }
        let mut lines = [S::f32s::splat(simd, 0.0); STEPS];
        for (step, line) in (leap * STEPS..).zip(&mut lines) {
            *line = S::f32s::from_slice(simd, &right.values[step * right.stride..][..lanes]);
        }
        for (sums, factors) in sums.iter_mut().zip(factors) {
            for (line, &factor) in lines.iter().zip(&factors.as_chunks::<STEPS>().0[leap]) {
                sums[0] = line.mul_add(factor, sums[0]);
            }
        }
    }
    for step in leaps * STEPS..inner {
        let line = &right.values[step * right.stride..][..VECTORS * lanes];
        for (sums, factors) in sums.iter_mut().zip(factors) {
            let factor = S::f32s::splat(simd, factors[step]);
            for (sum, values) in sums.iter_mut().zip(line.chunks_exact(lanes)) {
                *sum = S::f32s::from_slice(simd, values).mul_add(factor, *sum);
            }
        }
    }
    for (row, sums) in sums.iter().enumerate() {
        for (&sum, out) in sums.iter().zip(out[row * stride..][..VECTORS * lanes].chunks_exact_mut(lanes)) {
            (sum + S::f32s::from_slice(simd, out)).store_slice(out);
        }
    }
    ROWS
}

/// Asks for `values[at]` ahead of its use. A thin first layer otherwise waits for memory 40% of its training time:
/// the processor does not foresee reads that run along eight rows at once.
#[inline(always)]
fn prefetch(values: &[f32], at: usize) {
    let _place = values.as_ptr().wrapping_add(at);
    // SAFETY: every x86-64 processor has the instruction, and it reads nothing, so any address will do.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_place.cast());
    }
}
