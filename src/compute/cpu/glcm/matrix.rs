//! Unpacks a run of GLCMs to floats, and takes the sums that the statistics need in the same pass.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::windows::{Line, Packed, by_diagonal};
use crate::compute::cpu::math::{RUN, Run, ZEROS};
use crate::texture::triangle_index;

/// The vectors whose sums stay in registers.
const VECTORS: usize = 4;

/// One matrix of each window of a run. Floats hold the counts exactly.
pub struct Matrix {
    /// Where each packed cell lies in the triangle.
    pub order: Vec<usize>,
    /// For each line, `i + j` of its cells and the square of that.
    powers: Vec<[u32; 2]>,
    /// The lower triangle.
    pub cells: Vec<Run>,
    /// The sum of the cells.
    pub total: Run,
    /// The sum of their squares, with those of the diagonal twice.
    pub squares: Run,
    /// The histogram of `|i - j|`.
    pub differences: Vec<Run>,
    /// The sums of `i + j` and of its square, as 32-bit integers.
    pub moments: [Line; 2],
}

impl Matrix {
    /// Without `moments`, they are left at 0.
    pub fn new(levels: usize, moments: bool) -> Self {
        let order: Vec<_> = by_diagonal(levels).map(|(high, low)| triangle_index(high, low)).collect();
        let sums: Vec<u32> = by_diagonal(levels).map(|(high, low)| (high + low) as u32).collect();
        let powers = |sums: &[u32]| [1, 2].map(|power| sums.iter().rfold(0, |word, sum| word << 16 | sum.pow(power)));
        Self {
            powers: sums.chunks(2).filter(|_| moments).map(powers).collect(),
            cells: vec![ZEROS; order.len()],
            order,
            total: ZEROS,
            squares: ZEROS,
            differences: vec![ZEROS; levels],
            moments: [Line::EMPTY; 2],
        }
    }
}

/// Unpacks a pairing's counts into `matrix`. With `POOL` they are added to those already there.
#[simd]
pub fn unpack<S: Simd, const POOL: bool>(simd: S, matrix: &mut Matrix, packed: Packed) {
    let (lanes, levels, zero) = (S::f32s::LEN, matrix.differences.len(), S::f32s::splat(simd, 0.0));
    // The 16-bit multiply-add is signed, so this is subtracted from each count, and its effect is added back through
    // `offsets`.
    const OFFSET: u32 = 0x8000;
    let mut offsets = [0_u32; 2];
    for powers in &matrix.powers {
        for (offset, word) in offsets.iter_mut().zip(powers) {
            *offset = offset.wrapping_add(OFFSET * ((word & 0xffff) + (word >> 16)));
        }
    }
    for start in (0..RUN / (VECTORS * lanes)).map(|step| step * VECTORS * lanes) {
        let (mut squares, mut slots) = ([zero; VECTORS], matrix.order.iter().enumerate());
        for (difference, histogram) in matrix.differences.iter_mut().enumerate() {
            let mut sums = [zero; VECTORS];
            for (slot, &cell) in slots.by_ref().take(levels - difference) {
                let (line, shift, out) = (&packed.lines[slot / 2], slot as u32 % 2 * 16, &mut matrix.cells[cell]);
                for vector in 0..VECTORS {
                    let at = start + vector * lanes;
                    let count: S::f32s = ((line.load(simd, at) >> shift) & 0xffff).cast_signed().to_float();
                    let count = if POOL { count + out.load(simd, at) } else { count };
                    out.store::<S>(at, count);
                    (sums[vector], squares[vector]) = (sums[vector] + count, count.mul_add(count, squares[vector]));
                }
            }
            for vector in 0..VECTORS {
                histogram.store::<S>(start + vector * lanes, sums[vector]);
                if difference == 0 {
                    squares[vector] *= 2.0;
                }
            }
        }
        for (vector, &squares) in squares.iter().enumerate() {
            let at = start + vector * lanes;
            matrix.squares.store::<S>(at, squares);
            let before = if POOL { matrix.total.load(simd, at) } else { zero };
            matrix.total.store::<S>(at, before + packed.total.load(simd, at));
        }
        let mut moments = [[S::u32s::splat(simd, offsets[0]); VECTORS], [S::u32s::splat(simd, offsets[1]); VECTORS]];
        for (line, powers) in packed.lines.iter().zip(&matrix.powers) {
            for (moments, &powers) in moments.iter_mut().zip(powers) {
                for (vector, moment) in moments.iter_mut().enumerate() {
                    let counts: S::i16s = (line.load(simd, start + vector * lanes) ^ (OFFSET << 16 | OFFSET)).bitcast();
                    let powers: S::i16s = S::u32s::splat(simd, powers).bitcast();
                    *moment += counts.pairwise_dot_product(powers).cast_unsigned();
                }
            }
        }
        for (out, moments) in matrix.moments.iter_mut().zip(&moments) {
            for (vector, &moment) in moments.iter().enumerate() {
                let at = start + vector * lanes;
                if POOL { moment + out.load(simd, at) } else { moment }.store_slice(&mut out.0[at..at + lanes]);
            }
        }
    }
}
