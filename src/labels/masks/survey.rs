//! One pass over a label raster, to learn which values it holds and where.

use ndarray::{Array2, s};
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::labels::{ClassRaster, Indexed, is_uniform, tile_size};
use crate::{Engine, Rect, Result};

/// The side of the cells, the squares for which the survey records which values occur.
const CELL: usize = 128;
/// A value is "solid" if it fills a square of this side somewhere. The stray values of lossy compression rarely do.
const SOLID: usize = 4;

pub(super) struct Survey {
    /// The values of the valid pixels, in no set order.
    pub values: Vec<ValueCount>,
    /// For each cell, the [`bit`] of each value in it.
    cells: Array2<u64>,
}

/// How one value occurs in a raster.
#[derive(Clone, Copy)]
pub(super) struct ValueCount {
    /// A code, or a colour as 0xRRGGBB.
    pub value: i64,
    pub pixels: u64,
    pub is_solid: bool,
}

/// The bit of the value at this position in [`Survey::values`]. From the 64th on, they share one.
pub(super) fn bit(position: usize) -> u64 {
    1 << position.min(63)
}

impl Survey {
    pub fn of(raster: &ClassRaster, engine: &Engine) -> Result<Self> {
        let (info, (height, width)) = (raster.info(), tile_size(raster.info(), CELL));
        let cells = Array2::zeros((info.height.div_ceil(CELL), info.width.div_ceil(CELL)));
        let survey = Mutex::new(Self { values: Vec::new(), cells });
        info.rect().tiles(height, width).par_bridge().try_for_each(|tile| {
            let pixels = raster.read(tile)?;
            let found: Vec<_> = tile.tiles(CELL, CELL).map(|cell| (cell, count(&pixels, cell.within(&tile)))).collect();
            let mut survey = survey.lock();
            found.into_iter().for_each(|(cell, counts)| survey.record(cell, counts));
            if survey.values.len() > 256 { Err(raster.too_many_classes()) } else { engine.advance(tile.area() as u64) }
        })?;
        Ok(survey.into_inner())
    }

    fn record(&mut self, cell: Rect, counts: Vec<ValueCount>) {
        for count in counts {
            let position = self.values.iter().position(|known| known.value == count.value).unwrap_or(self.values.len());
            match self.values.get_mut(position) {
                Some(known) => {
                    (known.pixels, known.is_solid) = (known.pixels + count.pixels, known.is_solid | count.is_solid)
                }
                None => self.values.push(count),
            }
            self.cells[[cell.top as usize / CELL, cell.left as usize / CELL]] |= bit(position);
        }
    }

    /// Whether `window`, which lies in the raster, may hold a pixel that has one of `bits`.
    pub fn holds(&self, window: Rect, bits: u64) -> bool {
        let cells = |pixels: std::ops::Range<usize>| pixels.start / CELL..pixels.end.div_ceil(CELL);
        self.cells.slice(s![cells(window.rows()), cells(window.cols())]).iter().any(|cell| cell & bits != 0)
    }
}

/// The values of the valid pixels in a part of `pixels`.
fn count(pixels: &Indexed, part: Rect) -> Vec<ValueCount> {
    let (mut counts, mut is_solid) = ([0u32; 256], [false; 256]);
    for row in part.rows() {
        let bytes = &pixels.row(row)[part.cols()];
        match pixels.valid_row(row).map(|valid| &valid[part.cols()]) {
            Some(valid) if valid.contains(&0) => {
                bytes.iter().zip(valid).for_each(|(&byte, &valid)| counts[usize::from(byte)] += u32::from(valid != 0));
            }
            _ if is_uniform(bytes) => counts[usize::from(bytes[0])] += bytes.len() as u32,
            _ => bytes.iter().for_each(|&byte| counts[usize::from(byte)] += 1),
        }
    }
    let mut undecided = counts.iter().filter(|&&count| count > 0).count();
    for square in pixels.bytes.slice(s![part.rows(), part.cols()]).exact_chunks((SOLID, SOLID)) {
        let byte = usize::from(square[[0, 0]]);
        if !is_solid[byte] && counts[byte] > 0 && square.iter().all(|&other| usize::from(other) == byte) {
            (is_solid[byte], undecided) = (true, undecided - 1);
        }
        if undecided == 0 {
            break;
        }
    }
    let all = pixels.values.iter().zip(counts).zip(is_solid).filter(|((_, count), _)| *count > 0);
    all.map(|((&value, count), is_solid)| ValueCount { value, pixels: count.into(), is_solid }).collect()
}
