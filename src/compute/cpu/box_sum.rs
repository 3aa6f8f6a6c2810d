//! Sliding sums over square windows, one row at a time, at a cost that does not depend on the window.

use fearless_simd::{prelude::*, u8x64};
use ndarray::{Array2, ArrayView2};

use super::math::{Aligned, RUN, vectors, widened};

/// The sums down each column of a row of windows.
pub struct Columns {
    window: usize,
    /// With zeros on both sides, so that whole runs can be read.
    sums: Aligned<i32>,
}

/// The zeros before the first column: a cache line of them.
const BEFORE: usize = 16;

impl Columns {
    /// For rows of `width` values, which have `width + 1 - window` windows.
    pub fn new(window: usize, width: usize) -> Self {
        Self { window, sums: Aligned::zeros(BEFORE + width + RUN) }
    }

    #[inline(always)]
    pub fn values(&mut self) -> &mut [i32] {
        &mut self.sums[BEFORE..]
    }

    /// Moves the windows down a row. No row leaves them until they have reached their full height.
    #[inline(always)]
    pub fn descend<T: Copy + Into<i32>>(&mut self, entering: &[T], leaving: Option<&[T]>) {
        let columns = self.values().iter_mut().zip(entering);
        if let Some(leaving) = leaving {
            for ((column, &new), &old) in columns.zip(leaving) {
                *column += new.into() - old.into();
            }
        } else {
            for (column, &new) in columns {
                *column += new.into();
            }
        }
    }

    /// The sums of the windows, from the left.
    #[inline(always)]
    pub fn across<S: Simd>(&self, simd: S) -> Across<'_, S> {
        let columns = &self.sums[BEFORE - 1..];
        let before = columns[..self.window].iter().fold(0, |sum, &value| value.wrapping_add(sum));
        Across { window: self.window, columns, carry: S::i32s::splat(simd, before) }
    }
}

/// Up to this side, adding a window's columns is less work than a running sum.
const NARROW: usize = 7;

/// The sums of a row of windows, a run at a time.
pub struct Across<'a, S: Simd> {
    window: usize,
    /// The column sums, from the one just left of the next window.
    columns: &'a [i32],
    /// The sum of the window before the next.
    carry: S::i32s,
}

impl<S: Simd> Across<'_, S> {
    #[inline(always)]
    pub fn next_run(&mut self, simd: S) -> [i32; RUN] {
        let (columns, lanes, mut out) = (&self.columns[..self.window + RUN], S::i32s::LEN, [0; RUN]);
        self.columns = &self.columns[RUN..];
        if self.window <= NARROW {
            for columns in columns[1..].array_windows::<RUN>() {
                for at in vectors::<S>() {
                    (widened(simd, &out, at) + widened(simd, columns, at)).store_slice(&mut out[at..at + lanes]);
                }
            }
            return out;
        }
        let (entering, leaving, zero) = (&columns[self.window..][..RUN], &columns[..RUN], S::i32s::splat(simd, 0));
        for at in vectors::<S>() {
            let mut sums = widened(simd, entering, at) - widened(simd, leaving, at);
            // Shuffles are cheap within a block of four, so blocks are summed first.
            sums += zero.slide_within_blocks::<3>(sums);
            sums += zero.slide_within_blocks::<2>(sums);
            if lanes > 4 {
                let blocks = S::i32s::from_fn(simd, |lane| sums[lane | 3]);
                let before = blocks.shift_elements_right::<4>(0);
                sums += if lanes > 8 { before + (blocks + before).shift_elements_right::<8>(0) } else { before };
            }
            (sums + self.carry).store_slice(&mut out[at..at + lanes]);
            self.carry += S::i32s::splat(simd, sums[lanes - 1]);
        }
        out
    }
}

/// A normalizing factor for each window that depends on its count of valid pixels or cells, such as one over that
/// count. It is recomputed only on rows where the counts change, so image borders and nodata collars cost next to
/// nothing.
pub struct Coverage<'a> {
    /// The valid count of each element. `None` when every element is wholly valid.
    valid: Option<ArrayView2<'a, u8>>,
    window: usize,
    /// The first row of the next windows.
    top: usize,
    columns: Columns,
    counts: Aligned<i32>,
    factors: Aligned<f32>,
}

impl<'a> Coverage<'a> {
    /// For rows of `width` elements, where a wholly valid element has a count of `full`.
    pub fn new(valid: Option<ArrayView2<'a, u8>>, full: usize, window: usize, width: usize) -> Self {
        let sums = (width + 1 - window).next_multiple_of(RUN);
        let mut counts = Aligned::zeros(sums);
        counts.fill((full * window * window) as i32);
        Self { valid, window, top: 0, columns: Columns::new(window, width), counts, factors: Aligned::zeros(sums) }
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

    /// The factors that [`next`](Self::next) gave last.
    #[inline(always)]
    pub fn factors(&self) -> &[f32] {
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
                self.columns.descend(row_of(valid, row), None);
            }
        } else {
            let (entering, leaving) = (row_of(valid, top + self.window - 1), row_of(valid, top - 1));
            if entering == leaving {
                return false;
            }
            self.columns.descend(entering, Some(leaving));
        }
        let mut sums = self.columns.across(simd);
        for counts in self.counts.as_chunks_mut().0 {
            *counts = sums.next_run(simd);
        }
        true
    }
}

/// Applies `mend` to each of `values` and its flag, 1 for valid and 0 for not, but passes over runs that are all valid.
#[inline(always)]
pub fn where_invalid<S: Simd, T>(simd: S, values: &mut [T], valid: &[u8], mend: impl Fn(&mut T, u8)) {
    let count = values.len().min(valid.len());
    let ((runs, rest), (flags, last)) = (values[..count].as_chunks_mut::<RUN>(), valid[..count].as_chunks::<RUN>());
    for (values, flags) in runs.iter_mut().zip(flags) {
        if u8x64::load_array_ref(simd, flags).simd_eq(0).any_true() {
            for (value, &flag) in values.iter_mut().zip(flags) {
                mend(value, flag);
            }
        }
    }
    for (value, &flag) in rest.iter_mut().zip(last) {
        mend(value, flag);
    }
}

/// One over a count, or 1 where there is nothing to count.
#[inline(always)]
pub fn share(count: i32) -> f32 {
    1.0 / count.max(1) as f32
}

/// The rows of a plane in standard layout.
#[inline(always)]
pub fn rows_of<T>(plane: &mut Array2<T>) -> std::slice::ChunksExactMut<'_, T> {
    let width = plane.ncols().max(1);
    plane.as_slice_mut().expect("the plane is in standard layout").chunks_exact_mut(width)
}

/// A row of a plane whose columns are contiguous.
#[inline(always)]
pub fn row_of<'a, T>(plane: &ArrayView2<'a, T>, row: usize) -> &'a [T] {
    (*plane).index_axis_move(ndarray::Axis(0), row).to_slice().expect("the columns of a plane are contiguous")
}
