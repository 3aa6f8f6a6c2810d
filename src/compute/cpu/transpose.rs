//! SIMD transposes, between runs (one lane for each pixel) and feature vectors (one row for each pixel).

use std::ops::Range;

use fearless_simd::{Level as InstructionSet, dispatch, f32x4, mask32x8, prelude::*, u32x8};
use ndarray::ArrayView2;

use super::math::{RUN, Run, ZEROS};
use super::product::Rows;

/// Transposes `features`, which is pixels by features, one run of pixels at a time. `take` gets a run for each feature,
/// and the range of those pixels.
pub fn for_each_run(
    instruction_set: InstructionSet,
    features: ArrayView2<f32>,
    mut take: impl FnMut(&[Run], Range<usize>),
) {
    let (values, (count, width)) = (features.to_slice().expect("features are in standard layout"), features.dim());
    let mut runs = vec![ZEROS; width];
    for pixels in (0..count).step_by(RUN).map(|start| start..count.min(start + RUN)) {
        let (from, to) = (Rows { values: &values[pixels.start * width..], stride: width }, &mut runs[..]);
        dispatch!(instruction_set, simd => transpose_squares(simd, from, (pixels.len(), width), bytemuck::cast_slice_mut(to), RUN));
        take(&runs, pixels);
    }
}

/// Writes each column of `from` as a row of `out`. Those are `stride` apart.
#[inline(always)]
pub fn transpose(from: Rows, (rows, columns): (usize, usize), out: &mut [f32], stride: usize) {
    for column in 0..columns {
        for (row, out) in out[column * stride..][..rows].iter_mut().enumerate() {
            *out = from.values[row * from.stride + column];
        }
    }
}

/// The same, in squares of four by four where they fit.
#[inline(always)]
pub fn transpose_squares<S: Simd>(
    simd: S,
    from: Rows,
    (rows, columns): (usize, usize),
    out: &mut [f32],
    stride: usize,
) {
    let (height, width) = (rows / 4 * 4, columns / 4 * 4);
    for left in (0..width).step_by(4) {
        for top in (0..height).step_by(4) {
            let row = |row: usize| f32x4::from_slice(simd, &from.values[(top + row) * from.stride + left..][..4]);
            let (even, odd) = (row(0).interleave(row(2)), row(1).interleave(row(3)));
            let ((a, b), (c, d)) = (even.0.interleave(odd.0), even.1.interleave(odd.1));
            for (column, values) in (left..).zip([a, b, c, d]) {
                values.store_slice(&mut out[column * stride + top..][..4]);
            }
        }
    }
    for (top, left, size) in [(height, 0, (rows - height, width)), (0, width, (rows, columns - width))] {
        if size.0 * size.1 > 0 {
            let rest = Rows { values: &from.values[top * from.stride + left..], ..from };
            transpose(rest, size, &mut out[left * stride + top..], stride);
        }
    }
}

/// Transposes the square of words in the lower halves, and that in the upper halves.
#[inline(always)]
pub fn within_halves<S: Simd>([a, b, c, d]: [u32x8<S>; 4]) -> [u32x8<S>; 4] {
    let ((a, b), (c, d)) = (interleave_halves(a, b), interleave_halves(c, d));
    let ((a, c), (b, d)) = (exchange_quarters(a, c), exchange_quarters(b, d));
    [a, c, b, d]
}

/// In each half: both lower pairs of words, and both upper pairs.
#[inline(always)]
fn exchange_quarters<S: Simd>(a: u32x8<S>, b: u32x8<S>) -> (u32x8<S>, u32x8<S>) {
    let lower = mask32x8::from_bitmask(a.simd, 0x33);
    (lower.select(a, b.slide_within_blocks::<2>(b)), lower.select(a.slide_within_blocks::<2>(a), b))
}

#[inline(always)]
fn interleave_halves<S: Simd>(a: u32x8<S>, b: u32x8<S>) -> (u32x8<S>, u32x8<S>) {
    let (lower, upper) = a.interleave(b);
    exchange_halves(lower, upper)
}

/// Both lower halves, and both upper halves.
#[inline(always)]
fn exchange_halves<S: Simd>(a: u32x8<S>, b: u32x8<S>) -> (u32x8<S>, u32x8<S>) {
    let (a, b) = (a.split(), b.split());
    (a.0.combine(b.0), a.1.combine(b.1))
}

/// Transposes a square of words.
#[inline(always)]
pub fn square<S: Simd>(rows: [u32x8<S>; 8]) -> [u32x8<S>; 8] {
    let [a, b, c, d, e, f, g, h] = rows;
    let (upper, lower, mut columns) = (within_halves([a, b, c, d]), within_halves([e, f, g, h]), rows);
    for column in 0..4 {
        (columns[column], columns[column + 4]) = exchange_halves(upper[column], lower[column]);
    }
    columns
}
