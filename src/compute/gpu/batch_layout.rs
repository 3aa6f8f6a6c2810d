//! Where the networks of one run of training lie in the device's buffers.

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
        sink: i32,
        sink_pitch: i32,
        is_first: i32,
        is_last: i32,
        relu: i32,
    }
}

shared! {
    /// One network, as `training.wgsl` describes it.
    pub(super) struct Member { learner: i32, weights: i32, state: i32, slot: i32, outputs: i32, classes: i32, relu: i32 }
}

/// The numbers that a network keeps: its weights, and then its two losses.
pub(super) fn slots(learner: &Learner) -> usize {
    learner.weights.len() + 2
}

/// The units of each layer.
pub(super) fn widths(shape: &Shape) -> [usize; 2] {
    [shape.hidden(), shape.outputs]
}

/// The networks of one run.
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
    /// Adds learner number `index`, whose lasting slots start at `state`, with room for `examples` examples.
    pub fn add(&mut self, index: usize, learner: &Learner, state: usize, examples: usize) {
        let shape = &learner.shape;
        let relu = (shape.activation == Activation::Relu).into();
        // The start and the width of each layer's inputs, and then of the outputs.
        let mut places = vec![(0, shape.inputs())];
        for width in widths(shape) {
            places.push((self.values, width));
            self.values += width * examples;
        }
        for block in shape.weight_matrices() {
            let (source, sink) = (places[block.layer], places[block.layer + 1]);
            self.layers[block.layer].push(Matrix {
                inputs: block.inputs as i32,
                units: block.units as i32,
                weights: (state + block.offset) as i32,
                slot: (self.slots + block.offset) as i32,
                source: (source.0 + block.first_input) as i32,
                source_pitch: source.1 as i32,
                sink: (sink.0 + block.first_unit) as i32,
                sink_pitch: sink.1 as i32,
                is_first: (block.layer == 0).into(),
                is_last: (block.layer == 1).into(),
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
