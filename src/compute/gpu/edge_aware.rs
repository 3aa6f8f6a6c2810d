//! Edge-aware smoothing, as `compute::edge_aware` defines it.

use super::buffer::Buffer;
use super::context::Context;
use super::job::Job;
use super::packed::I16X8_BYTES;
use super::plane::Plane;
use super::shader::{Shader, Source, shared, wgsl};
use super::tile::Uploaded;
use crate::compute::edge_aware::{GUIDE_INVALID, GUIDE_LIMIT, LARGEST_GAP};
use crate::compute::{EdgeAware, EdgeRound, Plan};
use crate::{Rect, Result};

/// The bytes of one cell of the guide.
const GUIDE_CELL: usize = 16;

shared! {
    struct Round { stride: i32, sensitivity: f32 }
}

pub(super) struct EdgeAwareFilter {
    guide: Shader,
    guide_bands: Buffer,
    round: Shader,
    rounds: Vec<EdgeRound>,
    layers: usize,
}

impl EdgeAwareFilter {
    pub fn new(context: &Context, filter: &EdgeAware, plan: &Plan) -> Result<Self> {
        let guide = Source::new("edge_guide")
            .with(wgsl!("tile"))
            .with(wgsl!("edge_guide"))
            .constant("BANDS", filter.guide.len())
            .constant("GRID", plan.grid)
            .constant("CELL_PIXELS", plan.grid * plan.grid)
            .float("GUIDE_LIMIT", GUIDE_LIMIT)
            .float("GUIDE_INVALID", GUIDE_INVALID);
        let layers = plan.classes.div_ceil(8);
        let round = Source::new("edge_aware").with(wgsl!("edge_aware"));
        Ok(Self {
            guide: context.compile(guide)?,
            guide_bands: context.table(&filter.guide)?,
            round: context.compile(round.constant("LAYERS", layers).float("LARGEST_GAP", LARGEST_GAP))?,
            rounds: filter.rounds.clone(),
            layers,
        })
    }

    /// The smoothed probabilities, without the cells within the filter's reach of the edge.
    pub fn run(&self, job: &mut Job, tile: &Uploaded, probabilities: &Plane) -> Plane {
        let (mut area, mut probabilities) = (probabilities.area, probabilities.clone());
        let mut guide = job.plane(area, 1, GUIDE_CELL);
        let dispatch = job.dispatch(&self.guide).with(tile).buffer("guide_bands", &self.guide_bands);
        dispatch.plane("guide", &guide).threads([area.width, area.height, 1]);
        for &EdgeRound { stride, sensitivity } in &self.rounds {
            let (top, left) = (area.top + stride as isize, area.left + stride as isize);
            area = Rect::new(top, left, area.height - 2 * stride, area.width - 2 * stride);
            let (smoothed_guide, smoothed) =
                (job.plane(area, 1, GUIDE_CELL), job.plane(area, self.layers, I16X8_BYTES));
            job.dispatch(&self.round)
                .uniform("smoothing", Round { stride: stride as i32, sensitivity })
                .plane("guide", &guide)
                .buffer("probabilities", &probabilities.buffer)
                .plane("smoothed", &smoothed)
                .buffer("smoothed_guide", &smoothed_guide.buffer)
                .threads([area.width, area.height, 1]);
            (guide, probabilities) = (smoothed_guide, smoothed);
        }
        probabilities
    }
}
