//! GLCMs by sliding sums, for grey levels that are the same in every window. The cost does not grow with the window.

use super::windows::{CELL, Counter, Counting, WindowBlock, Windows};
use crate::compute::LevelPlane;
use crate::compute::gpu::box_sum::{BoxSum, Summands};
use crate::compute::gpu::buffer::Buffer;
use crate::compute::gpu::context::Context;
use crate::compute::gpu::job::Job;
use crate::compute::gpu::levels::Levels;
use crate::compute::gpu::plane::Plane;
use crate::compute::gpu::shader::{Shader, wgsl};
use crate::compute::gpu::tile::Uploaded;
use crate::texture::{GlcmSpec, Pairs};
use crate::{Rect, Result};

/// The cells that one workgroup sums.
const CELLS: usize = 4;

pub struct Sliding {
    matrices: GlcmSpec,
    levels: Levels,
    distances: Buffer,
    pairs: Shader,
    sums: BoxSum,
}

impl Sliding {
    pub fn new(context: &Context, matrices: &GlcmSpec, plane: &LevelPlane) -> Result<Self> {
        let source = |entry| Windows::source(entry).flag("ANCHORED", matrices.pairs == Pairs::Anchored);
        let pairs = source("find_pairs").with(wgsl!("level_planes")).with(wgsl!("glcm/pairs"));
        let sums = source("box_sum")
            .named("slide_glcm")
            .with(wgsl!("box_sum"))
            .with(wgsl!("glcm/sliding"))
            .constant("CELLS", CELLS);
        let summands = Summands { lanes: 2 * CELLS, window: matrices.window, store_iterations: 0 };
        let distances: Vec<i32> = matrices.distances.iter().map(|&distance| distance as i32).collect();
        Ok(Self {
            matrices: matrices.clone(),
            levels: Levels::new(context, std::slice::from_ref(plane))?,
            distances: context.table(&distances)?,
            pairs: context.compile(pairs.constant("DISTANCES", distances.len()))?,
            sums: BoxSum::new(context, sums, summands)?,
        })
    }
}

impl Counter for Sliding {
    fn begin<'a>(&'a self, job: &mut Job, tile: &Uploaded, pixels: Rect) -> Result<Box<dyn Counting + 'a>> {
        let levels = self.levels.run(job, tile, pixels.grown(self.matrices.reach()));
        Ok(Box::new(OnTile { stage: self, levels }))
    }
}

struct OnTile<'a> {
    stage: &'a Sliding,
    levels: Plane,
}

impl Counting for OnTile<'_> {
    fn operations(&self, step: usize) -> usize {
        (80 * self.stage.matrices.cells()).saturating_mul(step * step)
    }

    fn count(&self, job: &mut Job, block: &WindowBlock) {
        let Sliding { matrices, distances, pairs: finder, sums, .. } = self.stage;
        let pixels = block.windows.pixels(block.counts.area);
        let pairs = job.plane(pixels.grown(matrices.window / 2), 1, CELL);
        job.dispatch(finder)
            .with(block)
            .plane("levels", &self.levels)
            .buffer("distances", distances)
            .plane("pairs", &pairs)
            .threads([pairs.area.width, pairs.area.height, 1]);
        let layers = matrices.cells().div_ceil(CELLS);
        sums.run(job, (pixels, layers), matrices.window, |dispatch| dispatch.with(block).plane("pairs", &pairs));
    }
}
