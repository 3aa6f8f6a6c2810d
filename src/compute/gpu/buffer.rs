//! Buffers, and the pool that lends them to one tile after another.

use std::sync::Arc;

use parking_lot::Mutex;
use wgpu::BufferUsages;

/// Sizes are multiples of this, the largest element that shaders read.
const GRAIN: usize = 16;
/// Idle buffers beyond this many bytes are freed, oldest first.
const IDLE_BYTES: u64 = 1 << 30;

/// What a buffer is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Storage,
    Uniform,
    ReadBack,
}

impl Role {
    fn usage(self) -> BufferUsages {
        BufferUsages::COPY_DST
            | match self {
                Self::Storage => BufferUsages::STORAGE | BufferUsages::COPY_SRC,
                Self::Uniform => BufferUsages::UNIFORM,
                Self::ReadBack => BufferUsages::MAP_READ,
            }
    }
}

/// The first bytes of an allocation on the device. Clones share it.
#[derive(Clone)]
pub(super) struct Buffer {
    handle: Arc<wgpu::Buffer>,
    bytes: usize,
}

impl Buffer {
    /// The bytes that were asked for.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The bytes that shaders and copies see.
    pub fn padded(&self) -> u64 {
        padded(self.bytes)
    }

    pub fn handle(&self) -> &wgpu::Buffer {
        &self.handle
    }

    pub fn slice(&self) -> wgpu::BufferSlice<'_> {
        self.handle.slice(..self.padded())
    }

    /// The same allocation for another use, if nothing else holds it and the size suits.
    pub fn reused(&self, bytes: usize) -> Option<Self> {
        let free = Arc::strong_count(&self.handle) == 1 && suits(&self.handle, bytes);
        free.then(|| Self { handle: Arc::clone(&self.handle), bytes })
    }

    /// Fills it ahead of the next submission.
    pub fn write(&self, queue: &wgpu::Queue, bytes: &[u8]) {
        let size = wgpu::BufferSize::new(self.padded()).expect("buffers are not empty");
        // `None` is a fault, which the device reports.
        if let Some(mut staging) = queue.write_buffer_with(&self.handle, 0, size) {
            staging.slice(..bytes.len()).copy_from_slice(bytes);
            staging.slice(bytes.len()..).fill(0);
        }
    }
}

fn padded(bytes: usize) -> u64 {
    bytes.max(1).next_multiple_of(GRAIN) as u64
}

/// Whether `bytes` fit, without tying up a much larger buffer.
fn suits(buffer: &wgpu::Buffer, bytes: usize) -> bool {
    (padded(bytes)..=4 * padded(bytes)).contains(&buffer.size())
}

/// The buffers that no job is using.
pub(super) struct Pool {
    device: wgpu::Device,
    idle: Mutex<Vec<Arc<wgpu::Buffer>>>,
}

impl Pool {
    pub fn new(device: wgpu::Device) -> Self {
        Self { device, idle: Mutex::default() }
    }

    /// A new buffer of zeros.
    pub fn create(&self, role: Role, bytes: usize) -> Buffer {
        let (size, usage) = (padded(bytes), role.usage());
        let options = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        Buffer { handle: Arc::new(self.device.create_buffer(&options)), bytes }
    }

    /// A buffer with any contents.
    pub fn take(&self, role: Role, bytes: usize) -> Buffer {
        let mut idle = self.idle.lock();
        let suitable = (0..idle.len()).filter(|&at| idle[at].usage() == role.usage() && suits(&idle[at], bytes));
        let found = suitable.min_by_key(|&at| idle[at].size()).map(|at| idle.remove(at));
        drop(idle);
        found.map_or_else(|| self.create(role, bytes), |handle| Buffer { handle, bytes })
    }

    /// Takes back buffers that the device has finished with.
    pub fn give(&self, buffers: impl Iterator<Item = Buffer>) {
        let mut idle = self.idle.lock();
        idle.extend(buffers.map(|buffer| buffer.handle));
        while idle.iter().map(|buffer| buffer.size()).sum::<u64>() > IDLE_BYTES {
            idle.remove(0);
        }
    }
}
