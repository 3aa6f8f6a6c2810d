//! Compares the CPU with a GPU, on models that are trained on the spot on a generated scene.
//!
//! It checks that the two agree, and times the kernels, each shader, whole jobs from file to file, and training.

mod clock;
mod files;
mod findings;
mod jobs;
mod segmenting;
mod shaders;
mod training;

use self::clock::{Clock, timed};
pub use self::findings::{Agreement, FileRates, JobFacts, NetworkSizes, Rates, Report, ShaderProfile, WorkgroupRate};
use self::jobs::Landscape;
use self::segmenting::Kernels;
pub use self::shaders::final_shaders;
use crate::compute::Backend;
use crate::compute::agreement::Answer;
use crate::compute::cpu::Cpu;
use crate::compute::gpu::{Adapter, Gpu};
use crate::compute::synthetic::{self, FoldedSizes};
use crate::{Device, Engine, Error, Result};

/// Back ends that differ by more than this do not compute the same thing.
const TOLERANCE: f64 = 1e-3;

/// What to measure.
#[derive(Clone, Debug, Default)]
pub struct BenchOptions {
    /// Time only small sizes, and only roughly.
    pub quick: bool,
    /// The names of the jobs to run. If empty, all are run.
    pub jobs: Vec<String>,
}

/// The devices and the clock that all measurements share.
struct Bench<'a> {
    engine: &'a Engine,
    cpu: Cpu,
    gpu: Option<Gpu>,
    clock: Clock,
    quick: bool,
}

/// Checks that a GPU computes one small job as the CPU does.
pub fn check(gpu: &Gpu) -> Result<()> {
    let plan = FoldedSizes::classic(5).plan();
    let tile = synthetic::tile(1, (128, 128), plan.halo());
    if Cpu::best().segmenter(&plan)?.run(&tile)?.disagreement(&gpu.segmenter(&plan)?.run(&tile)?) > TOLERANCE {
        return Err(Error::device(format!("the GPU {} disagrees with the CPU", gpu.name())));
    }
    Ok(())
}

/// Runs the benchmark, within five minutes. A disagreement or a fault of the GPU is noted, and the other jobs go on.
///
/// Unless the engine is held to the CPU, any adapter will do, a software one included.
pub fn run(engine: &Engine, options: &BenchOptions) -> Result<Report> {
    let (mut specs, mut trainings) = (jobs::all(), training::jobs());
    let names = Vec::from_iter(specs.iter().map(|job| job.name).chain(trainings.iter().map(|job| job.name)));
    if let Some(unknown) = options.jobs.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(Error::usage(format!("there is no job {unknown:?}; the jobs are {}", names.join(", "))));
    }
    let wanted = |name: &str, usual: bool| match options.jobs.is_empty() {
        true => usual || !options.quick,
        false => options.jobs.iter().any(|wanted| wanted == name),
    };
    specs.retain(|job| wanted(job.name, job.is_main));
    trainings.retain(|job| wanted(job.name, job.is_main));

    let clock = Clock::start(options.quick);
    let (adapters, listing) = timed(|| Ok(if engine.device() == Device::Cpu { Vec::new() } else { Adapter::all() }))?;
    let has_gpu = engine.device() == Device::Gpu || !adapters.is_empty();
    let (gpu, opening) = timed(|| has_gpu.then(|| Gpu::best_of(&adapters, true)).transpose())?;
    // Training and segmenting report no progress of their own here.
    let silent = engine.observed_by(std::sync::Arc::new(())).on_cpu();
    let bench = Bench { engine: &silent, cpu: Cpu::best(), gpu, clock, quick: options.quick };
    let mut report = Report {
        instruction_set: bench.cpu.instruction_set_name(),
        threads: engine.threads(),
        adapter: bench.gpu.as_ref().map(|gpu| gpu.adapter().clone()),
        driver_seconds: has_gpu.then_some(listing),
        device_seconds: has_gpu.then_some(opening),
        ..Report::default()
    };

    engine.observer().begin("Measuring", (2 * specs.len() + trainings.len()) as u64);
    let (mut landscape, mut main_jobs) = (Landscape::new(&silent, options.quick), Vec::new());
    for spec in &specs {
        let job = landscape.prepare(&silent, spec)?;
        Kernels::new(&bench, &job)?.measure(&mut report)?;
        main_jobs.extend(spec.is_main.then_some(job));
        engine.advance(1)?;
    }
    for job in &trainings {
        job.measure(&bench, &mut report)?;
        engine.advance(1)?;
    }
    // These take longest, so they come last and get the time that is left.
    for job in &main_jobs {
        report.files.extend(files::measure(&bench, &landscape, job, &report)?);
        engine.advance(1)?;
    }
    Ok(report)
}
