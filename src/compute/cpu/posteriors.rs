//! The probabilities and the confidence that users get.

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, Array3, ArrayView2, ArrayView3};

use super::box_sum::{row_of, rows_of};
use super::head::put;
use super::math::{RUN, SATURATION, ZEROS, exp, ln, vectors};
use crate::buffers;
use crate::compute::{ALIGNMENT, CERTAIN, NOVELTY_DISCOUNT};

/// Raises fixed-point probabilities to the power `sharpening`, and scales each cell's to add up to 1.
pub fn normalized(instruction_set: InstructionSet, probabilities: ArrayView3<u16>, sharpening: f32) -> Array3<f32> {
    dispatch!(instruction_set, simd => normalize(simd, probabilities, sharpening))
}

#[simd]
fn normalize<S: Simd>(simd: S, probabilities: ArrayView3<u16>, sharpening: f32) -> Array3<f32> {
    let (classes, height, width) = probabilities.dim();
    let (mut posteriors, mut runs) = (buffers::take((classes, height, width)), vec![ZEROS; classes]);
    let out = posteriors.as_slice_mut().expect("a new array is contiguous");
    let planes = Vec::from_iter(probabilities.outer_iter());
    for (row, start) in (0..height).flat_map(|row| (0..width).step_by(RUN).map(move |start| (row, start))) {
        let mut largest = ZEROS;
        for (run, plane) in runs.iter_mut().zip(&planes) {
            for (to, &from) in run.0.iter_mut().zip(&row_of(plane, row)[start..]) {
                *to = f32::from(from);
            }
            for at in vectors::<S>() {
                largest.store::<S>(at, largest.load(simd, at).max(run.load(simd, at)));
            }
        }
        // Classes are the outer loop, so that the long chains of `ln` and `exp` for a run's vectors overlap.
        let mut totals = ZEROS;
        for run in &mut runs {
            for at in vectors::<S>().filter(|_| sharpening != 1.0) {
                let ratio = run.load(simd, at).max(0.5) / largest.load(simd, at).max(0.5);
                run.store::<S>(at, ln::<S>(ratio));
            }
            for at in vectors::<S>().filter(|_| sharpening != 1.0) {
                run.store::<S>(at, exp::<S>((run.load(simd, at) * sharpening).max(-SATURATION)));
            }
            for at in vectors::<S>() {
                totals.store::<S>(at, totals.load(simd, at) + run.load(simd, at));
            }
        }
        for run in &mut runs {
            for at in vectors::<S>() {
                run.store::<S>(at, run.load(simd, at) / totals.load(simd, at).max(1.0 / CERTAIN as f32));
            }
        }
        for (class, run) in runs.iter().enumerate() {
            put(&run.0, &mut out[(class * height + row) * width..][start..width]);
        }
    }
    posteriors
}

/// Blends each cell's posteriors towards equal ones by its `novelty`, which is a probability in fixed point.
pub fn discount(instruction_set: InstructionSet, posteriors: &mut Array3<f32>, novelty: ArrayView2<u16>) {
    dispatch!(instruction_set, simd => blend_to_equal(simd, posteriors, novelty));
}

#[simd]
fn blend_to_equal<S: Simd>(_: S, posteriors: &mut Array3<f32>, novelty: ArrayView2<u16>) {
    let (classes, height, width) = posteriors.dim();
    let (equal, posteriors) = (1.0 / classes as f32, posteriors.as_slice_mut().expect("they are in standard layout"));
    let (mut fixed, mut shares) = (ndarray::Array1::zeros(width), vec![0.0; width]);
    for row in 0..height {
        fixed.assign(&novelty.row(row));
        for (share, &fixed) in shares.iter_mut().zip(fixed.as_slice().expect("a new array is contiguous")) {
            *share = NOVELTY_DISCOUNT * f32::from(fixed) / CERTAIN as f32;
        }
        for class in 0..classes {
            for (posterior, share) in posteriors[(class * height + row) * width..].iter_mut().zip(&shares) {
                *posterior += share * (equal - *posterior);
            }
        }
    }
}

/// For each pixel, the posterior of its class in its cell of side `grid`, or NaN if it has no class.
pub fn confidence(
    instruction_set: InstructionSet,
    classes: ArrayView2<u8>,
    posteriors: &Array3<f32>,
    grid: usize,
) -> Array2<f32> {
    dispatch!(instruction_set, simd => match grid {
        1 => look_up::<_, 1>(simd, classes, posteriors),
        2 => look_up::<_, 2>(simd, classes, posteriors),
        4 => look_up::<_, 4>(simd, classes, posteriors),
        _ => look_up::<_, 8>(simd, classes, posteriors),
    })
}

/// The pixels that are looked up together if they have one class, as most do.
const SPAN: usize = 8;
const _: () = assert!(ALIGNMENT.is_multiple_of(SPAN));

#[simd]
fn look_up<S: Simd, const GRID: usize>(_: S, classes: ArrayView2<u8>, posteriors: &Array3<f32>) -> Array2<f32> {
    let (_, rows, cols) = posteriors.dim();
    let (all, mut confidence) =
        (posteriors.as_slice().expect("they are in standard layout"), buffers::take(classes.dim()));
    for (row, out) in rows_of(&mut confidence).enumerate() {
        let spans = row_of(&classes, row).as_chunks::<SPAN>().0.iter().zip(out.as_chunks_mut::<SPAN>().0);
        for (span, (classes, out)) in spans.enumerate() {
            // `NO_CLASS` points past the last class.
            let first = |class: u8| (usize::from(class) * rows + row / GRID) * cols + span * SPAN / GRID;
            if *classes == [classes[0]; SPAN]
                && let Some(cells) = all.get(first(classes[0])..first(classes[0]) + SPAN / GRID)
            {
                *out = std::array::from_fn(|at| cells[at / GRID]);
            } else {
                *out = std::array::from_fn(|at| all.get(first(classes[at]) + at / GRID).copied().unwrap_or(f32::NAN));
            }
        }
    }
    confidence
}
