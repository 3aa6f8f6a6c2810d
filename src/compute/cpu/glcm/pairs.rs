//! Finds the GLCM cell of each pair of pixels, for grey levels that are the same in every window.

use fearless_simd::{Level as InstructionSet, prelude::*, u8x32, u16x16};
use ndarray::{Array2, Zip, s};

use super::windows::INVALID;
use crate::Rect;
use crate::compute::cpu::levels::{self, valid_in};
use crate::compute::cpu::math::RUN;
use crate::compute::{GlcmFeatures, LevelPlane, Pairing, Tile};
use crate::texture::Pairs;

/// The grey levels under some windows. Each plane is padded with one pixel before it and a whole run after it, so that
/// vector loads stay in bounds.
pub struct Planes {
    level_count: u16,
    /// Each pixel's level, or [`INVALID`].
    levels: Vec<u8>,
    /// For anchored pairs: [`INVALID`] at each position that is not usable, and 0 elsewhere.
    unusable: Option<Vec<u8>>,
    pub stride: usize,
    /// The offset from a pixel's row and column in the tile to its window's top left corner in these planes.
    shift: (isize, isize),
    pub all_valid: bool,
}

impl Planes {
    /// For the windows of the pixels in `area`.
    pub fn new(
        instruction_set: InstructionSet,
        glcm: &GlcmFeatures,
        plane: &LevelPlane,
        tile: &Tile,
        area: Rect,
    ) -> Self {
        let matrices = &glcm.matrices;
        let covered = area.grown(matrices.reach());
        let mut levels = levels::plane(instruction_set, tile, plane, covered);
        let valid = valid_in(tile, covered);
        if let Some(valid) = valid {
            Zip::from(&mut levels).and(valid).for_each(|level, &valid| *level |= valid.wrapping_sub(1));
        }
        let unusable = valid.filter(|_| matrices.pairs == Pairs::Anchored).map(|valid| {
            let positions = area.grown(matrices.window / 2).within(&covered);
            let mut unusable = Array2::zeros(levels.dim());
            for distance in matrices.distances.iter().map(|&distance| distance as isize) {
                let (near, far) = (-(distance / 2), distance - distance / 2);
                for (down, right) in [(near, near), (near, far), (far, near), (far, far)] {
                    let corners = Rect { top: positions.top + down, left: positions.left + right, ..positions };
                    Zip::from(unusable.slice_mut(s![positions.rows(), positions.cols()]))
                        .and(valid.slice(s![corners.rows(), corners.cols()]))
                        .for_each(|unusable: &mut u8, &valid| *unusable |= valid.wrapping_sub(1));
                }
            }
            unusable
        });
        let padded = |plane: Array2<u8>| [&[0], plane.as_slice().expect("planes are contiguous"), &[0; RUN]].concat();
        let half = (matrices.window / 2) as isize;
        Self {
            level_count: matrices.levels as u16,
            levels: padded(levels),
            unusable: unusable.map(padded),
            stride: covered.width,
            shift: (-covered.top - half, -covered.left - half),
            all_valid: valid.is_none(),
        }
    }

    /// The position left of the first one in a pixel's window.
    #[inline(always)]
    pub fn before_window(&self, row: usize, col: usize) -> usize {
        row.wrapping_add_signed(self.shift.0) * self.stride + col.wrapping_add_signed(self.shift.1)
    }

    /// The cells of the pairs at 32 positions, counted [by diagonal](super::windows::by_diagonal) from cell `first`.
    /// A pair that does not count, or whose cell no byte holds, has 255. `anchored` leaves out unusable positions.
    #[inline(always)]
    pub fn cells<S: Simd>(&self, simd: S, pairing: &Pairing, anchored: bool, position: usize, first: u16) -> u8x32<S> {
        let end = |(down, right): (isize, isize)| position.wrapping_add_signed(down * self.stride as isize + right);
        let left = u8x32::from_slice(simd, &self.levels[end(pairing.ends[0])..][..32]);
        let right = u8x32::from_slice(simd, &self.levels[end(pairing.ends[1])..][..32]);
        let (low, mut high) = (left.min(right), left.max(right));
        if anchored && let Some(unusable) = &self.unusable {
            high |= u8x32::from_slice(simd, &unusable[position..][..32]);
        }
        // Even and odd bytes are widened to 16 bits in place, by a mask and a shift, which needs no shuffle.
        let (lows, differences): (u16x16<S>, u16x16<S>) = (low.bitcast(), (high - low).bitcast());
        let mut cells = [(lows & 0xff, differences & 0xff), (lows >> 8, differences >> 8)];
        for (cell, difference) in &mut cells {
            let diagonal_start = (*difference * (u16x16::splat(simd, 2 * self.level_count + 1) - *difference)) >> 1;
            *cell = (diagonal_start + *cell - first).min(0xff);
        }
        (cells[0].0 | (cells[1].0 << 8)).bitcast::<u8x32<S>>() | high.simd_eq(INVALID).to_vector().cast_unsigned()
    }
}
