//! Between one lane for each window and one vector for each.

use fearless_simd::{prelude::*, u32x8, u64x4};

/// Transposes a square of words.
#[inline(always)]
pub fn square<S: Simd>(rows: [u32x8<S>; 8]) -> [u32x8<S>; 8] {
    let (mut pairs, mut fours, mut columns) = (rows, rows, rows);
    for row in [0, 2, 4, 6] {
        let (a, b) = (rows[row], rows[row + 1]);
        pairs[row] = u32x8::load_array(a.simd, [a[0], b[0], a[1], b[1], a[4], b[4], a[5], b[5]]);
        pairs[row + 1] = u32x8::load_array(a.simd, [a[2], b[2], a[3], b[3], a[6], b[6], a[7], b[7]]);
    }
    for (from, to) in [(0, 0), (1, 2), (4, 4), (5, 6)] {
        let (a, b): (u64x4<S>, u64x4<S>) = (pairs[from].bitcast(), pairs[from + 2].bitcast());
        fours[to] = u64x4::load_array(a.simd, [a[0], b[0], a[2], b[2]]).bitcast();
        fours[to + 1] = u64x4::load_array(a.simd, [a[1], b[1], a[3], b[3]]).bitcast();
    }
    for column in 0..4 {
        let ((a, b), (c, d)) = (fours[column].split(), fours[column + 4].split());
        (columns[column], columns[column + 4]) = (a.combine(c), b.combine(d));
    }
    columns
}
