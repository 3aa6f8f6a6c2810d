//! Full-batch RPROP training on the CPU.
//!
//! Gradients are summed over shards of a fixed size, and the shards are added in order, so the result does not depend
//! on the number of threads.

use fearless_simd::{Level as InstructionSet, dispatch};
use rayon::prelude::*;

use super::forward::Layout;
use super::gradient::{Backpropagation, add_gradient};
use crate::Result;
use crate::compute::{Batch, Epoch, Learner, Rprop, Trainer};

/// The examples that one thread sums at a time.
const SHARD: usize = 2048;

pub struct CpuTrainer<'a> {
    instruction_set: InstructionSet,
    batch: &'a Batch<'a>,
    states: Vec<State>,
}

/// One network part-way through training.
struct State {
    weights: Vec<f32>,
    steps: Vec<f32>,
    /// The last move of each weight. Its sign is that of the stored gradient, reversed, and it is 0 after an undo.
    moves: Vec<f32>,
    gradient: Vec<f32>,
}

impl<'a> CpuTrainer<'a> {
    pub fn new(instruction_set: InstructionSet, batch: &'a Batch<'a>) -> Self {
        let start = |learner: &Learner| {
            let zeros = vec![0.0; learner.weights.len()];
            let steps = vec![batch.rprop.start; zeros.len()];
            State { weights: learner.weights.clone(), steps, moves: zeros.clone(), gradient: zeros }
        };
        Self { instruction_set, batch, states: batch.learners.iter().map(start).collect() }
    }
}

impl Trainer for CpuTrainer<'_> {
    fn run(&mut self, learners: &[usize], epochs: usize) -> Result<Vec<Vec<Epoch>>> {
        let (instruction_set, batch) = (self.instruction_set, self.batch);
        let mut states: Vec<Option<&mut State>> = self.states.iter_mut().map(Some).collect();
        let chosen: Vec<_> = learners.iter().filter_map(|&index| Some((index, states[index].take()?))).collect();
        let run = |(index, state): (usize, &mut State)| {
            (0..epochs).map(|_| state.epoch(instruction_set, batch, &batch.learners[index])).collect()
        };
        Ok(chosen.into_par_iter().map(run).collect())
    }

    fn gradient(&mut self, learner: usize) -> Result<Vec<f32>> {
        Ok(self.states[learner].gradient.clone())
    }
}

impl State {
    fn epoch(&mut self, instruction_set: InstructionSet, batch: &Batch, learner: &Learner) -> Epoch {
        let layout = Layout::new(&learner.shape, &self.weights);
        let count = batch.classes.len();
        let sum_shard = |shard: usize| {
            let mut pass = Backpropagation::new(&layout);
            let examples = shard * SHARD..count.min((shard + 1) * SHARD);
            dispatch!(instruction_set, simd => add_gradient(simd, &layout, batch, learner, examples, &mut pass));
            pass.into_sums()
        };
        let shards: Vec<_> = (0..count.div_ceil(SHARD)).into_par_iter().map(sum_shard).collect();

        let mut epoch = Epoch { weights: self.weights.clone(), training_loss: 0.0, held_out_loss: 0.0 };
        self.gradient.fill(0.0);
        for shard in shards {
            shard.add_to(&layout, &mut self.gradient);
            epoch.training_loss += shard.training_loss;
            epoch.held_out_loss += shard.held_out_loss;
        }
        for matrix in learner.shape.weight_matrices() {
            let rows = self.gradient[matrix.weights()].chunks_exact_mut(matrix.inputs + 1);
            for (gradient, weights) in rows.zip(self.weights[matrix.weights()].chunks_exact(matrix.inputs + 1)) {
                for (gradient, weight) in gradient.iter_mut().zip(&weights[..matrix.inputs]) {
                    *gradient += learner.decay * weight;
                }
            }
        }
        self.update(&batch.rprop);
        epoch
    }

    fn update(&mut self, rule: &Rprop) {
        let sign = |value: f32| f32::from(u8::from(value > 0.0)) - f32::from(u8::from(value < 0.0));
        let state = self.weights.iter_mut().zip(&mut self.steps).zip(&mut self.moves);
        for (((weight, step), last), &gradient) in state.zip(&self.gradient) {
            let downhill = -sign(gradient);
            let agreement = downhill * sign(*last);
            if agreement < 0.0 {
                *step = (*step * rule.shrink).max(rule.least);
                *weight -= std::mem::take(last);
            } else {
                *step = if agreement > 0.0 { (*step * rule.grow).min(rule.most) } else { *step };
                *last = downhill * *step;
                *weight += *last;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rprop_undoes_a_step_that_overshoots() {
        let mut state = State { weights: vec![0.25], steps: vec![0.1], moves: vec![0.0], gradient: vec![0.0] };
        for expected in [0.15, 0.03, -0.114, 0.03, -0.042] {
            state.gradient.clone_from(&state.weights);
            state.update(&Rprop::default());
            assert!((state.weights[0] - expected).abs() < 1e-6, "{} is not {expected}", state.weights[0]);
        }
    }
}
