//! Runs a recorded job: one copy in, the dispatches in short submissions, and one copy out.
//!
//! A completion counter, called the receipt, checks that the work really ran. A driver can report failed work as done,
//! as Metal's does through wgpu, and reused buffers then still hold an earlier tile. So each job uploads a number of
//! its own, the last dispatch of each submission adds 1 to it, and the results are accepted only if the expected sum
//! comes back.

use super::buffer::{Buffer, Location};
use super::job::{Chunk, Job, Recorded, SUBMISSION_OPERATIONS, UNIFORM_SLOT};
use super::profile::Stopwatch;
use crate::Result;

impl Job<'_> {
    /// Runs the job, and gives `read` the contents of `results`.
    pub fn finish<T>(mut self, results: &[Buffer], read: impl FnOnce(&[&[u8]]) -> T) -> Result<T> {
        let context = self.context;
        context.check()?;
        if !self.is_possible(results) {
            return Err(context.too_small());
        }
        let serial = context.next_serial();
        let (receipt, submissions) = (self.upload(&[serial]), self.submissions());
        self.dispatch(&context.receipt_shader).buffer("receipt", &receipt).workgroups([1; 3]);
        let uniforms = self.slots.lease(UNIFORM_SLOT, self.uniforms.len());
        self.uploads.push((uniforms, vec![Chunk::Bytes(std::mem::take(&mut self.uniforms).into())]));
        let downloads = Vec::from_iter(results.iter().chain([&receipt]));
        let uploads = Vec::from_iter(self.uploads.iter().map(|(buffer, _)| buffer));
        let [up, down] = [&uploads, &downloads].map(|buffers| buffers.iter().map(|buffer| buffer.padded()).sum());

        let (source, target) =
            (context.uploads.take(&context.device, up), context.downloads.take(&context.device, down));
        context.check()?;
        self.fill(&source)?;
        let stopwatch = context.profile.stopwatch(context, self.order.len());
        let last = self.submit(&submissions, (&source, &target), &downloads, stopwatch.as_ref())?;
        context.map(last, &[(&source, wgpu::MapMode::Write), (&target, wgpu::MapMode::Read)])?;
        context.uploads.give(source);

        let mapped = target.get_mapped_range(..).map_err(|_| context.lost())?;
        let mut contents = Vec::from_iter(end_to_end(&downloads).map(|(at, it)| &mapped[at as usize..][..it.bytes()]));
        if contents.pop() != Some(&serial.wrapping_add(submissions.len() as u32).to_le_bytes()) {
            return Err(context.fail("did not run all the work that it reported as done"));
        }
        let value = read(&contents);
        drop(mapped);
        target.unmap();
        context.downloads.give(target);
        stopwatch.map(|it| it.read(submissions.concat().iter().map(|&at| &self.dispatches[at]))).transpose()?;
        Ok(value)
    }

    /// Splits the dispatches into groups that are each short enough for one submission. There is always at least one.
    pub fn submissions(&self) -> Vec<Vec<usize>> {
        let (mut submissions, mut operations) = (vec![Vec::new()], 0);
        for &index in &self.order {
            let own = self.dispatches[index].operations;
            if operations > 0 && operations + own > SUBMISSION_OPERATIONS {
                submissions.push(Vec::new());
                operations = 0;
            }
            operations += own;
            submissions.last_mut().expect("there is always one").push(index);
        }
        submissions
    }

    /// Copies the uploads, end to end, into a mapped staging buffer.
    fn fill(&self, staging: &wgpu::Buffer) -> Result<()> {
        let mut mapped = staging.get_mapped_range_mut(..).map_err(|_| self.context.lost())?;
        let mut start = 0;
        for (buffer, chunks) in &self.uploads {
            let mut at = start;
            for chunk in chunks {
                let mut place = mapped.slice(at..at + chunk.len());
                match chunk {
                    Chunk::Bytes(bytes) => place.copy_from_slice(bytes),
                    Chunk::Ones(_) => place.fill(1),
                }
                at += chunk.len();
            }
            start += buffer.padded() as usize;
            mapped.slice(at..start).fill(0);
        }
        drop(mapped);
        staging.unmap();
        Ok(())
    }

    /// Queues the whole job, and returns the index of its last submission.
    fn submit(
        &self,
        submissions: &[Vec<usize>],
        (source, target): (&wgpu::Buffer, &wgpu::Buffer),
        downloads: &[&Buffer],
        stopwatch: Option<&Stopwatch>,
    ) -> Result<Option<u64>> {
        let context = self.context;
        let pipelines = self.dispatches.iter().map(|it| context.pipeline(&it.shader)).collect::<Result<Vec<_>>>()?;
        // All jobs share the working buffers, so no other job may be queued in the midst of this one.
        let mut workspace = context.workspace.lock();
        let slots = workspace.assign(&context.device, &self.slots, context.memory);
        let handle = |location: &Location| match location {
            Location::Lasting(buffer) => buffer.clone(),
            Location::Slot(slot) => slots[*slot].clone(),
        };
        let bind = |(dispatch, pipeline)| bind_group(&context.device, dispatch, pipeline, &handle);
        let groups = Vec::from_iter(self.dispatches.iter().zip(pipelines.iter().copied()).map(bind));

        let (signature, mut timed, mut last) = (self.dispatches.len() - 1, 0, None);
        for (number, indices) in submissions.iter().enumerate() {
            let mut encoder = context.device.create_command_encoder(&Default::default());
            if number == 0 {
                let uploads = Vec::from_iter(self.uploads.iter().map(|(buffer, _)| buffer));
                for (offset, buffer) in end_to_end(&uploads) {
                    encoder.copy_buffer_to_buffer(source, offset, &handle(&buffer.location), 0, buffer.padded());
                }
            }
            for &index in indices.iter().chain([&signature]) {
                let Recorded { shader, workgroups: [x, y, z], .. } = &self.dispatches[index];
                #[cfg(test)]
                if context.drops(shader.name()) {
                    continue;
                }
                let timestamp_writes = stopwatch.filter(|_| index != signature).map(|it| it.lap(timed));
                timed += u32::from(index != signature);
                let label = Some(shader.name());
                let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label, timestamp_writes });
                pass.set_pipeline(pipelines[index]);
                pass.set_bind_group(0, &groups[index], &[]);
                pass.dispatch_workgroups(*x, *y, *z);
            }
            if number + 1 == submissions.len() {
                for (offset, buffer) in end_to_end(downloads) {
                    encoder.copy_buffer_to_buffer(&handle(&buffer.location), 0, target, offset, buffer.padded());
                }
            }
            last = context.submit(encoder.finish())?;
        }
        Ok(last)
    }
}

/// Each buffer with its offset in a staging buffer.
fn end_to_end<'a>(buffers: &[&'a Buffer]) -> impl Iterator<Item = (u64, &'a Buffer)> {
    buffers.iter().scan(0, |offset, &buffer| Some((std::mem::replace(offset, *offset + buffer.padded()), buffer)))
}

fn bind_group(
    device: &wgpu::Device,
    dispatch: &Recorded,
    pipeline: &wgpu::ComputePipeline,
    handle: &impl Fn(&Location) -> wgpu::Buffer,
) -> wgpu::BindGroup {
    let handles = Vec::from_iter(dispatch.buffers.iter().map(|bound| handle(&bound.location)));
    let entries = Vec::from_iter(dispatch.buffers.iter().zip(&handles).map(|(bound, buffer)| {
        let part = wgpu::BufferBinding { buffer, offset: bound.offset, size: wgpu::BufferSize::new(bound.size) };
        wgpu::BindGroupEntry { binding: bound.binding, resource: wgpu::BindingResource::Buffer(part) }
    }));
    let layout = &pipeline.get_bind_group_layout(0);
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
}
