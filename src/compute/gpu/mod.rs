//! The WGSL back end.
//!
//! A stage compiles its shaders once (`shader`), and records dispatches into one `job` for each tile.

mod adapters;
mod box_sum;
mod buffer;
mod cells;
mod classes;
mod context;
mod counts;
mod field;
mod filter;
mod folded;
mod head;
mod job;
mod levels;
mod octets;
mod plane;
mod roster;
mod scores;
mod segmenter;
mod shader;
#[cfg(test)]
pub(crate) mod tests;
mod tile;
mod training;
mod unroll;

use std::sync::Arc;

pub use adapters::{Adapter, quiet_drivers};
use ndarray::Array3;

use self::context::Context;
use self::counts::Extractor;
use self::segmenter::Segmenter;
use self::tile::Fitted;
use self::training::GpuTrainer;
use super::{Backend, Batch, Extraction, Kernel, Plan, Segmented, Trainer};
use crate::{Error, Result};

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
        Self::within(adapter, &adapter.handle.limits())
    }

    /// The adapter that it runs on.
    pub fn adapter(&self) -> &Adapter {
        &self.context.adapter
    }

    /// Starts one adapter as if it had no more than the limits in `ceiling`.
    fn within(adapter: &Adapter, ceiling: &wgpu::Limits) -> Result<Self> {
        match &adapter.unfit {
            Some(reason) => Err(Error::device(format!("the GPU {} cannot be used: {reason}", adapter.name))),
            None => Ok(Self { context: Arc::new(Context::open(adapter, ceiling)?) }),
        }
    }
}

impl Backend for Gpu {
    fn name(&self) -> String {
        self.adapter().name.clone()
    }

    fn is_gpu(&self) -> bool {
        true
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
