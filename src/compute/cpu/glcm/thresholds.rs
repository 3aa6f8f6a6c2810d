//! The exact histogram-equalization thresholds of each window.
//!
//! Level `i` starts at the first value with `2 * smaller + equal > 2 * N * i / levels`, among the window's `N` pixels.
//! The histograms of neighbouring windows are kept in SIMD lanes, and updated as the windows slide down.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::values::{NO_VALUE, Values, WIDEST_SPAN};
use crate::compute::cpu::math::{Aligned, RUN};

/// The search for a threshold skips this many bins at a time.
const SKIP: usize = 8;
/// The pixels whose bins are read together. Rows are padded to a multiple of this.
pub const UNROLL: usize = 8;

/// The thresholds of a block's windows.
#[derive(Default)]
pub struct Thresholds {
    /// By row, threshold and window: the least value of the next level.
    pub values: Vec<[u32; RUN]>,
    bins: Bins,
}

/// The histogram's bins for the pixels under one vector of windows.
#[derive(Default)]
struct Bins {
    /// Each pixel's bin, row by row. Invalid pixels have the last.
    of_pixels: Vec<u32>,
    /// Each bin's value, then one that is above them all.
    values: Vec<u32>,
    /// For a wide span of values, a rank bitmap: a bit for each value that occurs, and the number of set bits before
    /// each word.
    present: Vec<(u64, u32)>,
}

impl Bins {
    #[inline(always)]
    fn assign(&mut self, block: &Values, left: usize, width: usize) {
        self.of_pixels.clear();
        for row in 0..block.height {
            self.of_pixels.extend_from_slice(&block.row(row)[left..left + width]);
        }
        self.values.clear();
        if block.span <= WIDEST_SPAN {
            self.values.extend(0..=block.span);
        } else {
            self.close_gaps(block.span);
        }
        self.values.resize((self.values.len() + 1).next_multiple_of(SKIP), block.span);
        let invalid = self.values.len() as u32;
        for bin in &mut self.of_pixels {
            *bin = invalid.min(*bin);
        }
    }

    /// Gives bins only to the values that occur, so that the histogram stays small.
    #[inline(always)]
    fn close_gaps(&mut self, span: u32) {
        self.present.clear();
        self.present.resize(span.div_ceil(u64::BITS) as usize, (0, 0));
        for &value in self.of_pixels.iter().filter(|&&value| value != NO_VALUE) {
            self.present[(value / u64::BITS) as usize].0 |= 1 << (value % u64::BITS);
        }
        let mut count = 0;
        for (bits, before) in &mut self.present {
            (*before, count) = (count, count + bits.count_ones());
        }
        self.values.resize(count as usize, 0);
        for value in self.of_pixels.iter_mut().filter(|value| **value != NO_VALUE) {
            let (bits, before) = self.present[(*value / u64::BITS) as usize];
            let bin = before + (bits & ((1 << (*value % u64::BITS)) - 1)).count_ones();
            self.values[bin as usize] = std::mem::replace(value, bin);
        }
    }
}

/// Finds the thresholds of `count` windows of side `side` in each of `rows`, which count from the block's first.
#[simd]
pub fn find<S: Simd>(
    simd: S,
    thresholds: &mut Thresholds,
    block: &Values,
    rows: &[usize],
    count: usize,
    side: usize,
    levels: usize,
) {
    let lanes = S::i32s::LEN;
    let width = (side + lanes - 1).next_multiple_of(UNROLL);
    thresholds.values.resize(rows.len() * (levels - 1), [0; RUN]);
    // For each column and lane: 1 if that lane's window contains the column.
    let mut membership = Aligned::zeros(width * lanes);
    for (index, held) in membership.iter_mut().enumerate() {
        *held = i32::from((index / lanes).wrapping_sub(index % lanes) < side);
    }
    for left in (0..count).step_by(lanes) {
        thresholds.bins.assign(block, left, width);
        let Bins { of_pixels, values, .. } = &thresholds.bins;
        let mut histogram = Aligned::<i32>::zeros((values.len() + 1) * lanes);
        let mut held = 0..0;
        for (&top, out) in rows.iter().zip(thresholds.values.chunks_exact_mut(levels - 1)) {
            for row in held.start..held.end.min(top) {
                update_histogram::<S, false>(simd, &mut histogram, &of_pixels[row * width..][..width], &membership);
            }
            for row in held.end.max(top)..top + side {
                update_histogram::<S, true>(simd, &mut histogram, &of_pixels[row * width..][..width], &membership);
            }
            held = top..top + side;
            let (bins, invalid) = histogram.split_at(values.len() * lanes);
            let valid = S::i32s::splat(simd, (side * side) as i32) - S::i32s::from_slice(simd, invalid);
            search(simd, bins, valid, out, left);
            if block.span > WIDEST_SPAN {
                for threshold in out.iter_mut().flat_map(|thresholds| &mut thresholds[left..left + lanes]) {
                    *threshold = values[*threshold as usize];
                }
            }
        }
    }
}

#[inline(always)]
fn update_histogram<S: Simd, const ADD: bool>(simd: S, histogram: &mut [i32], bins: &[u32], membership: &[i32]) {
    let lanes = S::i32s::LEN;
    // Bins are read a few at a time, ahead of the stores that they would wait for.
    for (&bins, membership) in bins.as_chunks::<UNROLL>().0.iter().zip(membership.chunks_exact(UNROLL * lanes)) {
        for (bin, membership) in bins.into_iter().zip(membership.chunks_exact(lanes)) {
            let counts = &mut histogram[bin as usize * lanes..][..lanes];
            let (old, change) = (S::i32s::from_slice(simd, counts), S::i32s::from_slice(simd, membership));
            if ADD { old + change } else { old - change }.store_slice(counts);
        }
    }
}

/// Writes the bin at which each level starts.
#[inline(always)]
fn search<S: Simd>(simd: S, bins: &[i32], valid: S::i32s, thresholds: &mut [[u32; RUN]], left: usize) {
    let (lanes, levels) = (S::i32s::LEN, thresholds.len() as i32 + 1);
    let (mut start, mut smaller) = (0, S::i32s::splat(simd, 0));
    // SIMD has no integer division, so divide as floats. Adding a half keeps rounding from crossing an integer, and
    // splitting into quotient and remainder keeps the numbers small enough for that.
    let divide = |number: S::i32s| ((number.to_float::<S::f32s>() + 0.5) * (1.0 / levels as f32)).to_int::<S::i32s>();
    let quotient = divide(valid + valid);
    let remainder = valid + valid - quotient * levels;
    for (level, out) in (1..).zip(thresholds) {
        let target = quotient * level + divide(remainder * level);
        // A window with no valid pixel gets a target of -1 below, so that it does not prolong the search for the other
        // lanes.
        let empty = valid.simd_eq(0);
        for group in bins[start * lanes..bins.len() - SKIP * lanes].chunks_exact(SKIP * lanes) {
            let mut passed = S::i32s::splat(simd, 0);
            for counts in group.chunks_exact(lanes) {
                passed += S::i32s::from_slice(simd, counts);
            }
            passed += smaller;
            if (passed + passed).simd_gt(target).any_true() {
                break;
            }
            (start, smaller) = (start + SKIP, passed);
        }
        let target = empty.select(S::i32s::splat(simd, -1), target);
        let (mut threshold, mut below) = (S::i32s::splat(simd, start as i32), smaller);
        for group in bins[start * lanes..].chunks_exact(SKIP * lanes) {
            for counts in group.chunks_exact(lanes) {
                let through = below + S::i32s::from_slice(simd, counts);
                threshold = (below + through).simd_le(target).select(threshold + 1, threshold);
                below = through;
            }
            if (below + below).simd_gt(target).all_true() {
                break;
            }
        }
        threshold.bitcast::<S::u32s>().store_slice(&mut out[left..left + lanes]);
    }
}
