//! A network's layers, and where their weights lie.

use serde::{Deserialize, Serialize};

use crate::{Error, Result, limits};

/// A trained network. It takes features as they are: their scaling is folded into the weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    /// Its layers.
    pub shape: Shape,
    /// Its weights, laid out as [`Shape::weight_matrices`] says.
    pub weights: Vec<f32>,
}

impl Network {
    /// Checks a network that was read from a file.
    pub fn validate(&self, features: usize, classes: usize) -> Result<()> {
        let shape = &self.shape;
        let in_range = |units: usize| (1..=limits::HIDDEN_UNITS).contains(&units);
        let layers_fit = shape.first.iter().all(|part| in_range(part.units) && (1..=features).contains(&part.inputs))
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

/// The activation function, and the loss that goes with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activation {
    /// Sigmoids throughout. The loss is half the squared error against 0 and 1, summed over the outputs.
    /// Probabilities are the outputs over their sum.
    Sigmoid,
    /// ReLU units and a softmax. The loss is the cross-entropy.
    Relu,
}

/// A fully connected group of hidden units.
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
    /// The hidden layer, in parts. Each part takes the next run of the inputs: one window's features.
    pub first: Vec<Dense>,
    /// The units of the output layer, one for each class. It is fully connected to the hidden layer.
    #[serde(alias = "later", deserialize_with = "output_units")]
    pub outputs: usize,
    /// The activation function.
    pub activation: Activation,
}

/// Format 1 stores the number of output units as a list of one.
fn output_units<'de, D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<usize, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        Units(usize),
        Format1([usize; 1]),
    }
    Stored::deserialize(deserializer).map(|(Stored::Units(units) | Stored::Format1([units]))| units)
}

/// One weight matrix: `units` rows, each of `inputs` weights and then a bias.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WeightMatrix {
    /// 0 for the hidden layer, 1 for the output layer.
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

impl WeightMatrix {
    /// Its place in the network's weights.
    pub fn weights(&self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.units * (self.inputs + 1)
    }
}

impl Shape {
    /// One hidden layer that sees every input.
    pub fn plain(inputs: usize, hidden: usize, classes: usize, activation: Activation) -> Self {
        Self { first: vec![Dense { inputs, units: hidden }], outputs: classes, activation }
    }

    /// The number of inputs.
    pub fn inputs(&self) -> usize {
        self.first.iter().map(|part| part.inputs).sum()
    }

    /// The units of the hidden layer.
    pub fn hidden(&self) -> usize {
        self.first.iter().map(|part| part.units).sum()
    }

    /// The number of outputs.
    pub fn classes(&self) -> usize {
        self.outputs
    }

    /// The weight matrices, in the order that they are stored and applied.
    pub fn weight_matrices(&self) -> Vec<WeightMatrix> {
        let mut blocks: Vec<WeightMatrix> = Vec::new();
        let (mut first_input, mut first_unit, mut offset) = (0, 0, 0);
        for &Dense { inputs, units } in &self.first {
            blocks.push(WeightMatrix { layer: 0, first_input, inputs, first_unit, units, offset });
            first_input += inputs;
            first_unit += units;
            offset += units * (inputs + 1);
        }
        blocks.push(WeightMatrix {
            layer: 1,
            first_input: 0,
            inputs: first_unit,
            first_unit: 0,
            units: self.outputs,
            offset,
        });
        blocks
    }

    /// The number of weights, biases included.
    pub fn weight_count(&self) -> usize {
        self.weight_matrices().last().map_or(0, |block| block.weights().end)
    }

    /// LeCun uniform initialization: each unit's sum starts with about the variance of one input. Biases start at 0.
    pub fn first_weights(&self, random: &mut fastrand::Rng) -> Vec<f32> {
        let mut weights = Vec::with_capacity(self.weight_count());
        for WeightMatrix { inputs, units, .. } in self.weight_matrices() {
            let limit = (3.0 / inputs as f32).sqrt();
            for _ in 0..units {
                weights.extend((0..inputs).map(|_| (2.0 * random.f32() - 1.0) * limit));
                weights.push(0.0);
            }
        }
        weights
    }
}
