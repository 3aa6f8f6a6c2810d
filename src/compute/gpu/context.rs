//! An open device: its limits, its buffers and pipelines, and the first fault that it had.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use bytemuck::Pod;
use parking_lot::Mutex;

use super::adapters::Adapter;
use super::buffer::{Buffer, Pool, Role};
use super::shader::{Shader, Source};
use crate::{Error, Result};

/// No buffer is larger, whatever the adapter allows, so that a few tiles in flight fit a small card.
const LARGEST_BUFFER: u64 = 256 << 20;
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
    pub pool: Pool,
    shaders: Mutex<HashMap<Source, Shader>>,
    /// Once set, all work fails: after a loss or a failed allocation no result can be trusted.
    fault: Arc<OnceLock<String>>,
}

impl Context {
    /// Opens `adapter` with the lesser of its own limits and `ceiling`.
    pub fn open(adapter: &Adapter, ceiling: &wgpu::Limits) -> Result<Self> {
        let limits = adapter.handle.limits().or_worse_values_from(ceiling);
        let options = wgpu::DeviceDescriptor { required_limits: limits.clone(), ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.handle.request_device(&options))
            .map_err(|error| Error::device(format!("the GPU {} did not start: {error}", adapter.name)))?;
        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (Arc::clone(&fault), Arc::clone(&fault));
        device.on_uncaptured_error(Arc::new(move |error| drop(on_error.set(describe(&error)))));
        device.set_device_lost_callback(move |_, _| drop(on_loss.set(LOST.to_owned())));
        let pool = Pool::new(device.clone());
        Ok(Self { adapter: adapter.clone(), device, queue, limits, pool, shaders: Mutex::default(), fault })
    }

    /// The most bytes in one buffer.
    pub fn largest_buffer(&self) -> usize {
        self.limits.max_storage_buffer_binding_size.min(self.limits.max_buffer_size).min(LARGEST_BUFFER) as usize
    }

    /// The bytes of memory that a workgroup may share.
    pub fn workgroup_memory(&self) -> usize {
        self.limits.max_compute_workgroup_storage_size as usize
    }

    /// Compiles a shader, or finds it compiled.
    pub fn compile(&self, source: Source) -> Result<Shader> {
        self.check()?;
        let shaders = || self.shaders.lock();
        if let Some(shader) = shaders().get(&source) {
            return Ok(shader.clone());
        }
        let shader = Shader::compile(&self.device, &source)
            .map_err(|cause| self.error(format!("cannot run the shader {}: {cause}", source.entry())))?;
        self.check()?;
        let mut shaders = shaders();
        if shaders.len() == KEPT_SHADERS {
            shaders.clear();
        }
        shaders.insert(source, shader.clone());
        Ok(shader)
    }

    /// A buffer that holds `values` for as long as a kernel lives.
    pub fn table<T: Pod>(&self, values: &[T]) -> Result<Buffer> {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        if bytes.len() > self.largest_buffer() {
            return Err(self.too_small());
        }
        let buffer = self.pool.create(Role::Storage, bytes.len());
        buffer.write(&self.queue, bytes);
        self.check().map(|()| buffer)
    }

    /// Submits `commands`, and returns their number in the queue.
    pub fn submit(&self, commands: wgpu::CommandBuffer) -> Result<Option<u64>> {
        let (queue, commands) = self.queue.as_core().zip(commands.as_core()).expect(NATIVE);
        let index = queue.submit(&[commands]);
        self.check().map(|()| index)
    }

    /// Submits `commands`, waits for them and nothing later, and gives `read` the contents of `results`.
    pub fn complete<T>(
        &self,
        commands: wgpu::CommandBuffer,
        results: &Buffer,
        read: impl FnOnce(&[u8]) -> T,
    ) -> Result<T> {
        let submission_index = self.submit(commands)?;
        // `wgpu::Device::poll` panics when the device is lost. The layer below it returns an error.
        let device = self.device.as_core().expect(NATIVE);
        let (sender, mapped) = mpsc::channel();
        results.slice().map_async(wgpu::MapMode::Read, move |outcome| drop(sender.send(outcome)));
        device.poll(wgpu::wgt::PollType::Wait { submission_index, timeout: Some(PATIENCE) }).map_err(|error| {
            self.fail(if matches!(error.to_poll_error(), Some(wgpu::PollError::Timeout)) { HUNG } else { LOST })
        })?;
        // Another thread's poll may be the one that reports the mapping.
        mapped.recv_timeout(PATIENCE).map_err(|_| self.fail(HUNG))?.map_err(|_| self.fail(LOST))?;
        self.check()?;
        let value = read(&results.slice().get_mapped_range().map_err(|_| self.fail(LOST))?);
        results.handle().unmap();
        Ok(value)
    }

    /// Fails if the device ever had a fault.
    pub fn check(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |fault| Err(self.error(fault)))
    }

    /// The error for work that cannot be cut to fit the adapter's limits.
    pub fn too_small(&self) -> Error {
        self.error(format!("cannot fit this job in buffers of {} MiB", self.largest_buffer() >> 20))
    }

    fn fail(&self, cause: &str) -> Error {
        self.error(self.fault.get_or_init(|| cause.to_owned()))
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
