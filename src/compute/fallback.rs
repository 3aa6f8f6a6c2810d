//! A GPU that is checked against the CPU, and that the CPU can stand in for.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ndarray::{Array3, Axis};

use super::agreement::training_disagreement;
use super::cpu::Cpu;
use super::spot_check::{SpotChecked, wrong_answer};
use super::{ALIGNMENT, Backend, Batch, Epoch, Extraction, Kernel, Learner, Plan, Segmented, Trainer};
use crate::message::{message, option};
use crate::{Error, Result};

/// How many examples the CPU also trains on, to check the GPU's gradient.
const CHECKED_EXAMPLES: usize = 256;
/// A larger relative error in a gradient is no matter of rounding, even over so few examples.
const TOLERANCE: f64 = 0.05;

/// A callback that reports why work moves to the CPU.
pub(crate) type Warn = Arc<dyn Fn(&str) + Send + Sync>;

/// What happens when the GPU fails.
#[derive(Clone)]
pub(crate) enum OnFault {
    /// The job fails.
    Fail,
    /// The CPU takes over.
    UseCpu {
        /// Called for the first fault.
        warn: Warn,
        /// Whether there has been a fault. All the jobs of one GPU share this flag.
        given_up: Arc<AtomicBool>,
    },
}

impl OnFault {
    /// Tries `work` on the GPU. `None` means that the CPU must do it.
    pub fn attempt<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        if self.has_given_up() {
            return Ok(None);
        }
        match (work(), self) {
            (Err(Error::Device { message: cause }), Self::Fail) => {
                Err(Error::device(message!("{}; try {}", cause, option("device").set_to("cpu"))))
            }
            (Err(Error::Device { message: cause }), Self::UseCpu { warn, given_up }) => {
                if !given_up.swap(true, Ordering::Relaxed) {
                    warn(&format!("{cause}; going on with the CPU"));
                }
                Ok(None)
            }
            (outcome, _) => outcome.map(Some),
        }
    }

    /// Whether a fault has moved all work to the CPU.
    pub fn has_given_up(&self) -> bool {
        matches!(self, Self::UseCpu { given_up, .. } if given_up.load(Ordering::Relaxed))
    }
}

/// The back end that jobs get when they run on a GPU. Its kernels fail on a wrong answer, and its trainers apply
/// `on_fault` themselves.
#[derive(Clone)]
pub(crate) struct Guarded {
    pub gpu: Arc<dyn Backend>,
    pub cpu: Cpu,
    pub on_fault: OnFault,
}

impl Guarded {
    /// Trains for one epoch on a few of the examples, on both devices.
    fn check_training(&self, batch: &Batch) -> Result<()> {
        let count = batch.classes.len();
        let picked: Vec<usize> = (0..count).step_by(count.div_ceil(CHECKED_EXAMPLES).max(1)).collect();
        let pick = |sample_weights: &[f32]| picked.iter().map(|&at| sample_weights[at]).collect();
        let learner = |all: &Learner| Learner {
            shape: all.shape.clone(),
            weights: all.weights.clone(),
            training: pick(&all.training),
            held_out: pick(&all.held_out),
            // Weight decay is turned off, because it would swamp the gradient of so few examples.
            decay: 0.0,
        };
        let inputs = batch.inputs.select(Axis(0), &picked);
        let classes: Vec<u8> = picked.iter().map(|&at| batch.classes[at]).collect();
        let learners = batch.learners.iter().map(learner).collect();
        let few = Batch { inputs: inputs.view(), classes: &classes, learners, rprop: batch.rprop };
        let agrees = training_disagreement(&few, &self.cpu, &*self.gpu)? <= TOLERANCE;
        if agrees { Ok(()) } else { Err(wrong_answer(&self.gpu.name())) }
    }
}

impl Backend for Guarded {
    fn name(&self) -> String {
        if self.on_fault.has_given_up() { self.cpu.name() } else { self.gpu.name() }
    }

    fn segmenter(&self, plan: &Plan) -> Result<Box<dyn Kernel<Segmented>>> {
        SpotChecked::kernel(&*self.gpu, &self.cpu, ALIGNMENT, |backend| backend.segmenter(plan))
    }

    fn extractor(&self, extraction: &Extraction) -> Result<Box<dyn Kernel<Array3<f32>>>> {
        SpotChecked::kernel(&*self.gpu, &self.cpu, extraction.step, |backend| backend.extractor(extraction))
    }

    fn trainer<'a>(&self, batch: &'a Batch<'a>) -> Result<Box<dyn Trainer + 'a>> {
        let start = || self.check_training(batch).and_then(|()| self.gpu.trainer(batch));
        Ok(match self.on_fault.attempt(start)? {
            Some(trainer) => Box::new(GuardedTrainer { guard: self.clone(), batch, trainer, runs: Some(Vec::new()) }),
            None => self.cpu.trainer(batch)?,
        })
    }
}

struct GuardedTrainer<'a> {
    guard: Guarded,
    batch: &'a Batch<'a>,
    trainer: Box<dyn Trainer + 'a>,
    /// While on the GPU, the runs so far. A lost device takes its weights with it, so the CPU repeats them.
    runs: Option<Vec<(Vec<usize>, usize)>>,
}

impl GuardedTrainer<'_> {
    fn attempt<T>(&mut self, work: impl Fn(&mut dyn Trainer) -> Result<T>) -> Result<T> {
        if let Some(runs) = &self.runs {
            if let Some(done) = self.guard.on_fault.attempt(|| work(&mut *self.trainer))? {
                return Ok(done);
            }
            self.trainer = self.guard.cpu.trainer(self.batch)?;
            for (learners, epochs) in runs {
                self.trainer.run(learners, *epochs)?;
            }
            self.runs = None;
        }
        work(&mut *self.trainer)
    }
}

impl Trainer for GuardedTrainer<'_> {
    fn run(&mut self, learners: &[usize], epochs: usize) -> Result<Vec<Vec<Epoch>>> {
        let found = self.attempt(|trainer| trainer.run(learners, epochs))?;
        if let Some(runs) = &mut self.runs {
            runs.push((learners.to_vec(), epochs));
        }
        Ok(found)
    }

    fn gradient(&mut self, learner: usize) -> Result<Vec<f32>> {
        self.attempt(|trainer| trainer.gradient(learner))
    }
}
