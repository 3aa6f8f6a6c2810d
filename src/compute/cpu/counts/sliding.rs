//! Counts for levels that are the same in every window, at a cost that does not depend on the window.
//!
//! Each window is kept as its difference from the one on its left. Moving down a row changes that difference by
//! four pairs, one at each corner. A running sum along the row then gives every window's counts.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, Zip, s};

use super::windows::{Matrix, Windows};
use crate::Rect;
use crate::compute::cpu::levels::{self, valid_in};
use crate::compute::cpu::math::{Aligned, RUN, vectors};
use crate::compute::{Counts, LevelPlane, Pairing, Tile};
use crate::texture::Pairs;

/// The level of an invalid pixel.
const INVALID: u8 = u8::MAX;
/// Differences lie in groups of this many columns. In a group, each line holds two cells, column by column.
const GROUP: usize = 16;
const LINE: usize = 2 * GROUP;
/// The bytes of differences that stay in a core's own cache.
const CACHE: usize = 384 << 10;

pub struct Sliding {
    level: Level,
    planes: Planes,
    counters: Vec<Counter>,
    /// The widest block.
    width: usize,
    /// The rows still to come, the next one last.
    rows: Vec<usize>,
    cols: Range<usize>,
    /// The row that the counters hold.
    row: Option<usize>,
    /// The cells of the pairs that enter and leave.
    slots: [Vec<u16>; 2],
    matrix: Matrix,
}

/// What pairs are read from.
struct Planes {
    /// [`INVALID`] where a pixel is.
    levels: Array2<u8>,
    /// For anchored pairs: [`INVALID`] at each position that is not usable, and 0 elsewhere.
    unusable: Option<Array2<u8>>,
    /// From a pixel's row and column in the tile to its window's first in these planes.
    shift: (isize, isize),
}

/// One pairing's counts along a row of windows.
struct Counter {
    pairing: Pairing,
    /// Whether only usable positions count.
    anchored: bool,
    /// The cells of a matrix. One more follows, which counts the pairs that are not valid.
    cells: usize,
    /// The window left of the first, laid out as one column of a group.
    before: Vec<u16>,
    differences: Aligned<u16>,
    /// For each line, the two counts of the last window that was summed.
    carries: Vec<u32>,
}

impl Sliding {
    /// For the windows of the pixels in `area`.
    pub fn new(level: Level, counts: &Counts, plane: &LevelPlane, tile: &Tile, area: Rect) -> Self {
        let (matrices, pairings) = (&counts.matrices, counts.pairings());
        let cells = matrices.cells();
        let width = (CACHE / (2 * cells * pairings.len()) / RUN).clamp(1, area.width.div_ceil(RUN).max(1)) * RUN;
        let of_matrices = 4 * matrices.distances.len();
        let counter = |(index, &pairing)| Counter::new(pairing, index < of_matrices, cells, width);
        Self {
            level,
            planes: Planes::new(level, counts, plane, tile, area),
            counters: pairings.iter().enumerate().map(counter).collect(),
            width,
            rows: Vec::new(),
            cols: 0..0,
            row: None,
            slots: [0, 1].map(|_| vec![0; 1 + width + matrices.window]),
            matrix: Matrix::new(cells),
        }
    }
}

impl Windows for Sliding {
    fn block_size(&self) -> (usize, usize) {
        (usize::MAX, self.width)
    }

    fn begin(&mut self, rows: &[usize], cols: Range<usize>) {
        (self.rows, self.cols, self.row) = (rows.iter().rev().copied().collect(), cols, None);
    }

    fn next_row(&mut self) {
        let row = self.rows.pop().expect("the block has another row");
        let from = self.row.replace(row);
        for counter in &mut self.counters {
            dispatch!(self.level, simd => descend(simd, counter, &self.planes, from, row, &self.cols, &mut self.slots));
        }
    }

    fn matrix(&mut self, run: usize, pairing: usize) -> &Matrix {
        dispatch!(self.level, simd => sum_along(simd, &mut self.counters[pairing], run, &mut self.matrix));
        &self.matrix
    }
}

impl Planes {
    fn new(level: Level, counts: &Counts, plane: &LevelPlane, tile: &Tile, area: Rect) -> Self {
        let matrices = &counts.matrices;
        let covered = area.grown(matrices.reach());
        let mut levels = levels::plane(level, tile, plane, covered);
        let valid = valid_in(tile, covered);
        if let Some(valid) = valid {
            Zip::from(&mut levels).and(valid).for_each(|level, &valid| *level |= valid.wrapping_sub(1));
        }
        let unusable = valid.filter(|_| matrices.pairs == Pairs::Anchored).map(|valid| {
            let positions = area.grown(matrices.window / 2).within(&covered);
            let mut unusable = Array2::zeros(levels.dim());
            for distance in matrices.distances.iter().map(|&distance| distance as isize) {
                let (near, far) = (-(distance / 2), distance - distance / 2);
                for (down, right) in [(near, near), (near, far), (far, near), (far, far)] {
                    let corners = Rect { top: positions.top + down, left: positions.left + right, ..positions };
                    Zip::from(unusable.slice_mut(s![positions.rows(), positions.cols()]))
                        .and(valid.slice(s![corners.rows(), corners.cols()]))
                        .for_each(|unusable: &mut u8, &valid| *unusable |= valid.wrapping_sub(1));
                }
            }
            unusable
        });
        let half = (matrices.window / 2) as isize;
        Self { levels, unusable, shift: (-covered.top - half, -covered.left - half) }
    }

    /// Writes where the cell of each pair lies in a group, for the positions from `(row, col)` rightwards.
    #[inline(always)]
    fn slots(&self, counter: &Counter, (row, col): (usize, usize), slots: &mut [u16]) {
        let start = |(down, right): (isize, isize)| {
            (row as isize + self.shift.0 + down) as usize * self.levels.ncols()
                + (col as isize + self.shift.1 + right) as usize
        };
        let levels = self.levels.as_slice().expect("planes are in standard layout");
        let [left, right] = counter.pairing.ends.map(|end| &levels[start(end)..][..slots.len()]);
        let unusable = self.unusable.as_ref().filter(|_| counter.anchored).and_then(|plane| plane.as_slice());
        let unusable = unusable.map_or(left, |unusable| &unusable[start((0, 0))..][..slots.len()]);
        let spare = counter.cells as u16;
        for (((out, &a), &b), &unusable) in slots.iter_mut().zip(left).zip(right).zip(unusable) {
            let (low, high) = (u16::from(a.min(b)), u16::from(a.max(b).max(unusable)));
            const { assert!(INVALID as usize > *crate::limits::LEVELS.end()) };
            *out = slot((high * (high + 1) / 2 + low).min(spare));
        }
    }
}

/// Where a cell lies in the first column of a group.
#[inline(always)]
fn slot(cell: u16) -> u16 {
    cell / 2 * LINE as u16 + cell % 2
}

impl Counter {
    fn new(pairing: Pairing, anchored: bool, cells: usize, width: usize) -> Self {
        let lines = cells / 2 + 1;
        let (before, differences) = (vec![0; lines * LINE], Aligned::zeros(width / GROUP * lines * LINE));
        Self { pairing, anchored, cells, before, differences, carries: vec![0; lines] }
    }

    /// Adds one row of pairs to the windows and takes another away. Both start left of the first window.
    #[inline(always)]
    fn exchange(&mut self, entering: &[u16], leaving: &[u16], count: usize) {
        #[inline(always)]
        fn shift(counts: &mut [u16], from: u16, to: u16, column: usize) {
            let gained = &mut counts[usize::from(to) + 2 * column];
            *gained = gained.wrapping_add(1);
            let lost = &mut counts[usize::from(from) + 2 * column];
            *lost = lost.wrapping_sub(1);
        }
        let width = self.pairing.width;
        for (&new, &old) in entering[..width].iter().zip(leaving) {
            shift(&mut self.before, old, new, 0);
        }
        for (group, differences) in self.differences.chunks_exact_mut(self.before.len()).enumerate().take(count) {
            let side = |slots: &[u16], start: usize| *slots[group * GROUP + start..].first_chunk::<GROUP>().unwrap();
            let (new_left, new_right) = (side(entering, 0), side(entering, width));
            let (old_left, old_right) = (side(leaving, 0), side(leaving, width));
            for column in 0..GROUP {
                shift(differences, new_left[column], new_right[column], column);
                shift(differences, old_right[column], old_left[column], column);
            }
        }
    }
}

/// Moves a counter's windows down to row `to`.
#[simd]
fn descend<S: Simd>(
    _: S,
    counter: &mut Counter,
    planes: &Planes,
    from: Option<usize>,
    to: usize,
    cols: &Range<usize>,
    [entering, leaving]: &mut [Vec<u16>; 2],
) {
    let Pairing { height, width, .. } = counter.pairing;
    if height == 0 {
        return;
    }
    let (positions, groups) = (cols.len() + width, cols.len().div_ceil(GROUP));
    let spare = slot(counter.cells as u16);
    // The window left of the first has a column that no other reads, so its pairs can all be invalid.
    (entering[0], leaving[0]) = (spare, spare);
    match from.filter(|from| to - from < height) {
        Some(from) => {
            for row in from..to {
                planes.slots(counter, (row + height, cols.start), &mut entering[1..positions]);
                planes.slots(counter, (row, cols.start), &mut leaving[1..positions]);
                counter.exchange(entering, leaving, groups);
            }
        }
        None => {
            // Starts from windows that are full of invalid pairs, and replaces them row by row.
            counter.differences[..groups * counter.before.len()].fill(0);
            counter.before.fill(0);
            counter.before[usize::from(spare)] = (height * width) as u16;
            leaving.fill(spare);
            for row in to..to + height {
                planes.slots(counter, (row, cols.start), &mut entering[1..positions]);
                counter.exchange(entering, leaving, groups);
            }
        }
    }
    for (carry, line) in counter.carries.iter_mut().zip(counter.before.chunks_exact(LINE)) {
        *carry = bytemuck::cast([line[0], line[1]]);
    }
}

/// Sums a run's differences into counts.
#[simd]
fn sum_along<S: Simd>(simd: S, counter: &mut Counter, run: usize, matrix: &mut Matrix) {
    let group = counter.before.len();
    let (first, rest) = counter.differences[run * (RUN / GROUP) * group..].split_at(group);
    let groups = [first, &rest[..group], &rest[group..][..group], &rest[2 * group..][..group]];
    let (lanes, Matrix { cells, total }) = (S::u32s::LEN, matrix);
    let mut spare = super::windows::ZEROS;
    for (line, carry) in counter.carries.iter_mut().enumerate() {
        let [even, odd] = match cells.get_mut(2 * line..).unwrap_or_default() {
            [even, odd, ..] => [even, odd],
            [even] => [even, &mut *total],
            [] => [&mut *total, &mut spare],
        };
        let mut before: S::u16s = S::u32s::splat(simd, *carry).bitcast();
        for at in vectors::<S>() {
            let start = line * LINE + 2 * (at % GROUP);
            let sums = running_sums::<S>(S::u16s::from_slice(simd, &groups[at / GROUP][start..start + 2 * lanes]));
            let counts: S::u32s = (sums + before).bitcast();
            before += S::u32s::splat(simd, sums.bitcast::<S::u32s>()[lanes - 1]).bitcast::<S::u16s>();
            even.store::<S>(at, (counts & 0xffff).bitcast::<S::i32s>().to_float());
            odd.store::<S>(at, (counts >> 16).bitcast::<S::i32s>().to_float());
        }
        *carry = before.bitcast::<S::u32s>()[0];
    }
    let positions = (counter.pairing.height * counter.pairing.width) as f32;
    for invalid in &mut total.0 {
        *invalid = positions - *invalid;
    }
}

/// The running sums of the even lanes, and those of the odd ones.
#[inline(always)]
fn running_sums<S: Simd>(mut sums: S::u16s) -> S::u16s {
    sums += sums.bitcast::<S::u32s>().shift_elements_right::<1>(0).bitcast::<S::u16s>();
    sums += sums.bitcast::<S::u32s>().shift_elements_right::<2>(0).bitcast::<S::u16s>();
    if S::u32s::LEN > 4 {
        sums += sums.bitcast::<S::u32s>().shift_elements_right::<4>(0).bitcast::<S::u16s>();
    }
    if S::u32s::LEN > 8 {
        sums += sums.bitcast::<S::u32s>().shift_elements_right::<8>(0).bitcast::<S::u16s>();
    }
    sums
}
