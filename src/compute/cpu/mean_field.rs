//! Class probabilities on the coarse grid, their local means, and the mean-field CRF. `compute::plan` has the
//! arithmetic.

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, Array3, ArrayView2, ArrayView3, Axis, CowArray, Ix3, s};

use super::box_sum::{Columns, Coverage, row_of, share, where_invalid};
use super::cells;
use super::head::{put, to_fixed};
use super::math::{RUN, Run, ZEROS, ln, round, rounded, softmax, to_halves, vectors, widened};
use crate::buffers::{self, copied};
use crate::compute::{CERTAIN, MeanFieldPass, SCORE_SCALE};

/// Class probabilities on a grid.
pub struct Grid {
    /// Classes by rows by columns, out of `CERTAIN`, and 0 in an invalid cell.
    pub probabilities: Array3<u16>,
    /// 1 for a valid cell. `None` when all are.
    valid: Option<Array2<u8>>,
}

impl Grid {
    /// Makes a grid from the probabilities of a scorer's cells of side `cell`, and the validity of their pixels.
    pub fn new(
        instruction_set: InstructionSet,
        mut probabilities: Array3<u16>,
        pixels: Option<ArrayView2<u8>>,
        cell: usize,
    ) -> Self {
        let valid = pixels.map(|pixels| cells::count(instruction_set, pixels, cell).mapv_into(|count| count.min(1)));
        if let Some(valid) = &valid {
            for mut plane in probabilities.outer_iter_mut() {
                plane.zip_mut_with(valid, |probability, &valid| *probability *= u16::from(valid));
            }
        }
        Self { probabilities, valid }
    }

    /// Average pooling to cells that are `factor` times as wide.
    pub fn reduced(self, instruction_set: InstructionSet, factor: usize) -> Self {
        if factor == 1 {
            return self;
        }
        let (classes, height, width) = self.probabilities.dim();
        let counts = self.valid.map(|valid| cells::count(instruction_set, valid.view(), factor));
        let mut probabilities = buffers::take((classes, height / factor, width / factor));
        for (fine, mut coarse) in self.probabilities.outer_iter().zip(probabilities.outer_iter_mut()) {
            let coarse = coarse.as_slice_mut().expect("a new array is contiguous");
            dispatch!(instruction_set, simd => reduce(simd, fine, counts.as_ref().map(|counts| counts.view()), factor, coarse));
        }
        buffers::recycle(self.probabilities);
        Self { probabilities, valid: counts.map(|counts| counts.mapv_into(|count| count.min(1))) }
    }

    /// Replaces the probabilities. The new ones may lack a margin of cells on every side.
    pub fn with_probabilities(self, probabilities: Array3<u16>) -> Self {
        let margin = (self.probabilities.dim().1 - probabilities.dim().1) / 2;
        let valid = self.valid_inset(margin).map(copied);
        self.recycle();
        Self { probabilities, valid }
    }

    /// Gives its arrays back to the pool.
    pub fn recycle(self) {
        buffers::recycle(self.probabilities);
        buffers::recycle(self.valid);
    }

    /// The mean probabilities over a window, for the middle `rows` rows. The columns are cropped by the same margin.
    pub fn local_means(&self, instruction_set: InstructionSet, window: usize, rows: usize) -> CowArray<'_, u16, Ix3> {
        let skip = (self.probabilities.dim().1 - rows) / 2 - window / 2;
        let (probabilities, valid) = (inset(self.probabilities.view(), skip), self.valid_inset(skip));
        if window == 1 {
            return probabilities.into();
        }
        dispatch!(instruction_set, simd => slide(simd, probabilities, valid, PassSettings { window, gain: 1.0, unary: None, soft: false, masked: false })).into()
    }

    /// Runs the mean-field CRF, and gives each class's final score. Each pass crops half its window from every side.
    pub fn scores(&self, instruction_set: InstructionSet, passes: &[MeanFieldPass]) -> Array3<u16> {
        let unary = dispatch!(instruction_set, simd => unary(simd, &self.probabilities));
        let mut state: Option<Array3<u16>> = None;
        let mut margin = 0;
        for (index, &MeanFieldPass { window, gain }) in passes.iter().enumerate() {
            let valid = self.valid_inset(margin);
            margin += window / 2;
            let soft = index + 1 < passes.len();
            let (input, step) = match &state {
                None => (unary.view(), PassSettings { window, gain, unary: None, soft, masked: true }),
                Some(marginals) => {
                    let (gain, unary) = (gain * SCORE_SCALE as f32 / CERTAIN as f32, inset(unary.view(), margin));
                    (marginals.view(), PassSettings { window, gain, unary: Some(unary), soft, masked: true })
                }
            };
            let output = dispatch!(instruction_set, simd => slide(simd, input, valid, step));
            buffers::recycle(state.replace(output));
        }
        let Some(scores) = state else { return unary };
        buffers::recycle(unary);
        scores
    }

    fn valid_inset(&self, margin: usize) -> Option<ArrayView2<'_, u8>> {
        self.valid.as_ref().map(|valid| inset(valid.view().insert_axis(Axis(0)), margin).index_axis_move(Axis(0), 0))
    }
}

/// Crops `margin` cells from every side.
pub fn inset<T>(planes: ArrayView3<T>, margin: usize) -> ArrayView3<T> {
    let (_, height, width) = planes.dim();
    planes.slice_move(s![.., margin..height - margin, margin..width - margin])
}

#[simd]
fn reduce<S: Simd>(_: S, fine: ArrayView2<u16>, counts: Option<ArrayView2<u8>>, factor: usize, coarse: &mut [u16]) {
    let width = fine.ncols() / factor;
    let (mut columns, mut sums) = (vec![0_i32; fine.ncols()], vec![0; width]);
    let full = vec![(factor * factor) as u8; width];
    for (row, coarse) in coarse.chunks_exact_mut(width).enumerate() {
        columns.fill(0);
        for line in 0..factor {
            for (column, &probability) in columns.iter_mut().zip(row_of(&fine, row * factor + line)) {
                *column += i32::from(probability);
            }
        }
        cells::across(&columns, factor, &mut sums);
        let counts = counts.as_ref().map_or(&*full, |counts| row_of(counts, row));
        for ((mean, &sum), &count) in coarse.iter_mut().zip(&sums).zip(counts) {
            *mean = round(sum as f32 * share(count.into())) as u16;
        }
    }
}

#[simd]
fn unary<S: Simd>(simd: S, probabilities: &Array3<u16>) -> Array3<u16> {
    let mut unary = buffers::take(probabilities.dim());
    let (values, out) = probabilities.as_slice().zip(unary.as_slice_mut()).expect("the grid is contiguous");
    for (values, out) in values.chunks(RUN).zip(out.chunks_mut(RUN)) {
        let mut run = Run([1.0; RUN]);
        for (odds, &probability) in run.0.iter_mut().zip(values) {
            *odds += f32::from(probability) * (100.0 / CERTAIN as f32);
        }
        for at in vectors::<S>() {
            run.store::<S>(at, ln::<S>(run.load(simd, at)));
        }
        let mut fixed = [0; RUN];
        for (fixed, nats) in fixed.iter_mut().zip(run.0) {
            *fixed = round(nats * SCORE_SCALE as f32) as u16;
        }
        put(&fixed, out);
    }
    unary
}

/// One pass of the mean-field CRF: `unary + round(gain * mean)`.
#[derive(Clone, Copy)]
struct PassSettings<'a> {
    window: usize,
    gain: f32,
    unary: Option<ArrayView3<'a, u16>>,
    /// Whether to output the softmax of the scores, which the next pass needs.
    soft: bool,
    /// Whether invalid cells get 0.
    masked: bool,
}

#[simd]
fn slide<S: Simd>(simd: S, input: ArrayView3<u16>, valid: Option<ArrayView2<u8>>, step: PassSettings) -> Array3<u16> {
    let (classes, outer_height, outer_width) = input.dim();
    let (height, width) = (outer_height + 1 - step.window, outer_width + 1 - step.window);
    let mut planes = buffers::take((classes, height, width));
    let out = planes.as_slice_mut().expect("a new array is contiguous");
    let mut columns = Vec::from_iter((0..classes).map(|_| Columns::new(step.window, outer_width)));
    let mut coverage = Coverage::new(valid, 1, step.window, outer_width);
    let (mut nats, mut own) = (vec![ZEROS; classes], vec![0; classes * width.next_multiple_of(RUN)]);
    for row in 0..outer_height {
        for (plane, columns) in input.outer_iter().zip(&mut columns) {
            columns.descend(row_of(&plane, row), row.checked_sub(step.window).map(|old| row_of(&plane, old)));
        }
        let Some(row) = (row + 1).checked_sub(step.window) else { continue };
        let factors = coverage.next(simd, |count| step.gain * share(count));
        for (plane, own) in step.unary.iter().flat_map(|it| it.outer_iter()).zip(own.chunks_exact_mut(factors.len())) {
            own[..width].copy_from_slice(row_of(&plane, row));
        }
        let mut sums = Vec::from_iter(columns.iter().map(|columns| columns.across(simd)));
        for (run, run_factors) in factors.as_chunks::<RUN>().0.iter().enumerate() {
            let place = |class: usize| (class * height + row) * width + run * RUN..(class * height + row + 1) * width;
            for (class, (sums, nats)) in sums.iter_mut().zip(&mut nats).enumerate() {
                let (own, mut scores) = (&own[class * factors.len() + run * RUN..][..RUN], [0; RUN]);
                let totals = sums.next_run(simd);
                for at in vectors::<S>() {
                    let sums = widened(simd, &totals, at);
                    let factors = S::f32s::from_slice(simd, &run_factors[at..at + S::f32s::LEN]);
                    let score = rounded::<S>(sums.to_float::<S::f32s>() * factors) + widened::<S, u16>(simd, own, at);
                    score.store_slice(&mut scores[at..at + S::i32s::LEN]);
                }
                if step.soft {
                    for at in vectors::<S>() {
                        nats.store::<S>(at, widened(simd, &scores, at).to_float::<S::f32s>() / SCORE_SCALE as f32);
                    }
                } else {
                    put(&to_halves(simd, &scores), &mut out[place(class)]);
                }
            }
            if step.soft {
                softmax(simd, &mut nats);
                for (class, marginals) in nats.iter().enumerate() {
                    put(&to_fixed(marginals), &mut out[place(class)]);
                }
            }
        }
        if let Some(valid) = valid.filter(|_| step.masked) {
            let valid = &row_of(&valid, row + step.window / 2)[step.window / 2..];
            for plane in out.chunks_exact_mut(height * width) {
                where_invalid(simd, &mut plane[row * width..][..width], valid, |out, valid| *out *= u16::from(valid));
            }
        }
    }
    planes
}
