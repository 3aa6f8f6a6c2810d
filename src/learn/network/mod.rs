//! The RPROP network.

mod fit;
mod schedule;
mod shape;
mod standard;

pub use fit::{Hidden, NetworkOptions, fit};
pub use schedule::{Curve, Schedule, Trained};
use serde::{Deserialize, Serialize};
pub use shape::{Activation, Block, Dense, Shape};
pub use standard::Standard;

use crate::{Error, Result, limits};

/// A trained network. It takes features as they are: their scaling is folded into the weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    /// Its layers.
    pub shape: Shape,
    /// Its weights, laid out as [`Shape::blocks`] says.
    pub weights: Vec<f32>,
}

impl Network {
    /// Checks a network that was read from a file.
    pub fn validate(&self, features: usize, classes: usize) -> Result<()> {
        let shape = &self.shape;
        let in_range = |units: usize| (1..=limits::HIDDEN_UNITS).contains(&units);
        let layers_fit = (1..=2).contains(&shape.later.len())
            && shape.later.iter().all(|&units| in_range(units))
            && shape.first.iter().all(|part| in_range(part.units) && (1..=features).contains(&part.inputs))
            && in_range(shape.hidden());
        let fault = if !layers_fit || shape.inputs() != features || shape.classes() != classes {
            "the network's layers do not fit its features and classes"
        } else if self.weights.len() != shape.weight_count() {
            "the network has the wrong number of weights"
        } else if !self.weights.iter().all(|weight| weight.abs() <= limits::WEIGHT) {
            "a weight is out of range"
        } else {
            return Ok(());
        };
        Err(Error::Input(fault.into()))
    }
}
