//! The indices into a folded network's tables, from the grey levels around each pixel position.

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView2};

use super::box_sum::{row_of, where_invalid};
use super::levels;
use crate::Rect;
use crate::compute::{LevelPlane, Tap, Tile};

/// The levels around each position of an area, and whether it is usable.
pub struct Positions {
    /// The planes of grey levels, over the area and `margin` more pixels on every side.
    planes: Vec<Array2<u8>>,
    margin: usize,
    /// 1 where every tap is a valid pixel. `None` when all are.
    pub usable: Option<Array2<u8>>,
}

impl Positions {
    pub fn new<'a>(
        instruction_set: InstructionSet,
        tile: &Tile,
        planes: &[LevelPlane],
        taps: impl Iterator<Item = &'a Tap>,
        area: Rect,
    ) -> Self {
        let mut offsets: Vec<(isize, isize)> = taps.map(|tap| (tap.row, tap.col)).collect();
        offsets.sort_unstable();
        offsets.dedup();
        let margin = offsets.iter().map(|(row, col)| row.unsigned_abs().max(col.unsigned_abs())).max().unwrap_or(0);
        let around = area.grown(margin);
        let usable = levels::valid_in(tile, around)
            .map(|valid| dispatch!(instruction_set, simd => all_valid(simd, valid, &offsets, margin, area)));
        Self {
            planes: planes.iter().map(|plane| levels::plane(instruction_set, tile, plane, around)).collect(),
            margin,
            usable,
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
        for (index, line) in lines.iter_mut().enumerate() {
            let tap = taps.get(index).copied().unwrap_or(Tap { stride: 0, ..taps[0] });
            let levels = row_of(&self.planes[tap.plane].view(), (row + self.margin).wrapping_add_signed(tap.row));
            *line = (&levels[(col + self.margin).wrapping_add_signed(tap.col)..][..count], tap.stride as u16);
        }
        let [(a, a_stride), (b, b_stride), (c, c_stride), (d, d_stride)] = lines;
        for ((((index, &a), &b), &c), &d) in indices.iter_mut().zip(a).zip(b).zip(c).zip(d) {
            *index =
                u16::from(a) * a_stride + u16::from(b) * b_stride + u16::from(c) * c_stride + u16::from(d) * d_stride;
        }
        if let Some(usable) = &self.usable {
            where_invalid(simd, indices, &row_of(&usable.view(), row)[col..], |index, usable| {
                *index = (*index).max(unusable & u16::from(usable).wrapping_sub(1));
            });
        }
    }
}

#[simd]
fn all_valid<S: Simd>(
    _: S,
    valid: ArrayView2<u8>,
    offsets: &[(isize, isize)],
    margin: usize,
    area: Rect,
) -> Array2<u8> {
    let mut usable = vec![1; area.area()];
    for (row, usable) in usable.chunks_exact_mut(area.width).enumerate() {
        for &(down, right) in offsets {
            let valid = &row_of(&valid, (row + margin).wrapping_add_signed(down))[margin.wrapping_add_signed(right)..];
            for (usable, valid) in usable.iter_mut().zip(valid) {
                *usable &= valid;
            }
        }
    }
    Array2::from_shape_vec((area.height, area.width), usable).expect("one flag for each position")
}
