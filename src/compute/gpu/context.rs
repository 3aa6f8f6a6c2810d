//! An open device: its limits, its buffers and pipelines, and the first fault that it had.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use bytemuck::Pod;
use parking_lot::Mutex;

use super::adapters::Adapter;
use super::buffer::{Buffer, Workspace};
use super::profile::Profile;
use super::shader::{Shader, Source, wgsl};
use super::staging::Staging;
use crate::{Error, Result};

/// The card's memory that working buffers may take. It leaves a card of 2 GB room for a desktop.
const MEMORY: u64 = 768 << 20;
/// No table or set of examples is larger, whatever the adapter allows.
const LARGEST_TABLE: u64 = 256 << 20;
/// Pipelines that are kept for later plans.
const KEPT_SHADERS: usize = 256;
/// A submission that takes longer has hung. A software adapter on a busy machine needs minutes.
const PATIENCE: Duration = Duration::from_secs(600);

/// What all the kernels on one device share.
pub(super) struct Context {
    pub adapter: Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub limits: wgpu::Limits,
    /// The budget for a job's working buffers, in bytes.
    pub memory: u64,
    /// The threads in a workgroup, for the shaders that do not fix their own number.
    pub workgroup: usize,
    pub workspace: Mutex<Workspace>,
    pub uploads: Staging,
    pub downloads: Staging,
    pub profile: Profile,
    pub receipt_shader: Shader,
    serial: AtomicU32,
    shaders: Mutex<HashMap<Source, Shader>>,
    /// Once set, all work fails: after a loss or a failed allocation no result can be trusted.
    fault: Arc<OnceLock<String>>,
    /// Tests leave out the dispatches of a shader, as a failing driver would.
    #[cfg(test)]
    pub dropped: Mutex<Option<&'static str>>,
}

impl Context {
    /// Opens `adapter` with the lesser of its own limits and `ceiling`.
    pub fn open(adapter: &Adapter, ceiling: &wgpu::Limits, workgroup: usize) -> Result<Self> {
        let limits = adapter.handle.limits().or_worse_values_from(ceiling);
        let options = wgpu::DeviceDescriptor {
            required_features: adapter.handle.features() & wgpu::Features::TIMESTAMP_QUERY,
            required_limits: limits.clone(),
            ..Default::default()
        };
        let unstarted = |cause: &dyn Display| Error::device(format!("the GPU {} did not start: {cause}", adapter.name));
        let (device, queue) =
            pollster::block_on(adapter.handle.request_device(&options)).map_err(|error| unstarted(&error))?;
        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (Arc::clone(&fault), Arc::clone(&fault));
        device.on_uncaptured_error(Arc::new(move |error| drop(on_error.set(describe(&error)))));
        device.set_device_lost_callback(move |_, _| drop(on_loss.set(LOST.to_owned())));
        let receipt = Source::new("sign_receipt").with(wgsl!("receipt"));
        Ok(Self {
            adapter: adapter.clone(),
            receipt_shader: Shader::compile(&device, &receipt).map_err(|cause| unstarted(&cause))?,
            device,
            queue,
            limits,
            memory: MEMORY,
            workgroup,
            workspace: Mutex::default(),
            uploads: Staging::for_uploads(),
            downloads: Staging::for_downloads(),
            profile: Profile::default(),
            serial: AtomicU32::new(fastrand::u32(..)),
            shaders: Mutex::default(),
            fault,
            #[cfg(test)]
            dropped: Mutex::default(),
        })
    }

    /// The most bytes in one working buffer.
    pub fn largest_slot(&self) -> u64 {
        self.limits.max_storage_buffer_binding_size.min(self.limits.max_buffer_size).min(self.memory)
    }

    /// The most bytes in one table, or in one block of work that a stage sizes itself.
    pub fn largest_buffer(&self) -> usize {
        self.largest_slot().min(LARGEST_TABLE) as usize
    }

    /// The bytes of memory that a workgroup may share.
    pub fn workgroup_memory(&self) -> usize {
        self.limits.max_compute_workgroup_storage_size as usize
    }

    /// Starts to compile a shader, or finds it compiled.
    pub fn compile(&self, source: Source) -> Result<Shader> {
        self.check()?;
        let source = source.constant("WORKGROUP_ROWS", self.workgroup / 32);
        let mut shaders = self.shaders.lock();
        if let Some(shader) = shaders.get(&source) {
            return Ok(shader.clone());
        }
        let shader = Shader::compile(&self.device, &source).map_err(|cause| self.refused(source.name(), &cause))?;
        if shaders.len() == KEPT_SHADERS {
            shaders.clear();
        }
        shaders.insert(source, shader.clone());
        Ok(shader)
    }

    /// Waits until the driver has compiled `shader`.
    pub fn pipeline<'a>(&self, shader: &'a Shader) -> Result<&'a wgpu::ComputePipeline> {
        shader.pipeline().map_err(|cause| self.refused(shader.name(), cause))
    }

    /// Every shader that has been compiled.
    pub fn sources(&self) -> Vec<Source> {
        let receipt = Source::new("sign_receipt").with(wgsl!("receipt"));
        self.shaders.lock().keys().cloned().chain([receipt]).collect()
    }

    /// A buffer that holds `values` for as long as a kernel lives.
    pub fn table<T: Pod>(&self, values: &[T]) -> Result<Buffer> {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        if bytes.len() > self.largest_buffer() {
            return Err(self.too_small());
        }
        let buffer = Buffer::lasting(&self.device, &self.queue, bytes);
        self.check().map(|()| buffer)
    }

    /// The starting value of a job's completion counter, which `submit` explains. It is far from those of recent jobs,
    /// so that a stale buffer cannot pass the check.
    pub fn next_serial(&self) -> u32 {
        self.serial.fetch_add(0x9e37_79b9, Ordering::Relaxed)
    }

    /// Submits `commands`, and returns their number in the queue.
    pub fn submit(&self, commands: wgpu::CommandBuffer) -> Result<Option<u64>> {
        let (queue, commands) = self.queue.as_core().zip(commands.as_core()).expect(NATIVE);
        let index = queue.submit(&[commands]);
        self.check().map(|()| index)
    }

    /// Waits for one submission and nothing later, and maps the staging buffers that it used.
    pub fn map(&self, submission_index: Option<u64>, buffers: &[(&wgpu::Buffer, wgpu::MapMode)]) -> Result<()> {
        // `wgpu::Device::poll` panics when the device is lost. The layer below it returns an error.
        let device = self.device.as_core().expect(NATIVE);
        let (sender, mapped) = mpsc::channel();
        for &(buffer, mode) in buffers {
            let sender = sender.clone();
            buffer.map_async(mode, .., move |outcome| drop(sender.send(outcome)));
        }
        device.poll(wgpu::wgt::PollType::Wait { submission_index, timeout: Some(PATIENCE) }).map_err(|error| {
            self.fail(if matches!(error.to_poll_error(), Some(wgpu::PollError::Timeout)) { HUNG } else { LOST })
        })?;
        // Another thread's poll may be the one that reports a mapping.
        for _ in buffers {
            mapped.recv_timeout(PATIENCE).map_err(|_| self.fail(HUNG))?.map_err(|_| self.lost())?;
        }
        self.check()
    }

    #[cfg(test)]
    pub fn drops(&self, shader: &str) -> bool {
        *self.dropped.lock() == Some(shader)
    }

    /// Fails if the device ever had a fault.
    pub fn check(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |fault| Err(self.error(fault)))
    }

    /// The error for work that cannot be cut to fit the adapter's limits.
    pub fn too_small(&self) -> Error {
        self.error(format!("cannot fit this job in buffers of {} MiB", self.largest_slot() >> 20))
    }

    pub fn lost(&self) -> Error {
        self.fail(LOST)
    }

    /// Records a fault, after which the device runs nothing more.
    pub fn fail(&self, cause: &str) -> Error {
        self.error(self.fault.get_or_init(|| cause.to_owned()))
    }

    fn refused(&self, shader: &str, cause: &str) -> Error {
        self.check().err().unwrap_or_else(|| self.error(format!("cannot run the shader {shader}: {cause}")))
    }

    fn error(&self, what: impl Display) -> Error {
        Error::device(format!("the GPU {} {what}", self.adapter.name))
    }
}

const NATIVE: &str = "adapters are native";
const LOST: &str = "was lost";
const HUNG: &str = "stopped answering";

fn describe(error: &wgpu::Error) -> String {
    match error {
        wgpu::Error::OutOfMemory { .. } => "ran out of memory".to_owned(),
        _ => format!("failed: {}", error.to_string().split_whitespace().collect::<Vec<_>>().join(" ")),
    }
}
