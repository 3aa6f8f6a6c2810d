//! The throughput of each kernel family and of training, on the CPU and on a GPU, with made-up data.

mod clock;
mod segmenting;
mod training;

use serde::Serialize;

use self::clock::Clock;
use crate::compute::Backend;
use crate::compute::cpu::Cpu;
use crate::compute::gpu::{Adapter, Gpu};
use crate::{Device, Engine, Error, Result};

/// Back ends that differ by more than this do not compute the same thing.
const TOLERANCE: f64 = 1e-3;

/// All that a benchmark found.
#[derive(Debug, Serialize)]
pub struct Report {
    /// The CPU's instruction set.
    pub instruction_set: &'static str,
    /// The CPU's worker threads.
    pub threads: usize,
    /// The GPU, if one was used.
    pub adapter: Option<Adapter>,
    /// How closely the GPU matched the CPU, before any timing.
    pub agreement: Vec<Agreement>,
    /// The rates.
    pub results: Vec<Rates>,
}

/// One job on both back ends.
#[derive(Debug, Serialize)]
pub struct Agreement {
    /// The job's name.
    pub job: &'static str,
    /// The share of pixels that differ, or for training the relative error of the losses and the gradient.
    pub difference: f64,
}

/// One job at one size. A rate is `None` without a GPU, or where measuring it would take too long.
#[derive(Debug, Serialize)]
pub struct Rates {
    /// The job's name.
    pub job: &'static str,
    /// A square tile's side, or the number of examples.
    pub size: usize,
    /// `Mpx/s` or `epochs/s`.
    pub unit: &'static str,
    /// On all worker threads.
    pub cpu: Option<f64>,
    /// With the data on the device.
    pub gpu_resident: Option<f64>,
    /// With uploads and read-backs: of each tile, or of the examples once in 100 epochs.
    pub gpu_with_transfers: Option<f64>,
}

/// What is measured on.
struct Bench<'a> {
    engine: &'a Engine,
    cpu: Cpu,
    gpu: Option<Gpu>,
    clock: Clock,
}

fn judge(gpu: &Gpu, job: &'static str, difference: f64) -> Result<Agreement> {
    if difference > TOLERANCE {
        return Err(Error::device(format!("the GPU {} disagrees with the CPU on the job {job}", gpu.name())));
    }
    Ok(Agreement { job, difference })
}

/// Checks that a GPU computes one small job as the CPU does.
pub fn check(gpu: &Gpu) -> Result<()> {
    let job = &segmenting::jobs()[0];
    judge(gpu, job.name, job.difference(&Cpu::best(), gpu)?).map(drop)
}

/// Checks that the back ends agree, then times them, within two minutes. `quick` times only the smallest sizes.
///
/// Unless the engine is held to the CPU, any adapter will do, a software one included.
pub fn run(engine: &Engine, quick: bool) -> Result<Report> {
    let clock = Clock::start(quick);
    let started = match engine.device() {
        Device::Cpu => None,
        device => {
            let adapters = Adapter::all();
            (device == Device::Gpu || !adapters.is_empty()).then(|| Gpu::best_of(&adapters, true)).transpose()?
        }
    };
    let bench = Bench { engine, cpu: Cpu::best(), gpu: started, clock };
    let (plans, mut trainings) = (segmenting::jobs(), training::jobs());
    let sides = if quick { &segmenting::SIDES[..1] } else { &segmenting::SIDES };
    trainings.truncate(if quick { 1 } else { trainings.len() });

    let mut agreement = Vec::new();
    if let Some(gpu) = &bench.gpu {
        engine.observer().begin("Checking the GPU", (plans.len() + trainings.len()) as u64);
        let segmenting = plans.iter().map(|job| (job.name, job.difference(&bench.cpu, gpu)));
        for (job, difference) in
            segmenting.chain(trainings.iter().map(|job| (job.name, job.difference(&bench.cpu, gpu))))
        {
            agreement.push(judge(gpu, job, difference?)?);
            engine.advance(1)?;
        }
    }

    engine.observer().begin("Timing", (plans.len() * sides.len() + trainings.len()) as u64);
    let mut results = Vec::new();
    for job in &plans {
        results.extend(job.time(&bench, sides)?);
    }
    results.extend(training::time(&bench, &trainings)?);
    let adapter = bench.gpu.map(|gpu| gpu.adapter().clone());
    Ok(Report {
        instruction_set: bench.cpu.instruction_set_name(),
        threads: engine.threads(),
        adapter,
        agreement,
        results,
    })
}
