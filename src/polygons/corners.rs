//! The pixel corners at which borders pass, turn or meet.
//!
//! Line `y` lies between the rows `y - 1` and `y`, so a map has one more line than it has rows. All that is outside the
//! map has no class.

use super::rows::Run;
use crate::class::NO_CLASS;

// The edges that can leave a corner, clockwise.
pub const UP: usize = 0;
pub const RIGHT: usize = 1;
pub const DOWN: usize = 2;
pub const LEFT: usize = 3;

/// A point of a line, at which a run ends in the row above or in the row below.
#[derive(Clone, Copy, Debug)]
pub struct Corner {
    pub x: u32,
    /// The class of the pixel that lies clockwise of each edge: north-east, south-east, south-west and north-west.
    pub classes: [u8; 4],
    /// One bit for each edge that has different classes on its two sides.
    pub edges: u8,
    /// Whether it is a vertex of the polygons around it. Simplifying clears this, for all of them alike.
    pub is_kept: bool,
}

impl Corner {
    #[inline]
    pub fn has(&self, edge: usize) -> bool {
        self.edges >> edge & 1 == 1
    }

    /// Whether a border only passes straight down through it.
    #[inline]
    pub fn is_straight(&self) -> bool {
        self.edges == 1 << UP | 1 << DOWN
    }
}

/// Adds the corners of the line between two rows, from left to right. Both rows cover the map's whole width.
pub fn find_corners(above: &[Run], below: &[Run], corners: &mut Vec<Corner>) {
    let class = |row: &[Run], index: usize| row.get(index).map_or(NO_CLASS, |run| run.class);
    let (mut upper, mut lower, mut x) = (0, 0, 0);
    let (mut north_west, mut south_west) = (NO_CLASS, NO_CLASS);
    loop {
        let (north_east, south_east) = (class(above, upper), class(below, lower));
        let edges = u8::from(north_west != north_east) << UP
            | u8::from(north_east != south_east) << RIGHT
            | u8::from(south_east != south_west) << DOWN
            | u8::from(south_west != north_west) << LEFT;
        if edges != 0 {
            corners.push(Corner { x, classes: [north_east, south_east, south_west, north_west], edges, is_kept: true });
        }
        let (Some(upper_run), Some(lower_run)) = (above.get(upper), below.get(lower)) else { return };
        x = upper_run.end.min(lower_run.end);
        upper += usize::from(upper_run.end == x);
        lower += usize::from(lower_run.end == x);
        (north_west, south_west) = (north_east, south_east);
    }
}

/// The corners of some consecutive lines.
#[derive(Default)]
pub struct Band {
    /// The first line.
    pub top: usize,
    pub lines: Vec<Vec<Corner>>,
}

impl Band {
    /// Each line's `y` and corners.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &[Corner])> {
        (self.top..).zip(self.lines.iter().map(Vec::as_slice))
    }
}
