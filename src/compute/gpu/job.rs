//! Records a job: the uploads and dispatches that the GPU runs before the host next waits for it. `submit` runs it.
//!
//! Recording touches no device and cannot fail, so it also serves to ask whether a tile of some size would fit.

use std::borrow::Cow;
use std::ops::Range;

use bytemuck::Pod;

use super::buffer::{Buffer, Location, Slots};
use super::context::Context;
use super::plane::Plane;
use super::shader::{Shader, Shared};
use crate::Rect;

/// The most operations in one submission. Desktops reset a GPU that spends two seconds on one, and a weak card that
/// does 100 billion operations a second needs a third of a second for this many.
pub(super) const SUBMISSION_OPERATIONS: usize = 1 << 35;
/// The cost of each byte that a dispatch binds, in operations. The same weak card moves about 12 GB a second.
const BYTE_OPERATIONS: usize = 8;
/// The slot that holds all of a job's uniforms.
pub(super) const UNIFORM_SLOT: usize = 0;
/// Room in a staging buffer for the uniforms and the receipt, which are added last.
const STAGING_MARGIN: u64 = 4 << 20;

/// The part of a buffer that a dispatch binds.
#[derive(Clone)]
pub(super) struct Bound {
    pub binding: u32,
    pub location: Location,
    pub offset: u64,
    pub size: u64,
}

/// A recorded dispatch.
pub(super) struct Recorded {
    pub shader: Shader,
    pub buffers: Vec<Bound>,
    pub workgroups: [u32; 3],
    /// Roughly how much work it is.
    pub operations: usize,
}

/// A run of bytes in an upload.
pub(super) enum Chunk<'a> {
    Bytes(Cow<'a, [u8]>),
    /// This many bytes of 1.
    Ones(usize),
}

impl Chunk<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Ones(count) => *count,
        }
    }
}

/// Work that is being recorded.
pub(super) struct Job<'a> {
    pub context: &'a Context,
    pub dispatches: Vec<Recorded>,
    /// Indices into `dispatches`, in the order in which they run.
    pub order: Vec<usize>,
    pub slots: Slots,
    pub uploads: Vec<(Buffer, Vec<Chunk<'a>>)>,
    pub uniforms: Vec<u8>,
    _uniform_lease: Buffer,
}

impl<'a> Job<'a> {
    pub fn new(context: &'a Context) -> Self {
        let mut slots = Slots::default();
        let _uniform_lease = slots.take_new(0);
        Self { context, dispatches: vec![], order: vec![], slots, uploads: vec![], uniforms: vec![], _uniform_lease }
    }

    pub fn context(&self) -> &'a Context {
        self.context
    }

    /// A buffer that holds a copy of `values` before the first dispatch.
    pub fn upload<T: Pod>(&mut self, values: &[T]) -> Buffer {
        self.upload_chunks(vec![Chunk::Bytes(bytemuck::cast_slice(values).to_vec().into())])
    }

    /// A buffer that holds `chunks` end to end before the first dispatch. They are copied once, straight to staging.
    pub fn upload_chunks(&mut self, chunks: Vec<Chunk<'a>>) -> Buffer {
        let buffer = self.slots.take_new(chunks.iter().map(Chunk::len).sum());
        self.uploads.push((buffer.clone(), chunks));
        buffer
    }

    /// An uninitialized buffer. Once it is dropped, later dispatches may use its memory.
    pub fn scratch(&mut self, bytes: usize) -> Buffer {
        self.slots.take(bytes)
    }

    /// Scratch planes over `area`, with elements of `element` bytes.
    pub fn plane(&mut self, area: Rect, layers: usize, element: usize) -> Plane {
        let row = (area.width * element).next_multiple_of(4);
        Plane { buffer: self.scratch(layers * area.height * row), area, pitch: row / element }
    }

    /// What to bind where a shader names a plane that it will not touch.
    pub fn no_plane(&mut self) -> Plane {
        self.plane(Rect::default(), 0, 4)
    }

    /// Starts a dispatch.
    pub fn dispatch<'b>(&'b mut self, shader: &'b Shader) -> Dispatch<'b, 'a> {
        Dispatch { job: self, shader, buffers: Vec::new(), operations: 0 }
    }

    /// Records some dispatches, and returns what [`Job::replay`] needs.
    pub fn record(&mut self, dispatches: impl FnOnce(&mut Self)) -> Range<usize> {
        let start = self.order.len();
        dispatches(self);
        start..self.order.len()
    }

    /// Runs recorded dispatches again.
    pub fn replay(&mut self, recorded: Range<usize>) {
        self.order.extend_from_within(recorded);
    }

    /// Whether its buffers and dispatches are within the adapter's limits.
    pub fn is_possible(&self, results: &[Buffer]) -> bool {
        // The uploads share one staging buffer, and so do the results.
        let uploaded: u64 = self.uploads.iter().map(|(buffer, _)| buffer.padded()).sum();
        let staged = uploaded.max(results.iter().map(Buffer::padded).sum()) + STAGING_MARGIN;
        let most = self.context.limits.max_compute_workgroups_per_dimension;
        staged <= self.context.limits.max_buffer_size
            && self.slots.sizes().all(|size| size <= self.context.largest_slot())
            && self.dispatches.iter().all(|dispatch| dispatch.workgroups.iter().all(|&count| count <= most))
    }

    /// Whether it is also within the budget for the card's memory, and no dispatch is too long for a submission.
    pub fn fits(&self, results: &[Buffer]) -> bool {
        self.is_possible(results)
            && self.slots.sizes().sum::<u64>() <= self.context.memory
            && self.dispatches.iter().all(|dispatch| dispatch.operations <= SUBMISSION_OPERATIONS)
    }

    /// Appends a uniform, and returns its offset.
    fn place(&mut self, bytes: &[u8]) -> u64 {
        let alignment = self.context.limits.min_uniform_buffer_offset_alignment as usize;
        let offset = self.uniforms.len();
        self.uniforms.extend_from_slice(bytes);
        self.uniforms.resize(offset + bytes.len().next_multiple_of(alignment.max(16)), 0);
        offset as u64
    }
}

/// A dispatch that is being given its buffers, by their names in WGSL. Names that it does not use are ignored.
#[must_use = "a dispatch does nothing until it is run"]
pub(super) struct Dispatch<'b, 'a> {
    job: &'b mut Job<'a>,
    shader: &'b Shader,
    buffers: Vec<Bound>,
    operations: usize,
}

impl Dispatch<'_, '_> {
    /// Binds `var<storage> name`.
    pub fn buffer(mut self, name: &str, buffer: &Buffer) -> Self {
        if let Some(binding) = self.shader.binding(name) {
            let (binding, location) = (binding.number, buffer.location.clone());
            self.buffers.push(Bound { binding, location, offset: 0, size: buffer.padded() });
        }
        self
    }

    /// Binds `var<storage> name` as an array of structs.
    pub fn structs<T: Shared>(self, name: &str, buffer: &Buffer) -> Self {
        self.checked::<T>(name);
        self.buffer(name, buffer)
    }

    /// Binds `var<uniform> name`.
    pub fn uniform<T: Shared>(mut self, name: &str, value: T) -> Self {
        if let Some(binding) = self.checked::<T>(name) {
            let (offset, size) = (self.job.place(bytemuck::bytes_of(&value)), size_of::<T>().next_multiple_of(16));
            self.buffers.push(Bound { binding, location: Location::Slot(UNIFORM_SLOT), offset, size: size as u64 });
        }
        self
    }

    /// The number of a binding whose struct in WGSL is the twin of `T`.
    fn checked<T: Shared>(&self, name: &str) -> Option<u32> {
        let binding = self.shader.binding(name)?;
        let members = binding.members.iter().map(|(name, offset)| (name.as_str(), *offset));
        assert!(members.eq(T::MEMBERS.iter().copied()), "{name} is laid out differently in Rust and in WGSL");
        Some(binding.number)
    }

    /// Lets another part of the back end bind what it owns.
    pub fn with(self, part: &impl Bind) -> Self {
        part.bind(self)
    }

    /// Declares its cost in operations, for a dispatch that does much arithmetic for each byte. The cost decides how a
    /// job is split into submissions.
    pub fn costing(self, operations: usize) -> Self {
        Self { operations, ..self }
    }

    /// Runs at least this many threads along x, y and z.
    pub fn threads(self, threads: [usize; 3]) {
        let size = self.shader.workgroup();
        self.workgroups(std::array::from_fn(|axis| threads[axis].div_ceil(size[axis] as usize)));
    }

    /// Runs this many workgroups along x, y and z.
    pub fn workgroups(self, workgroups: [usize; 3]) {
        let Self { job, shader, buffers, operations } = self;
        for binding in shader.bindings() {
            assert!(buffers.iter().any(|bound| bound.binding == binding.number), "{} is not bound", binding.name);
        }
        let bytes: usize = buffers.iter().map(|bound| bound.size as usize).sum();
        let workgroups = workgroups.map(|count| count.try_into().unwrap_or(u32::MAX));
        let operations = operations.max(BYTE_OPERATIONS * bytes);
        job.order.push(job.dispatches.len());
        job.dispatches.push(Recorded { shader: shader.clone(), buffers, workgroups, operations });
    }
}

/// Something with a WGSL file of its own, whose buffers it binds.
pub(super) trait Bind {
    fn bind<'b, 'a>(&self, dispatch: Dispatch<'b, 'a>) -> Dispatch<'b, 'a>;
}
