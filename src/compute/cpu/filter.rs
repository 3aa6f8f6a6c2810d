//! The median and majority filters, at a cost that does not grow with the window.
//!
//! They use sliding histograms: each column's class counts slide down the image. Along a row, only the count of the
//! previous pixel's winning class is kept up to date, because a class that fills more than half of a window is both its
//! median and its majority. The whole histogram is updated only where that test fails.

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*, u16x16};
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};

use super::box_sum::row_of;
use crate::class::NO_CLASS;
use crate::compute::{Filter, FilterKind};

/// Classes that are counted together.
const BUNCH: usize = 16;
/// Columns that are filtered together, so that their counts stay in cache.
const STRIP: usize = 2048;

/// Filters the pixels of `classes` that are at least `margin` from its edge. `NO_CLASS` neither counts nor changes.
pub fn apply(
    instruction_set: InstructionSet,
    filter: &Filter,
    class_count: usize,
    classes: ArrayView2<u8>,
    margin: usize,
) -> Array2<u8> {
    let mut out = Array2::zeros((classes.nrows() - 2 * margin, classes.ncols() - 2 * margin));
    let (first, extra) = (margin - filter.window / 2, filter.window - 1);
    for (strip, out) in out.axis_chunks_iter_mut(Axis(1), STRIP).enumerate() {
        let left = first + strip * STRIP;
        let input = classes.slice(s![first..first + out.nrows() + extra, left..left + out.ncols() + extra]);
        // One slot more than there are classes, which takes `NO_CLASS`.
        dispatch!(instruction_set, simd => match (class_count + 1).div_ceil(BUNCH) {
            1 => filter_strip::<_, 1>(simd, filter, input, out),
            2 => filter_strip::<_, 2>(simd, filter, input, out),
            3..=4 => filter_strip::<_, 4>(simd, filter, input, out),
            _ => filter_strip::<_, 16>(simd, filter, input, out),
        });
    }
    out
}

/// How many pixels of each class lie in one column of the window. The last slot counts the invalid ones.
type Column<const N: usize> = [[u8; BUNCH]; N];

#[inline(always)]
fn slot<const N: usize>(class: u8) -> usize {
    usize::from(class) % (N * BUNCH)
}

#[simd]
fn filter_strip<S: Simd, const N: usize>(simd: S, filter: &Filter, input: ArrayView2<u8>, mut out: ArrayViewMut2<u8>) {
    let window = filter.window;
    let mut columns = vec![[[0_u8; BUNCH]; N]; input.ncols()];
    for row in 0..window {
        for (column, &class) in columns.iter_mut().zip(row_of(&input, row)) {
            column.as_flattened_mut()[slot::<N>(class)] += 1;
        }
    }
    for (row, out) in out.rows_mut().into_iter().enumerate() {
        if row > 0 {
            slide_down(&mut columns, row_of(&input, row - 1), row_of(&input, row + window - 1));
        }
        let own = &row_of(&input, row + window / 2)[window / 2..];
        filter_row(simd, filter, &columns, own, out.into_slice().expect("rows are contiguous"));
    }
}

#[inline(always)]
fn slide_down<const N: usize>(columns: &mut [Column<N>], leaving: &[u8], entering: &[u8]) {
    const RUN: usize = 8;
    let exchange = |columns: &mut [Column<N>], leaving: &[u8], entering: &[u8]| {
        for ((column, &old), &new) in columns.iter_mut().zip(leaving).zip(entering) {
            column.as_flattened_mut()[slot::<N>(old)] -= 1;
            column.as_flattened_mut()[slot::<N>(new)] += 1;
        }
    };
    let (runs, rest) = columns.as_chunks_mut::<RUN>();
    let ((old_runs, old_rest), (new_runs, new_rest)) = (leaving.as_chunks::<RUN>(), entering.as_chunks::<RUN>());
    for ((run, old), new) in runs.iter_mut().zip(old_runs).zip(new_runs) {
        if old != new {
            exchange(run, old, new);
        }
    }
    exchange(rest, old_rest, new_rest);
}

#[inline(always)]
fn filter_row<S: Simd, const N: usize>(simd: S, filter: &Filter, columns: &[Column<N>], own: &[u8], out: &mut [u8]) {
    let window = filter.window;
    let area = (window * window) as u16;
    let mut histogram = Histogram::new(simd, columns, window);
    let mut col = 0;
    while col < out.len() {
        histogram.move_to(col);
        let class = match filter.kind {
            FilterKind::Median => histogram.median(area),
            FilterKind::Majority => histogram.majority(),
        };
        let (start, slot) = (col, slot::<N>(class));
        let mut count = histogram.count(slot);
        out[col] = class;
        col += 1;
        if count > area / 2 {
            for (old, new) in columns[start..].iter().zip(&columns[start + window..]) {
                count = count - u16::from(old.as_flattened()[slot]) + u16::from(new.as_flattened()[slot]);
                if count <= area / 2 {
                    break;
                }
                col += 1;
            }
            out[start..col].fill(class);
        }
    }
    for (out, &own) in out.iter_mut().zip(own) {
        *out = if own == NO_CLASS { NO_CLASS } else { *out };
    }
}

/// The class counts of one window of a row.
struct Histogram<'a, S: Simd, const N: usize> {
    simd: S,
    columns: &'a [Column<N>],
    window: usize,
    /// The window's first column.
    left: usize,
    counts: [u16x16<S>; N],
}

impl<'a, S: Simd, const N: usize> Histogram<'a, S, N> {
    #[inline(always)]
    fn new(simd: S, columns: &'a [Column<N>], window: usize) -> Self {
        let mut histogram = Self { simd, columns, window, left: 0, counts: [u16x16::splat(simd, 0); N] };
        histogram.recount();
        histogram
    }

    #[inline(always)]
    fn widen(&self, counts: &[u8; BUNCH]) -> u16x16<S> {
        let mut wide = [0; BUNCH];
        for (wide, &count) in wide.iter_mut().zip(counts) {
            *wide = u16::from(count);
        }
        u16x16::from_slice(self.simd, &wide)
    }

    #[inline(always)]
    fn recount(&mut self) {
        self.counts = [u16x16::splat(self.simd, 0); N];
        for column in &self.columns[self.left..][..self.window] {
            for (bunch, counts) in column.iter().enumerate() {
                self.counts[bunch] += self.widen(counts);
            }
        }
    }

    /// Updates the histogram by sliding or by recounting, whichever is less work. That costs at most two columns for
    /// each pixel passed.
    #[inline(always)]
    fn move_to(&mut self, left: usize) {
        let from = std::mem::replace(&mut self.left, left);
        if 2 * (left - from) > self.window {
            return self.recount();
        }
        for (old, new) in self.columns[from..left].iter().zip(&self.columns[from + self.window..]) {
            for bunch in 0..N {
                self.counts[bunch] += self.widen(&new[bunch]) - self.widen(&old[bunch]);
            }
        }
    }

    #[inline(always)]
    fn count(&self, slot: usize) -> u16 {
        self.counts[slot / BUNCH][slot % BUNCH]
    }

    #[inline(always)]
    fn majority(&self) -> u8 {
        let mut of_classes = [u16::MAX; BUNCH];
        of_classes[BUNCH - 1] = 0;
        let mut counts = self.counts;
        counts[N - 1] &= u16x16::from_slice(self.simd, &of_classes);
        let mut most = counts[0];
        for &bunch in &counts[1..] {
            most = most.max(bunch);
        }
        let most = most.reduce_max();
        let mut class = 0;
        for (index, bunch) in counts.iter().enumerate().rev() {
            let holders = bunch.simd_eq(most).to_bitmask();
            class = if holders == 0 { class } else { index * BUNCH + holders.trailing_zeros() as usize };
        }
        class as u8
    }

    #[inline(always)]
    fn median(&self, area: u16) -> u8 {
        let half = (area - self.count(N * BUNCH - 1)).div_ceil(2);
        let zeros = u16x16::splat(self.simd, 0);
        let (mut below, mut class) = (0, 0);
        for mut running in self.counts {
            running += zeros.slide::<15>(running);
            running += zeros.slide::<14>(running);
            running += zeros.slide::<12>(running);
            running += zeros.slide::<8>(running);
            running += below;
            class += running.simd_lt(half).to_bitmask().count_ones();
            below = running[BUNCH - 1];
        }
        class as u8
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::cpu::Cpu;

    fn naive(filter: &Filter, classes: &Array2<u8>, row: usize, col: usize) -> u8 {
        let (top, left) = (row - filter.window / 2, col - filter.window / 2);
        let window = classes.slice(s![top..top + filter.window, left..left + filter.window]);
        let mut valid: Vec<u8> = window.iter().copied().filter(|&class| class != NO_CLASS).collect();
        valid.sort_unstable();
        match filter.kind {
            _ if classes[[row, col]] == NO_CLASS => NO_CLASS,
            FilterKind::Median => valid[(valid.len() - 1) / 2],
            FilterKind::Majority => valid.chunk_by(u8::eq).rev().max_by_key(|run| run.len()).unwrap()[0],
        }
    }

    #[test]
    fn every_instruction_set_agrees_with_sorting_each_window() {
        let mut random = fastrand::Rng::with_seed(1);
        let cases = [(2, 2, 40), (3, 15, 2100), (8, 16, 70), (25, 5, 90), (6, 40, 50), (9, 254, 60), (255, 3, 9)];
        for (window, count, width) in cases {
            let margin = window / 2 + 1;
            let classes =
                Array2::from_shape_fn((6 + 2 * margin, width + 2 * margin), |(_, col)| match random.u8(..8) {
                    0 if col % 50 < 25 => NO_CLASS,
                    noise if usize::from(noise) < col / 11 % 9 => random.u8(..count),
                    _ => (col / 17 * 7 % usize::from(count)) as u8,
                });
            for kind in [FilterKind::Median, FilterKind::Majority] {
                let filter = Filter { kind, window };
                let expected = Array2::from_shape_fn((6, width), |(row, col)| {
                    naive(&filter, &classes, row + margin, col + margin)
                });
                for cpu in Cpu::all() {
                    let found = apply(cpu.instruction_set(), &filter, count.into(), classes.view(), margin);
                    assert_eq!(found, expected, "{filter:?} on {}", cpu.instruction_set_name());
                }
            }
        }
    }
}
