//! The cell of each pair, for levels that are the same in every window.

use fearless_simd::Level;
use ndarray::{Array2, Zip, s};

use super::windows::INVALID;
use crate::Rect;
use crate::compute::cpu::levels::{self, valid_in};
use crate::compute::cpu::math::RUN;
use crate::compute::{Counts, LevelPlane, Pairing, Tile};
use crate::texture::Pairs;

/// The cell of a pair that does not count.
pub const NO_CELL: u16 = u16::MAX;

/// What pairs are read from. A plane starts with one spare pixel, and ends with enough to read whole runs.
pub struct Planes {
    level_count: u16,
    /// [`INVALID`] where a pixel is.
    levels: Vec<u8>,
    /// For anchored pairs: [`INVALID`] at each position that is not usable, and 0 elsewhere.
    unusable: Option<Vec<u8>>,
    pub stride: usize,
    /// From a pixel's row and column in the tile to its window's first in these planes.
    shift: (isize, isize),
    pub all_valid: bool,
}

impl Planes {
    /// For the windows of the pixels in `area`.
    pub fn new(level: Level, counts: &Counts, plane: &LevelPlane, tile: &Tile, area: Rect) -> Self {
        let matrices = &counts.matrices;
        let covered = area.grown(matrices.reach());
        let mut levels = levels::plane(level, tile, plane, covered);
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

    /// The cells of the pairs at a run of positions, counted [by diagonal](super::windows::by_diagonal).
    /// `anchored` leaves out the positions that are not usable.
    #[inline(always)]
    pub fn cells(&self, pairing: &Pairing, anchored: bool, position: usize) -> [u16; RUN] {
        #[inline(always)]
        fn run_at(plane: &[u8], position: usize) -> &[u8; RUN] {
            plane[position..].first_chunk().expect("planes are padded")
        }
        let end = |(down, right): (isize, isize)| position.wrapping_add_signed(down * self.stride as isize + right);
        let (left, right) = (run_at(&self.levels, end(pairing.ends[0])), run_at(&self.levels, end(pairing.ends[1])));
        let unusable = self.unusable.as_ref().filter(|_| anchored).map_or(left, |plane| run_at(plane, position));
        let mut cells = [0; RUN];
        for (((cell, &a), &b), &unusable) in cells.iter_mut().zip(left).zip(right).zip(unusable) {
            let (low, high) = (a.min(b), a.max(b).max(unusable));
            let difference = u16::from(high - low);
            let nearer = difference.wrapping_mul((2 * self.level_count + 1).wrapping_sub(difference)) / 2;
            *cell = (nearer + u16::from(low)) | if high == INVALID { NO_CELL } else { 0 };
        }
        cells
    }
}
