//! Buffers on the card.
//!
//! A job's working buffers are only numbered slots while it is recorded, and get their memory when it is submitted.
//! So the memory that a tile needs is known before any is taken, and all tiles can share the same allocations.

use std::sync::Arc;

use wgpu::BufferUsages;

/// Sizes are multiples of this, the largest element that shaders read.
const GRAIN: usize = 16;

/// Where a buffer's bytes are.
#[derive(Clone)]
pub(super) enum Location {
    /// In an allocation of its own, which outlives jobs.
    Lasting(wgpu::Buffer),
    /// In this slot of a job.
    Slot(usize),
}

/// Some bytes on the card. Clones share them.
#[derive(Clone)]
pub(super) struct Buffer {
    pub location: Location,
    bytes: usize,
    /// A slot is free for another buffer once every clone of this is dropped.
    _lease: Option<Arc<()>>,
}

impl Buffer {
    /// A buffer that keeps `bytes` from one job to the next.
    pub fn lasting(device: &wgpu::Device, queue: &wgpu::Queue, bytes: &[u8]) -> Self {
        let handle = allocate(device, padded(bytes.len()));
        queue.write_buffer(&handle, 0, bytes);
        Self { location: Location::Lasting(handle), bytes: bytes.len(), _lease: None }
    }

    /// The bytes that were asked for.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The bytes that shaders and copies see.
    pub fn padded(&self) -> u64 {
        padded(self.bytes)
    }
}

pub(super) fn padded(bytes: usize) -> u64 {
    bytes.max(1).next_multiple_of(GRAIN) as u64
}

pub(super) fn allocate(device: &wgpu::Device, size: u64) -> wgpu::Buffer {
    let usage = BufferUsages::STORAGE | BufferUsages::UNIFORM | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
    device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
}

/// The working buffers of one job. Each slot has a size, and a reference count (its lease) that says whether it is in
/// use.
#[derive(Default)]
pub(super) struct Slots(Vec<(u64, Arc<()>)>);

impl Slots {
    /// A buffer in the free slot whose size is nearest, if within a factor of four, or else in a new one.
    pub fn take(&mut self, bytes: usize) -> Buffer {
        let size = padded(bytes);
        let suits =
            |(own, lease): &(u64, Arc<()>)| Arc::strong_count(lease) == 1 && own.max(&size) / own.min(&size) < 4;
        let free = (0..self.0.len()).filter(|&slot| suits(&self.0[slot]));
        let slot = free.min_by_key(|&slot| self.0[slot].0.abs_diff(size)).unwrap_or(self.0.len());
        if slot == self.0.len() {
            self.0.push(Default::default());
        }
        self.lease(slot, bytes)
    }

    /// A buffer in a slot that no earlier dispatch has written, as an upload needs.
    pub fn take_new(&mut self, bytes: usize) -> Buffer {
        self.0.push(Default::default());
        self.lease(self.0.len() - 1, bytes)
    }

    /// A buffer in this slot, which grows to hold it.
    pub fn lease(&mut self, slot: usize, bytes: usize) -> Buffer {
        let (size, lease) = &mut self.0[slot];
        *size = padded(bytes).max(*size);
        Buffer { location: Location::Slot(slot), bytes, _lease: Some(Arc::clone(lease)) }
    }

    pub fn sizes(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|(size, _)| *size)
    }
}

/// The card's allocations for slots. The queue runs jobs in order, so they all use the same ones.
#[derive(Default)]
pub(super) struct Workspace(Vec<wgpu::Buffer>);

impl Workspace {
    /// Gives each slot an allocation, reusing earlier ones where they fit. Unused allocations are kept for later jobs,
    /// as long as the total stays within `budget` bytes.
    pub fn assign(&mut self, device: &wgpu::Device, slots: &Slots, budget: u64) -> Vec<wgpu::Buffer> {
        let mut wanted = Vec::from_iter(slots.sizes().enumerate());
        wanted.sort_by_key(|&(_, size)| std::cmp::Reverse(size));
        let mut idle = std::mem::take(&mut self.0);
        idle.sort_by_key(wgpu::Buffer::size);
        // The total number of bytes by which reused allocations may be larger than their slots.
        let mut spare = budget.saturating_sub(slots.sizes().sum());
        let mut reused = vec![None; wanted.len()];
        for (slot, size) in wanted {
            let fitting = idle.iter().position(|buffer| (size..=size + spare).contains(&buffer.size()));
            reused[slot] = fitting.map(|at| idle.remove(at)).inspect(|buffer| spare -= buffer.size() - size);
        }
        // What cannot be kept is freed before anything new is allocated.
        idle.retain(|buffer| spare.checked_sub(buffer.size()).map(|left| spare = left).is_some());
        let filled = |(buffer, size): (Option<wgpu::Buffer>, u64)| buffer.unwrap_or_else(|| allocate(device, size));
        let assigned = Vec::from_iter(reused.into_iter().zip(slots.sizes()).map(filled));
        self.0 = [idle, assigned.clone()].concat();
        assigned
    }

    #[cfg(test)]
    pub fn bytes(&self) -> u64 {
        self.0.iter().map(wgpu::Buffer::size).sum()
    }
}
