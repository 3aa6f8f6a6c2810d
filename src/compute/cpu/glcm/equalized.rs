//! GLCMs of windows that are each histogram-equalized on their own.
//!
//! `thresholds` finds each window's quantization thresholds, `requantize` applies them to its pixels, and `changes`
//! updates the counts from those of the window before. The counts of eight windows at a time are then transposed, so
//! that each window has one SIMD lane. In wide windows, `crossings` requantizes only the pixels that change.

use std::cell::OnceCell;
use std::ops::Range;

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*, u16x16, u32x8};
use fearless_simd_macros::simd;

use super::changes::{GROUP, Ordered, Words};
use super::crossings::{self, Crossings, Sorted, WindowRow};
use super::requantize::{Columns, Levels, requantize};
use super::thresholds::{self, Thresholds};
use super::values::{self, Values};
use super::windows::{Line, Packed, Windows, add_lines, by_diagonal};
use crate::Rect;
use crate::compute::cpu::math::{Aligned, RUN, Run, ZEROS};
use crate::compute::cpu::transpose::square;
use crate::compute::{Bands, Channel, GlcmFeatures, Tile};
use crate::texture::ANGLES;

/// From this side on, finding the pixels that thresholds cross is less work than requantizing the whole window.
const WIDE: usize = 56;

pub struct Equalized<'a> {
    instruction_set: InstructionSet,
    tile: &'a Tile,
    channel: &'a Channel,
    window: usize,
    levels: usize,
    margin: usize,
    /// The distance of each group of four pairings. First-order features come last, at distance 0.
    distances: Vec<usize>,
    values: Values,
    columns: Columns,
    sorted: OnceCell<Sorted>,
    thresholds: Thresholds,
    /// The rows of the block, counted from its first.
    rows: Vec<usize>,
    /// How many of them have been reached.
    reached: usize,
    /// Which of the distances `counter` holds.
    counted: Option<usize>,
    counter: Counter,
}

/// Counts one distance along a run.
struct Counter {
    /// The levels of the current window and of the one before.
    windows: [Levels; 2],
    crossings: Option<Crossings>,
    ordered: Ordered,
    /// The ordered counts of eight windows, and then their transpose, with one window to a lane.
    copies: Aligned<Words>,
    lanes: Aligned<Words>,
    /// For each cell of each line, the two ordered cells that add up to it. One past the last is always 0.
    mirrors: Vec<[usize; 2]>,
    /// By line and angle.
    lines: [Vec<Line>; ANGLES.len()],
    total: Run,
}

impl<'a> Equalized<'a> {
    pub fn new(
        instruction_set: InstructionSet,
        glcm: &GlcmFeatures,
        channel: &'a Channel,
        margin: usize,
        tile: &'a Tile,
    ) -> Self {
        let (window, levels) = (glcm.matrices.window, glcm.matrices.levels);
        // No pair fits at a distance of the window's side or more, so larger distances are clamped to that.
        let distances: Vec<usize> = glcm.matrices.distances.iter().map(|&it| it.min(window)).chain([0]).collect();
        let reach = distances.iter().copied().max().unwrap_or(0);
        let ordered = Ordered::new(levels, window);
        let (stride, none) = (ordered.groups * GROUP, ordered.counts.len() * GROUP);
        let mirrored = |(high, low)| [high * stride + low, if high == low { none } else { low * stride + high }];
        let mirrors: Vec<_> = by_diagonal(levels).map(mirrored).chain([[none; 2]]).collect();
        let counter = Counter {
            windows: [Levels::new(window, reach, 0), Levels::new(window, reach, 0)],
            crossings: (window >= WIDE).then(|| Crossings::new(window, reach)),
            copies: Aligned::zeros(none),
            lanes: Aligned::zeros(none + 1),
            lines: std::array::from_fn(|_| vec![Line::EMPTY; mirrors.len() / 2]),
            ordered,
            mirrors,
            total: ZEROS,
        };
        let (values, columns, sorted, thresholds, rows) = Default::default();
        let (reached, counted) = (0, None);
        Self {
            instruction_set,
            tile,
            channel,
            window,
            levels,
            margin,
            distances,
            values,
            columns,
            sorted,
            thresholds,
            rows,
            reached,
            counted,
            counter,
        }
    }
}

impl Windows for Equalized<'_> {
    fn block_size(&self) -> (usize, usize) {
        // Values of over 8 bits may need a histogram bin for each pixel of the block, so their blocks have fewer rows.
        (if matches!(self.tile.bands, Bands::U8(_)) { 128 } else { 32 }, RUN)
    }

    fn begin(&mut self, rows: &[usize], cols: Range<usize>) {
        let Self { instruction_set, tile, channel, window, levels, margin, ref mut values, ref mut thresholds, .. } =
            *self;
        (self.rows, self.reached) = (rows.iter().map(|row| row - rows[0]).collect(), 0);
        let (side, before) = (window + 2 * margin, window / 2 + margin);
        let (top, left) = ((rows[0] - before) as isize, (cols.start - before) as isize);
        let area = Rect::new(top, left, self.rows[rows.len() - 1] + side, cols.len() - 1 + side);
        self.counter.crossings.iter_mut().for_each(Crossings::forget);
        dispatch!(instruction_set, simd => values::read(simd, values, tile, channel, area, side));
        dispatch!(instruction_set, simd => thresholds::find(simd, thresholds, values, &self.rows, cols.len(), side, levels));
        (self.columns, self.sorted) = (Columns::new(values, margin, cols.len() - 1 + window), OnceCell::new());
    }

    fn next_row(&mut self) {
        (self.reached, self.counted) = (self.reached + 1, None);
    }

    fn matrix(&mut self, _run: usize, wanted: u64, pairing: usize) -> Packed<'_> {
        let (index, counter) = (pairing / ANGLES.len(), &mut self.counter);
        if self.counted.replace(index) != Some(index) {
            let (row, distance) = (self.reached - 1, self.distances[index]);
            let thresholds = &self.thresholds.values[row * (self.levels - 1)..][..self.levels - 1];
            let row = WindowRow { block: &self.columns, thresholds, top: self.rows[row], distance };
            // Sorting the block pays only if many of its windows are wanted.
            let sorted = (counter.crossings.is_some() && wanted.count_ones() as usize > GROUP)
                .then(|| self.sorted.get_or_init(|| Sorted::new(&self.values, self.margin)));
            dispatch!(self.instruction_set, simd => count(simd, counter, row, sorted, wanted));
        }
        let lines = &counter.lines[pairing % ANGLES.len()];
        dispatch!(self.instruction_set, simd => add_lines(simd, lines, &mut counter.total));
        Packed { lines, total: &counter.total }
    }
}

/// Counts the `wanted` windows of a row.
#[simd]
fn count<S: Simd>(simd: S, counter: &mut Counter, row: WindowRow, sorted: Option<&Sorted>, wanted: u64) {
    let Counter { windows: [old, new], crossings, ordered, copies, lanes, mirrors, lines, .. } = counter;
    let (mut old, mut new, mut before) = (old, new, None);
    for first in (0..RUN).step_by(GROUP).filter(|first| (wanted >> first) as u8 != 0) {
        for left in (first..first + GROUP).filter(|left| wanted >> left & 1 == 1) {
            let before = before.replace(left);
            if let Some((crossings, sorted)) = crossings.as_mut().zip(sorted) {
                crossings::advance(simd, crossings, ordered, (row, sorted), left, before);
            } else {
                requantize(simd, row.block, row.thresholds, (row.top, left), 0, new);
                ordered.update(simd, row.distance, old, new, before.map(|before| left - before), None);
                std::mem::swap(&mut old, &mut new);
            }
            for (copies, counts) in copies.as_chunks_mut::<GROUP>().0.iter_mut().zip(&*ordered.counts) {
                copies[left % GROUP] = *counts;
            }
        }
        write_lines(simd, copies, lanes, mirrors, lines, first);
    }
}

/// Transposes the counts of eight windows into the lanes from `first` on, and adds each cell to its mirror image.
#[inline(always)]
fn write_lines<S: Simd>(
    simd: S,
    copies: &[Words],
    lanes: &mut [Words],
    mirrors: &[[usize; 2]],
    lines: &mut [Vec<Line>; ANGLES.len()],
    first: usize,
) {
    for (copies, lanes) in copies.as_chunks::<GROUP>().0.iter().zip(lanes.as_chunks_mut::<GROUP>().0) {
        for angles in 0..2 {
            let mut rows = [u32x8::splat(simd, 0); GROUP];
            for (row, copy) in rows.iter_mut().zip(copies) {
                *row = u32x8::load_array_ref(simd, &copy[angles]);
            }
            for (lanes, column) in lanes.iter_mut().zip(&square(rows)) {
                column.store_array(&mut lanes[angles]);
            }
        }
    }
    for (line, cells) in mirrors.as_chunks::<2>().0.iter().enumerate() {
        for angle in 0..2 {
            let mut sums = [u32x8::splat(simd, 0); 2];
            for (sum, &[cell, mirror]) in sums.iter_mut().zip(cells) {
                let cell: u16x16<S> = u32x8::load_array_ref(simd, &lanes[cell][angle]).bitcast();
                *sum = (cell + u32x8::load_array_ref(simd, &lanes[mirror][angle]).bitcast::<u16x16<S>>()).bitcast();
            }
            let [low, high] = sums;
            ((low & 0xffff) | (high << 16)).store_slice(&mut lines[angle][line].0[first..][..GROUP]);
            ((low >> 16) | (high & 0xffff_0000)).store_slice(&mut lines[angle + 2][line].0[first..][..GROUP]);
        }
    }
}
