//! Class priors: what to add to each class's output, so that its area does not depend on how much of it was drawn.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::tuning::{PriorRule, SPARSE_PRIORS};

const ITERATIONS: usize = 20;

/// The logarithms of the priors that a scene with these class shares gets.
pub fn log_priors(shares: &Array1<f32>, rule: PriorRule) -> Array1<f32> {
    shares.mapv(|share| rule.power * (share + rule.floor / shares.len() as f32).ln())
}

/// Adjusts the probabilities at a scene's sites from equal priors to the scene's own, which are estimated by
/// expectation-maximization (Saerens, Latinne and Decaestecker 2002).
pub fn adjusted(probabilities: ArrayView2<f32>) -> Array2<f32> {
    let mut adjusted = probabilities.to_owned();
    for _ in 0..ITERATIONS {
        let shares = adjusted.mean_axis(Axis(0)).expect("the scene has sites");
        adjusted = (&probabilities + 1e-6) * log_priors(&shares, SPARSE_PRIORS).mapv(f32::exp);
        adjusted /= &adjusted.sum_axis(Axis(1)).insert_axis(Axis(1));
    }
    adjusted
}
