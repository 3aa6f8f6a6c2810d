//! The matrix product behind every network layer. Layers are too thin to repay a library's packing.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// Rows of numbers, `stride` apart.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub values: &'a [f32],
    pub stride: usize,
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
    for step in 0..inner {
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
