//! The probabilities and the confidence that users get.

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, Array3, ArrayView2, ArrayView3};

use super::box_sum::row_of;
use super::head::put;
use super::math::{RUN, SATURATION, ZEROS, exp, ln, vectors};
use crate::compute::{CERTAIN, NOVELTY_DISCOUNT};

/// Raises fixed-point probabilities to the power `sharpening`, and scales each cell's to add up to 1.
pub fn normalized(instruction_set: InstructionSet, probabilities: ArrayView3<u16>, sharpening: f32) -> Array3<f32> {
    dispatch!(instruction_set, simd => normalize(simd, probabilities, sharpening))
}

#[simd]
fn normalize<S: Simd>(simd: S, probabilities: ArrayView3<u16>, sharpening: f32) -> Array3<f32> {
    let (classes, height, width) = probabilities.dim();
    let (mut out, mut runs) = (vec![0.0; probabilities.len()], vec![ZEROS; classes]);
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
        for at in vectors::<S>() {
            let mut total = S::f32s::splat(simd, 0.0);
            for run in &mut runs {
                if sharpening != 1.0 {
                    let ratio = run.load(simd, at).max(0.5) / largest.load(simd, at).max(0.5);
                    run.store::<S>(at, exp::<S>((ln::<S>(ratio) * sharpening).max(-SATURATION)));
                }
                total += run.load(simd, at);
            }
            for run in &mut runs {
                run.store::<S>(at, run.load(simd, at) / total.max(1.0 / CERTAIN as f32));
            }
        }
        for (class, run) in runs.iter().enumerate() {
            put(&run.0, &mut out[(class * height + row) * width..][start..width]);
        }
    }
    Array3::from_shape_vec((classes, height, width), out).expect("one value for each class and cell")
}

/// Blends each cell's posteriors towards equal ones by its `novelty`, which is a probability in fixed point.
pub fn discount(posteriors: &mut Array3<f32>, novelty: ArrayView2<u16>) {
    let (equal, novelty) =
        (1.0 / posteriors.dim().0 as f32, novelty.mapv(|share| NOVELTY_DISCOUNT * f32::from(share) / CERTAIN as f32));
    posteriors.zip_mut_with(&novelty, |posterior, share| *posterior += share * (equal - *posterior));
}

/// For each pixel, the posterior of its class in its cell of side `grid`, or NaN if it has no class.
pub fn confidence(classes: ArrayView2<u8>, posteriors: &Array3<f32>, grid: usize) -> Array2<f32> {
    let (_, rows, cols) = posteriors.dim();
    let (all, shift) = (posteriors.as_slice().expect("posteriors are in standard layout"), grid.ilog2());
    let mut out = Vec::with_capacity(classes.len());
    for row in 0..classes.nrows() {
        let cells = &all[(row >> shift) * cols..];
        // `NO_CLASS` points past the last class.
        let look_up = |(col, &class)| cells.get(usize::from(class) * rows * cols + (col >> shift)).copied();
        out.extend(row_of(&classes, row).iter().enumerate().map(|pixel| look_up(pixel).unwrap_or(f32::NAN)));
    }
    Array2::from_shape_vec(classes.dim(), out).expect("one value for each pixel")
}
