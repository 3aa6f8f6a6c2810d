//! The head of a network, which is all that follows the first layer's sums: the activations, the output layer and the
//! argmax.

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::math::{
    RUN, Run, ZEROS, hidden_sigmoid, normalize, round, sigmoid, softmax, to_bytes, to_halves, vectors, widened,
};
use super::scores::{Place, Scores};
use crate::compute::{CERTAIN, Classify, PredictRun};
use crate::network::{Activation, Network, Shape, WeightMatrix};

/// Spare runs after a layer's last unit, so that eight units at a time can be written.
const SPARE: usize = 7;

/// A network's output layer, with room for the units' values over one run of pixels.
pub struct Head<'a> {
    activation: Activation,
    /// Whether hidden units take magnitudes in place of their activation.
    pub takes_magnitudes: bool,
    weights: &'a [f32],
    /// The output layer's weights.
    output: WeightMatrix,
    /// The hidden units, and the output units.
    layers: [Vec<Run>; 2],
}

impl<'a> Head<'a> {
    pub fn new(shape: &Shape, weights: &'a [f32]) -> Self {
        Self {
            activation: shape.activation,
            takes_magnitudes: false,
            weights,
            output: shape.weight_matrices()[shape.first.len()],
            layers: [shape.hidden(), shape.outputs].map(|units| vec![ZEROS; units + SPARE]),
        }
    }

    /// Scores a run of cells whose hidden units' inputs, bias included, are in [`layer`](Self::layer) 0.
    pub fn score(&mut self, instruction_set: InstructionSet, scores: &mut Scores, place: Place) {
        dispatch!(instruction_set, simd => score_run(simd, self, scores, place));
    }

    /// Like [`score`](Self::score), for the network that detects novelty.
    pub fn detect(&mut self, instruction_set: InstructionSet, scores: &mut Scores, place: Place) {
        dispatch!(instruction_set, simd => detect_run(simd, self, scores, place));
    }

    /// The values of the hidden units (layer 0) or of the output units (layer 1). No activation is applied to the
    /// outputs.
    #[inline(always)]
    pub fn layer(&mut self, layer: usize) -> &mut [Run] {
        let units = self.layers[layer].len() - SPARE;
        &mut self.layers[layer][..units]
    }

    /// The hidden units, followed by their padding.
    #[inline(always)]
    pub fn room(&mut self) -> &mut [Run] {
        &mut self.layers[0]
    }

    /// Takes the first layer's sums through to the output units' sums.
    #[inline(always)]
    pub fn forward<S: Simd>(&mut self, simd: S) -> &mut [Run] {
        let (activation, takes_magnitudes) = (self.activation, self.takes_magnitudes);
        for values in self.layer(0) {
            if takes_magnitudes {
                values.0.iter_mut().for_each(|value| *value = value.abs());
            } else {
                activate(simd, activation, values);
            }
        }
        let [hidden, outputs] = &mut self.layers;
        apply(simd, &self.output, self.weights, hidden, outputs);
        self.layer(1)
    }
}

/// A dense layer: writes the weighted sums of the units of one weight matrix, from the values of the layer before.
#[simd]
fn apply<S: Simd>(simd: S, block: &WeightMatrix, weights: &[f32], inputs: &[Run], layer: &mut [Run]) {
    let (inputs, weights) = (&inputs[block.first_input..][..block.inputs], &weights[block.weights()]);
    for (sums, weights) in layer[block.first_unit..][..block.units].iter_mut().zip(weights.chunks(block.inputs + 1)) {
        // A whole run of sums fits in registers, and is enough to keep the multipliers busy.
        let mut run = Run([weights[block.inputs]; RUN]);
        for (input, &weight) in inputs.iter().zip(weights) {
            for at in vectors::<S>() {
                run.store::<S>(at, input.load(simd, at).mul_add(weight, run.load(simd, at)));
            }
        }
        *sums = run;
    }
}

/// Turns the output units' sums into their sigmoids.
#[inline(always)]
pub fn squash<S: Simd>(simd: S, values: &mut Run) {
    for at in vectors::<S>() {
        values.store::<S>(at, sigmoid::<S>(values.load(simd, at)));
    }
}

#[inline(always)]
fn activate<S: Simd>(simd: S, activation: Activation, values: &mut Run) {
    for at in vectors::<S>() {
        let sum = values.load(simd, at);
        values.store::<S>(at, if activation == Activation::Relu { sum.max(0.0) } else { hidden_sigmoid::<S>(sum) });
    }
}

/// Turns the output units' sums into probabilities.
#[inline(always)]
pub fn to_probabilities<S: Simd>(simd: S, activation: Activation, outputs: &mut [Run]) {
    if activation == Activation::Relu {
        return softmax(simd, outputs);
    }
    for values in outputs.iter_mut() {
        squash(simd, values);
    }
    normalize(simd, outputs);
}

/// The argmax over the outputs, for each pixel of a run. A tie goes to the lowest class.
#[inline(always)]
pub fn largest<S: Simd>(simd: S, outputs: &[Run]) -> [u8; RUN] {
    let mut classes = [0; RUN];
    // Half a run at a time stays in registers.
    for half in [0, RUN / 2] {
        let (mut best, mut leaders) = (outputs[0], [0; RUN]);
        for (index, output) in (1..).zip(&outputs[1..]) {
            for at in vectors::<S>().take(RUN / 2 / S::f32s::LEN).map(|at| half + at) {
                let (output, before) = (output.load(simd, at), best.load(simd, at));
                // Indices rise, so the last class to take the lead has the largest.
                let leader = output.simd_gt(before).to_vector() & index;
                leader.max(widened(simd, &leaders, at)).store_slice(&mut leaders[at..at + S::i32s::LEN]);
                best.store::<S>(at, before.max(output));
            }
        }
        classes[half..half + RUN / 2].copy_from_slice(&leaders[half..half + RUN / 2]);
    }
    to_bytes(simd, &to_halves(simd, &classes))
}

/// A run of probabilities in fixed point.
#[inline(always)]
pub fn to_fixed(probabilities: &Run) -> [u16; RUN] {
    let mut fixed = [0; RUN];
    for (fixed, probability) in fixed.iter_mut().zip(probabilities.0) {
        *fixed = round(probability * CERTAIN as f32) as u16;
    }
    fixed
}

/// Copies as much of a run as `out` has room for, without a call for whole runs.
#[inline(always)]
pub fn put<T: Copy>(run: &[T; RUN], out: &mut [T]) {
    // If this were inlined, the compiler would merge both arms into one call to `memcpy`.
    #[inline(never)]
    fn put_part<T: Copy>(run: &[T], out: &mut [T]) {
        out.copy_from_slice(&run[..out.len()]);
    }
    match out.first_chunk_mut() {
        Some(whole) => *whole = *run,
        None => put_part(run, out),
    }
}

#[simd]
fn score_run<S: Simd>(simd: S, head: &mut Head, scores: &mut Scores, place: Place) {
    let activation = head.activation;
    let outputs = head.forward(simd);
    if scores.classes.is_some() {
        scores.put_classes(place, &largest(simd, outputs));
    }
    if scores.probabilities.is_some() {
        to_probabilities(simd, activation, outputs);
        scores.put_probabilities(place, outputs);
    }
}

#[simd]
fn detect_run<S: Simd>(simd: S, head: &mut Head, scores: &mut Scores, place: Place) {
    let activation = head.activation;
    let outputs = head.forward(simd);
    to_probabilities(simd, activation, outputs);
    scores.put_novelty(place, &outputs[1]);
}

impl Classify for Network {
    fn prepare(&self, instruction_set: InstructionSet) -> PredictRun<'_> {
        let (mut head, mut first) = (Head::new(&self.shape, &self.weights), self.shape.weight_matrices());
        first.truncate(self.shape.first.len());
        Box::new(
            move |features, _, probabilities| dispatch!(instruction_set, simd => decide(simd, &mut head, &first, features, probabilities)),
        )
    }

    fn network(&self) -> Option<&Network> {
        Some(self)
    }
}

#[simd]
fn decide<S: Simd>(
    simd: S,
    head: &mut Head,
    first: &[WeightMatrix],
    features: &[Run],
    probabilities: &mut [Run],
) -> [u8; RUN] {
    let (activation, weights) = (head.activation, head.weights);
    for block in first {
        apply(simd, block, weights, features, head.layer(0));
    }
    let outputs = head.forward(simd);
    let classes = largest(simd, outputs);
    if !probabilities.is_empty() {
        to_probabilities(simd, activation, outputs);
        probabilities.copy_from_slice(outputs);
    }
    classes
}
