//! A whole network on feature vectors, a run of examples at a time.

use fearless_simd::{Level, dispatch, f32x4, prelude::*};
use fearless_simd_macros::simd;
use ndarray::ArrayView2;

use super::head::{Head, largest, put, to_probabilities};
use super::math::{Aligned, RUN, Run};
use super::product::{Rows, Sizes, add_product};
use crate::learn::Classify;
use crate::learn::network::{Block, Network, Shape};

/// Rows that a product reads or writes have room for whole vectors of this many numbers.
const PADDING: usize = 16;

pub fn padded(columns: usize) -> usize {
    columns.next_multiple_of(PADDING)
}

/// A network's weights, arranged for the products.
pub struct Layout<'a> {
    pub shape: &'a Shape,
    weights: &'a [f32],
    pub blocks: Vec<Block>,
    /// Each block as inputs by padded units, with the biases as the last row.
    pub transposed: Vec<Aligned<f32>>,
}

impl<'a> Layout<'a> {
    pub fn new(shape: &'a Shape, weights: &'a [f32]) -> Self {
        let transpose = |block: &Block| {
            let mut out = Aligned::zeros((block.inputs + 1) * padded(block.units));
            let rows = Rows { values: &weights[block.weights()], stride: block.inputs + 1 };
            transpose(rows, (block.units, block.inputs + 1), &mut out, padded(block.units));
            out
        };
        let blocks = shape.blocks();
        Self { shape, weights, transposed: blocks.iter().map(transpose).collect(), blocks }
    }
}

#[inline(always)]
pub fn transpose(from: Rows, (rows, columns): (usize, usize), out: &mut [f32], stride: usize) {
    for column in 0..columns {
        for (row, out) in out[column * stride..][..rows].iter_mut().enumerate() {
            *out = from.values[row * from.stride + column];
        }
    }
}

/// The same, in squares of four by four where they fit.
#[inline(always)]
pub fn transpose_squares<S: Simd>(
    simd: S,
    from: Rows,
    (rows, columns): (usize, usize),
    out: &mut [f32],
    stride: usize,
) {
    let (height, width) = (rows / 4 * 4, columns / 4 * 4);
    for left in (0..width).step_by(4) {
        for top in (0..height).step_by(4) {
            let row = |row: usize| f32x4::from_slice(simd, &from.values[(top + row) * from.stride + left..][..4]);
            let (even, odd) = (row(0).interleave(row(2)), row(1).interleave(row(3)));
            let ((a, b), (c, d)) = (even.0.interleave(odd.0), even.1.interleave(odd.1));
            for (column, values) in (left..).zip([a, b, c, d]) {
                values.store_slice(&mut out[column * stride + top..][..4]);
            }
        }
    }
    for (top, left, size) in [(height, 0, (rows - height, width)), (0, width, (rows, columns - width))] {
        if size.0 * size.1 > 0 {
            let rest = Rows { values: &from.values[top * from.stride + left..], ..from };
            transpose(rest, size, &mut out[left * stride + top..], stride);
        }
    }
}

/// The run of examples from `start`. Products read whole runs and vectors, so the last ones are copied to `room`.
#[inline(always)]
pub fn run_of<'a, 'b: 'a>(examples: ArrayView2<'b, f32>, start: usize, room: &'a mut Vec<f32>) -> Rows<'a> {
    let stride = examples.ncols();
    let values = &examples.to_slice().expect("examples are in standard layout")[start * stride..];
    if values.len() >= RUN * stride + PADDING {
        return Rows { values, stride };
    }
    values.clone_into(room);
    room.resize(RUN * stride + PADDING, 0.0);
    Rows { values: room, stride }
}

/// One thread's room for the forward pass.
pub struct Forward<'a> {
    pub head: Head<'a>,
    /// One part's sums, as examples by padded units.
    by_example: Aligned<f32>,
    by_unit: Vec<Run>,
}

impl<'a> Forward<'a> {
    pub fn new(layout: &Layout<'a>) -> Self {
        let hidden = layout.shape.hidden();
        Self {
            head: Head::new(layout.shape, layout.weights),
            by_example: Aligned::zeros(RUN * padded(hidden)),
            by_unit: vec![Run([0.0; RUN]); hidden],
        }
    }

    /// The output units' sums for a run of examples.
    #[inline(always)]
    pub fn run<S: Simd>(&mut self, simd: S, layout: &Layout, inputs: Rows) -> &mut [Run] {
        for (block, weights) in layout.blocks.iter().zip(&layout.transposed).take(layout.shape.first.len()) {
            let stride = padded(block.units);
            let (weights, biases) = weights.split_at(block.inputs * stride);
            let sums = &mut self.by_example[..RUN * stride];
            for (sums, biases) in sums.as_chunks_mut::<PADDING>().0.iter_mut().zip(biases.as_chunks().0.iter().cycle())
            {
                *sums = *biases;
            }
            let sizes = Sizes { rows: RUN, inner: block.inputs, columns: block.units };
            let inputs = Rows { values: &inputs.values[block.first_input..], ..inputs };
            add_product(simd, sizes, inputs, Rows { values: weights, stride }, sums, stride);
            let by_unit = bytemuck::cast_slice_mut(&mut self.by_unit[block.first_unit..]);
            transpose_squares(simd, Rows { values: sums, stride }, (RUN, block.units), by_unit, RUN);
        }
        self.head.forward(simd, Rows { values: bytemuck::cast_slice(&self.by_unit), stride: RUN })
    }
}

impl Classify for Network {
    fn classify(&self, level: Level, features: ArrayView2<f32>, classes: &mut [u8]) {
        dispatch!(level, simd => decide(simd, self, features, classes, None));
    }

    fn weigh(&self, level: Level, features: ArrayView2<f32>, classes: &mut [u8], probabilities: &mut [f32]) {
        dispatch!(level, simd => decide(simd, self, features, classes, Some(probabilities)));
    }
}

#[simd]
fn decide<S: Simd>(
    simd: S,
    network: &Network,
    features: ArrayView2<f32>,
    classes: &mut [u8],
    mut probabilities: Option<&mut [f32]>,
) {
    let layout = Layout::new(&network.shape, &network.weights);
    let (mut forward, mut room) = (Forward::new(&layout), Vec::new());
    for (run, classes) in classes.chunks_mut(RUN).enumerate() {
        let outputs = forward.run(simd, &layout, run_of(features, run * RUN, &mut room));
        put(&largest(simd, outputs), classes);
        if let Some(probabilities) = &mut probabilities {
            to_probabilities(simd, network.shape.activation, outputs);
            let (count, outputs) = (outputs.len(), Rows { values: bytemuck::cast_slice(outputs), stride: RUN });
            transpose(outputs, (count, classes.len()), &mut probabilities[run * RUN * count..], count);
        }
    }
}
