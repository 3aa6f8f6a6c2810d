//! GLCMs of windows that are each equalized on their own, by bit planes and population counts.

use super::thresholds::Thresholder;
use super::values::{Reader, Values, WORD};
use super::windows::{Counter, Counting, WindowBlock, Windows};
use crate::compute::Channel;
use crate::compute::gpu::buffer::Buffer;
use crate::compute::gpu::context::Context;
use crate::compute::gpu::job::Job;
use crate::compute::gpu::plane::Plane;
use crate::compute::gpu::shader::{Shader, Source, wgsl};
use crate::compute::gpu::tile::Uploaded;
use crate::texture::{GlcmSpec, triangle_index};
use crate::{Rect, Result};

/// A thread's registers hold 36 GLCM cells: either the whole triangle of 8 levels, or a square patch of 6 by 6.
const WHOLE_SIDE: usize = 8;
const SQUARE_SIDE: usize = 6;
/// The thresholds that 8-bit values can have, from 0 to one beyond the largest value.
const TABLE_ENTRIES: usize = 257;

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
    /// The width of the values is not known until a tile arrives, so the shaders are compiled on the first tile.
    fn begin<'a>(&'a self, job: &mut Job, tile: &Uploaded, pixels: Rect) -> Result<Box<dyn Counting + 'a>> {
        let Self { window, levels, margin, .. } = *self;
        let values = self.reader.run(job, tile, pixels.grown(window / 2 + margin));
        let whole = levels <= WHOLE_SIDE;
        let across = if whole { 1 } else { levels.div_ceil(SQUARE_SIDE) };
        let (side, patches) = (levels.div_ceil(across), triangle_index(across, 0));
        let thresholds = (side + 1) * if whole { 1 } else { 2 };
        // Unrolled, this shader would spill registers on AMD's cards with over 8 levels.
        let source = values
            .add_to(Windows::source("count_equalized").guarding_loops(), thresholds)
            .with(wgsl!("glcm/equalized"))
            .constant("TABLE_ENTRIES", TABLE_ENTRIES)
            .constant("SIDE", side)
            .flag("WHOLE", whole)
            .flag("ONE_WORD", window <= WORD);
        let thresholder = Thresholder::new(job.context(), &values, window + 2 * margin, levels)?;
        let operations = patches * window * window.div_ceil(WORD) * (500 + 2 * thresholds * values.operations());
        Ok(Box::new(OnTile {
            shader: job.context().compile(source)?,
            patches,
            operations,
            table: threshold_table(job, &values)?,
            values,
            thresholder,
            thresholds: None,
        }))
    }
}

/// What `threshold_table.wgsl` writes. Wider values have too many thresholds, and get an empty table.
fn threshold_table(job: &mut Job, values: &Values) -> Result<Buffer> {
    if values.bytes > 1 {
        return Ok(job.scratch(0));
    }
    let source = values.add_to(Source::new("tabulate_thresholds"), 1).with(wgsl!("glcm/threshold_table"));
    let shader = job.context().compile(source.constant("TABLE_ENTRIES", TABLE_ENTRIES))?;
    let (words, table) = (values.words(), job.scratch(8 * TABLE_ENTRIES * values.words().area()));
    job.dispatch(&shader).with(values).buffer("table", &table).threads([TABLE_ENTRIES, words.width, words.height]);
    Ok(table)
}

struct OnTile {
    shader: Shader,
    patches: usize,
    /// Roughly how many operations it takes to count one window.
    operations: usize,
    values: Values,
    table: Buffer,
    thresholder: Thresholder,
    /// The thresholds of the current block.
    thresholds: Option<Plane>,
}

impl Counting for OnTile {
    fn operations(&self, step: usize) -> usize {
        self.thresholder.operations(&self.values, step) + self.operations
    }

    fn next_block(&mut self, job: &mut Job, block: &WindowBlock) {
        // The last block's thresholds are dropped first, so that their memory can be reused.
        self.thresholds = None;
        self.thresholds = Some(self.thresholder.run(job, &self.values, block));
    }

    fn count(&self, job: &mut Job, block: &WindowBlock) {
        let thresholds = self.thresholds.as_ref().expect("a block has begun");
        let dispatch = job
            .dispatch(&self.shader)
            .with(&self.values)
            .with(block)
            .buffer("thresholds", &thresholds.buffer)
            .buffer("table", &self.table);
        dispatch.threads([2 * thresholds.area.width, thresholds.area.height, self.patches]);
    }
}
