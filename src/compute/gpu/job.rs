//! The work between two waits: uploads, dispatches and the read-back.
//!
//! Recording cannot fail. A job that asks for more than the adapter allows is marked, and `finish` says so.

use std::ops::Range;

use bytemuck::Pod;

use super::buffer::{Buffer, Role};
use super::context::Context;
use super::plane::Plane;
use super::shader::{Shader, Shared};
use crate::{Rect, Result};

/// The bytes in each buffer of uniforms.
const UNIFORM_BYTES: usize = 16 << 10;

#[derive(Clone)]
struct Step {
    pipeline: wgpu::ComputePipeline,
    group: wgpu::BindGroup,
    workgroups: [u32; 3],
    ends_submission: bool,
}

/// Work that is being recorded.
pub(super) struct Job<'a> {
    context: &'a Context,
    /// How often the steps run. More than once only for benchmarks, so no step may overwrite an upload.
    times: usize,
    steps: Vec<Step>,
    uploads: Vec<Buffer>,
    scratch: Vec<Buffer>,
    uniforms: Vec<(Buffer, Vec<u8>)>,
    too_large: bool,
}

impl<'a> Job<'a> {
    pub fn new(context: &'a Context, times: usize) -> Self {
        Self { context, times, steps: vec![], uploads: vec![], scratch: vec![], uniforms: vec![], too_large: false }
    }

    pub fn context(&self) -> &'a Context {
        self.context
    }

    /// A buffer that holds `values` before the first dispatch.
    pub fn upload<T: Pod>(&mut self, values: &[T]) -> Buffer {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let buffer = self.context.pool.take(Role::Storage, self.allowed(bytes.len()));
        if !self.too_large {
            buffer.write(&self.context.queue, bytes);
        }
        self.uploads.push(buffer.clone());
        buffer
    }

    /// A buffer with any contents. Once it is dropped, later dispatches may use its memory.
    pub fn scratch(&mut self, bytes: usize) -> Buffer {
        let bytes = self.allowed(bytes);
        self.scratch.iter().find_map(|buffer| buffer.reused(bytes)).unwrap_or_else(|| {
            let buffer = self.context.pool.take(Role::Storage, bytes);
            self.scratch.push(buffer.clone());
            buffer
        })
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

    fn allowed(&mut self, bytes: usize) -> usize {
        self.too_large |= bytes > self.context.largest_buffer();
        if self.too_large { 0 } else { bytes }
    }

    /// Starts a dispatch.
    pub fn dispatch<'b>(&'b mut self, shader: &'b Shader) -> Dispatch<'b, 'a> {
        Dispatch { job: self, shader, bound: Vec::new() }
    }

    /// Lets later dispatches go in a submission of their own. Desktops reset a GPU that spends seconds on one.
    pub fn end_submission(&mut self) {
        if let Some(step) = self.steps.last_mut() {
            step.ends_submission = true;
        }
    }

    /// Records some dispatches, and returns what [`Job::replay`] needs.
    pub fn record(&mut self, dispatches: impl FnOnce(&mut Self)) -> Range<usize> {
        let start = self.steps.len();
        dispatches(self);
        start..self.steps.len()
    }

    /// Runs recorded dispatches again.
    pub fn replay(&mut self, recorded: Range<usize>) {
        self.steps.extend_from_within(recorded);
    }

    /// Finds room for a uniform, and returns its buffer and offset.
    fn place(&mut self, bytes: &[u8]) -> (wgpu::Buffer, u64) {
        let alignment = self.context.limits.min_uniform_buffer_offset_alignment as usize;
        let room = bytes.len().next_multiple_of(alignment.max(16));
        if self.uniforms.last().is_none_or(|(_, held)| held.len() + room > UNIFORM_BYTES) {
            self.uniforms.push((self.context.pool.take(Role::Uniform, UNIFORM_BYTES), Vec::new()));
        }
        let (buffer, held) = self.uniforms.last_mut().expect("there is one with room");
        let offset = held.len();
        held.extend_from_slice(bytes);
        held.resize(offset + room, 0);
        (buffer.handle().clone(), offset as u64)
    }

    /// Runs the job and gives `read` the contents of `results`. `None` if it is too large for the adapter.
    pub fn finish<T>(self, results: &[&Buffer], read: impl FnOnce(&[&[u8]]) -> T) -> Result<Option<T>> {
        let context = self.context;
        let total: u64 = results.iter().map(|result| result.padded()).sum();
        if self.too_large || total > context.limits.max_buffer_size {
            return context.check().map(|()| None);
        }
        for (buffer, held) in &self.uniforms {
            buffer.write(&context.queue, held);
        }
        let read_back = context.pool.take(Role::ReadBack, total as usize);
        let steps: Vec<&Step> = std::iter::repeat_n(&self.steps, self.times).flatten().collect();
        let mut submissions = steps.split_inclusive(|step| step.ends_submission);
        let last = submissions.next_back().unwrap_or_default();
        submissions.try_for_each(|steps| context.submit(self.encode(steps).finish()).map(drop))?;
        let mut encoder = self.encode(last);
        let (mut offset, mut places) = (0, Vec::new());
        for result in results {
            encoder.copy_buffer_to_buffer(result.handle(), 0, read_back.handle(), offset, result.padded());
            places.push(offset as usize..offset as usize + result.bytes());
            offset += result.padded();
        }
        let value = context.complete(encoder.finish(), &read_back, |bytes| {
            read(&places.into_iter().map(|place| &bytes[place]).collect::<Vec<_>>())
        })?;
        let uniforms = self.uniforms.into_iter().map(|(buffer, _)| buffer);
        context.pool.give(self.uploads.into_iter().chain(self.scratch).chain(uniforms).chain([read_back]));
        Ok(Some(value))
    }

    fn encode(&self, steps: &[&Step]) -> wgpu::CommandEncoder {
        let mut encoder = self.context.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for Step { pipeline, group, workgroups: [x, y, z], .. } in steps {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, group, &[]);
            pass.dispatch_workgroups(*x, *y, *z);
        }
        drop(pass);
        encoder
    }
}

/// A dispatch that is being given its buffers, by their names in WGSL. Names that it does not use are ignored.
#[must_use = "a dispatch does nothing until it is run"]
pub(super) struct Dispatch<'b, 'a> {
    job: &'b mut Job<'a>,
    shader: &'b Shader,
    /// Each binding's number, buffer, offset and size.
    bound: Vec<(u32, wgpu::Buffer, u64, u64)>,
}

impl Dispatch<'_, '_> {
    /// Binds `var<storage> name`.
    pub fn buffer(mut self, name: &str, buffer: &Buffer) -> Self {
        if let Some(binding) = self.shader.bindings.iter().find(|binding| binding.name == name) {
            self.bound.push((binding.number, buffer.handle().clone(), 0, buffer.padded()));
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
        if let Some(number) = self.checked::<T>(name) {
            let (buffer, offset) = self.job.place(bytemuck::bytes_of(&value));
            self.bound.push((number, buffer, offset, size_of::<T>().next_multiple_of(16) as u64));
        }
        self
    }

    /// The number of a binding whose struct in WGSL is the twin of `T`.
    fn checked<T: Shared>(&self, name: &str) -> Option<u32> {
        let binding = self.shader.bindings.iter().find(|binding| binding.name == name)?;
        let members = binding.members.iter().map(|(name, offset)| (name.as_str(), *offset));
        assert!(members.eq(T::MEMBERS.iter().copied()), "{name} is laid out differently in Rust and in WGSL");
        Some(binding.number)
    }

    /// Lets another part of the back end bind what it owns.
    pub fn with(self, part: &impl Bind) -> Self {
        part.bind(self)
    }

    /// Runs at least this many threads along x, y and z.
    pub fn threads(self, threads: [usize; 3]) {
        let size = self.shader.workgroup;
        self.workgroups(std::array::from_fn(|axis| threads[axis].div_ceil(size[axis] as usize)));
    }

    /// Runs this many workgroups along x, y and z.
    pub fn workgroups(self, workgroups: [usize; 3]) {
        let Self { job, shader, bound } = self;
        let most = job.context.limits.max_compute_workgroups_per_dimension as usize;
        job.too_large |= workgroups.iter().any(|&count| count > most);
        if job.too_large {
            return;
        }
        for binding in shader.bindings.iter() {
            assert!(bound.iter().any(|bound| bound.0 == binding.number), "{} is not bound", binding.name);
        }
        let entries = bound.iter().map(|&(binding, ref buffer, offset, size)| {
            let part = wgpu::BufferBinding { buffer, offset, size: wgpu::BufferSize::new(size) };
            wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(part) }
        });
        let options =
            wgpu::BindGroupDescriptor { label: None, layout: &shader.layout, entries: &Vec::from_iter(entries) };
        let group = job.context.device.create_bind_group(&options);
        let workgroups = workgroups.map(|count| count as u32);
        job.steps.push(Step { pipeline: shader.pipeline.clone(), group, workgroups, ends_submission: false });
    }
}

/// Something with a WGSL file of its own, whose buffers it binds.
pub(super) trait Bind {
    fn bind<'b, 'a>(&self, dispatch: Dispatch<'b, 'a>) -> Dispatch<'b, 'a>;
}
