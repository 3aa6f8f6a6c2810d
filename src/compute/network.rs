//! A network's layers, and where their weights lie.

use serde::{Deserialize, Serialize};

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
        Err(Error::input(fault))
    }
}

/// The units and the loss that goes with them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activation {
    /// Sigmoids throughout. The loss is half the squared error against 0 and 1, summed over the outputs.
    /// Probabilities are the outputs over their sum.
    Sigmoid,
    /// ReLU units and a softmax. The loss is the cross-entropy.
    Relu,
}

/// Some units that all see the same inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dense {
    /// How many inputs.
    pub inputs: usize,
    /// How many units.
    pub units: usize,
}

/// The layers of a network.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// The first hidden layer, in parts. Each part takes the next run of the inputs: one window's features.
    pub first: Vec<Dense>,
    /// The units of each later layer, fully connected. The last is the output, one unit a class.
    pub later: Vec<usize>,
    /// The kind of unit.
    pub activation: Activation,
}

/// One weight matrix: `units` rows, each of `inputs` weights and then a bias.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// 0 for the first hidden layer.
    pub layer: usize,
    /// Where its inputs start among those of its layer.
    pub first_input: usize,
    /// How many inputs.
    pub inputs: usize,
    /// Where its units start among those of its layer.
    pub first_unit: usize,
    /// How many units.
    pub units: usize,
    /// Where it starts in the network's weights.
    pub offset: usize,
}

impl Block {
    /// Its place in the network's weights.
    pub fn weights(&self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.units * (self.inputs + 1)
    }
}

impl Shape {
    /// One hidden layer that sees every input.
    pub fn plain(inputs: usize, hidden: usize, classes: usize, activation: Activation) -> Self {
        Self { first: vec![Dense { inputs, units: hidden }], later: vec![classes], activation }
    }

    /// The number of inputs.
    pub fn inputs(&self) -> usize {
        self.first.iter().map(|part| part.inputs).sum()
    }

    /// The units of the first hidden layer.
    pub fn hidden(&self) -> usize {
        self.first.iter().map(|part| part.units).sum()
    }

    /// The number of outputs.
    pub fn classes(&self) -> usize {
        self.later.last().copied().unwrap_or(0)
    }

    /// The weight matrices, in the order that they are stored and applied.
    pub fn blocks(&self) -> Vec<Block> {
        let mut blocks: Vec<Block> = Vec::new();
        let (mut first_input, mut first_unit, mut offset) = (0, 0, 0);
        for &Dense { inputs, units } in &self.first {
            blocks.push(Block { layer: 0, first_input, inputs, first_unit, units, offset });
            first_input += inputs;
            first_unit += units;
            offset += units * (inputs + 1);
        }
        let mut inputs = first_unit;
        for (layer, &units) in (1..).zip(&self.later) {
            blocks.push(Block { layer, first_input: 0, inputs, first_unit: 0, units, offset });
            offset += units * (inputs + 1);
            inputs = units;
        }
        blocks
    }

    /// The number of weights, biases included.
    pub fn weight_count(&self) -> usize {
        self.blocks().last().map_or(0, |block| block.weights().end)
    }

    /// Random weights that give each unit's sum about the variance of one input, and no biases.
    pub fn first_weights(&self, random: &mut fastrand::Rng) -> Vec<f32> {
        let mut weights = Vec::with_capacity(self.weight_count());
        for Block { inputs, units, .. } in self.blocks() {
            let reach = (3.0 / inputs as f32).sqrt();
            for _ in 0..units {
                weights.extend((0..inputs).map(|_| (2.0 * random.f32() - 1.0) * reach));
                weights.push(0.0);
            }
        }
        weights
    }
}
