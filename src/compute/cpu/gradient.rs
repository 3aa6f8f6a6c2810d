//! The forward and backward passes, a run of examples at a time.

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

/// What a share of the examples adds up to.
pub struct Sums {
    /// For each block: units by padded inputs.
    weights: Vec<Aligned<f32>>,
    /// For each block and unit, before the last sum over a run.
    biases: Vec<Vec<Run>>,
    pub training_loss: f32,
    pub held_out_loss: f32,
}

impl Sums {
    pub fn add_to(&self, layout: &Layout, gradient: &mut [f32]) {
        for ((block, weights), biases) in layout.blocks.iter().zip(&self.weights).zip(&self.biases) {
            let rows = gradient[block.weights()].chunks_exact_mut(block.inputs + 1);
            for ((gradient, weights), bias) in rows.zip(weights.chunks_exact(padded(block.inputs))).zip(biases) {
                for (gradient, weight) in gradient.iter_mut().zip(&weights[..block.inputs]) {
                    *gradient += weight;
                }
                gradient[block.inputs] += bias.0.iter().sum::<f32>();
            }
        }
    }
}

/// One thread's room for its runs.
pub struct Backpropagation<'a> {
    forward: Forward<'a>,
    /// For each layer and unit: the slope of the loss against the unit's sum.
    slopes: Vec<Vec<Run>>,
    /// A layer's values as examples by padded units.
    by_example: Aligned<f32>,
    sums: Sums,
}

impl<'a> Backpropagation<'a> {
    pub fn new(layout: &Layout<'a>) -> Self {
        let (shape, blocks) = (layout.shape, &layout.blocks);
        let runs = |units: usize| vec![ZEROS; units];
        let sizes = [shape.hidden(), shape.outputs];
        Self {
            forward: Forward::new(layout),
            slopes: sizes.iter().copied().map(runs).collect(),
            by_example: Aligned::zeros(RUN * padded(shape.hidden())),
            sums: Sums {
                weights: blocks.iter().map(|block| Aligned::zeros(block.units * padded(block.inputs))).collect(),
                biases: blocks.iter().map(|block| runs(block.units)).collect(),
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
        let trains = training.0.iter().any(|&share| share != 0.0);
        if !trains && held_out.0.iter().all(|&share| share == 0.0) {
            continue;
        }
        let mut room = Vec::new();
        let inputs = run_of(batch.inputs, start, &mut room);
        let outputs = pass.forward.run(simd, layout, inputs);
        let slopes = pass.slopes.last_mut().expect("a network has an output layer");
        let losses = compare(simd, layout.shape.activation, outputs, &gather(&batch.classes[run]), &training, slopes);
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

/// Returns each example's loss, and writes the slopes of the training loss at the output units.
#[inline(always)]
fn compare<S: Simd>(
    simd: S,
    activation: Activation,
    outputs: &mut [Run],
    classes: &Run,
    sample_weights: &Run,
    slopes: &mut [Run],
) -> Run {
    if activation == Activation::Relu {
        softmax(simd, outputs);
    }
    let (zero, one) = (S::f32s::splat(simd, 0.0), S::f32s::splat(simd, 1.0));
    let mut losses = ZEROS;
    for (class, (output, slopes)) in outputs.iter_mut().zip(slopes).enumerate() {
        if activation == Activation::Sigmoid {
            squash(simd, output);
        }
        for at in vectors::<S>() {
            let output = output.load(simd, at);
            let target = classes.load(simd, at).simd_eq(class as f32).select(one, zero);
            let error = output - target;
            let (loss, slope) = match activation {
                Activation::Sigmoid => (error * error * 0.5, error * output * (one - output)),
                Activation::Relu => (output * target, error),
            };
            losses.store::<S>(at, losses.load(simd, at) + loss);
            slopes.store::<S>(at, slope * sample_weights.load(simd, at));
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
    for (index, block) in layout.blocks.iter().enumerate().rev() {
        let (earlier, own) = pass.slopes.split_at_mut(block.layer);
        let slopes = &own[0][block.first_unit..][..block.units];
        for (bias, slopes) in pass.sums.biases[index].iter_mut().zip(slopes) {
            for at in vectors::<S>() {
                bias.store::<S>(at, bias.load(simd, at) + slopes.load(simd, at));
            }
        }
        let slopes = Rows { values: bytemuck::cast_slice(slopes), stride: RUN };
        let stride = padded(block.inputs);
        let mut inputs = Rows { values: &examples.values[block.first_input..], ..examples };
        if let Some(earlier) = earlier.last_mut() {
            let values = pass.forward.head.layer(block.layer - 1);
            let weights = Rows { values: &layout.transposed[index], stride: padded(block.units) };
            earlier.fill(ZEROS);
            let sizes = Sizes { rows: block.inputs, inner: block.units, columns: RUN };
            add_product(simd, sizes, weights, slopes, bytemuck::cast_slice_mut(earlier), RUN);
            through_activation(simd, layout.shape.activation, values, earlier);
            let values = Rows { values: bytemuck::cast_slice(values), stride: RUN };
            transpose_squares(simd, values, (block.inputs, RUN), &mut pass.by_example, stride);
            inputs = Rows { values: &pass.by_example, stride };
        }
        let sizes = Sizes { rows: block.units, inner: RUN, columns: block.inputs };
        add_product(simd, sizes, slopes, inputs, &mut pass.sums.weights[index], stride);
    }
}

/// Turns slopes against the units' values into slopes against their sums.
#[inline(always)]
fn through_activation<S: Simd>(simd: S, activation: Activation, values: &[Run], slopes: &mut [Run]) {
    for (values, slopes) in values.iter().zip(slopes) {
        for at in vectors::<S>() {
            let (value, slope) = (values.load(simd, at), slopes.load(simd, at));
            let slope = match activation {
                Activation::Sigmoid => slope * (value - value * value),
                Activation::Relu => value.simd_gt(0.0).select(slope, S::f32s::splat(simd, 0.0)),
            };
            slopes.store::<S>(at, slope);
        }
    }
}
