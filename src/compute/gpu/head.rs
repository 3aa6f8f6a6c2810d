//! A network after its first layer's sums, as a WGSL function that any scorer can call.

use super::buffer::Buffer;
use super::context::Context;
use super::job::{Bind, Dispatch};
use super::scores::Wanted;
use super::shader::{Source, wgsl};
use crate::Result;
use crate::compute::cpu::math::SATURATION;
use crate::compute::{Activation, Network};

/// What `head.wgsl` needs.
pub(super) struct Head {
    weights: Buffer,
    /// The vectors of four units in the first hidden layer, the second (perhaps none) and the output.
    quads: [usize; 3],
    activation: Activation,
    wanted: Wanted,
}

impl Head {
    /// `lanes` gives, in rising order, the place of each first hidden unit among the sums that the scorer passes.
    pub fn new(context: &Context, network: &Network, lanes: &[usize], wanted: Wanted) -> Result<Self> {
        let shape = &network.shape;
        let first = lanes.last().map_or(0, |last| last / 8 * 2 + 2);
        let second = if let [units, _] = shape.later[..] { units.div_ceil(4) } else { 0 };
        let quads = [first, second, shape.classes().div_ceil(8) * 2];
        let (mut table, mut lanes, mut inputs) = (Vec::new(), lanes.to_vec(), first);
        let sizes = quads[1..].iter().filter(|&&size| size > 0);
        for (block, &outputs) in shape.blocks()[shape.first.len()..].iter().zip(sizes) {
            let (start, pitch) = (table.len(), 4 * inputs + 1);
            table.resize(start + outputs * pitch, [0.0_f32; 4]);
            for (unit, weights) in network.weights[block.weights()].chunks_exact(block.inputs + 1).enumerate() {
                let places = lanes.iter().map(|lane| lane + 1).chain([0]);
                for (place, &weight) in places.zip(weights) {
                    table[start + unit / 4 * pitch + place][unit % 4] = weight;
                }
            }
            (lanes, inputs) = ((0..block.units).collect(), outputs);
        }
        Ok(Self { weights: context.table(&table)?, quads, activation: shape.activation, wanted })
    }

    /// Adds `score_network`, and the scores that it writes, to a shader.
    pub fn add_to(&self, source: Source) -> Source {
        let [first, second, output] = self.quads;
        self.wanted
            .add_to(source)
            .with(wgsl!("head"))
            .constant("FIRST_QUADS", first)
            .constant("SECOND_QUADS", second)
            .constant("NEXT_QUADS", if second > 0 { second } else { output })
            .constant("OUTPUT_QUADS", output)
            .constant("OUTPUT_OCTETS", output / 2)
            .constant("QUADS", first.max(second).max(output))
            .constant("SATURATION", SATURATION as usize)
            .flag("RELU", self.activation == Activation::Relu)
    }

    /// The turns of its loops for one cell, were none unrolled: at most 10,000.
    pub fn turns(&self) -> usize {
        let [first, second, output] = self.quads;
        let last = if second > 0 { second } else { first };
        (second + 1) * (first + 2) + (output + 1) * (last + 2) + 6 * output + 4
    }
}

impl Bind for Head {
    fn bind<'b, 'a>(&self, dispatch: Dispatch<'b, 'a>) -> Dispatch<'b, 'a> {
        dispatch.buffer("head_weights", &self.weights)
    }
}
