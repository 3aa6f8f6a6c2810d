//! Buffers in the host's memory that the card copies from and to. They are reused, because making one is slow.

use parking_lot::Mutex;
use wgpu::BufferUsages;

/// The idle staging buffers of one direction.
pub(super) struct Staging {
    usage: BufferUsages,
    idle: Mutex<Vec<wgpu::Buffer>>,
}

impl Staging {
    /// For copies to the card. Its idle buffers are mapped, ready to be written.
    pub fn for_uploads() -> Self {
        Self { usage: BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC, idle: Mutex::default() }
    }

    /// For copies from the card.
    pub fn for_downloads() -> Self {
        Self { usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST, idle: Mutex::default() }
    }

    /// Takes a buffer of at least `size` bytes. A new one replaces a smaller idle one, so there are never more buffers
    /// than jobs in flight.
    pub fn take(&self, device: &wgpu::Device, size: u64) -> wgpu::Buffer {
        let mut idle = self.idle.lock();
        idle.sort_by_key(wgpu::Buffer::size);
        if let Some(at) = idle.iter().position(|buffer| buffer.size() >= size) {
            return idle.remove(at);
        }
        idle.pop();
        drop(idle);
        let (usage, mapped_at_creation) = (self.usage, self.usage.contains(BufferUsages::MAP_WRITE));
        device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation })
    }

    /// Takes back a buffer that the card has finished with.
    pub fn give(&self, buffer: wgpu::Buffer) {
        self.idle.lock().push(buffer);
    }
}
