//! Counts for levels that are the same in every window, at a cost that does not depend on the window.
//!
//! Moving down a row changes a window's counts. That change differs from the change on its left by four pairs, one at
//! each corner, so a running sum along the row gives it for every window. Pairs are compared with four cells at a
//! time, each in a byte of its window's lane, so nothing is scattered.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*, u8x32, u16x16, u32x8};
use fearless_simd_macros::simd;

use super::pairs::{NO_CELL, Planes};
use super::windows::{Line, Packed, Windows, ZEROS, add_lines};
use crate::Rect;
use crate::compute::cpu::math::{RUN, Run};
use crate::compute::{Counts, LevelPlane, Pairing, Tile};
use crate::texture::ANGLES;

/// The bytes of counts that stay in a core's own cache.
const CACHE: usize = 160 << 10;
/// The windows in a vector.
const LANES: usize = 8;
/// A running sum over this many windows fits a byte.
const STRETCH: usize = 32;
/// The cells that a byte tells apart, in fours. Its largest value stands for any other.
const PAGE: usize = 63;

pub struct Sliding {
    level: Level,
    planes: Planes,
    counters: Vec<Counter>,
    /// The widest block.
    width: usize,
    /// The rows still to come, the next one last.
    rows: Vec<usize>,
    step: Step,
}

/// A move down to a row of windows.
#[derive(Clone, Copy, Default)]
struct Step {
    /// The row that the counters hold.
    from: Option<usize>,
    to: usize,
    /// The block's first column.
    left: usize,
}

/// One pairing's counts along a row of windows.
struct Counter {
    pairing: Pairing,
    /// Whether only usable positions count.
    anchored: bool,
    /// The lines of a matrix.
    lines: usize,
    /// By run, then four cells at a time.
    counts: Vec<[Line; 2]>,
    total: Run,
    /// How the cells change in the window left of the run, and in the run's last.
    changes: [Vec<[u16; 4]>; 2],
}

/// For each window of a run, the cell of one pair in all four bytes.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Corner([u32; RUN]);

impl Sliding {
    /// For the windows of the pixels in `area`.
    pub fn new(level: Level, counts: &Counts, plane: &LevelPlane, tile: &Tile, area: Rect) -> Self {
        let (cells, pairings) = (counts.matrices.cells(), counts.pairings());
        let fours = cells.div_ceil(4);
        let runs =
            (CACHE / (fours * size_of::<[Line; 2]>() * pairings.len())).clamp(1, area.width.div_ceil(RUN).max(1));
        let counter = |(index, &pairing): (usize, &Pairing)| Counter {
            pairing,
            anchored: index < ANGLES.len() * counts.matrices.distances.len(),
            lines: cells.div_ceil(2),
            counts: vec![[Line::EMPTY; 2]; runs * fours],
            total: Run([(pairing.height * pairing.width) as f32; RUN]),
            changes: [vec![[0; 4]; fours], vec![[0; 4]; fours]],
        };
        Self {
            level,
            planes: Planes::new(level, counts, plane, tile, area),
            counters: pairings.iter().enumerate().map(counter).collect(),
            width: runs * RUN,
            rows: Vec::new(),
            step: Step::default(),
        }
    }
}

impl Windows for Sliding {
    fn block_size(&self) -> (usize, usize) {
        (usize::MAX, self.width)
    }

    fn begin(&mut self, rows: &[usize], cols: Range<usize>) {
        self.rows = rows.iter().rev().copied().collect();
        self.step = Step { from: None, to: usize::MAX, left: cols.start };
    }

    fn next_row(&mut self) {
        let to = self.rows.pop().expect("the block has another row");
        self.step = Step { from: Some(self.step.to).filter(|&from| from < to), to, ..self.step };
    }

    fn matrix(&mut self, run: usize, _wanted: u64, pairing: usize) -> Packed<'_> {
        let counter = &mut self.counters[pairing];
        dispatch!(self.level, simd => descend(simd, counter, &self.planes, self.step, run));
        let lines = counter.counts[run * counter.changes[0].len()..].as_flattened();
        Packed { lines: &lines[..counter.lines], total: &counter.total }
    }
}

/// Moves one run of a counter's windows down.
#[simd]
fn descend<S: Simd>(simd: S, counter: &mut Counter, planes: &Planes, step: Step, run: usize) {
    let Counter { ref pairing, anchored, ref mut counts, ref mut total, changes: [ref mut left, ref mut last], .. } =
        *counter;
    let counts = &mut counts[run * left.len()..][..left.len()];
    // Windows that share no row with those before start empty, and rows only enter.
    let from = step.from.filter(|from| step.to - from < pairing.height);
    let rows = from.map_or(pairing.height, |from| step.to - from);
    let entering = planes.before_window(step.to + pairing.height - rows, step.left);
    let leaving = from.map(|from| planes.before_window(from, step.left));
    if from.is_none() {
        counts.fill([Line::EMPTY; 2]);
    }
    if run == 0 {
        last.fill([0; 4]);
        for (first, change) in [(Some(entering), 1), (leaving, u16::MAX)] {
            for row in first.map_or(0..0, |first| first..first + rows * planes.stride).step_by(planes.stride) {
                for col in (0..pairing.width).step_by(RUN) {
                    for &cell in planes.cells(pairing, anchored, row + col).iter().take(pairing.width - col) {
                        if let Some(count) = last.as_flattened_mut().get_mut(usize::from(cell)) {
                            *count = count.wrapping_add(change);
                        }
                    }
                }
            }
        }
    }
    std::mem::swap(left, last);
    last.fill([0; 4]);
    for offset in (0..rows).map(|row| row * planes.stride + run * RUN) {
        let new = entering + offset;
        let cells = [
            planes.cells(pairing, anchored, new + pairing.width),
            planes.cells(pairing, anchored, new),
            if let Some(old) = leaving { planes.cells(pairing, anchored, old + offset) } else { [NO_CELL; RUN] },
            match leaving {
                Some(old) => planes.cells(pairing, anchored, old + offset + pairing.width),
                None => [NO_CELL; RUN],
            },
        ];
        for (page, counts) in counts.chunks_mut(PAGE).enumerate() {
            let corners = corners(simd, &cells, (4 * page * PAGE) as u16);
            exchange(simd, &corners, counts, &mut left[page * PAGE..], &mut last[page * PAGE..]);
        }
    }
    if !planes.all_valid {
        *total = ZEROS;
        add_lines(simd, counts.as_flattened(), total);
    }
}

/// The cells, counted from `first`.
#[inline(always)]
fn corners<S: Simd>(simd: S, cells: &[[u16; RUN]; 4], first: u16) -> [Corner; 4] {
    let mut corners = [Corner([0; RUN]); 4];
    for (corner, cells) in corners.iter_mut().zip(cells) {
        for (corner, cells) in corner.0.chunks_exact_mut(2 * LANES).zip(cells.chunks_exact(2 * LANES)) {
            let bytes = (u16x16::from_slice(simd, cells) - first).min(0xff);
            let twice = bytes | (bytes << 8);
            let (low, high) = twice.interleave(twice);
            low.bitcast::<u32x8<S>>().store_slice(&mut corner[..LANES]);
            high.bitcast::<u32x8<S>>().store_slice(&mut corner[LANES..]);
        }
    }
    corners
}

/// Exchanges one row of pairs for another. Of the `corners`, the first and the third add to a window's change.
/// The change on the `left` is used up, and that of the run's last window is added to `last`.
#[inline(always)]
fn exchange<S: Simd>(
    simd: S,
    corners: &[Corner; 4],
    counts: &mut [[Line; 2]],
    left: &mut [[u16; 4]],
    last: &mut [[u16; 4]],
) {
    // Sums start from the middle of a byte, so they widen without a sign.
    const MIDDLE: u8 = 128;
    // A lane's even bytes go to the first line.
    let mut cells: u8x32<S> = u32x8::splat(simd, u32::from_le_bytes([0, 2, 1, 3])).bitcast();
    for ((lines, left), last) in counts.iter_mut().zip(left).zip(last) {
        let [first, second]: [u32; 2] = bytemuck::cast(std::mem::take(left));
        let mut carries: [u16x16<S>; 2] = [u32x8::splat(simd, first).bitcast(), u32x8::splat(simd, second).bitcast()];
        for start in [0, STRETCH] {
            let bases = [carries[0] - u16::from(MIDDLE), carries[1] - u16::from(MIDDLE)];
            let mut running = Running::new(simd, MIDDLE);
            for at in [0, 1, 2, 3].map(|vector| start + vector * LANES) {
                // A match is -1.
                let gained = matches(simd, &corners[0], at, cells) + matches(simd, &corners[2], at, cells);
                let lost = matches(simd, &corners[1], at, cells) + matches(simd, &corners[3], at, cells);
                let sums: u16x16<S> = running.next(lost - gained).bitcast();
                carries = [(sums & 0xff) + bases[0], (sums >> 8) + bases[1]];
                for (line, change) in lines.iter_mut().zip(carries) {
                    let line = &mut line.0[at..at + LANES];
                    let counts = u32x8::from_slice(simd, line).bitcast::<u16x16<S>>() + change;
                    counts.bitcast::<u32x8<S>>().store_slice(line);
                }
            }
            for carry in &mut carries {
                *carry = u32x8::splat(simd, carry.bitcast::<u32x8<S>>()[LANES - 1]).bitcast();
            }
        }
        for (last, change) in last.iter_mut().zip([carries[0][0], carries[0][1], carries[1][0], carries[1][1]]) {
            *last = last.wrapping_add(change);
        }
        cells += 4;
    }
}

#[inline(always)]
fn matches<S: Simd>(simd: S, corner: &Corner, at: usize, cells: u8x32<S>) -> u8x32<S> {
    u32x8::from_slice(simd, &corner.0[at..at + LANES]).bitcast::<u8x32<S>>().simd_eq(cells).to_vector().bitcast()
}

/// Running sums over lanes of four bytes, from one vector to the next.
struct Running<S: Simd> {
    /// For each half of the last vector: its own sum, and the sum of all before it.
    halves: u8x32<S>,
    before: u8x32<S>,
}

impl<S: Simd> Running<S> {
    #[inline(always)]
    fn new(simd: S, start: u8) -> Self {
        Self { halves: u8x32::splat(simd, 0), before: u8x32::splat(simd, start) }
    }

    #[inline(always)]
    fn next(&mut self, mut sums: u8x32<S>) -> u8x32<S> {
        let zero = u8x32::splat(sums.simd, 0);
        sums += zero.slide_within_blocks::<12>(sums);
        sums += zero.slide_within_blocks::<8>(sums);
        let halves = sums.swizzle_dyn_within_blocks(u32x8::splat(sums.simd, 0x0f0e_0d0c).bitcast::<u8x32<S>>());
        self.before += self.halves + self.halves.slide::<16>(halves);
        self.halves = halves;
        sums + self.before
    }
}
