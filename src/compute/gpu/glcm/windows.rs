//! What the two ways of building GLCMs share: sliding sums for fixed levels, and bit planes for equalized ones.

use crate::compute::gpu::job::{Bind, Dispatch, Job};
use crate::compute::gpu::plane::Plane;
use crate::compute::gpu::shader::{Source, shared, wgsl};
use crate::compute::gpu::tile::Uploaded;
use crate::{Rect, Result};

/// The bytes of one cell's counts at the four angles.
pub const CELL: usize = 8;

shared! {
    /// The shape of the windows, as `windows.wgsl` describes it.
    pub struct Windows { side: i32, step: i32, levels: i32, margin: i32, distance: i32 }
}

impl Windows {
    /// The start of a shader that works on windows.
    pub fn source(entry: &'static str) -> Source {
        Source::new(entry).with(wgsl!("glcm/windows"))
    }

    /// From the first to the last pixel of the windows in `area`.
    pub fn pixels(&self, area: Rect) -> Rect {
        let (step, span) = (self.step as isize, |windows: usize| (windows - 1) * self.step as usize + 1);
        Rect::new(area.top * step, area.left * step, span(area.height), span(area.width))
    }
}

/// Some windows, and room for their counts at one distance.
pub struct WindowBlock {
    pub windows: Windows,
    pub counts: Plane,
}

impl Bind for WindowBlock {
    fn bind<'b, 'a>(&self, dispatch: Dispatch<'b, 'a>) -> Dispatch<'b, 'a> {
        dispatch.uniform("windows", self.windows).plane("counts", &self.counts)
    }
}

/// A way of counting each window's pairs into its GLCMs.
pub trait Counter: Send + Sync {
    /// Records what all the windows of a tile's `pixels` share.
    fn begin<'a>(&'a self, job: &mut Job, tile: &Uploaded, pixels: Rect) -> Result<Box<dyn Counting + 'a>>;
}

/// A [`Counter`] at work on one tile.
pub trait Counting {
    /// Roughly how many operations one window takes at one distance, where windows are `step` pixels apart.
    fn operations(&self, step: usize) -> usize;

    /// Records what a block's distances share.
    fn next_block(&mut self, _job: &mut Job, _block: &WindowBlock) {}

    /// Records the dispatches that fill the block's counts.
    fn count(&self, job: &mut Job, block: &WindowBlock);
}
