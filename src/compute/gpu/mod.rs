//! The WGSL back end.
//!
//! A stage compiles its shaders once (`shader`), and records dispatches into one `job` for each tile.

mod adapters;
mod batch_layout;
mod box_sum;
mod buffer;
mod context;
mod edge_aware;
mod filter;
mod folded;
mod glcm;
mod head;
mod job;
mod levels;
mod lookups;
mod mean_field;
mod packed;
mod plane;
mod posteriors;
mod profile;
mod scores;
mod segmenter;
mod shader;
mod staging;
mod submit;
#[cfg(test)]
pub(crate) mod tests;
mod tile;
mod training;
mod unroll;
mod upsample;

use std::sync::Arc;

pub use adapters::{Adapter, quiet_drivers};
use ndarray::Array3;
pub use profile::ShaderTime;

use self::context::Context;
use self::glcm::Extractor;
use self::segmenter::Segmenter;
use self::tile::Fitted;
use self::training::GpuTrainer;
use super::{Backend, Batch, Extraction, Kernel, Plan, Segmented, Trainer};
use crate::{Error, Result};

/// The threads in a workgroup, unless a benchmark asks for another number.
pub const WORKGROUP: usize = 128;

/// A shader's complete text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FinalShader {
    /// What profiles call it.
    pub name: &'static str,
    /// The function that it starts at.
    pub entry: &'static str,
    /// Its WGSL.
    pub text: String,
}

/// An open adapter. Clones share it.
#[derive(Clone)]
pub struct Gpu {
    context: Arc<Context>,
}

impl Gpu {
    /// The best adapter that starts. The error says why there is none.
    pub fn best(software_allowed: bool) -> Result<Self> {
        Self::best_of(&Adapter::all(), software_allowed)
    }

    /// The first of `adapters` that starts.
    pub(crate) fn best_of(adapters: &[Adapter], software_allowed: bool) -> Result<Self> {
        let mut first_error = None;
        for adapter in adapters.iter().filter(|adapter| software_allowed || !adapter.software) {
            match Self::open(adapter) {
                Ok(gpu) => return Ok(gpu),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.unwrap_or_else(|| Error::device("no GPU was found; `texseg devices` says more")))
    }

    /// Starts one adapter.
    pub fn open(adapter: &Adapter) -> Result<Self> {
        Self::with_workgroup(adapter, WORKGROUP)
    }

    /// Starts one adapter with 64, 128 or 256 threads in a workgroup, for the shaders that do not fix their own number.
    pub fn with_workgroup(adapter: &Adapter, threads: usize) -> Result<Self> {
        Self::within(adapter, &adapter.handle.limits(), threads.next_power_of_two().clamp(64, 256))
    }

    /// The time on the card of each shader that `work` runs. It is empty if the adapter has no timestamps.
    pub fn profile(&self, work: impl FnOnce() -> Result<()>) -> Result<Vec<ShaderTime>> {
        self.context.profile.of(work)
    }

    /// Every shader that it has compiled, as the compiler got it.
    pub fn shaders(&self) -> Vec<FinalShader> {
        let sources = self.context.sources().into_iter();
        let mut all =
            Vec::from_iter(sources.map(|it| FinalShader { name: it.name(), entry: it.entry(), text: it.numbered() }));
        all.sort();
        all
    }

    /// The adapter that it runs on.
    pub fn adapter(&self) -> &Adapter {
        &self.context.adapter
    }

    /// Starts one adapter as if it had no more than the limits in `ceiling`.
    fn within(adapter: &Adapter, ceiling: &wgpu::Limits, workgroup: usize) -> Result<Self> {
        match &adapter.unfit {
            Some(reason) => Err(Error::device(format!("the GPU {} cannot be used: {reason}", adapter.name))),
            None => Ok(Self { context: Arc::new(Context::open(adapter, ceiling, workgroup)?) }),
        }
    }
}

impl Backend for Gpu {
    fn name(&self) -> String {
        self.adapter().name.clone()
    }

    fn segmenter(&self, plan: &Plan) -> Result<Box<dyn Kernel<Segmented>>> {
        Segmenter::kernel(&self.context, plan)
    }

    fn extractor(&self, extraction: &Extraction) -> Result<Box<dyn Kernel<Array3<f32>>>> {
        Ok(Fitted::kernel(&self.context, Extractor::new(&self.context, extraction, None)?))
    }

    fn trainer<'a>(&self, batch: &'a Batch<'a>) -> Result<Box<dyn Trainer + 'a>> {
        Ok(Box::new(GpuTrainer::new(&self.context, batch)?))
    }
}
