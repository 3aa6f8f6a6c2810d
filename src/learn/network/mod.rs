//! The RPROP network.

mod shape;

use serde::{Deserialize, Serialize};
pub use shape::{Activation, Block, Dense, Shape};

/// A trained network. It takes features as they are: their scaling is folded into the weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    /// Its layers.
    pub shape: Shape,
    /// Its weights, laid out as [`Shape::blocks`] says.
    pub weights: Vec<f32>,
}
