//! The input to a back end's trainer: networks that are trained together on the same examples.

use ndarray::{ArrayBase, Ix2, ViewRepr};

use crate::network::Shape;

/// The constants of RPROP.
///
/// Where a gradient keeps its sign, the step grows. Where the sign changes, the step shrinks, the weight's last
/// move is undone and the stored gradient becomes 0. Otherwise the weight moves one step against the gradient.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rprop {
    /// The first step.
    pub start: f32,
    /// The factor by which a step grows.
    pub grow: f32,
    /// The factor by which a step shrinks.
    pub shrink: f32,
    /// The smallest step.
    pub least: f32,
    /// The largest step.
    pub most: f32,
}

impl Default for Rprop {
    fn default() -> Self {
        Self { start: 0.1, grow: 1.2, shrink: 0.5, least: 1e-6, most: 50.0 }
    }
}

/// One network of a batch.
#[derive(Clone, Debug)]
pub struct Learner {
    /// Its layers.
    pub shape: Shape,
    /// Its initial weights.
    pub weights: Vec<f32>,
    /// Each example's weight in the training loss.
    pub training: Vec<f32>,
    /// Each example's weight in the validation loss, which is only reported.
    pub held_out: Vec<f32>,
    /// The L2 weight decay. Biases are not decayed.
    pub decay: f32,
}

/// Networks and the examples that they share.
#[derive(Clone, Debug)]
pub struct Batch<'a> {
    /// Examples by inputs, standardized, in standard layout.
    // An `ArrayView2`, spelled out because the alias would make `'a` invariant.
    pub inputs: ArrayBase<ViewRepr<&'a f32>, Ix2, f32>,
    /// Each example's class index.
    pub classes: &'a [u8],
    /// The networks.
    pub learners: Vec<Learner>,
    /// The optimizer's constants.
    pub rprop: Rprop,
}

/// One epoch of one network.
#[derive(Clone, Debug, PartialEq)]
pub struct Epoch {
    /// The weights that the losses were measured at, before the epoch moved them.
    pub weights: Vec<f32>,
    /// The training loss, without weight decay.
    pub training_loss: f32,
    /// The held-out loss.
    pub held_out_loss: f32,
}
