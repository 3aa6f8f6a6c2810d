//! Training's forward pass: a whole network on feature vectors, a run of examples at a time.

use fearless_simd::prelude::*;
use ndarray::ArrayView2;

use super::head::Head;
use super::math::{Aligned, RUN, Run};
use super::product::{Rows, Sizes, add_product};
use super::transpose::{transpose, transpose_squares};
use crate::network::{Shape, WeightMatrix};

/// Rows that a product reads or writes have room for whole vectors of this many numbers.
const PADDING: usize = 16;

pub fn padded(columns: usize) -> usize {
    columns.next_multiple_of(PADDING)
}

/// A network's weights, arranged for the products.
pub struct Layout<'a> {
    pub shape: &'a Shape,
    weights: &'a [f32],
    pub matrices: Vec<WeightMatrix>,
    /// Each weight matrix as inputs by padded units, with the biases as the last row.
    pub transposed: Vec<Aligned<f32>>,
}

impl<'a> Layout<'a> {
    pub fn new(shape: &'a Shape, weights: &'a [f32]) -> Self {
        let transpose = |matrix: &WeightMatrix| {
            let mut out = Aligned::zeros((matrix.inputs + 1) * padded(matrix.units));
            let rows = Rows { values: &weights[matrix.weights()], stride: matrix.inputs + 1 };
            transpose(rows, (matrix.units, matrix.inputs + 1), &mut out, padded(matrix.units));
            out
        };
        let matrices = shape.weight_matrices();
        Self { shape, weights, transposed: matrices.iter().map(transpose).collect(), matrices }
    }
}

/// The run of examples from `start`. Products read whole runs and vectors, so the last run is copied to `scratch` and
/// padded.
#[inline(always)]
pub fn run_of<'a, 'b: 'a>(examples: ArrayView2<'b, f32>, start: usize, scratch: &'a mut Vec<f32>) -> Rows<'a> {
    let stride = examples.ncols();
    let values = &examples.to_slice().expect("examples are in standard layout")[start * stride..];
    if values.len() >= RUN * stride + PADDING {
        return Rows { values, stride };
    }
    values.clone_into(scratch);
    scratch.resize(RUN * stride + PADDING, 0.0);
    Rows { values: scratch, stride }
}

/// One thread's buffers for the forward pass.
pub struct Forward<'a> {
    pub head: Head<'a>,
    /// One part's sums, as examples by padded units.
    by_example: Aligned<f32>,
}

impl<'a> Forward<'a> {
    pub fn new(layout: &Layout<'a>) -> Self {
        let hidden = layout.shape.hidden();
        Self { head: Head::new(layout.shape, layout.weights), by_example: Aligned::zeros(RUN * padded(hidden)) }
    }

    /// The output units' sums for a run of examples.
    #[inline(always)]
    pub fn run<S: Simd>(&mut self, simd: S, layout: &Layout, inputs: Rows) -> &mut [Run] {
        for (matrix, weights) in layout.matrices.iter().zip(&layout.transposed).take(layout.shape.first.len()) {
            let stride = padded(matrix.units);
            let (weights, biases) = weights.split_at(matrix.inputs * stride);
            let sums = &mut self.by_example[..RUN * stride];
            for (sums, biases) in sums.as_chunks_mut::<PADDING>().0.iter_mut().zip(biases.as_chunks().0.iter().cycle())
            {
                *sums = *biases;
            }
            let sizes = Sizes { rows: RUN, inner: matrix.inputs, columns: matrix.units };
            let inputs = Rows { values: &inputs.values[matrix.first_input..], ..inputs };
            add_product(simd, sizes, inputs, Rows { values: weights, stride }, sums, stride);
            let by_unit = bytemuck::cast_slice_mut(&mut self.head.layer(0)[matrix.first_unit..]);
            transpose_squares(simd, Rows { values: sums, stride }, (RUN, matrix.units), by_unit, RUN);
        }
        self.head.forward(simd)
    }
}
