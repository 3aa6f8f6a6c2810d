//! From the counts of a run of windows to their features.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::equalized::Equalized;
use super::sliding::Sliding;
use super::statistics::Summary;
use super::windows::{Matrix, Windows, ZEROS};
use crate::Rect;
use crate::compute::cpu::math::{RUN, Run, vectors};
use crate::compute::{CountLevels, Counts, Tile};
use crate::texture::{ANGLES, FirstOrder, Measure, Statistic};

/// Some windows side by side: the place of the first one's pixel in the tile, and how many.
#[derive(Clone, Copy)]
pub struct Place {
    pub row: usize,
    pub col: usize,
    pub count: usize,
}

/// Walks over windows a run at a time, and measures them.
pub struct Measurer<'a> {
    level: Level,
    counts: &'a Counts,
    windows: Box<dyn Windows + 'a>,
    /// The run in hand, counted along the block's row.
    run: usize,
    pool: Matrix,
    summary: Summary,
}

impl<'a> Measurer<'a> {
    /// For pixels within `area`.
    pub fn new(level: Level, counts: &'a Counts, tile: &'a Tile, area: Rect) -> Self {
        let windows: Box<dyn Windows> = match &counts.levels {
            CountLevels::Fixed(plane) => Box::new(Sliding::new(level, counts, plane, tile, area)),
            CountLevels::Equalized { channel, margin } => {
                Box::new(Equalized::new(level, counts, channel, *margin, tile))
            }
        };
        let pool = Matrix::new(if counts.matrices.pooled { counts.matrices.cells() } else { 0 });
        Self { level, counts, windows, run: 0, pool, summary: Summary::new(counts.matrices.levels) }
    }

    /// Calls `visit` at each run of `cols` in each of `rows`, which rise. Every call must read the same matrices.
    pub fn walk(&mut self, rows: &[usize], cols: Range<usize>, mut visit: impl FnMut(&mut Self, Place)) {
        let (height, width) = self.windows.block_size();
        let mut rest = rows;
        while let Some(&top) = rest.first() {
            let rows = rest.split_off(..rest.partition_point(|row| row - top < height)).unwrap_or_default();
            for left in cols.clone().step_by(width) {
                let right = cols.end.min(left + width);
                self.windows.begin(rows, left..right);
                for &row in rows {
                    self.windows.next_row();
                    for (run, col) in (left..right).step_by(RUN).enumerate() {
                        self.run = run;
                        visit(self, Place { row, col, count: RUN.min(right - col) });
                    }
                }
            }
        }
    }

    /// One of the run's matrices.
    pub fn matrix(&mut self, index: usize) -> &Matrix {
        Self::pooled(self.level, self.counts, &mut *self.windows, &mut self.pool, self.run, index)
    }

    fn pooled<'m>(
        level: Level,
        counts: &Counts,
        windows: &'m mut dyn Windows,
        pool: &'m mut Matrix,
        run: usize,
        index: usize,
    ) -> &'m Matrix {
        if !counts.matrices.pooled {
            return windows.matrix(run, index);
        }
        for angle in 0..ANGLES.len() {
            let matrix = windows.matrix(run, index * ANGLES.len() + angle);
            dispatch!(level, simd => gather(simd, &mut pool.cells, &matrix.cells, 1.0, angle == 0));
            let (pool, total) = (std::slice::from_mut(&mut pool.total), std::slice::from_ref(&matrix.total));
            dispatch!(level, simd => gather(simd, pool, total, 1.0, angle == 0));
        }
        pool
    }

    /// Calls `take` with the run's features in order, a matrix's at a time, and the index of the first of them.
    /// `fallbacks` stand in for those of a matrix with no pair. `room` holds [`room`](Self::room).
    pub fn measure(&mut self, fallbacks: &[f32], room: &mut [Run], mut take: impl FnMut(usize, &[Run])) {
        let Counts { matrices, set, .. } = self.counts;
        let (mut first, summary) = (set.first_order().len(), &mut self.summary);
        if first > 0 {
            let of_diagonal = |first: &FirstOrder| match first {
                FirstOrder::Mean => Measure::Statistic(Statistic::Mean),
                FirstOrder::Variance => Measure::Statistic(Statistic::Variance),
            };
            let measures: Vec<Measure> = set.first_order().iter().map(of_diagonal).collect();
            let (matrix, out) =
                (self.windows.matrix(self.run, ANGLES.len() * matrices.distances.len()), &mut room[..first]);
            dispatch!(self.level, simd => measure(simd, matrix, &measures, summary, fallbacks, out));
            take(0, out);
        }
        let out = &mut room[..set.per_matrix(matrices)];
        for index in 0..if out.is_empty() { 0 } else { matrices.count() } {
            let matrix = Self::pooled(self.level, self.counts, &mut *self.windows, &mut self.pool, self.run, index);
            dispatch!(self.level, simd => measure(simd, matrix, set.measures(), summary, &fallbacks[first..], out));
            take(first, out);
            first += out.len();
        }
    }

    /// Room for the features that [`measure`](Self::measure) hands over at a time.
    pub fn room(&self) -> Vec<Run> {
        vec![ZEROS; self.counts.set.per_matrix(&self.counts.matrices).max(FirstOrder::ALL.len())]
    }
}

/// Adds a share of each of `runs` to `sums`, or starts them from it.
#[simd]
pub fn gather<S: Simd>(simd: S, sums: &mut [Run], runs: &[Run], share: f32, start: bool) {
    for (sum, run) in sums.iter_mut().zip(runs) {
        for at in vectors::<S>() {
            let before = if start { S::f32s::splat(simd, 0.0) } else { sum.load(simd, at) };
            sum.store::<S>(at, run.load(simd, at).mul_add(share, before));
        }
    }
}

#[simd]
fn measure<S: Simd>(
    simd: S,
    matrix: &Matrix,
    measures: &[Measure],
    summary: &mut Summary,
    fallbacks: &[f32],
    out: &mut [Run],
) {
    if measures != [Measure::Tdf] {
        summary.read(simd, matrix);
    }
    let mut features = out.iter_mut();
    for &measure in measures {
        if let Measure::Statistic(statistic) = measure {
            *features.next().expect("each feature has room") = summary.statistic(simd, matrix, statistic);
            continue;
        }
        let mut shares = ZEROS;
        for at in vectors::<S>() {
            shares.store::<S>(at, matrix.total.load(simd, at).recip());
        }
        for (counts, out) in matrix.cells.iter().zip(&mut features) {
            for at in vectors::<S>() {
                out.store::<S>(at, counts.load(simd, at) * shares.load(simd, at));
            }
        }
    }
    for at in vectors::<S>() {
        let empty = matrix.total.load(simd, at).simd_eq(0.0);
        if empty.any_true() {
            for (out, &fallback) in out.iter_mut().zip(fallbacks) {
                out.store::<S>(at, empty.select(S::f32s::splat(simd, fallback), out.load(simd, at)));
            }
        }
    }
}
