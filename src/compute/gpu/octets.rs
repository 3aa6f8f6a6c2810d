//! Planes with eight 16-bit numbers for each cell, which the folded network and the field both sum over windows.

use super::box_sum::{BoxSum, Summands};
use super::context::Context;
use super::job::{Bind, Dispatch};
use super::plane::Plane;
use super::shader::{Source, shared, wgsl};
use crate::Result;

/// The bytes of one cell in one layer.
pub(super) const OCTET: usize = 16;

shared! {
    struct Layers { first: i32, full: i32 }
}

/// What `octets.wgsl` reads.
pub(super) struct Octets<'a> {
    pub cells: &'a Plane,
    /// The first layer to sum.
    pub first: usize,
    /// How much each cell counts for in a mean.
    pub coverage: &'a Plane,
    /// What that is for every cell, if the tile has no invalid pixel.
    pub full: Option<usize>,
}

impl Octets<'_> {
    /// Window sums of octets, for a stage that defines `store`.
    pub fn sums(context: &Context, stage: Source, window: usize, store_turns: usize) -> Result<BoxSum> {
        BoxSum::new(context, stage.with(wgsl!("octets")), Summands { lanes: 9, window, store_turns })
    }
}

impl Bind for Octets<'_> {
    fn bind<'b, 'a>(&self, dispatch: Dispatch<'b, 'a>) -> Dispatch<'b, 'a> {
        let layers = Layers { first: self.first as i32, full: self.full.unwrap_or(0) as i32 };
        dispatch.uniform("octets", layers).plane("cells", self.cells).plane("coverage", self.coverage)
    }
}
