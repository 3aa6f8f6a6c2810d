//! Where each window's levels start: the exact cuts that equalize it.

use super::values::{Values, WORD};
use super::windows::{Block, Windows};
use crate::Result;
use crate::compute::gpu::context::Context;
use crate::compute::gpu::job::Job;
use crate::compute::gpu::plane::Plane;
use crate::compute::gpu::shader::{LOOP_BUDGET, Shader, WORKGROUPS, shared, wgsl};

/// The windows of one workgroup that slides histograms, and the threads for each.
const WIDE: usize = 8;
const TEAM: usize = 8;
/// The cuts that one thread bisects.
const CUTS: usize = 7;
/// The bytes of a search that is under way.
const SEARCH: usize = 12;

shared! {
    struct Slide { rows: i32 }
}

shared! {
    struct Round { highest: i32, lowest: i32 }
}

/// The stage that finds them, for values of one width.
pub struct Cutter {
    shader: Shader,
    /// Of the square that is equalized.
    side: usize,
    cuts: usize,
}

impl Cutter {
    pub fn new(context: &Context, values: &Values, side: usize, levels: usize) -> Result<Self> {
        let source = |entry| Windows::source(entry).with(wgsl!("counts/cuts"));
        let source = if values.bytes == 1 {
            source("slide_cuts").with(wgsl!("counts/cuts_narrow")).constant("WIDE", WIDE).constant("TEAM", TEAM)
        } else {
            values.add_to(source("bisect_cuts"), CUTS).with(wgsl!("counts/cuts_wide"))
        };
        Ok(Self { shader: context.compile(source)?, side, cuts: levels - 1 })
    }

    /// Roughly how many operations one window takes.
    pub fn operations(&self, values: &Values, step: usize) -> usize {
        match values.bytes {
            1 => 100 * self.side * self.side.min(step),
            bytes => 8 * bytes * self.words() * self.cuts.next_multiple_of(CUTS) * values.operations(),
        }
    }

    fn words(&self) -> usize {
        self.side * self.side.div_ceil(WORD)
    }

    /// The cuts of a block's windows.
    pub fn run(&self, job: &mut Job, values: &Values, block: &Block) -> Plane {
        let cuts = job.plane(block.counts.area, self.cuts, 4);
        if values.bytes == 1 {
            self.slide(job, values, block, &cuts);
        } else {
            self.bisect(job, values, block, &cuts);
        }
        cuts
    }

    fn slide(&self, job: &mut Job, values: &Values, block: &Block, cuts: &Plane) {
        let (area, side) = (cuts.area, self.side);
        let (strips, moved) = (area.width.div_ceil(WIDE), side.min(block.windows.step as usize));
        let tallying = |rows: usize| (rows + 1) * (side.div_ceil(TEAM) + 2);
        let most = (LOOP_BUDGET - tallying(side)) / (2 * tallying(moved) + self.cuts.div_ceil(TEAM) + 2);
        // A workgroup tallies a whole window before its first result, so it is short only to keep the card busy.
        // These have two warps, and a card holds more of them.
        let rows = (area.height * strips / (4 * WORKGROUPS)).max(side / 2 / moved).clamp(1, most);
        job.dispatch(&self.shader)
            .with(values)
            .with(block)
            .uniform("slide", Slide { rows: rows as i32 })
            .buffer("cuts", &cuts.buffer)
            .workgroups([strips, area.height.div_ceil(rows), 1]);
    }

    fn bisect(&self, job: &mut Job, values: &Values, block: &Block, cuts: &Plane) {
        let (area, layers) = (cuts.area, self.cuts.div_ceil(CUTS));
        let searches = job.plane(area, layers * CUTS, SEARCH);
        let bits = LOOP_BUDGET / ((self.words() + WORD) * (values.turns() + 1));
        for lowest in (0..8 * values.bytes).step_by(bits).rev() {
            let highest = (lowest + bits).min(8 * values.bytes) - 1;
            job.dispatch(&self.shader)
                .with(values)
                .with(block)
                .uniform("round", Round { highest: highest as i32, lowest: lowest as i32 })
                .buffer("searches", &searches.buffer)
                .buffer("cuts", &cuts.buffer)
                .threads([area.width, area.height, layers]);
        }
    }
}
