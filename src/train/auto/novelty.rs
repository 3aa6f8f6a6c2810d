//! Novelty detection: a second network that tells how unlike every example a window is.
//!
//! A softmax is confident even on ground that it has never seen. This estimates the Mahalanobis distance from the
//! examples by whitened random projections. Those are linear, so they fold into tables like any hidden unit.

use ndarray::{Array2, Axis, s};

use super::extract::Extracted;
use super::self_training::quantile;
use super::tuning::{EVEN_ODDS_DISTANCE, LEAST_USUAL_DISTANCE, NOVELTY_RIDGE, NOVELTY_SLOPE};
use crate::learn::network::StandardScaler;
use crate::learn::principal;
use crate::network::{Activation, Network, Shape};

/// The random directions, each of which takes two ReLUs, and the principal axes that are whitened.
const DIRECTIONS: usize = 16;
const AXES: usize = 32;

/// A network on the features of the widest window. Its outputs are familiar and novel.
pub fn detector(data: &Extracted) -> Network {
    let (basis, step) = (&data.candidate.basis, data.samples.len().div_ceil(2048));
    let widest = data.candidate.inputs() - basis.inputs..;
    let examples = data.examples.features.slice(s![..;step, widest.clone()]);
    let (mean, axes) = principal(examples, AXES.min(basis.inputs));
    let centred = &examples - &mean;
    let variances = centred.dot(&axes.t()).var_axis(Axis(0), 0.0);
    let shrinking =
        variances.mapv(|variance| 1.0 - (NOVELTY_RIDGE / (NOVELTY_RIDGE + f64::from(variance))).sqrt() as f32);
    let mut random = fastrand::Rng::with_seed(0);
    let mut directions = Array2::from_shape_simple_fn((DIRECTIONS, basis.inputs), || random.f32() - 0.5);
    directions -= &(directions.dot(&axes.t()) * shrinking).dot(&axes);

    let distances = centred.dot(&directions.t()).mapv(f32::abs).sum_axis(Axis(1));
    let usual = quantile(distances, 0.9).max(LEAST_USUAL_DISTANCE * DIRECTIONS as f32);
    let mut weights = Vec::new();
    for direction in directions.outer_iter().flat_map(|direction| [&direction * 1.0, &direction * -1.0]) {
        weights.extend(direction.iter().chain([&-direction.dot(&mean)]));
    }
    weights.extend([0.0; 2 * DIRECTIONS + 1]);
    weights.extend([NOVELTY_SLOPE / usual; 2 * DIRECTIONS].into_iter().chain([-NOVELTY_SLOPE * EVEN_ODDS_DISTANCE]));
    let scaler =
        StandardScaler { means: data.scaler.means[widest.clone()].into(), scales: data.scaler.scales[widest].into() };
    basis.expand_network(&scaler.network(&Shape::plain(basis.inputs, 2 * DIRECTIONS, 2, Activation::Relu), weights))
}
