//! Class priors: what to add to each class's output, so that its area does not depend on how much of it was drawn.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::shapes::Shapes;
use super::tuning::{LEAST_PRIOR_POWER, PriorRule, SHAPES_EXPONENT, SPARSE_PRIORS};

const ITERATIONS: usize = 20;

/// The logarithms of the priors that a scene with these class shares gets.
pub fn log_priors(shares: &Array1<f32>, rule: PriorRule) -> Array1<f32> {
    shares.mapv(|share| rule.power * (share + rule.floor / shares.len() as f32).ln())
}

/// The rule for sparse labels with these `shapes`, in a scene with these estimated `shares`.
///
/// A class with more shapes shows more of its variety, and so wins more ground whatever its weight in training. The more
/// the numbers of shapes follow the shares, as they do where `suggest` leads, the less is left for the priors to add.
pub fn sparse_rule(shares: &Array1<f32>, shapes: &Shapes) -> PriorRule {
    if shapes.are_blocks() {
        return SPARSE_PRIORS;
    }
    let mut counts = Array1::zeros(shares.len());
    shapes.list.iter().for_each(|shape| counts[usize::from(shape.class)] += 1.0);
    PriorRule { power: power(shares, &counts), ..SPARSE_PRIORS }
}

/// The priors' power, from the least-squares slope of the log `counts` of shapes against the log `shares`.
fn power(shares: &Array1<f32>, counts: &Array1<f32>) -> f32 {
    let log_shares = log_priors(shares, PriorRule { power: 1.0, ..SPARSE_PRIORS });
    let centred = &log_shares - log_shares.sum() / shares.len() as f32;
    // Counts are taken relative to one of them, so that equal counts give a slope of exactly 0.
    let log_counts = counts.mapv(|count| (count.max(1.0) / counts[0].max(1.0)).ln());
    let slope = centred.dot(&log_counts) / centred.dot(&centred).max(f32::MIN_POSITIVE);
    SPARSE_PRIORS.power + (LEAST_PRIOR_POWER - SPARSE_PRIORS.power) * (slope / SHAPES_EXPONENT).clamp(0.0, 1.0)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn priors_weaken_only_where_commoner_classes_have_more_shapes() {
        let with = |counts: [f32; 3]| power(&ndarray::arr1(&[0.7, 0.2, 0.1]), &ndarray::arr1(&counts));
        assert_eq!([with([8.0; 3]), with([3.0, 8.0, 20.0])], [SPARSE_PRIORS.power; 2]);
        assert!((with([21.0, 6.0, 3.0]) - LEAST_PRIOR_POWER).abs() < 1e-6);
        assert!((1.0..1.3).contains(&with([9.0, 8.0, 8.0])));
        assert!(power(&ndarray::arr1(&[0.5, 0.5]), &ndarray::arr1(&[2.0, 9.0])).is_finite());
    }
}
