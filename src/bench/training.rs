//! Training. `benches/torch_peer.py` has networks of the same sizes.

use super::clock::{Pace, timed};
use super::{Bench, Rates};
use crate::Result;
use crate::compute::agreement::training_disagreement;
use crate::compute::synthetic::Examples;
use crate::compute::{Backend, Batch};
use crate::network::{Activation, Dense, Shape};

/// The examples that both back ends must agree on.
const CHECKED_EXAMPLES: usize = 100;
/// The epochs of one call, after which training decides whether to stop.
const RUN: usize = 25;
/// The epochs over which the cost of the upload is spread.
const EPOCHS: f64 = 100.0;

pub struct Job {
    pub name: &'static str,
    shapes: Vec<Shape>,
    examples: usize,
}

/// In order of their work.
pub fn jobs() -> Vec<Job> {
    let folds = (0..80).map(|network| Shape::plain(45, 3 + network / 10, 3, Activation::Sigmoid)).collect();
    let wide = Shape { first: vec![Dense { inputs: 375, units: 16 }; 4], outputs: 6, activation: Activation::Relu };
    vec![
        Job { name: "train-80-small", shapes: folds, examples: 600 },
        Job { name: "train-classic", shapes: vec![Shape::plain(144, 8, 16, Activation::Sigmoid)], examples: 52_000 },
        Job { name: "train-wide", shapes: vec![wide], examples: 20_000 },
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
}

pub(super) fn time(bench: &Bench, jobs: &[Job]) -> Result<Vec<Rates>> {
    let [mut cpu_pace, mut gpu_pace]: [Pace; 2] = Default::default();
    let time = |job: &Job| {
        let examples = job.examples(job.examples);
        let batch = examples.batch(&job.shapes, 0.0);
        let cpu = bench.engine.install(|| rates(bench, &bench.cpu, &batch, &mut cpu_pace))?.map(|(rate, _)| rate);
        let gpu = bench.gpu.as_ref().map(|gpu| rates(bench, gpu, &batch, &mut gpu_pace)).transpose()?;
        let (gpu_resident, gpu_with_transfers) = gpu.flatten().unzip();
        bench.engine.advance(1)?;
        Ok(Rates { job: job.name, size: job.examples, unit: "epochs/s", cpu, gpu_resident, gpu_with_transfers })
    };
    jobs.iter().map(time).collect()
}

/// Epochs a second: once under way, and with the start spread over [`EPOCHS`].
fn rates(bench: &Bench, backend: &dyn Backend, batch: &Batch, pace: &mut Pace) -> Result<Option<(f64, f64)>> {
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
