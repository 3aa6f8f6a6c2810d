//! Counts for windows that are each equalized on their own.
//!
//! Each lane of a vector is one window. A window becomes one plane of bits for each cut, set where a pixel reaches
//! the cut. A pair straddles a cut where its two bits differ, and the pairs that straddle two cuts are counted with
//! an AND and a population count. Differences of those counts are the matrix.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::cuts::{self, Cuts};
use super::values::{self, Values, WORD};
use super::windows::{Matrix, Windows};
use crate::Rect;
use crate::compute::cpu::math::{Aligned, RUN};
use crate::compute::{Bands, Channel, Counts, Pairing, Tile};
use crate::texture::{ANGLES, triangle_index};

/// The cuts that are compared in one pass over the values.
const CUTS: usize = 7;
/// The rows that are held in registers while cuts are crossed with each other.
const ROWS: usize = 8;
/// The most lanes in a vector of words.
const LANES: usize = 16;

pub struct Equalized<'a> {
    level: Level,
    tile: &'a Tile,
    channel: &'a Channel,
    pairings: Vec<Pairing>,
    block: Block,
    /// The rows of the block, counted from its first.
    rows: Vec<usize>,
    /// How many of them have been reached.
    reached: usize,
    /// The matrices of one distance, and which.
    matrices: Vec<Matrix>,
    distance: Option<usize>,
    room: Room,
}

struct Block {
    window: usize,
    levels: usize,
    margin: usize,
    /// The windows in a row.
    count: usize,
    values: Values,
    cuts: Cuts,
}

/// Scratch for one vector of windows. Each entry is a vector.
struct Room {
    /// By plane, word and row. Validity is the first plane, and then come the cuts.
    planes: Aligned<u32>,
    /// By cut and row, for one word: the valid pairs, and then those that straddle each cut.
    straddling: Aligned<u32>,
    /// Laid out as a triangle. Cell (i, j) has the pairs that straddle cuts i and j, which count from 1.
    /// Cell (i, 0) has those with both pixels at cut i or above.
    sums: Aligned<u32>,
}

impl<'a> Equalized<'a> {
    pub fn new(level: Level, counts: &Counts, channel: &'a Channel, margin: usize, tile: &'a Tile) -> Self {
        let (window, levels, cells) = (counts.matrices.window, counts.matrices.levels, counts.matrices.cells());
        let room = Room {
            planes: Aligned::zeros(levels * window.div_ceil(WORD) * window * LANES),
            straddling: Aligned::zeros(levels * window.next_multiple_of(ROWS) * LANES),
            sums: Aligned::zeros(cells * LANES),
        };
        Self {
            level,
            tile,
            channel,
            pairings: counts.pairings(),
            block: Block { window, levels, margin, count: 0, values: Values::default(), cuts: Cuts::default() },
            rows: Vec::new(),
            reached: 0,
            matrices: vec![Matrix::new(cells); ANGLES.len()],
            distance: None,
            room,
        }
    }
}

impl Windows for Equalized<'_> {
    fn block_size(&self) -> (usize, usize) {
        // Wide values take a bin for each pixel of the block, so their blocks are lower.
        (if matches!(self.tile.bands, Bands::U8(_)) { 128 } else { 32 }, RUN)
    }

    fn begin(&mut self, rows: &[usize], cols: Range<usize>) {
        let Block { window, levels, margin, ref mut count, ref mut values, ref mut cuts } = self.block;
        (self.rows, self.reached, *count) = (rows.iter().map(|row| row - rows[0]).collect(), 0, cols.len());
        let (side, before) = (window + 2 * margin, window / 2 + margin);
        let (top, left) = ((rows[0] - before) as isize, (cols.start - before) as isize);
        let area = Rect::new(top, left, self.rows[rows.len() - 1] + side, cols.len() - 1 + side);
        dispatch!(self.level, simd => values::read(simd, values, self.tile, self.channel, area, side, margin));
        dispatch!(self.level, simd => cuts::find(simd, cuts, values, &self.rows, *count, side, levels));
    }

    fn next_row(&mut self) {
        (self.reached, self.distance) = (self.reached + 1, None);
    }

    fn matrix(&mut self, _run: usize, pairing: usize) -> &Matrix {
        let (distance, angle) = (pairing / ANGLES.len(), pairing % ANGLES.len());
        if self.distance.replace(distance) != Some(distance) {
            let pairings = self.pairings.chunks(ANGLES.len()).nth(distance).expect("the pairing exists");
            let (row, top) = (self.reached - 1, self.rows[self.reached - 1]);
            let (block, room, matrices) = (&self.block, &mut self.room, &mut self.matrices);
            dispatch!(self.level, simd => count_run(simd, block, (row, top), pairings, room, matrices));
        }
        &self.matrices[angle]
    }
}

#[simd]
fn count_run<S: Simd>(
    simd: S,
    block: &Block,
    (row, top): (usize, usize),
    pairings: &[Pairing],
    room: &mut Room,
    matrices: &mut [Matrix],
) {
    let cuts = &block.cuts.values[row * (block.levels - 1)..][..block.levels - 1];
    for left in (0..block.count).step_by(S::u32s::LEN) {
        for word in 0..block.window.div_ceil(WORD) {
            compare(simd, block, cuts, (top, left), word, &mut room.planes);
        }
        for (pairing, matrix) in pairings.iter().zip(matrices.iter_mut()) {
            room.sums[..matrix.cells.len() * S::u32s::LEN].fill(0);
            for word in 0..pairing.width.div_ceil(WORD) {
                straddle(simd, block, pairing, word, room);
                cross(simd, block.levels, pairing.height.next_multiple_of(ROWS), room);
            }
            difference(simd, block.levels, &room.sums, matrix, left);
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, vectors: &[u32], index: usize) -> S::u32s {
    S::u32s::from_slice(simd, &vectors[index * S::u32s::LEN..][..S::u32s::LEN])
}

#[inline(always)]
fn store<S: Simd>(vectors: &mut [u32], index: usize, vector: S::u32s) {
    vector.store_slice(&mut vectors[index * S::u32s::LEN..][..S::u32s::LEN]);
}

#[inline(always)]
fn add<S: Simd>(simd: S, vectors: &mut [u32], index: usize, vector: S::u32s) {
    store::<S>(vectors, index, load(simd, vectors, index) + vector);
}

/// Writes one word of each row of each plane, by comparing the values with the cuts a bit at a time.
#[inline(always)]
fn compare<S: Simd>(
    simd: S,
    block: &Block,
    cuts: &[[u32; RUN]],
    (top, left): (usize, usize),
    word: usize,
    planes: &mut [u32],
) {
    let (lanes, window, depth) = (S::u32s::LEN, block.window, block.values.depth);
    let [near, far] = [0, 1].map(|next| block.values.words(left / WORD + word + next, top + block.margin));
    let skip = S::u32s::from_fn(simd, |lane| (left % WORD + lane) as u32);
    let plane_size = window.div_ceil(WORD) * window;
    let inside = u32::MAX >> WORD.saturating_sub(window - word * WORD);
    let bits = |index: usize| {
        (S::u32s::splat(simd, near[index]) >> skip) | (S::u32s::splat(simd, far[index] << 1) << (skip ^ 31))
    };
    for row in 0..window {
        store::<S>(planes, word * window + row, bits(row * (depth + 1) + depth) & inside);
    }
    for (group, cuts) in cuts.chunks(CUTS).enumerate() {
        // A value reaches a cut when it exceeds the number before: when adding that number's complement carries.
        // A cut of 0 has no number before, and a carry into the lowest bit instead.
        let mut carries = [S::u32s::splat(simd, 0); CUTS];
        let mut addends = [carries; WORD];
        for (index, cut) in cuts.iter().enumerate() {
            let cut = S::u32s::from_slice(simd, &cut[left..left + lanes]);
            carries[index] = cut.simd_eq(0).to_vector().bitcast();
            for (bit, addends) in addends[..depth].iter_mut().enumerate() {
                addends[index] = (cut.saturating_sub(1) & (1 << bit)).simd_eq(0).to_vector().bitcast();
            }
        }
        let planes = &mut planes[((1 + group * CUTS) * plane_size + word * window) * lanes..];
        for upper in (0..window).step_by(2) {
            let rows = [upper, (upper + 1).min(window - 1)];
            let mut reached = [carries; 2];
            for (bit, addends) in addends[..depth].iter().enumerate() {
                for (reached, row) in reached.iter_mut().zip(rows) {
                    let value = bits(row * (depth + 1) + bit);
                    for (carry, &addend) in reached.iter_mut().zip(addends) {
                        *carry = ((value ^ addend) & (*carry ^ addend)) ^ addend;
                    }
                }
            }
            for (reached, row) in reached.iter().zip(rows) {
                for (index, &reached) in reached.iter().enumerate() {
                    if index < cuts.len() {
                        store::<S>(planes, index * plane_size + row, reached);
                    }
                }
            }
        }
    }
}

/// Marks the pairs of one word that straddle each cut. Counts them, and those that lie above it.
#[inline(always)]
fn straddle<S: Simd>(simd: S, block: &Block, pairing: &Pairing, word: usize, room: &mut Room) {
    let (lanes, window, words) = (S::u32s::LEN, block.window, block.window.div_ceil(WORD));
    let [(left_top, _), (right_top, distance)] = pairing.ends.map(|(row, col)| (row as usize, col as usize));
    let (right_word, shift) = (word + distance / WORD, (distance % WORD) as u32);
    let (length, padded) = (pairing.height * lanes, pairing.height.next_multiple_of(ROWS) * lanes);
    let (valid, straddling) = room.straddling.split_at_mut(padded);
    let (mut straddling, zero) = (straddling.chunks_exact_mut(padded), S::u32s::splat(simd, 0));
    for (cut, plane) in room.planes.chunks_exact(words * window * lanes).take(block.levels).enumerate() {
        let rows = |word: usize, top: usize| plane[(word * window + top) * lanes..][..length].chunks_exact(lanes);
        let has_next = shift > 0 && right_word + 1 < words;
        let next = rows(right_word + usize::from(has_next), right_top);
        let pairs = rows(word, left_top).zip(rows(right_word, right_top)).zip(next).map(
            #[inline(always)]
            |((left, right), next)| {
                let right = S::u32s::from_slice(simd, right) >> shift;
                let next = if has_next { S::u32s::from_slice(simd, next) << (u32::BITS - shift) } else { zero };
                (S::u32s::from_slice(simd, left), right | next)
            },
        );
        let (mut above, mut across) = (zero, zero);
        if cut == 0 {
            for ((left, right), valid) in pairs.zip(valid.chunks_exact_mut(lanes)) {
                (left & right).store_slice(valid);
                above += (left & right).count_ones();
            }
        } else {
            let out = straddling.next().expect("each cut has room");
            for (((left, right), valid), out) in pairs.zip(valid.chunks_exact(lanes)).zip(out.chunks_exact_mut(lanes)) {
                let valid = S::u32s::from_slice(simd, valid);
                ((left ^ right) & valid).store_slice(out);
                across += ((left ^ right) & valid).count_ones();
                above += (left & right & valid).count_ones();
            }
            for padding in out[length..].chunks_exact_mut(lanes) {
                zero.store_slice(padding);
            }
            add(simd, &mut room.sums, triangle_index(cut, cut), across);
        }
        add(simd, &mut room.sums, triangle_index(cut, 0), above);
    }
}

/// Counts the pairs that straddle each two cuts.
#[inline(always)]
fn cross<S: Simd>(simd: S, levels: usize, rows: usize, room: &mut Room) {
    let lanes = S::u32s::LEN;
    let (straddling, sums) = (&*room.straddling, &mut *room.sums);
    for high in 2..levels {
        let sums = &mut sums[triangle_index(high, 1) * lanes..triangle_index(high, high) * lanes];
        for top in (0..rows).step_by(ROWS) {
            let band = |cut: usize| &straddling[(cut * rows + top) * lanes..][..ROWS * lanes];
            let mut held = [S::u32s::splat(simd, 0); ROWS];
            for (row, held) in held.iter_mut().enumerate() {
                *held = load(simd, band(high), row);
            }
            for (low, sum) in (1..).zip(sums.chunks_exact_mut(lanes)) {
                let (band, mut bytes) = (band(low), S::u8s::splat(simd, 0));
                for (row, &held) in held.iter().enumerate() {
                    bytes += (held & load(simd, band, row)).bitcast::<S::u8s>().count_ones();
                }
                add(simd, sum, 0, bytes.pairwise_widening_add().pairwise_widening_add());
            }
        }
    }
}

/// Turns the sums into the cells of the windows from `left` on.
#[inline(always)]
fn difference<S: Simd>(simd: S, levels: usize, sums: &[u32], matrix: &mut Matrix, left: usize) {
    let zero = S::u32s::splat(simd, 0);
    let float = |count: S::u32s| count.bitcast::<S::i32s>().to_float();
    matrix.total.store::<S>(left, float(load(simd, sums, 0)));
    for high in 0..levels {
        let (this, next) = (triangle_index(high, 0), triangle_index(high + 1, 0));
        let above = |cell: usize| if high + 1 < levels { load(simd, sums, next + cell) } else { zero };
        // The pairs whose higher level is `high`, and whose lower one is below the cut in hand.
        let mut before = zero;
        for low in 0..high {
            let through = load(simd, sums, this + low + 1) - above(low + 1);
            matrix.cells[this + low].store::<S>(left, float(through - before));
            before = through;
        }
        let rising = above(high + 1) - if high > 0 { above(high) } else { zero };
        matrix.cells[this + high].store::<S>(left, float(load(simd, sums, this) - above(0) - rising));
    }
}
