//! Histogram equalization of each window: finds the exact thresholds at which its grey levels start.

use super::values::{Values, WORD};
use super::windows::{WindowBlock, Windows};
use crate::Result;
use crate::compute::gpu::context::Context;
use crate::compute::gpu::job::Job;
use crate::compute::gpu::plane::Plane;
use crate::compute::gpu::shader::{LOOP_BUDGET, Shader, WORKGROUPS, shared, wgsl};

/// The windows of one workgroup that slides histograms, and the threads for each.
const WIDE: usize = 8;
const TEAM: usize = 8;
/// The thresholds that one thread bisects.
const THRESHOLDS: usize = 7;
/// The bytes of a search that is under way.
const SEARCH: usize = 12;

shared! {
    struct Slide { rows: i32 }
}

shared! {
    struct Round { highest: i32, lowest: i32 }
}

/// The stage that finds the thresholds, compiled for values of one byte width.
pub struct Thresholder {
    shader: Shader,
    /// The side of the square that is equalized.
    side: usize,
    thresholds: usize,
}

impl Thresholder {
    pub fn new(context: &Context, values: &Values, side: usize, levels: usize) -> Result<Self> {
        let source = |entry| Windows::source(entry).with(wgsl!("glcm/thresholds"));
        let source = if values.bytes == 1 {
            source("slide_thresholds")
                .with(wgsl!("glcm/thresholds_narrow"))
                .constant("WIDE", WIDE)
                .constant("TEAM", TEAM)
        } else {
            values.add_to(source("bisect_thresholds"), THRESHOLDS).with(wgsl!("glcm/thresholds_wide"))
        };
        Ok(Self { shader: context.compile(source)?, side, thresholds: levels - 1 })
    }

    /// Roughly how many operations one window takes.
    pub fn operations(&self, values: &Values, step: usize) -> usize {
        match values.bytes {
            1 => 100 * self.side * self.side.min(step),
            bytes => 8 * bytes * self.words() * self.thresholds.next_multiple_of(THRESHOLDS) * values.operations(),
        }
    }

    fn words(&self) -> usize {
        self.side * self.side.div_ceil(WORD)
    }

    /// The thresholds of a block's windows.
    pub fn run(&self, job: &mut Job, values: &Values, block: &WindowBlock) -> Plane {
        let thresholds = job.plane(block.counts.area, self.thresholds, 4);
        if values.bytes == 1 {
            self.slide(job, values, block, &thresholds);
        } else {
            self.bisect(job, values, block, &thresholds);
        }
        thresholds
    }

    fn slide(&self, job: &mut Job, values: &Values, block: &WindowBlock, thresholds: &Plane) {
        let (area, side) = (thresholds.area, self.side);
        let (strips, moved) = (area.width.div_ceil(WIDE), side.min(block.windows.step as usize));
        let adding = |rows: usize| (rows + 1) * (side.div_ceil(TEAM) + 2);
        let most = (LOOP_BUDGET - adding(side)) / (2 * adding(moved) + self.thresholds.div_ceil(TEAM) + 2);
        // A workgroup must count a whole window before its first result, so taller strips waste less. They are
        // shortened only to keep the GPU busy. These workgroups have only two warps, so a GPU holds more of them than
        // usual.
        let rows = (area.height * strips / (4 * WORKGROUPS)).max(side / 2 / moved).clamp(1, most);
        job.dispatch(&self.shader)
            .with(values)
            .with(block)
            .uniform("slide", Slide { rows: rows as i32 })
            .buffer("thresholds", &thresholds.buffer)
            .workgroups([strips, area.height.div_ceil(rows), 1]);
    }

    fn bisect(&self, job: &mut Job, values: &Values, block: &WindowBlock, thresholds: &Plane) {
        let (area, layers) = (thresholds.area, self.thresholds.div_ceil(THRESHOLDS));
        let searches = job.plane(area, layers * THRESHOLDS, SEARCH);
        let bits = LOOP_BUDGET / ((self.words() + WORD) * (values.iterations() + 1));
        for lowest in (0..8 * values.bytes).step_by(bits).rev() {
            let highest = (lowest + bits).min(8 * values.bytes) - 1;
            job.dispatch(&self.shader)
                .with(values)
                .with(block)
                .uniform("round", Round { highest: highest as i32, lowest: lowest as i32 })
                .buffer("searches", &searches.buffer)
                .buffer("thresholds", &thresholds.buffer)
                .threads([area.width, area.height, layers]);
        }
    }
}
