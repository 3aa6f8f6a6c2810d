//! One job's kernels, and the choice between running them on the CPU and on a GPU.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use crate::compute::cpu::Cpu;
use crate::compute::{ALIGNMENT, Backend, Kernel, Tile};
use crate::{Device, Engine, Result, workers};

/// The side of the core that the CPU is timed on.
const CPU_SAMPLE_SIDE: usize = 256;
/// The GPU is timed on a core that would take all the CPU's threads this long, up to [`GPU_SAMPLE_SIDE`].
const GPU_SAMPLE_SECONDS: f64 = 0.01;
const GPU_SAMPLE_SIDE: usize = 1024;
/// A GPU stays busy with this many tiles in flight: one going up, one computed and one coming down.
pub const IN_FLIGHT: usize = 3;

type Shared<T> = Arc<dyn Kernel<T>>;
type Prepare<T> = Box<dyn Fn(&dyn Backend) -> Result<Box<dyn Kernel<T>>> + Send + Sync>;

/// What is known of the GPU.
enum OnGpu<T> {
    Untried,
    Chosen(Shared<T>),
    /// There is none, it failed, or it was the slower.
    Rejected,
}

/// Kernels that are prepared once and serve any number of jobs.
pub struct Kernels<T> {
    engine: Engine,
    prepare: Prepare<T>,
    /// A rough figure for one core. It only says whether a job is long enough to look for a GPU.
    seconds_per_pixel: f64,
    cpu: Shared<T>,
    gpu: Mutex<OnGpu<T>>,
}

impl<T: Send> Kernels<T> {
    /// Prepares them for the CPU, and for the GPU too if the engine is held to it.
    pub fn new(
        engine: &Engine,
        seconds_per_pixel: f64,
        prepare: impl Fn(&dyn Backend) -> Result<Box<dyn Kernel<T>>> + Send + Sync + 'static,
    ) -> Result<Self> {
        let gpu = match engine.device() {
            Device::Cpu => OnGpu::Rejected,
            Device::Auto => OnGpu::Untried,
            Device::Gpu => {
                let prepared = engine.on_fault().attempt(|| engine.gpu()?.map(|gpu| prepare(&gpu)).transpose())?;
                prepared.flatten().map_or(OnGpu::Rejected, |kernel| OnGpu::Chosen(kernel.into()))
            }
        };
        let cpu = prepare(&Cpu::best())?.into();
        Ok(Self { engine: engine.clone(), prepare: Box::new(prepare), seconds_per_pixel, cpu, gpu: Mutex::new(gpu) })
    }

    /// Runs `job` with the kernel of the device that suits that many pixels. `sample` reads a tile of the real job
    /// whose core has a given side.
    ///
    /// If the GPU fails and the engine may choose its device, `job` is called a second time, with the CPU's kernel.
    pub fn run<R>(
        &self,
        pixels: usize,
        sample: impl Fn(usize) -> Result<Tile>,
        job: impl Fn(&dyn Kernel<T>) -> Result<R>,
    ) -> Result<R> {
        let on_gpu = || self.gpu_kernel(pixels, sample)?.map(|kernel| job(&*kernel)).transpose();
        self.engine.on_fault().attempt(on_gpu)?.flatten().map_or_else(|| job(&*self.cpu), Ok)
    }

    fn gpu_kernel(&self, pixels: usize, sample: impl Fn(usize) -> Result<Tile>) -> Result<Option<Shared<T>>> {
        let mut state = self.gpu.lock();
        if matches!(*state, OnGpu::Untried) && self.engine.repays_gpu(pixels as f64 * self.seconds_per_pixel) {
            *state = self.race(pixels, sample)?;
        }
        Ok(if let OnGpu::Chosen(kernel) = &*state { Some(Arc::clone(kernel)) } else { None })
    }

    /// Times a little of the job on both devices. An integrated GPU is often no faster than the cores beside it.
    fn race(&self, pixels: usize, sample: impl Fn(usize) -> Result<Tile>) -> Result<OnGpu<T>> {
        let small = sample(CPU_SAMPLE_SIDE)?;
        // The halo makes a small tile cost more for each pixel than the job's tiles will. About half of it is computed.
        let computed = small.core().grown(small.halo / 2).area();
        let one_core = second_run(|| self.cpu.run(&small).map(drop))? / computed as f64;
        if !self.engine.repays_gpu(pixels as f64 * one_core) {
            return Ok(OnGpu::Untried);
        }
        let Some(gpu) = self.engine.gpu()? else { return Ok(OnGpu::Rejected) };
        let (kernel, all_cores) = ((self.prepare)(&gpu)?, one_core / self.engine.threads() as f64);
        let side = ((GPU_SAMPLE_SECONDS / all_cores).sqrt() as usize).clamp(CPU_SAMPLE_SIDE, GPU_SAMPLE_SIDE);
        let tile = sample(side.next_multiple_of(ALIGNMENT))?;
        let seconds = second_run(|| workers::map(IN_FLIGHT, &[(); IN_FLIGHT], |()| kernel.run(&tile)).map(drop))?;
        let on_gpu = seconds / (IN_FLIGHT * tile.core().grown(tile.halo / 2).area()) as f64;
        Ok(if on_gpu < all_cores { OnGpu::Chosen(kernel.into()) } else { OnGpu::Rejected })
    }
}

/// The seconds that `work` takes once a first run has filled its caches and made its buffers.
fn second_run(work: impl Fn() -> Result<()>) -> Result<f64> {
    work()?;
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::Segmented;
    use crate::compute::synthetic::{self, FoldedSizes};
    use crate::{Error, Observer, Resources};

    struct Lost;

    impl Kernel<Segmented> for Lost {
        fn run(&self, _: &Tile) -> Result<Segmented> {
            Err(Error::device("the GPU was lost"))
        }
    }

    #[derive(Default)]
    struct Warnings(Mutex<Vec<String>>);

    impl Observer for Warnings {
        fn warn(&self, message: &str) {
            self.0.lock().push(message.to_owned());
        }
    }

    #[test]
    fn after_a_fault_auto_warns_once_and_goes_on_with_the_cpu_while_gpu_fails() {
        let plan = FoldedSizes::classic(5).plan();
        let tile = synthetic::tile(1, (32, 32), plan.halo());
        let right = Cpu::best().segmenter(&plan).unwrap().run(&tile).unwrap();
        for device in [Device::Auto, Device::Gpu] {
            let (warnings, plan) = (Arc::new(Warnings::default()), plan.clone());
            let engine =
                Engine::new(Resources { device, ..Resources::default() }).unwrap().observed_by(warnings.clone());
            let on_cpu = Kernels::new(&engine.on_cpu(), 0.0, move |backend| backend.segmenter(&plan)).unwrap();
            let kernels = Kernels { engine, gpu: Mutex::new(OnGpu::Chosen(Arc::new(Lost))), ..on_cpu };
            for _ in 0..2 {
                let found = kernels.run(0, |_| Ok(tile.clone()), |kernel| kernel.run(&tile));
                assert_eq!(found.ok().as_ref(), (device == Device::Auto).then_some(&right));
            }
            assert_eq!(warnings.0.lock().len(), usize::from(device == Device::Auto));
        }
    }
}
