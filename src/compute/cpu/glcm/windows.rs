//! The packed form of GLCM counts, and the interface that `sliding` and `equalized` both implement.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::compute::cpu::math::{RUN, Run, vectors};

/// The level of an invalid pixel.
pub const INVALID: u8 = u8::MAX;
const _: () = assert!(INVALID as usize > *crate::limits::LEVELS.end());

/// Two cells of each window of a run: the first in the low half of a word, and the second in the high half.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Line(pub [u32; RUN]);

impl Line {
    pub const EMPTY: Self = Self([0; RUN]);

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, at: usize) -> S::u32s {
        S::u32s::from_slice(simd, &self.0[at..at + S::u32s::LEN])
    }

    /// Both cells, as floats.
    #[inline(always)]
    pub fn cells<S: Simd>(&self, simd: S, at: usize) -> [S::f32s; 2] {
        let words = self.load(simd, at);
        [(words & 0xffff).cast_signed().to_float(), (words >> 16).cast_signed().to_float()]
    }
}

/// One pairing's GLCM for each window of a run, as packed 16-bit counts.
#[derive(Clone, Copy)]
pub struct Packed<'a> {
    /// The cells in the order of [`by_diagonal`].
    pub lines: &'a [Line],
    /// The sum of the cells.
    pub total: &'a Run,
}

/// The higher and the lower level of each cell, from the diagonal outwards. Cells that are next to each other in this
/// order hold counts of a similar size.
pub fn by_diagonal(levels: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..levels).flat_map(move |difference| (0..levels - difference).map(move |low| (low + difference, low)))
}

/// Writes the sum of each window's cells.
#[inline(always)]
pub fn add_lines<S: Simd>(simd: S, lines: &[Line], total: &mut Run) {
    let mut sum = Line::EMPTY;
    for line in lines {
        for (sum, cells) in sum.0.iter_mut().zip(&line.0) {
            *sum = sum.wrapping_add(*cells);
        }
    }
    for at in vectors::<S>() {
        let [first, second] = sum.cells(simd, at);
        total.store::<S>(at, first + second);
    }
}

/// Counts the pairs in windows, a block at a time. Rows and columns are those of the windows' pixels in the tile.
pub trait Windows {
    /// The most rows and columns that a block may span.
    fn block_size(&self) -> (usize, usize);

    /// Starts on a block. Its rows are in rising order.
    fn begin(&mut self, rows: &[usize], cols: Range<usize>);

    /// Moves to the block's next row.
    fn next_row(&mut self);

    /// A pairing's matrices for one run of the row. Each pairing must be asked once for each run, from left to right.
    /// A window whose bit is not set in `wanted` may hold any counts.
    fn matrix(&mut self, run: usize, wanted: u64, pairing: usize) -> Packed<'_>;
}
