//! The training loop with early stopping, which all back ends share.

use serde::{Deserialize, Serialize};

use crate::compute::{Backend, Batch};
use crate::{Engine, Result};

/// The epochs that a back end runs at a time. Reading the losses back from a GPU after every epoch would be slow.
const BURST: std::ops::RangeInclusive<usize> = 10..=25;

/// When training stops.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// The most epochs.
    pub epochs: usize,
    /// Stops once the held-out loss has not improved for this many epochs, and returns the best weights.
    /// Without it the last weights return.
    pub patience: Option<usize>,
}

/// A network's losses at each epoch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    /// On the examples that it learnt from.
    pub training: Vec<f32>,
    /// On those held out. Empty if none were.
    pub held_out: Vec<f32>,
    /// The epoch whose weights were kept.
    pub best: usize,
}

/// One network at the end of training.
#[derive(Clone, Debug, Default)]
pub struct Trained {
    /// For standardized inputs.
    pub weights: Vec<f32>,
    /// Its learning curve.
    pub curve: Curve,
}

impl Schedule {
    /// Trains every network of `batch`, and reports one step for each epoch.
    pub fn run(&self, engine: &Engine, backend: &dyn Backend, batch: &Batch) -> Result<Vec<Trained>> {
        let mut trainer = backend.trainer(batch)?;
        let mut results = vec![Trained::default(); batch.learners.len()];
        loop {
            let active: Vec<usize> =
                (0..results.len()).filter(|&index| self.epochs_left(&results[index].curve) > 0).collect();
            let Some(needed) = active.iter().map(|&index| self.epochs_left(&results[index].curve)).min() else {
                return Ok(results);
            };
            let burst = needed.clamp(*BURST.start(), *BURST.end());
            for (&index, epochs) in active.iter().zip(engine.install(|| trainer.run(&active, burst))?) {
                let Trained { weights, curve } = &mut results[index];
                for epoch in epochs {
                    if self.epochs_left(curve) == 0 {
                        break;
                    }
                    if curve.held_out.get(curve.best).is_none_or(|&best| epoch.held_out_loss < best) {
                        (curve.best, *weights) = (curve.training.len(), epoch.weights);
                    }
                    curve.training.push(epoch.training_loss);
                    curve.held_out.extend(self.patience.map(|_| epoch.held_out_loss));
                }
            }
            engine.advance(burst as u64)?;
        }
    }

    /// The epochs still to run unless the held-out loss improves.
    fn epochs_left(&self, curve: &Curve) -> usize {
        let end = self.patience.map_or(self.epochs, |patience| self.epochs.min(curve.best + 1 + patience));
        end.saturating_sub(curve.training.len())
    }
}
