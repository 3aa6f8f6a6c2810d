//! Checks and times network training on both devices. `benches/torch_peer.py` has networks of the same sizes.

use super::clock::{Pace, timed};
use super::{Agreement, Bench, Rates, Report};
use crate::compute::agreement::training_disagreement;
use crate::compute::synthetic::Examples;
use crate::compute::{Backend, Batch};
use crate::network::{Activation, Dense, Shape};
use crate::{Error, Result};

/// The examples that both back ends must agree on.
const CHECKED_EXAMPLES: usize = 100;
/// The epochs of one call, after which training decides whether to stop.
const RUN: usize = 25;
/// The epochs over which the cost of the upload is spread.
const EPOCHS: f64 = 100.0;

pub struct Job {
    pub name: &'static str,
    /// Whether a quick benchmark runs it.
    pub is_main: bool,
    shapes: Vec<Shape>,
    examples: usize,
}

/// The training jobs, from the least work to the most.
pub fn jobs() -> Vec<Job> {
    let folds = (0..80).map(|network| Shape::plain(45, 3 + network / 10, 3, Activation::Sigmoid)).collect();
    let wide = Shape { first: vec![Dense { inputs: 375, units: 16 }; 4], outputs: 6, activation: Activation::Relu };
    vec![
        Job { name: "train-80-small", is_main: true, shapes: folds, examples: 600 },
        Job {
            name: "train-classic",
            is_main: false,
            shapes: vec![Shape::plain(144, 8, 16, Activation::Sigmoid)],
            examples: 52_000,
        },
        Job { name: "train-wide", is_main: false, shapes: vec![wide], examples: 20_000 },
    ]
}

impl Job {
    fn examples(&self, count: usize) -> Examples {
        Examples::new(count, self.shapes[0].inputs(), self.shapes[0].classes())
    }

    /// The relative error of the first epoch.
    pub fn difference(&self, cpu: &dyn Backend, gpu: &dyn Backend) -> Result<f64> {
        training_disagreement(&self.examples(CHECKED_EXAMPLES).batch(&self.shapes, 0.0), cpu, gpu)
    }

    /// Adds its findings to `report`. If the GPU fails, that is a finding too.
    pub(super) fn measure(&self, bench: &Bench, report: &mut Report) -> Result<()> {
        let (examples, job) = (self.examples(self.examples), self.name);
        let batch = examples.batch(&self.shapes, 0.0);
        let cpu = bench.engine.install(|| rates(bench, &bench.cpu, &batch))?.map(|(rate, _)| rate);
        let on_gpu = |gpu| Ok((self.difference(&bench.cpu, gpu)?, rates(bench, gpu, &batch)?));
        let (agreement, gpu) = match bench.gpu.as_ref().map(|gpu| on_gpu(gpu)) {
            None => (None, None),
            Some(Ok((difference, rates))) => (Some(Agreement { job, difference, detail: None }), rates),
            Some(Err(error @ Error::Device { .. })) => {
                (Some(Agreement { job, difference: 1.0, detail: Some(error.to_string()) }), None)
            }
            Some(Err(error)) => return Err(error),
        };
        let (gpu_resident, gpu_with_transfers) = gpu.unzip();
        report.agreement.extend(agreement);
        report.results.push(Rates {
            job,
            size: self.examples,
            unit: "epochs/s",
            cpu,
            gpu_resident,
            gpu_with_transfers,
        });
        Ok(())
    }
}

/// Measures epochs a second in two ways: in the steady state, and with the start-up cost spread over [`EPOCHS`].
fn rates(bench: &Bench, backend: &dyn Backend, batch: &Batch) -> Result<Option<(f64, f64)>> {
    let pace = &mut Pace::default();
    let weights: usize = batch.learners.iter().map(|learner| learner.weights.len()).sum();
    let work = (weights * batch.classes.len()) as f64;
    if !bench.clock.allows(pace, work) {
        return Ok(None);
    }
    let all: Vec<usize> = (0..batch.learners.len()).collect();
    let (mut trainer, start) = timed(|| {
        let mut trainer = backend.trainer(batch)?;
        trainer.run(&all, 1).map(|_| trainer)
    })?;
    let run =
        |epochs: usize| (0..epochs).step_by(RUN).try_for_each(|at| trainer.run(&all, RUN.min(epochs - at)).map(drop));
    Ok(bench.clock.rate(pace, work, run)?.map(|rate| (rate, EPOCHS / (start + (EPOCHS - 1.0) / rate))))
}
