//! Buffers that cover an area of a tile.
//!
//! On the device, rows and columns count from the corner of the tile's core, so those above and left of it are
//! negative. That corner lies on every coarse grid, so a cell's coordinates are its first pixel's divided by the cell's
//! side.

use super::buffer::Buffer;
use super::job::Dispatch;
use super::shader::shared;
use crate::Rect;

shared! {
    struct Area { top: i32, left: i32, height: i32, width: i32, pitch: i32 }
}

/// Layers by rows by columns.
#[derive(Clone)]
pub(super) struct Plane {
    pub buffer: Buffer,
    pub area: Rect,
    /// The elements from one row to the next.
    pub pitch: usize,
}

impl Dispatch<'_, '_> {
    /// Binds `var<storage> name` and `var<uniform> name_area`.
    pub fn plane(self, name: &str, plane: &Plane) -> Self {
        self.buffer(name, &plane.buffer).pitched(&format!("{name}_area"), plane.area, plane.pitch)
    }

    /// Binds `var<uniform> name: Area`.
    pub fn area(self, name: &str, area: Rect) -> Self {
        self.pitched(name, area, area.width)
    }

    fn pitched(self, name: &str, Rect { top, left, height, width }: Rect, pitch: usize) -> Self {
        let [height, width, pitch] = [height, width, pitch].map(|size| size as i32);
        self.uniform(name, Area { top: top as i32, left: left as i32, height, width, pitch })
    }
}

/// Converts an area from cells of side `from` to cells of side `to`. Its edges must lie on both grids.
pub(super) fn regrid(area: Rect, from: usize, to: usize) -> Rect {
    let place = |at: isize| at * from as isize / to as isize;
    Rect::new(place(area.top), place(area.left), area.height * from / to, area.width * from / to)
}
