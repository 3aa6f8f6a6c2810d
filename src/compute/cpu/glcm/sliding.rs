//! Sliding-window GLCMs for fixed grey levels, at a cost for each pixel that does not depend on the window's size.
//!
//! Moving a window down adds one row of pairs and removes another. That change differs from the change of the window on
//! its left by only four pairs, one at each corner, so a prefix sum along the row gives it for every window. Pairs are
//! one-hot encoded by SIMD comparison with four cell numbers at a time, which avoids scattered increments.

use std::ops::Range;

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*, u8x32, u16x16, u32x8};
use fearless_simd_macros::simd;

use super::pairs::Planes;
use super::windows::{Line, Packed, Windows, add_lines};
use crate::Rect;
use crate::compute::cpu::math::{RUN, Run};
use crate::compute::cpu::transpose::within_halves;
use crate::compute::{GlcmFeatures, LevelPlane, Pairing, Tile};
use crate::texture::ANGLES;

/// The bytes of counts in one block of windows, chosen to fit a core's L2 cache.
const CACHE: usize = 160 << 10;
/// The windows in a vector.
const LANES: usize = 8;
/// The windows in one prefix sum, called a segment. Over this many, the sum fits in a byte.
const SEGMENT: usize = 32;
/// Prefix sums are biased by this, so that negative ones can be widened as unsigned bytes.
const BIAS: u8 = 128;
/// Cell numbers are bytes, so cells are handled in pages of this many groups of four. 255 means a cell outside the
/// page.
const PAGE: usize = 63;

pub struct Sliding {
    instruction_set: InstructionSet,
    planes: Planes,
    counters: Vec<Counter>,
    /// The widest block.
    width: usize,
    /// The rows still to come, the next one last.
    rows: Vec<usize>,
    step: Step,
    scratch: Box<Scratch>,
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

/// Four bytes for each window of a segment, in four vectors.
type Segment = [[u8; 32]; 4];

/// Buffers for one segment.
#[repr(align(64))]
struct Scratch {
    /// The cell of each corner's pair, in all four bytes. The first vector has the windows 0, 8, 16, 24, 4, 12, 20 and
    /// 28, and the next their neighbours.
    corners: [Segment; 4],
    /// For each group of four cells: each window's change minus that of the window left of the segment, plus [`BIAS`].
    sums: [Segment; PAGE],
}

impl Sliding {
    /// For the windows of the pixels in `area`.
    pub fn new(
        instruction_set: InstructionSet,
        glcm: &GlcmFeatures,
        plane: &LevelPlane,
        tile: &Tile,
        area: Rect,
    ) -> Self {
        let (cells, pairings) = (glcm.matrices.cells(), glcm.pairings());
        let fours = cells.div_ceil(4);
        let runs =
            (CACHE / (fours * size_of::<[Line; 2]>() * pairings.len())).clamp(1, area.width.div_ceil(RUN).max(1));
        let counter = |(index, &pairing): (usize, &Pairing)| Counter {
            pairing,
            anchored: index < ANGLES.len() * glcm.matrices.distances.len(),
            lines: cells.div_ceil(2),
            counts: vec![[Line::EMPTY; 2]; runs * fours],
            total: Run([(pairing.height * pairing.width) as f32; RUN]),
            changes: [vec![[0; 4]; fours], vec![[0; 4]; fours]],
        };
        Self {
            instruction_set,
            planes: Planes::new(instruction_set, glcm, plane, tile, area),
            counters: pairings.iter().enumerate().map(counter).collect(),
            width: runs * RUN,
            rows: Vec::new(),
            step: Step::default(),
            scratch: Box::new(Scratch { corners: [[[0; 32]; 4]; 4], sums: [[[0; 32]; 4]; PAGE] }),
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
        dispatch!(self.instruction_set, simd => slide_down(simd, counter, &self.planes, self.step, run, &mut self.scratch));
        let lines = counter.counts[run * counter.changes[0].len()..].as_flattened();
        Packed { lines: &lines[..counter.lines], total: &counter.total }
    }
}

/// Moves one run of a counter's windows down.
#[simd]
fn slide_down<S: Simd>(simd: S, counter: &mut Counter, planes: &Planes, step: Step, run: usize, scratch: &mut Scratch) {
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
    }
    std::mem::swap(left, last);
    last.fill([0; 4]);
    let width = pairing.width;
    // Each stage is its own loop, with its results in memory. Fused into one loop, their dependency chains make them
    // slower.
    for offset in (0..rows).map(|row| row * planes.stride + run * RUN) {
        let (new, old) = (entering + offset, leaving.map(|old| old + offset));
        for (page, (counts, left)) in counts.chunks_mut(PAGE).zip(left.chunks_mut(PAGE)).enumerate() {
            let first = (4 * page * PAGE) as u16;
            // Other runs start their prefix sums from the run on their left. The first has to count its starting change
            // directly.
            for col in (0..if run == 0 { width } else { 0 }).step_by(SEGMENT) {
                add_to_cells(planes.cells(simd, pairing, anchored, new + col, first), width - col, 1, left);
                if let Some(old) = old {
                    add_to_cells(planes.cells(simd, pairing, anchored, old + col, first), width - col, -1, left);
                }
            }
            for start in (0..RUN).step_by(SEGMENT) {
                let [new_right, new_left, old_left, old_right] = &mut scratch.corners;
                spread(planes.cells(simd, pairing, anchored, new + start + width, first), new_right);
                spread(planes.cells(simd, pairing, anchored, new + start, first), new_left);
                if let Some(old) = old {
                    spread(planes.cells(simd, pairing, anchored, old + start, first), old_left);
                    spread(planes.cells(simd, pairing, anchored, old + start + width, first), old_right);
                } else {
                    // No row leaves, so make the two leaving corners equal, and they cancel.
                    *old_left = *old_right;
                }
                prefix_sums(simd, &scratch.corners, &mut scratch.sums[..counts.len()]);
                add_changes(simd, &scratch.sums, left, counts, start / SEGMENT);
            }
        }
        for (last, left) in last.as_flattened_mut().iter_mut().zip(left.as_flattened_mut()) {
            *last = last.wrapping_add(std::mem::take(left));
        }
    }
    if !planes.all_valid {
        add_lines(simd, counts.as_flattened(), total);
    }
}

/// Adds `change` to each of the first `count` cells.
#[inline(always)]
fn add_to_cells<S: Simd>(cells: u8x32<S>, count: usize, change: i16, counts: &mut [[u16; 4]]) {
    for &cell in cells.as_array().iter().take(count) {
        if let Some(count) = counts.as_flattened_mut().get_mut(usize::from(cell)) {
            *count = count.wrapping_add_signed(change);
        }
    }
}

#[inline(always)]
fn spread<S: Simd>(cells: u8x32<S>, corner: &mut Segment) {
    let fours: u32x8<S> = cells.bitcast();
    let fours: u8x32<S> = u32x8::from_fn(cells.simd, |lane| fours[lane % 4 * 2 + lane / 4]).bitcast();
    for (window, vector) in corner.iter_mut().enumerate() {
        let picks = u8x32::from_fn(cells.simd, |byte| (byte % 16 / 4 * 4 + window) as u8);
        fours.swizzle_dyn_within_blocks(picks).store_array(vector);
    }
}

/// The prefix sums of the corners' one-hot encodings. The first and third corners are added, and the others subtracted.
#[inline(always)]
fn prefix_sums<S: Simd>(simd: S, corners: &[Segment; 4], out: &mut [Segment]) {
    let zero = u8x32::splat(simd, 0);
    // The four cells are ordered so that masking a lane's even bytes gives the first [`Line`], and its odd bytes the
    // second.
    let mut cells: u8x32<S> = u32x8::splat(simd, u32::from_le_bytes([0, 2, 1, 3])).bitcast();
    for out in out {
        // Each lane has four consecutive windows, one in each vector, so their prefix sum needs no shuffle. A match
        // compares as -1.
        let (mut sums, mut within) = ([zero; 4], zero);
        for (window, sum) in sums.iter_mut().enumerate() {
            let mut matches = [zero; 4];
            for (matches, corner) in matches.iter_mut().zip(corners) {
                *matches = cells.simd_eq(corner[window]).to_vector().cast_unsigned();
            }
            within += (matches[1] - matches[0]) + (matches[3] - matches[2]);
            *sum = within;
        }
        // Lanes alternate between the halves of the vector, so both halves sum the same pairs of lanes.
        let (low, high) = within.split();
        let mut pairs = within + high.combine(low);
        pairs += zero.slide_within_blocks::<12>(pairs);
        pairs += zero.slide_within_blocks::<8>(pairs);
        let before = zero.slide_within_blocks::<12>(pairs) + (zero.split().0.combine(low) + BIAS);
        let mut rows = [u32x8::splat(simd, 0); 4];
        for (row, &sums) in rows.iter_mut().zip(&sums) {
            *row = (sums + before).bitcast();
        }
        for (out, sums) in out.iter_mut().zip(&within_halves(rows)) {
            sums.bitcast::<u8x32<S>>().store_array(out);
        }
        cells += 4;
    }
}

/// Adds one segment's changes to its counts, and sets `left` to the change of its last window.
#[inline(always)]
fn add_changes<S: Simd>(simd: S, sums: &[Segment], left: &mut [[u16; 4]], counts: &mut [[Line; 2]], segment: usize) {
    assert!(segment < RUN / SEGMENT);
    for ((sums, left), lines) in sums.iter().zip(left).zip(counts) {
        let [first, second]: [u32; 2] = bytemuck::cast(*left);
        let first = u32x8::splat(simd, first).bitcast::<u16x16<S>>() - u16::from(BIAS);
        let second = u32x8::splat(simd, second).bitcast::<u16x16<S>>() - u16::from(BIAS);
        let mut changes = [first, second];
        for (vector, bytes) in sums.iter().enumerate() {
            let bytes: u16x16<S> = u8x32::load_array_ref(simd, bytes).bitcast();
            changes = [(bytes & 0xff) + first, (bytes >> 8) + second];
            add(&mut lines[0], segment * SEGMENT + vector * LANES, changes[0]);
            add(&mut lines[1], segment * SEGMENT + vector * LANES, changes[1]);
        }
        *left = [changes[0][14], changes[0][15], changes[1][14], changes[1][15]];
    }
}

#[inline(always)]
fn add<S: Simd>(line: &mut Line, at: usize, change: u16x16<S>) {
    let counts = &mut line.0[at..at + LANES];
    (u32x8::from_slice(change.simd, counts).bitcast::<u16x16<S>>() + change).bitcast::<u32x8<S>>().store_slice(counts);
}
