//! Checks and times one job's kernels, on tiles that are already in memory.

use rayon::prelude::*;

use super::clock::{Pace, timed};
use super::jobs::{Job, MARGIN};
use super::{Agreement, Bench, JobFacts, NetworkSizes, Rates, Report, ShaderProfile, TOLERANCE, WorkgroupRate};
use crate::compute::agreement::Answer;
use crate::compute::gpu::Gpu;
use crate::compute::{Backend, Kernel, Layers, Plan, Segmented, Tile};
use crate::kernels::IN_FLIGHT;
use crate::segment::{Predictor, SegmentOptions};
use crate::{Error, Rect, Result, workers};

/// The side of the core that both back ends must agree on.
const CHECKED_SIDE: usize = 512;
/// The side of the tiles that are profiled, and that the sizes of workgroups are compared on.
const USUAL_SIDE: usize = 2048;
const WORKGROUPS: [usize; 3] = [64, 128, 256];
/// The CPU's threads share a tile in pieces of this side.
const PIECE: usize = 1024;

/// One job's kernels.
pub(super) struct Kernels<'a> {
    bench: &'a Bench<'a>,
    job: &'a Job<'a>,
    predictor: Predictor<'static>,
    cpu: Box<dyn Kernel<Segmented>>,
}

impl<'a> Kernels<'a> {
    pub fn new(bench: &'a Bench, job: &'a Job) -> Result<Self> {
        let options = SegmentOptions::default();
        let predictor = Predictor::new(bench.engine, &job.model, job.image.clone(), &options, job.spec.layers)?;
        Ok(Self { bench, job, cpu: bench.cpu.segmenter(predictor.plan())?, predictor })
    }

    fn tile(&self, side: usize) -> Result<Tile> {
        self.predictor.read(Rect::new(MARGIN as isize, MARGIN as isize, side, side))
    }

    /// Adds its findings to `report`. If the GPU fails, that is a finding too, and the CPU is still timed.
    pub fn measure(&self, report: &mut Report) -> Result<()> {
        let (job, description) = (self.job.spec.name, self.job.spec.description);
        let network = NetworkSizes::of(self.predictor.plan());
        report.jobs.push(JobFacts { job, description, compile_seconds: None, network });
        let (mut pace, first) = (Pace::default(), report.results.len());
        for &size in self.job.sides {
            let cpu = self.cpu_rate(size, &mut pace)?;
            report.results.push(Rates { job, size, unit: "Mpx/s", cpu, gpu_resident: None, gpu_with_transfers: None });
        }
        match self.bench.gpu.as_ref().map(|gpu| self.measure_gpu(gpu, report, first)) {
            Some(Err(error @ Error::Device { .. })) => {
                report.agreement.push(Agreement { job, difference: 1.0, detail: Some(error.to_string()) });
                Ok(())
            }
            outcome => outcome.unwrap_or(Ok(())),
        }
    }

    fn cpu_rate(&self, side: usize, pace: &mut Pace) -> Result<Option<f64>> {
        let (tile, threads) = (self.tile(side.min(PIECE))?, self.bench.engine.threads());
        self.bench.clock.throughput(pace, threads as f64 * megapixels(&tile), |rounds| {
            let run = |_| self.cpu.run(&tile).map(drop);
            self.bench.engine.install(|| (0..rounds * threads).into_par_iter().try_for_each(run))
        })
    }

    /// Fills in the GPU's rates in the results from `first` on.
    fn measure_gpu(&self, gpu: &Gpu, report: &mut Report, first: usize) -> Result<()> {
        let (job, plan, clock) = (self.job.spec.name, self.predictor.plan(), &self.bench.clock);
        let least = self.tile(16)?;
        let (kernel, seconds) = timed(|| gpu.segmenter(plan).and_then(|it| it.run(&least).map(|_| it)))?;
        report.jobs.last_mut().expect("the job was just added").compile_seconds = Some(seconds);
        report.agreement.push(self.compare(gpu, &*kernel)?);

        let [mut resident, mut transferred]: [Pace; 2] = Default::default();
        for rates in &mut report.results[first..] {
            let tile = self.tile(rates.size)?;
            rates.gpu_resident =
                clock.throughput(&mut resident, megapixels(&tile), |rounds| kernel.repeat(&tile, rounds).map(drop))?;
            rates.gpu_with_transfers =
                clock.throughput(&mut transferred, IN_FLIGHT as f64 * megapixels(&tile), |rounds| {
                    workers::map(IN_FLIGHT, &vec![(); IN_FLIGHT * rounds], |()| kernel.run(&tile).map(drop)).map(drop)
                })?;
        }
        let timed = report.results[first..].iter().filter(|rates| rates.gpu_resident.is_some());
        let Some(size) = timed.map(|rates| rates.size).filter(|&size| size <= USUAL_SIDE).max() else { return Ok(()) };
        let tile = self.tile(size)?;
        report.shaders.push(ShaderProfile { job, size, times: gpu.profile(|| kernel.run(&tile).map(drop))? });
        for threads in WORKGROUPS.into_iter().filter(|_| self.job.spec.is_main && !self.bench.quick) {
            let kernel = Gpu::with_workgroup(gpu.adapter(), threads)?.segmenter(plan)?;
            kernel.run(&least)?;
            let gpu_resident =
                clock.throughput(&mut resident, megapixels(&tile), |rounds| kernel.repeat(&tile, rounds).map(drop))?;
            report.workgroups.push(WorkgroupRate { job, threads, gpu_resident });
        }
        Ok(())
    }

    /// Runs one tile on both back ends, and says where they differ if that is more than rounding.
    fn compare(&self, gpu: &Gpu, kernel: &dyn Kernel<Segmented>) -> Result<Agreement> {
        let (tile, job) = (self.tile(CHECKED_SIDE.min(self.job.sides[self.job.sides.len() - 1]))?, self.job.spec.name);
        let (right, found) = (self.cpu.run(&tile)?, kernel.run(&tile)?);
        let difference = right.disagreement(&found);
        if difference <= TOLERANCE {
            return Ok(Agreement { job, difference, detail: None });
        }
        let plan = self.predictor.plan();
        let unsmoothed = Plan { layers: Layers::ALL, ..Plan::plain(plan.scorer.clone(), plan.classes) };
        let before =
            self.bench.cpu.segmenter(&unsmoothed)?.run(&tile)?.disagreement(&gpu.segmenter(&unsmoothed)?.run(&tile)?);
        Ok(Agreement { job, difference, detail: Some(locate(&right, &found, before > TOLERANCE)) })
    }
}

fn megapixels(tile: &Tile) -> f64 {
    tile.core().area() as f64 / 1e6
}

/// In which stage and in which pixels two results differ, in words.
fn locate(right: &Segmented, found: &Segmented, in_scorer: bool) -> String {
    let stage = if in_scorer { "already in the features or the network" } else { "only after the network" };
    let differing = right.classes.indexed_iter().filter(|&(at, class)| found.classes[at] != *class);
    match differing.map(|((row, col), _)| Rect::new(row as isize, col as isize, 1, 1)).reduce(|a, b| a.union(&b)) {
        Some(all) => {
            let (rows, cols) =
                (format!("{} to {}", all.top, all.bottom() - 1), format!("{} to {}", all.left, all.right() - 1));
            format!("the classes differ within rows {rows} and columns {cols}, and {stage}")
        }
        None => format!("the classes agree but their probabilities differ, {stage}"),
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    #[test]
    fn a_disagreement_is_located() {
        let right = Segmented { classes: Array2::zeros((9, 9)), confidence: None, probabilities: None };
        let mut found = right.clone();
        (found.classes[(2, 7)], found.classes[(5, 3)]) = (1, 1);
        assert!(locate(&right, &found, false).contains("rows 2 to 5 and columns 3 to 7, and only after the network"));
    }
}
