//! Between one lane for each window and one vector for each.

use fearless_simd::{mask32x8, prelude::*, u32x8};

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
