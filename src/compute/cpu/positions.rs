//! The indices into a folded network's tables, from the grey levels around each pixel position.

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView2};

use super::box_sum::{row_of, rows_of, where_invalid};
use super::levels;
use crate::compute::{LevelPlane, Tap, Tile};
use crate::{Rect, buffers};

/// The levels around the positions of an area. They are made for a band of rows at a time, so that all the planes read
/// its samples from the cache, and the look-ups find the levels there.
pub struct Positions<'a> {
    instruction_set: InstructionSet,
    tile: &'a Tile,
    area: Rect,
    /// How far from a position its taps can lie.
    margin: usize,
    planes: Vec<Plane<'a>>,
    /// From [`usable`].
    usable: Option<ArrayView2<'a, u8>>,
}

struct Plane<'a> {
    rule: &'a LevelPlane,
    /// The positions that it is loaded for.
    part: Rect,
    /// The levels over those, and over the margin around them.
    levels: Array2<u8>,
}

impl<'a> Positions<'a> {
    pub fn new(
        instruction_set: InstructionSet,
        tile: &'a Tile,
        (planes, offsets): (&'a [LevelPlane], &Offsets),
        area: Rect,
        usable: Option<ArrayView2<'a, u8>>,
    ) -> Self {
        let plane = |rule| Plane { rule, part: Rect::default(), levels: Array2::zeros((0, 0)) };
        Self {
            instruction_set,
            tile,
            area,
            margin: offsets.reach(),
            planes: planes.iter().map(plane).collect(),
            usable,
        }
    }

    /// Prepares the positions of `wanted`, which is counted from the area's corner, and some of the rows below them.
    pub fn load(&mut self, wanted: Rect) {
        for plane in self.planes.iter_mut().filter(|plane| plane.part.intersect(&wanted) != Some(wanted)) {
            // The rows within reach of a band's edge are worked on twice, so a long reach needs a tall band.
            let rows = (32 * (plane.rule.rule.reach() + self.margin)).max(wanted.height);
            plane.part = Rect { height: rows.min(self.area.height - wanted.rows().start), ..wanted };
            let place = Rect { top: self.area.top + wanted.top, left: self.area.left + wanted.left, ..plane.part };
            buffers::recycle(std::mem::take(&mut plane.levels));
            plane.levels = levels::plane(self.instruction_set, self.tile, plane.rule, place.grown(self.margin));
        }
    }

    /// Writes the table index of each position from `(row, col)` rightwards, or `unusable` where a tap is invalid.
    #[inline(always)]
    pub fn indices<S: Simd>(
        &self,
        simd: S,
        taps: &[Tap],
        (row, col): (usize, usize),
        unusable: u16,
        indices: &mut [u16],
    ) {
        let count = indices.len();
        let mut lines = [(&[][..], 0); 4];
        for (line, tap) in lines.iter_mut().zip(taps) {
            let Plane { part, levels, .. } = &self.planes[tap.plane];
            let levels = row_of(&levels.view(), (row + self.margin).wrapping_add_signed(tap.row - part.top));
            *line =
                (&levels[(col + self.margin).wrapping_add_signed(tap.col - part.left)..][..count], tap.stride as u16);
        }
        match taps.len() {
            1 => weighted_sum::<1>(&lines, indices),
            2 => weighted_sum::<2>(&lines, indices),
            3 => weighted_sum::<3>(&lines, indices),
            _ => weighted_sum::<4>(&lines, indices),
        }
        if let Some(usable) = &self.usable {
            where_invalid(simd, indices, &row_of(usable, row)[col..], |index, usable| {
                *index = (*index).max(unusable & u16::from(usable).wrapping_sub(1));
            });
        }
    }
}

impl Drop for Positions<'_> {
    fn drop(&mut self) {
        self.planes.drain(..).for_each(|plane| buffers::recycle(plane.levels));
    }
}

/// Adds up the first `TAPS` lines of levels, each times its stride.
#[inline(always)]
fn weighted_sum<const TAPS: usize>(lines: &[(&[u8], u16); 4], indices: &mut [u16]) {
    let line = |tap: usize| if tap < TAPS { lines[tap] } else { (lines[0].0, 0) };
    let [(a, a_stride), (b, b_stride), (c, c_stride), (d, d_stride)] = [line(0), line(1), line(2), line(3)];
    for ((((index, &a), &b), &c), &d) in indices.iter_mut().zip(a).zip(b).zip(c).zip(d) {
        *index = u16::from(a) * a_stride + u16::from(b) * b_stride + u16::from(c) * c_stride + u16::from(d) * d_stride;
    }
}

/// The distinct rows and columns, from a position, at which some taps lie.
pub struct Offsets(Vec<(isize, isize)>);

impl Offsets {
    pub fn of<'a>(taps: impl Iterator<Item = &'a Tap>) -> Self {
        let mut offsets = Vec::from_iter(taps.map(|tap| (tap.row, tap.col)));
        offsets.sort_unstable();
        offsets.dedup();
        Self(offsets)
    }

    fn reach(&self) -> usize {
        self.0.iter().map(|(row, col)| row.unsigned_abs().max(col.unsigned_abs())).max().unwrap_or(0)
    }
}

/// 1 for each position of `area` whose taps are all valid pixels. `None` when the whole tile is valid.
pub fn usable(instruction_set: InstructionSet, tile: &Tile, offsets: &Offsets, area: Rect) -> Option<Array2<u8>> {
    let valid = levels::valid_in(tile, area.grown(offsets.reach()))?;
    Some(dispatch!(instruction_set, simd => all_valid(simd, valid, offsets, area)))
}

#[simd]
fn all_valid<S: Simd>(_: S, valid: ArrayView2<u8>, offsets: &Offsets, area: Rect) -> Array2<u8> {
    let (mut usable, margin) = (buffers::take((area.height, area.width)), offsets.reach());
    // At an image's border most rows are like those above them, and so is their result.
    let (mut line, mut alike) = (vec![1; area.width], 0);
    for (row, out) in rows_of(&mut usable).enumerate() {
        let newest = row + 2 * margin;
        alike = if row > 0 && row_of(&valid, newest) == row_of(&valid, newest - 1) { alike + 1 } else { 0 };
        if alike <= 2 * margin {
            line.fill(1);
            for &(down, right) in &offsets.0 {
                let valid = row_of(&valid, (row + margin).wrapping_add_signed(down));
                for (usable, valid) in line.iter_mut().zip(&valid[margin.wrapping_add_signed(right)..]) {
                    *usable &= valid;
                }
            }
        }
        out.copy_from_slice(&line);
    }
    usable
}
