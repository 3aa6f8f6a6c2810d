//! Planes of lane groups: eight 16-bit numbers packed into four words for each cell. The folded network and the
//! mean-field CRF both sum them over windows.

use super::box_sum::{BoxSum, Summands};
use super::context::Context;
use super::job::{Bind, Dispatch};
use super::plane::Plane;
use super::shader::{Source, shared, wgsl};
use crate::Result;

/// The bytes of one cell in one layer.
pub(super) const I16X8_BYTES: usize = 16;

shared! {
    struct Layers { first: i32, full: i32 }
}

/// What `packed.wgsl` reads.
pub(super) struct PackedPlanes<'a> {
    pub cells: &'a Plane,
    /// The first layer to sum.
    pub first: usize,
    /// How much each cell counts for in a mean.
    pub coverage: &'a Plane,
    /// The coverage that every cell has, if the tile has no invalid pixel.
    pub full: Option<usize>,
}

impl PackedPlanes<'_> {
    /// Window sums of lane groups, for a stage that defines `store`.
    pub fn sums(context: &Context, stage: Source, window: usize, store_iterations: usize) -> Result<BoxSum> {
        BoxSum::new(context, stage.with(wgsl!("packed")), Summands { lanes: 9, window, store_iterations })
    }
}

impl Bind for PackedPlanes<'_> {
    fn bind<'b, 'a>(&self, dispatch: Dispatch<'b, 'a>) -> Dispatch<'b, 'a> {
        let layers = Layers { first: self.first as i32, full: self.full.unwrap_or(0) as i32 };
        dispatch.uniform("lane_groups", layers).plane("cells", self.cells).plane("coverage", self.coverage)
    }
}
