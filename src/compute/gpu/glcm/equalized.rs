//! GLCMs of windows that are each equalized on their own, by bit planes and population counts.

use super::thresholds::Thresholder;
use super::values::{Reader, Values, WORD};
use super::windows::{Counter, Counting, WindowBlock, Windows};
use crate::compute::Channel;
use crate::compute::gpu::context::Context;
use crate::compute::gpu::job::Job;
use crate::compute::gpu::plane::Plane;
use crate::compute::gpu::shader::{Shader, wgsl};
use crate::compute::gpu::tile::Uploaded;
use crate::texture::{GlcmSpec, triangle_index};
use crate::{Rect, Result};

/// A thread's registers hold 36 cells: the triangle of this many levels, or a square of that many.
const WHOLE_SIDE: usize = 8;
const SQUARE_SIDE: usize = 6;

pub struct Equalized {
    reader: Reader,
    window: usize,
    levels: usize,
    margin: usize,
}

impl Equalized {
    pub fn new(context: &Context, matrices: &GlcmSpec, channel: &Channel, margin: usize) -> Result<Self> {
        Ok(Self { reader: Reader::new(context, channel)?, window: matrices.window, levels: matrices.levels, margin })
    }
}

impl Counter for Equalized {
    /// Only a tile shows how wide its values are, so the shaders are compiled for the first.
    fn begin<'a>(&'a self, job: &mut Job, tile: &Uploaded, pixels: Rect) -> Result<Box<dyn Counting + 'a>> {
        let Self { window, levels, margin, .. } = *self;
        let values = self.reader.run(job, tile, pixels.grown(window / 2 + margin));
        let whole = levels <= WHOLE_SIDE;
        let across = if whole { 1 } else { levels.div_ceil(SQUARE_SIDE) };
        let (side, patches) = (levels.div_ceil(across), triangle_index(across, 0));
        let thresholds = (side + 1) * if whole { 1 } else { 2 };
        let source = values
            .add_to(Windows::source("count_equalized"), thresholds)
            .with(wgsl!("glcm/equalized"))
            .constant("SIDE", side)
            .flag("WHOLE", whole)
            .flag("ONE_WORD", window <= WORD);
        let thresholder = Thresholder::new(job.context(), &values, window + 2 * margin, levels)?;
        let operations = patches * window * window.div_ceil(WORD) * (500 + 2 * thresholds * values.operations());
        Ok(Box::new(OnTile {
            shader: job.context().compile(source)?,
            patches,
            operations,
            values,
            thresholder,
            thresholds: None,
        }))
    }
}

struct OnTile {
    shader: Shader,
    patches: usize,
    /// Of counting one window.
    operations: usize,
    values: Values,
    thresholder: Thresholder,
    /// Those of the block in hand.
    thresholds: Option<Plane>,
}

impl Counting for OnTile {
    fn operations(&self, step: usize) -> usize {
        self.thresholder.operations(&self.values, step) + self.operations
    }

    fn next_block(&mut self, job: &mut Job, block: &WindowBlock) {
        // The last block's memory then serves again.
        self.thresholds = None;
        self.thresholds = Some(self.thresholder.run(job, &self.values, block));
    }

    fn count(&self, job: &mut Job, block: &WindowBlock) {
        let thresholds = self.thresholds.as_ref().expect("a block has begun");
        let dispatch =
            job.dispatch(&self.shader).with(&self.values).with(block).buffer("thresholds", &thresholds.buffer);
        dispatch.threads([2 * thresholds.area.width, thresholds.area.height, self.patches]);
    }
}
