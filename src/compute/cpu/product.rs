//! A register-blocked matrix product (GEMM) for network layers. They are so narrow that a BLAS library would spend more
//! on packing its operands than it saves.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::math::{RUN, Run};

/// How far the inner loop is unrolled for a result that is one vector wide.
const UNROLL: usize = 4;
/// How many rows ahead the left operand is prefetched.
const PREFETCH_ROWS: usize = 32;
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
        // Each panel has at least eight independent accumulators, to hide the latency of a multiply-add, and no more
        // than fit in registers.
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
            rows if rows >= ROWS => micro_kernel::<S, ROWS, VECTORS>(simd, sizes.inner, left, right, out, stride),
            2.. => micro_kernel::<S, 2, VECTORS>(simd, sizes.inner, left, right, out, stride),
            _ => micro_kernel::<S, 1, VECTORS>(simd, sizes.inner, left, right, out, stride),
        };
    }
    VECTORS * S::f32s::LEN
}

/// The micro-kernel: computes the part of the result that fits in registers, and returns its number of rows.
#[inline(always)]
fn micro_kernel<S: Simd, const ROWS: usize, const VECTORS: usize>(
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
    // With one vector to a row, addressing the left operand is most of the work, so the inner loop is unrolled.
    let unrolled = if VECTORS == 1 { inner / UNROLL } else { 0 };
    for group in 0..unrolled {
        for line in (0..ROWS * UNROLL).step_by(CACHE_LINE) {
            prefetch(left.values, PREFETCH_ROWS * left.stride + group * ROWS * UNROLL + line);
        }
        let mut lines = [S::f32s::splat(simd, 0.0); UNROLL];
        for (step, line) in (group * UNROLL..).zip(&mut lines) {
            *line = S::f32s::from_slice(simd, &right.values[step * right.stride..][..lanes]);
        }
        for (sums, factors) in sums.iter_mut().zip(factors) {
            for (line, &factor) in lines.iter().zip(&factors.as_chunks::<UNROLL>().0[group]) {
                sums[0] = line.mul_add(factor, sums[0]);
            }
        }
    }
    for step in unrolled * UNROLL..inner {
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

/// Prefetches `values[at]`. The hardware prefetcher does not follow reads along eight rows at once, so a narrow first
/// layer would otherwise spend 40% of its training time waiting for memory.
#[inline(always)]
fn prefetch(values: &[f32], at: usize) {
    let _place = values.as_ptr().wrapping_add(at);
    // SAFETY: every x86-64 processor has the instruction, and it reads nothing, so any address will do.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_place.cast());
    }
}
