//! Backpropagation, on a run of examples at a time.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::forward::{Forward, Layout, padded, run_of};
use super::head::squash;
use super::math::{Aligned, RUN, Run, ZEROS, ln, softmax, vectors};
use super::product::{Rows, Sizes, add_product};
use super::transpose::transpose_squares;
use crate::compute::{Batch, Learner};
use crate::network::Activation;

/// The gradient and the losses, summed over one shard of the examples.
pub struct Sums {
    /// For each weight matrix: units by padded inputs.
    weights: Vec<Aligned<f32>>,
    /// For each weight matrix and unit. The lanes are added up only at the end.
    biases: Vec<Vec<Run>>,
    pub training_loss: f32,
    pub held_out_loss: f32,
}

impl Sums {
    pub fn add_to(&self, layout: &Layout, gradient: &mut [f32]) {
        for ((matrix, weights), biases) in layout.matrices.iter().zip(&self.weights).zip(&self.biases) {
            let rows = gradient[matrix.weights()].chunks_exact_mut(matrix.inputs + 1);
            for ((gradient, weights), bias) in rows.zip(weights.chunks_exact(padded(matrix.inputs))).zip(biases) {
                for (gradient, weight) in gradient.iter_mut().zip(&weights[..matrix.inputs]) {
                    *gradient += weight;
                }
                gradient[matrix.inputs] += bias.0.iter().sum::<f32>();
            }
        }
    }
}

/// One thread's buffers for backpropagation.
pub struct Backpropagation<'a> {
    forward: Forward<'a>,
    /// For each layer and unit: the derivative of the loss with respect to the unit's weighted sum.
    deltas: Vec<Vec<Run>>,
    /// A layer's values as examples by padded units.
    by_example: Aligned<f32>,
    sums: Sums,
}

impl<'a> Backpropagation<'a> {
    pub fn new(layout: &Layout<'a>) -> Self {
        let (shape, matrices) = (layout.shape, &layout.matrices);
        let runs = |units: usize| vec![ZEROS; units];
        let sizes = [shape.hidden(), shape.outputs];
        Self {
            forward: Forward::new(layout),
            deltas: sizes.iter().copied().map(runs).collect(),
            by_example: Aligned::zeros(RUN * padded(shape.hidden())),
            sums: Sums {
                weights: matrices.iter().map(|matrix| Aligned::zeros(matrix.units * padded(matrix.inputs))).collect(),
                biases: matrices.iter().map(|matrix| runs(matrix.units)).collect(),
                training_loss: 0.0,
                held_out_loss: 0.0,
            },
        }
    }

    pub fn into_sums(self) -> Sums {
        self.sums
    }
}

/// Adds the losses and the gradient of some examples to `pass`.
#[simd]
pub fn add_gradient<S: Simd>(
    simd: S,
    layout: &Layout,
    batch: &Batch,
    learner: &Learner,
    examples: Range<usize>,
    pass: &mut Backpropagation,
) {
    for start in examples.clone().step_by(RUN) {
        let run = start..examples.end.min(start + RUN);
        let [training, held_out] =
            [&learner.training, &learner.held_out].map(|sample_weights| gather(&sample_weights[run.clone()]));
        let trains = training.0.iter().any(|&weight| weight != 0.0);
        if !trains && held_out.0.iter().all(|&weight| weight == 0.0) {
            continue;
        }
        let mut scratch = Vec::new();
        let inputs = run_of(batch.inputs, start, &mut scratch);
        let outputs = pass.forward.run(simd, layout, inputs);
        let deltas = pass.deltas.last_mut().expect("a network has an output layer");
        let losses =
            output_loss(simd, layout.shape.activation, outputs, &gather(&batch.classes[run]), &training, deltas);
        pass.sums.training_loss += dot(simd, &losses, &training);
        pass.sums.held_out_loss += dot(simd, &losses, &held_out);
        if trains {
            backward(simd, layout, inputs, pass);
        }
    }
}

#[inline(always)]
fn gather<T: Copy + Into<f32>>(values: &[T]) -> Run {
    let mut run = ZEROS;
    for (out, &value) in run.0.iter_mut().zip(values) {
        *out = value.into();
    }
    run
}

#[inline(always)]
fn dot<S: Simd>(simd: S, a: &Run, b: &Run) -> f32 {
    let mut sum = S::f32s::splat(simd, 0.0);
    for at in vectors::<S>() {
        sum = a.load(simd, at).mul_add(b.load(simd, at), sum);
    }
    sum.reduce_sum()
}

/// Returns each example's loss, and writes the output units' deltas.
#[inline(always)]
fn output_loss<S: Simd>(
    simd: S,
    activation: Activation,
    outputs: &mut [Run],
    classes: &Run,
    sample_weights: &Run,
    deltas: &mut [Run],
) -> Run {
    if activation == Activation::Relu {
        softmax(simd, outputs);
    }
    let (zero, one) = (S::f32s::splat(simd, 0.0), S::f32s::splat(simd, 1.0));
    let mut losses = ZEROS;
    for (class, (output, deltas)) in outputs.iter_mut().zip(deltas).enumerate() {
        if activation == Activation::Sigmoid {
            squash(simd, output);
        }
        for at in vectors::<S>() {
            let output = output.load(simd, at);
            let target = classes.load(simd, at).simd_eq(class as f32).select(one, zero);
            let error = output - target;
            let (loss, delta) = match activation {
                Activation::Sigmoid => (error * error * 0.5, error * output * (one - output)),
                Activation::Relu => (output * target, error),
            };
            losses.store::<S>(at, losses.load(simd, at) + loss);
            deltas.store::<S>(at, delta * sample_weights.load(simd, at));
        }
    }
    if activation == Activation::Relu {
        for at in vectors::<S>() {
            losses.store::<S>(at, -ln::<S>(losses.load(simd, at)));
        }
    }
    losses
}

#[inline(always)]
fn backward<S: Simd>(simd: S, layout: &Layout, examples: Rows, pass: &mut Backpropagation) {
    for (index, matrix) in layout.matrices.iter().enumerate().rev() {
        let (earlier, own) = pass.deltas.split_at_mut(matrix.layer);
        let deltas = &own[0][matrix.first_unit..][..matrix.units];
        for (bias, deltas) in pass.sums.biases[index].iter_mut().zip(deltas) {
            for at in vectors::<S>() {
                bias.store::<S>(at, bias.load(simd, at) + deltas.load(simd, at));
            }
        }
        let deltas = Rows { values: bytemuck::cast_slice(deltas), stride: RUN };
        let stride = padded(matrix.inputs);
        let mut inputs = Rows { values: &examples.values[matrix.first_input..], ..examples };
        if let Some(earlier) = earlier.last_mut() {
            let values = pass.forward.head.layer(matrix.layer - 1);
            let weights = Rows { values: &layout.transposed[index], stride: padded(matrix.units) };
            earlier.fill(ZEROS);
            let sizes = Sizes { rows: matrix.inputs, inner: matrix.units, columns: RUN };
            add_product(simd, sizes, weights, deltas, bytemuck::cast_slice_mut(earlier), RUN);
            through_activation(simd, layout.shape.activation, values, earlier);
            let values = Rows { values: bytemuck::cast_slice(values), stride: RUN };
            transpose_squares(simd, values, (matrix.inputs, RUN), &mut pass.by_example, stride);
            inputs = Rows { values: &pass.by_example, stride };
        }
        let sizes = Sizes { rows: matrix.units, inner: RUN, columns: matrix.inputs };
        add_product(simd, sizes, deltas, inputs, &mut pass.sums.weights[index], stride);
    }
}

/// The chain rule through the activation function: multiplies each delta by the activation's derivative.
#[inline(always)]
fn through_activation<S: Simd>(simd: S, activation: Activation, values: &[Run], deltas: &mut [Run]) {
    for (values, deltas) in values.iter().zip(deltas) {
        for at in vectors::<S>() {
            let (value, delta) = (values.load(simd, at), deltas.load(simd, at));
            let delta = match activation {
                Activation::Sigmoid => delta * (value - value * value),
                Activation::Relu => value.simd_gt(0.0).select(delta, S::f32s::splat(simd, 0.0)),
            };
            deltas.store::<S>(at, delta);
        }
    }
}
