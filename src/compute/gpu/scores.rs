//! What a scorer is asked for, and what it hands to the later stages.

use super::job::{Bind, Dispatch, Job};
use super::plane::Plane;
use super::shader::{Source, wgsl};
use super::tile::Uploaded;
use crate::compute::{CERTAIN, Plan};
use crate::{Rect, Result};

/// The first stages of a plan: from a tile to scores.
pub(super) trait Score: Send + Sync {
    /// Records the dispatches that fill `scores`.
    fn score(&self, job: &mut Job, tile: &Uploaded, scores: &Scores) -> Result<()>;
}

/// Which scores the later stages read.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub class_count: usize,
    pub classes: bool,
    pub probabilities: bool,
}

impl Wanted {
    pub fn of(plan: &Plan) -> Self {
        Self { class_count: plan.classes, classes: !plan.decides_on_grid(), probabilities: plan.needs_probabilities() }
    }

    /// Adds `scores.wgsl` and its constants to a scorer's last shader.
    pub fn add_to(self, source: Source) -> Source {
        source
            .with(wgsl!("scores"))
            .constant("CLASSES", self.class_count)
            .constant("CERTAIN", CERTAIN as usize)
            .flag("WANTS_CLASSES", self.classes)
            .flag("WANTS_PROBABILITIES", self.probabilities)
    }
}

/// The scores of an area of the scorer's cells. Those of an invalid cell mean nothing.
pub(super) struct Scores {
    /// A vote for each cell.
    pub votes: Plane,
    /// The class probabilities, packed with eight classes to a layer.
    pub probabilities: Plane,
}

impl Scores {
    pub fn new(job: &mut Job, wanted: Wanted, area: Rect) -> Self {
        let lane_groups = if wanted.probabilities { wanted.class_count.div_ceil(8) } else { 0 };
        Self { votes: job.plane(area, wanted.classes.into(), 4), probabilities: job.plane(area, lane_groups, 16) }
    }

    pub fn area(&self) -> Rect {
        self.votes.area
    }
}

impl Bind for Scores {
    fn bind<'b, 'a>(&self, dispatch: Dispatch<'b, 'a>) -> Dispatch<'b, 'a> {
        dispatch
            .area("scores_area", self.area())
            .buffer("score_votes", &self.votes.buffer)
            .buffer("score_probabilities", &self.probabilities.buffer)
    }
}
