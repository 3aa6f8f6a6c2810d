//! The median and majority filters, at a cost that does not grow with the window.

use super::box_sum::{BoxSum, Summands};
use super::context::Context;
use super::job::Job;
use super::plane::Plane;
use super::shader::{shared, wgsl};
use super::tile::Uploaded;
use super::upsample::Classes;
use crate::Result;
use crate::compute::{Filter, FilterKind};

shared! {
    struct ClassGroup { first: u32 }
}

pub(super) struct ClassFilter {
    sums: BoxSum,
    classes: Classes,
    window: usize,
    class_count: usize,
    /// The classes of one dispatch.
    class_group: usize,
}

impl ClassFilter {
    pub fn new(context: &Context, Filter { kind, window }: Filter, class_count: usize) -> Result<Self> {
        let median = kind == FilterKind::Median;
        // A wide window needs a wide strip, which leaves room for fewer lanes.
        let most_lanes = if window > 65 { 4 } else { 8 };
        let lanes = (class_count + usize::from(median)).div_ceil(2).min(most_lanes);
        let class_group = 2 * lanes - usize::from(median);
        let source = BoxSum::source("filter_classes")
            .with(wgsl!("filter"))
            .flag("MEDIAN", median)
            .constant("GROUP_CLASSES", class_group);
        let summands = Summands { lanes, window, store_iterations: 0 };
        let (sums, classes) = (BoxSum::new(context, source, summands)?, Classes::voted(context)?);
        Ok(Self { sums, classes, window, class_count, class_group })
    }

    /// The filtered classes of the tile's core.
    pub fn run(&self, job: &mut Job, tile: &Uploaded, classes: &Plane) -> Plane {
        let votes = job.plane(tile.core, 1, 4);
        for first in (0..self.class_count as u32).step_by(self.class_group) {
            self.sums.run(job, (tile.core, 1), self.window, |dispatch| {
                dispatch.uniform("class_group", ClassGroup { first }).plane("classes", classes).plane("votes", &votes)
            });
        }
        self.classes.run(job, tile, &votes, tile.core)
    }
}
