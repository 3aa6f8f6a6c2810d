//! The threads, memory and device that jobs run on.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use crate::compute::Backend;
use crate::compute::cpu::Cpu;
use crate::compute::fallback::{Guarded, OnFault};
use crate::compute::gpu::{Adapter, Gpu};
use crate::memory::MemoryShares;
use crate::message::option;
use crate::{Device, Error, Mention, Message, Resources, Result, limits};

/// Loading a driver and compiling shaders can take this many seconds, so no shorter job gains from a GPU.
const GPU_START_SECONDS: f64 = 1.0;

/// Follows a job from any of its threads, and may stop it.
pub trait Observer: Send + Sync {
    /// A stage of `total` steps begins, and ends the one before.
    fn begin(&self, _stage: &str, _total: u64) {}
    /// That many more steps are done.
    fn advance(&self, _steps: u64) {}
    /// Something that the user should know, though the job goes on.
    fn warn(&self, _message: &str) {}
    /// How a warning should write an option. By default, as Rust names it.
    fn spell(&self, option: &Mention) -> String {
        option.to_string()
    }
    /// Asked between steps. `true` ends the job with [`Error::Cancelled`].
    fn cancelled(&self) -> bool {
        false
    }
}

impl Observer for () {}

/// Runs jobs. Clones share their threads and their GPU.
#[derive(Clone)]
pub struct Engine {
    resources: Resources,
    pool: Arc<rayon::ThreadPool>,
    observer: Arc<dyn Observer>,
    adapters: Arc<OnceLock<Vec<Adapter>>>,
    /// Once looked for: the GPU if there is one, or why it did not start.
    gpu: Arc<OnceLock<Result<Option<Gpu>, Message>>>,
    gpu_given_up: Arc<AtomicBool>,
}

impl Engine {
    /// Starts the worker threads. A GPU starts when a job first needs it.
    pub fn new(resources: Resources) -> Result<Self> {
        limits::within(option("threads"), resources.threads.unwrap_or(1), 1..=limits::THREADS)?;
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(resources.threads.unwrap_or(0))
            .build()
            .map_err(|error| Error::usage(format!("cannot start the worker threads: {error}")))?;
        Ok(Self {
            resources,
            pool: Arc::new(pool),
            observer: Arc::new(()),
            adapters: Arc::default(),
            gpu: Arc::default(),
            gpu_given_up: Arc::default(),
        })
    }

    /// The same engine, reporting to `observer`.
    pub fn observed_by(&self, observer: Arc<dyn Observer>) -> Self {
        Self { observer, ..self.clone() }
    }

    /// The number of worker threads.
    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Where the kernels are asked to run.
    pub fn device(&self) -> Device {
        self.resources.device
    }

    /// The memory budget in bytes.
    pub fn memory(&self) -> usize {
        self.resources.memory
    }

    pub(crate) fn memory_shares(&self) -> MemoryShares {
        MemoryShares(self.memory())
    }

    /// The observer that jobs report to.
    pub(crate) fn observer(&self) -> &dyn Observer {
        &*self.observer
    }

    /// Where to train networks that would take one core about `cpu_seconds`.
    ///
    /// A GPU's results are checked against the CPU. After a fault, [`Device::Auto`] warns once and goes on with the CPU,
    /// and [`Device::Gpu`] fails.
    pub fn backend(&self, cpu_seconds: f64) -> Result<Arc<dyn Backend>> {
        let gpu = || if self.repays_gpu(cpu_seconds) { self.gpu() } else { Ok(None) };
        Ok(match self.on_fault().attempt(gpu)?.flatten() {
            Some(gpu) => Arc::new(gpu),
            None => Arc::new(Cpu::best()),
        })
    }

    /// What a job does when the GPU fails.
    pub(crate) fn on_fault(&self) -> OnFault {
        if self.device() == Device::Gpu {
            return OnFault::Fail;
        }
        let (observer, given_up) = (Arc::clone(&self.observer), Arc::clone(&self.gpu_given_up));
        OnFault::UseCpu { warn: Arc::new(move |message| observer.warn(message)), given_up }
    }

    /// Whether a GPU should be tried for a job that would take one core `cpu_seconds`.
    pub(crate) fn repays_gpu(&self, cpu_seconds: f64) -> bool {
        let seconds = cpu_seconds / self.threads() as f64;
        let card = || self.adapters().iter().find(|adapter| !adapter.software);
        match self.device() {
            Device::Cpu => false,
            Device::Gpu => true,
            // Even listing the adapters loads their drivers, so a short job does not look.
            Device::Auto => {
                seconds > GPU_START_SECONDS
                    && card().is_some_and(|card| seconds > GPU_START_SECONDS + card.compile_seconds())
            }
        }
    }

    fn adapters(&self) -> &[Adapter] {
        self.adapters.get_or_init(Adapter::all)
    }

    /// The GPU, which is started on first use. Having none is an error only if one was asked for.
    pub(crate) fn gpu(&self) -> Result<Option<Guarded>> {
        let start = || {
            let (adapters, asked_for) = (self.adapters(), self.resources.device == Device::Gpu);
            let wanted = asked_for || adapters.iter().any(|adapter| !adapter.software);
            wanted.then(|| Gpu::best_of(adapters, asked_for).map_err(|error| error.message())).transpose()
        };
        let gpu = self.gpu.get_or_init(start).clone().map_err(Error::device)?;
        Ok(gpu.map(|gpu| Guarded { gpu: Arc::new(gpu), cpu: Cpu::best(), on_fault: self.on_fault() }))
    }

    /// An engine that runs on a GPU which is already open.
    pub(crate) fn on_gpu(&self, gpu: &Gpu) -> Self {
        let resources = Resources { device: Device::Gpu, ..self.resources };
        Self { resources, gpu: Arc::new(Ok(Some(gpu.clone())).into()), ..self.clone() }
    }

    /// The same engine, with this many bytes as its budget.
    pub fn with_memory(&self, memory: usize) -> Self {
        Self { resources: Resources { memory, ..self.resources }, ..self.clone() }
    }

    /// The same engine, held to the CPU.
    pub(crate) fn on_cpu(&self) -> Self {
        Self { resources: Resources { device: Device::Cpu, ..self.resources }, ..self.clone() }
    }

    /// Runs `work` so that its parallel iterators use this engine's threads.
    pub(crate) fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// Refuses a job that needs more than the memory budget, and says how much.
    pub(crate) fn check_memory(&self, name: &str, bytes: usize) -> Result<()> {
        if bytes <= self.memory() {
            return Ok(());
        }
        Err(Error::Memory { name: name.to_owned(), needed: bytes, budget: self.memory() })
    }

    /// Tells the user something, and goes on.
    pub(crate) fn warn(&self, message: impl Into<Message>) {
        self.observer.warn(&message.into().spelled(|option| self.observer.spell(option)));
    }

    /// Reports `steps` of progress, and fails if the job was cancelled.
    pub(crate) fn advance(&self, steps: u64) -> Result<()> {
        self.observer.advance(steps);
        if self.observer.cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }
}
