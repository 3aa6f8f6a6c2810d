//! Sliding sums over square windows, one row at a time, at a cost that does not depend on the window.

use fearless_simd::prelude::*;
use ndarray::ArrayView2;

use super::math::Aligned;

/// The widest vector of sums. Rows of sums have room for a multiple of it.
pub const LANES: usize = 16;

/// Sums over windows of the rows pushed so far.
pub struct BoxSum {
    window: usize,
    width: usize,
    /// The last `window` rows.
    ring: Aligned<i32>,
    /// Where the next row goes in the ring.
    slot: usize,
    columns: Columns,
}

impl BoxSum {
    /// For rows of `width` values, which have `width + 1 - window` sums.
    pub fn new(window: usize, width: usize) -> Self {
        let width = width.next_multiple_of(LANES);
        Self { window, width, ring: Aligned::zeros(window * width), slot: 0, columns: Columns::new(width) }
    }

    /// Moves the windows down onto `row`.
    #[inline(always)]
    pub fn push(&mut self, row: impl Iterator<Item = i32>) {
        let oldest = &mut self.ring[self.slot * self.width..][..self.width];
        for ((column, old), new) in self.columns.values().iter_mut().zip(oldest).zip(row) {
            *column = column.wrapping_add(new.wrapping_sub(std::mem::replace(old, new)));
        }
        self.slot = if self.slot + 1 == self.window { 0 } else { self.slot + 1 };
    }

    /// The row through the centres of the windows, from the first centre on. The window must be odd.
    #[inline(always)]
    pub fn centres(&self) -> &[i32] {
        let slot = (self.slot + self.window / 2) % self.window;
        &self.ring[slot * self.width..][self.window / 2..self.width]
    }

    /// Writes the sums of the windows that end on the last row.
    #[inline(always)]
    pub fn sums<S: Simd>(&self, simd: S, sums: &mut [i32]) {
        self.columns.across(simd, self.window, sums);
    }
}

/// Sums down each column, with zeros on both sides so that whole vectors can be read.
pub struct Columns(Aligned<i32>);

impl Columns {
    pub fn new(width: usize) -> Self {
        Self(Aligned::zeros(width + 2 * LANES))
    }

    #[inline(always)]
    pub fn values(&mut self) -> &mut [i32] {
        &mut self.0[LANES..]
    }

    /// A running sum of what enters and leaves the window.
    #[inline(always)]
    pub fn across<S: Simd>(&self, simd: S, window: usize, sums: &mut [i32]) {
        self.across_from(simd, 0, window, sums);
    }

    /// The same, with the first window starting at column `first`.
    #[inline(always)]
    pub fn across_from<S: Simd>(&self, simd: S, first: usize, window: usize, sums: &mut [i32]) {
        let lanes = S::i32s::LEN;
        let from_first = &self.0[LANES + first - 1..];
        let mut carry =
            S::i32s::splat(simd, from_first[..window].iter().fold(0, |sum, &value| value.wrapping_add(sum)));
        let changes = from_first[window..].chunks_exact(lanes).zip(from_first.chunks_exact(lanes));
        for (sums, (entering, leaving)) in sums.chunks_exact_mut(lanes).zip(changes) {
            let mut running = S::i32s::from_slice(simd, entering) - S::i32s::from_slice(simd, leaving);
            running += running.shift_elements_right::<1>(0);
            running += running.shift_elements_right::<2>(0);
            if lanes > 4 {
                running += running.shift_elements_right::<4>(0);
            }
            if lanes > 8 {
                running += running.shift_elements_right::<8>(0);
            }
            (running + carry).store_slice(sums);
            carry += S::i32s::splat(simd, running[lanes - 1]);
        }
    }
}

/// A factor for each window that depends on how many valid things it holds, such as one over their number.
/// It is worked out again only on rows where that changes, so borders and collars cost next to nothing.
pub struct Coverage<'a> {
    /// How many valid things each place holds. `None` when every place is full.
    valid: Option<ArrayView2<'a, u8>>,
    window: usize,
    /// The first row of the next windows.
    top: usize,
    columns: Columns,
    counts: Aligned<i32>,
    factors: Aligned<f32>,
}

impl<'a> Coverage<'a> {
    /// For rows of `width` places, of which a full one holds `full` things.
    pub fn new(valid: Option<ArrayView2<'a, u8>>, full: usize, window: usize, width: usize) -> Self {
        let sums = (width + 1 - window).next_multiple_of(LANES);
        let mut counts = Aligned::zeros(sums);
        counts.fill((full * window * window) as i32);
        Self { valid, window, top: 0, columns: Columns::new(width), counts, factors: Aligned::zeros(sums) }
    }

    /// The factors for the next row of windows.
    #[inline(always)]
    pub fn next<S: Simd>(&mut self, simd: S, factor: impl Fn(i32) -> f32) -> &[f32] {
        if self.slide(simd) {
            for (out, &count) in self.factors.iter_mut().zip(self.counts.iter()) {
                *out = factor(count);
            }
        }
        &self.factors
    }

    /// Moves down a row. Returns whether the counts changed.
    #[inline(always)]
    fn slide<S: Simd>(&mut self, simd: S) -> bool {
        let top = self.top;
        self.top += 1;
        let Some(valid) = &self.valid else { return top == 0 };
        if top == 0 {
            for row in 0..self.window {
                for (column, &new) in self.columns.values().iter_mut().zip(row_of(valid, row)) {
                    *column += i32::from(new);
                }
            }
        } else {
            let (entering, leaving) = (row_of(valid, top + self.window - 1), row_of(valid, top - 1));
            if entering == leaving {
                return false;
            }
            for ((column, &new), &old) in self.columns.values().iter_mut().zip(entering).zip(leaving) {
                *column += i32::from(new) - i32::from(old);
            }
        }
        self.columns.across(simd, self.window, &mut self.counts);
        true
    }
}

/// One over a count, or 1 where there is nothing to count.
#[inline(always)]
pub fn share(count: i32) -> f32 {
    1.0 / count.max(1) as f32
}

/// A row of a plane whose columns are contiguous.
#[inline(always)]
pub fn row_of<'a, T>(plane: &ArrayView2<'a, T>, row: usize) -> &'a [T] {
    (*plane).index_axis_move(ndarray::Axis(0), row).to_slice().expect("the columns of a plane are contiguous")
}
