//! The offsets of a batch's networks in the GPU's buffers.

use super::shader::shared;
use crate::compute::Learner;
use crate::network::{Activation, Shape};

shared! {
    /// One weight matrix, as `product.wgsl` describes it.
    pub(super) struct Matrix {
        inputs: i32,
        units: i32,
        weights: i32,
        slot: i32,
        source: i32,
        source_pitch: i32,
        destination: i32,
        destination_pitch: i32,
        is_first: i32,
        is_last: i32,
        relu: i32,
    }
}

shared! {
    /// One network, as `training.wgsl` describes it.
    pub(super) struct Member { learner: i32, weights: i32, state: i32, slot: i32, outputs: i32, classes: i32, relu: i32 }
}

/// A network's slots in a buffer: one for each weight, and then one each for its training and validation losses.
pub(super) fn slots(learner: &Learner) -> usize {
    learner.weights.len() + 2
}

/// The units of each layer.
pub(super) fn widths(shape: &Shape) -> [usize; 2] {
    [shape.hidden(), shape.outputs]
}

/// The networks that are still training, and their offsets.
#[derive(Default)]
pub(super) struct BatchLayout {
    pub members: Vec<Member>,
    /// The weight matrices of each layer.
    pub layers: [Vec<Matrix>; 2],
    /// The slots of all members.
    pub slots: usize,
    /// The units of all members, times the examples in a chunk.
    pub values: usize,
}

impl BatchLayout {
    /// Adds learner number `index`, with space for `examples` examples. Its slots in the optimizer's buffers start at
    /// `state`.
    pub fn add(&mut self, index: usize, learner: &Learner, state: usize, examples: usize) {
        let shape = &learner.shape;
        let relu = (shape.activation == Activation::Relu).into();
        // The start and the width of each layer's inputs, and then of the outputs.
        let mut places = vec![(0, shape.inputs())];
        for width in widths(shape) {
            places.push((self.values, width));
            self.values += width * examples;
        }
        for matrix in shape.weight_matrices() {
            let (source, destination) = (places[matrix.layer], places[matrix.layer + 1]);
            self.layers[matrix.layer].push(Matrix {
                inputs: matrix.inputs as i32,
                units: matrix.units as i32,
                weights: (state + matrix.offset) as i32,
                slot: (self.slots + matrix.offset) as i32,
                source: (source.0 + matrix.first_input) as i32,
                source_pitch: source.1 as i32,
                destination: (destination.0 + matrix.first_unit) as i32,
                destination_pitch: destination.1 as i32,
                is_first: (matrix.layer == 0).into(),
                is_last: (matrix.layer == 1).into(),
                relu,
            });
        }
        self.members.push(Member {
            learner: index as i32,
            weights: learner.weights.len() as i32,
            state: state as i32,
            slot: self.slots as i32,
            outputs: places[places.len() - 1].0 as i32,
            classes: shape.classes() as i32,
            relu,
        });
        self.slots += slots(learner);
    }

    /// The most slots of one member.
    pub fn most_slots(&self) -> usize {
        self.members.iter().map(|member| member.weights as usize + 2).max().unwrap_or(0)
    }
}
