//! A class for each pixel, in a byte: from votes, or from scores on the grid.

use super::context::Context;
use super::job::Job;
use super::plane::Plane;
use super::shader::{Shader, Source, wgsl};
use super::tile::Uploaded;
use crate::compute::Plan;
use crate::{Rect, Result};

pub(super) struct Classes(Shader);

impl Classes {
    /// The stage that reads the classes from a plane of votes.
    pub fn voted(context: &Context) -> Result<Self> {
        context.compile(Self::source().with(wgsl!("votes"))).map(Self)
    }

    /// The stage that upsamples the scores on a plan's grid and takes their argmax. The scores have eight classes to a
    /// layer if they are `packed`, and otherwise four.
    pub fn upsampled(context: &Context, plan: &Plan, packed: bool) -> Result<Self> {
        let source = Self::source().with(wgsl!("upsample")).constant("CLASSES", plan.classes).flag("PACKED", packed);
        context.compile(source.constant("SHIFT", plan.grid.ilog2() as usize)).map(Self)
    }

    fn source() -> Source {
        Source::new("write_classes").with(wgsl!("tile")).with(wgsl!("classes"))
    }

    /// The classes of the pixels of `area`, and `NO_CLASS` for the invalid ones.
    pub fn run(&self, job: &mut Job, tile: &Uploaded, choices: &Plane, area: Rect) -> Plane {
        let classes = job.plane(area, 1, 1);
        let dispatch = job.dispatch(&self.0).with(tile).plane("choices", choices).plane("classes", &classes);
        dispatch.threads([area.width.div_ceil(4), area.height, 1]);
        classes
    }
}
