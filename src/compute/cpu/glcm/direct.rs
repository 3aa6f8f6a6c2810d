//! GLCMs for fixed grey levels, counted pair by pair in each window that is wanted. Where those windows hardly overlap,
//! as when they vote for a stand, that is much less work than sliding over all the windows between them.

use std::ops::Range;

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*, u8x32};
use fearless_simd_macros::simd;

use super::pairs::Planes;
use super::requantize::{CHUNK, invalid_from};
use super::windows::{Line, Packed, Windows, add_lines};
use crate::Rect;
use crate::compute::cpu::math::{RUN, Run, ZEROS};
use crate::compute::{GlcmFeatures, LevelPlane, Pairing, Tile};
use crate::texture::ANGLES;

/// Cell numbers are bytes, so cells are counted in pages of this many. 255 means a cell outside the page.
const PAGE: usize = 254;
/// Neighbouring pairs often fall in one cell, and each increment would then wait for the one before. So they rotate
/// among this many copies of the counts.
const BANKS: usize = 4;

pub struct Direct {
    instruction_set: InstructionSet,
    planes: Planes,
    pairings: Vec<Pairing>,
    /// How many of the pairings count only usable positions.
    anchored: usize,
    /// The rows still to come, the next one last.
    rows: Vec<usize>,
    /// The current row, and the block's first column.
    corner: (usize, usize),
    lines: Vec<Line>,
    total: Run,
}

impl Direct {
    /// For the windows of the pixels in `area`.
    pub fn new(
        instruction_set: InstructionSet,
        glcm: &GlcmFeatures,
        plane: &LevelPlane,
        tile: &Tile,
        area: Rect,
    ) -> Self {
        Self {
            instruction_set,
            planes: Planes::new(instruction_set, glcm, plane, tile, area),
            pairings: glcm.pairings(),
            anchored: ANGLES.len() * glcm.matrices.distances.len(),
            rows: Vec::new(),
            corner: (0, 0),
            lines: vec![Line::EMPTY; glcm.matrices.cells().div_ceil(2)],
            total: ZEROS,
        }
    }
}

impl Windows for Direct {
    fn block_size(&self) -> (usize, usize) {
        (usize::MAX, RUN)
    }

    fn begin(&mut self, rows: &[usize], cols: Range<usize>) {
        (self.rows, self.corner.1) = (rows.iter().rev().copied().collect(), cols.start);
    }

    fn next_row(&mut self) {
        self.corner.0 = self.rows.pop().expect("the block has another row");
    }

    fn matrix(&mut self, _run: usize, wanted: u64, pairing: usize) -> Packed<'_> {
        dispatch!(self.instruction_set, simd => count(simd, self, wanted, pairing));
        Packed { lines: &self.lines, total: &self.total }
    }
}

#[simd]
fn count<S: Simd>(simd: S, direct: &mut Direct, wanted: u64, index: usize) {
    let Direct { planes, pairings, anchored, corner: (row, left), lines, total, .. } = direct;
    let (pairing, anchored) = (&pairings[index], index < *anchored);
    for lane in (0..RUN).filter(|lane| wanted >> lane & 1 == 1) {
        let first = planes.before_window(*row, *left + lane) + 1;
        for (page, lines) in lines.chunks_mut(PAGE / 2).enumerate() {
            let mut banks = [[0_u16; 256]; BANKS];
            for col in (0..pairing.width).step_by(CHUNK) {
                let (count, beyond) = (CHUNK.min(pairing.width - col), invalid_from(simd, pairing.width - col));
                for row in 0..pairing.height {
                    let position = first + row * planes.stride + col;
                    let cells: u8x32<S> =
                        planes.cells(simd, pairing, anchored, position, (page * PAGE) as u16) | beyond;
                    for cells in &cells.as_array().as_chunks::<BANKS>().0[..count.div_ceil(BANKS)] {
                        banks.iter_mut().zip(cells).for_each(|(bank, &cell)| {
                            bank[usize::from(cell)] = bank[usize::from(cell)].wrapping_add(1);
                        });
                    }
                }
            }
            let sum = |cell: usize| banks.iter().map(|bank| u32::from(bank[cell])).sum::<u32>();
            for (cell, line) in (0..PAGE).step_by(2).zip(lines) {
                line.0[lane] = sum(cell) | sum(cell + 1) << 16;
            }
        }
    }
    add_lines(simd, lines, total);
}
