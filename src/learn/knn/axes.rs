//! Approximate principal component analysis (PCA), by orthogonal iteration.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

/// The most examples that the axes are estimated from.
const SAMPLE: usize = 2048;
/// Rounds of orthogonal iteration. Rough axes only slow a search: they cannot change what it finds.
const ROUNDS: usize = 8;

/// The examples' mean, and about their first `count` principal axes as rows.
/// Each row is a unit vector at right angles to the others, or 0, so projecting never lengthens a distance.
pub fn principal(examples: ArrayView2<f32>, count: usize) -> (Array1<f32>, Array2<f32>) {
    let sample = examples.slice(s![..;examples.nrows().div_ceil(SAMPLE), ..]).mapv(f64::from);
    let mean = sample.sum_axis(Axis(0)) / sample.nrows() as f64;
    let centred = sample - &mean;
    let mut rng = fastrand::Rng::with_seed(0);
    let mut axes = Array2::from_shape_simple_fn((count, examples.ncols()), || rng.f64() - 0.5);
    for _ in 0..ROUNDS {
        axes = axes.dot(&centred.t()).dot(&centred);
        orthonormalize(&mut axes);
    }
    (mean.mapv(|value| value as f32), axes.mapv(|value| value as f32))
}

fn orthonormalize(axes: &mut Array2<f64>) {
    /// If Gram-Schmidt leaves less than this share of an axis's length, the rest is rounding error and the axis becomes
    /// 0.
    const LOST: f64 = 1e-9;
    for next in 0..axes.nrows() {
        let (done, mut rest) = axes.view_mut().split_at(Axis(0), next);
        let mut axis = rest.row_mut(0);
        let before = axis.dot(&axis).sqrt();
        // Gram-Schmidt runs twice, because rounding leaves the axis slightly off orthogonal after one pass.
        for earlier in done.rows().into_iter().chain(done.rows()) {
            let along = axis.dot(&earlier);
            axis.scaled_add(-along, &earlier);
        }
        let length = axis.dot(&axis).sqrt();
        axis.mapv_inplace(|value| if length > LOST * before { value / length } else { 0.0 });
    }
}
