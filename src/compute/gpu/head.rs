//! The head of a network, which is all that follows the first layer's sums, as a WGSL function that any scorer can
//! call.

use super::buffer::Buffer;
use super::context::Context;
use super::job::{Bind, Dispatch};
use super::scores::Wanted;
use super::shader::{Source, wgsl};
use crate::Result;
use crate::compute::cpu::math::SATURATION;
use crate::network::{Activation, Network};

/// What `head.wgsl` needs.
pub(super) struct Head {
    weights: Buffer,
    /// The vectors of four units in the hidden layer and in the output layer.
    quads: [usize; 2],
    activation: Activation,
    wanted: Wanted,
}

impl Head {
    /// `lanes` gives, in rising order, the place of each hidden unit among the sums that the scorer passes.
    pub fn new(context: &Context, network: &Network, lanes: &[usize], wanted: Wanted) -> Result<Self> {
        let shape = &network.shape;
        let first = lanes.last().map_or(0, |last| last / 8 * 2 + 2);
        let quads = [first, shape.classes().div_ceil(8) * 2];
        let (output, pitch) = (shape.weight_matrices()[shape.first.len()], 4 * first + 1);
        let mut table = vec![[0.0_f32; 4]; quads[1] * pitch];
        for (unit, weights) in network.weights[output.weights()].chunks_exact(output.inputs + 1).enumerate() {
            for (place, &weight) in lanes.iter().map(|lane| lane + 1).chain([0]).zip(weights) {
                table[unit / 4 * pitch + place][unit % 4] = weight;
            }
        }
        Ok(Self { weights: context.table(&table)?, quads, activation: shape.activation, wanted })
    }

    /// Adds `head.wgsl`, and the scores that it writes, to a shader.
    pub fn add_to(&self, source: Source) -> Source {
        let [first, output] = self.quads;
        self.wanted
            .add_to(source)
            .with(wgsl!("head"))
            .constant("FIRST_QUADS", first)
            .constant("OUTPUT_QUADS", output)
            .constant("OUTPUT_LANE_GROUPS", output / 2)
            .constant("SATURATION", SATURATION as usize)
            .flag("RELU", self.activation == Activation::Relu)
    }

    /// The loop iterations that it takes for one cell, counted as if no loop were unrolled. They are at most 10,000.
    pub fn iterations(&self) -> usize {
        let [first, output] = self.quads;
        (output + 2) * (first + 2) + 6 * output + 4
    }
}

impl Bind for Head {
    fn bind<'b, 'a>(&self, dispatch: Dispatch<'b, 'a>) -> Dispatch<'b, 'a> {
        dispatch.buffer("head_weights", &self.weights)
    }
}
