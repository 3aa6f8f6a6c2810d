//! The time that each shader takes on the card, from timestamp queries.

use parking_lot::Mutex;
use serde::Serialize;
use wgpu::BufferUsages;

use super::context::Context;
use super::job::Recorded;
use crate::Result;

/// The time of all the dispatches of one shader.
#[derive(Clone, Debug, Serialize)]
pub struct ShaderTime {
    /// The shader's name.
    pub shader: &'static str,
    /// How often it was dispatched.
    pub dispatches: usize,
    /// Their time in all.
    pub seconds: f64,
}

/// Holds the times so far, while a device is being profiled.
#[derive(Default)]
pub(super) struct Profile(Mutex<Option<Vec<ShaderTime>>>);

impl Profile {
    /// The times of the shaders that `work` runs, in the order of first use.
    pub fn of(&self, work: impl FnOnce() -> Result<()>) -> Result<Vec<ShaderTime>> {
        *self.0.lock() = Some(Vec::new());
        let outcome = work();
        let times = self.0.lock().take().unwrap_or_default();
        outcome.map(|()| times)
    }

    /// Timestamps for that many dispatches, if they are wanted and the adapter has them.
    pub fn stopwatch<'a>(&self, context: &'a Context, dispatches: usize) -> Option<Stopwatch<'a>> {
        let count = u32::try_from(2 * dispatches).ok().filter(|&count| count <= wgpu::QUERY_SET_MAX_QUERIES)?;
        let able = context.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        let options = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count };
        (able && self.0.lock().is_some())
            .then(|| Stopwatch { context, queries: context.device.create_query_set(&options) })
    }
}

/// The timestamps of one job: two for each dispatch.
pub(super) struct Stopwatch<'a> {
    context: &'a Context,
    queries: wgpu::QuerySet,
}

impl Stopwatch<'_> {
    /// What times the dispatch with this number.
    pub fn lap(&self, number: u32) -> wgpu::ComputePassTimestampWrites<'_> {
        wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: Some(2 * number),
            end_of_pass_write_index: Some(2 * number + 1),
        }
    }

    /// Adds the times of a finished job's dispatches to the profile.
    pub fn read<'b>(self, dispatches: impl ExactSizeIterator<Item = &'b Recorded>) -> Result<()> {
        let (context, count) = (self.context, 2 * dispatches.len() as u32);
        let (size, usage) = (8 * u64::from(count), BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
        let options = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        let (resolved, target) =
            (context.device.create_buffer(&options), context.downloads.take(&context.device, size));
        let mut encoder = context.device.create_command_encoder(&Default::default());
        encoder.resolve_query_set(&self.queries, 0..count, &resolved, 0);
        encoder.copy_buffer_to_buffer(&resolved, 0, &target, 0, size);
        context.map(context.submit(encoder.finish())?, &[(&target, wgpu::MapMode::Read)])?;
        let ticks: Vec<[u64; 2]> =
            bytemuck::pod_collect_to_vec(&target.get_mapped_range(..size).map_err(|_| context.lost())?);

        let mut profile = context.profile.0.lock();
        let Some(times) = &mut *profile else { return Ok(()) };
        for (dispatch, [start, end]) in dispatches.zip(ticks) {
            let shader = dispatch.shader.name();
            let at = times.iter().position(|time| time.shader == shader).unwrap_or_else(|| {
                times.push(ShaderTime { shader, dispatches: 0, seconds: 0.0 });
                times.len() - 1
            });
            times[at].dispatches += 1;
            times[at].seconds +=
                end.saturating_sub(start) as f64 * f64::from(context.queue.get_timestamp_period()) / 1e9;
        }
        Ok(())
    }
}
