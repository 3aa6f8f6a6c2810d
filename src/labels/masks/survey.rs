//! One pass over a label raster, to learn which values it holds and where.

use ndarray::{Array2, s};
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::labels::{ClassRaster, Indexed, is_uniform, tile_size};
use crate::{Engine, Rect, Result};

/// The side of the squares whose contents are remembered.
const CELL: usize = 128;

pub(super) struct Survey {
    /// The keys of valid pixels, in no set order.
    pub keys: Vec<i64>,
    /// For each square, the [`bit`] of each key in it.
    cells: Array2<u64>,
}

/// The bit of the key at this position in [`Survey::keys`]. The last keys share one.
pub(super) fn bit(position: usize) -> u64 {
    1 << position.min(63)
}

impl Survey {
    pub fn of(raster: &ClassRaster, engine: &Engine) -> Result<Self> {
        let (info, (height, width)) = (raster.info(), tile_size(raster.info(), CELL));
        let cells = Array2::zeros((info.height.div_ceil(CELL), info.width.div_ceil(CELL)));
        let survey = Mutex::new(Self { keys: Vec::new(), cells });
        info.rect().tiles(height, width).par_bridge().try_for_each(|tile| {
            let pixels = raster.read(tile)?;
            let found: Vec<_> =
                tile.tiles(CELL, CELL).map(|cell| (cell, keys_in(&pixels, cell.within(&tile)))).collect();
            let mut survey = survey.lock();
            found.into_iter().for_each(|(cell, keys)| survey.record(cell, keys));
            if survey.keys.len() > 256 { Err(raster.too_many_classes()) } else { engine.advance(tile.area() as u64) }
        })?;
        Ok(survey.into_inner())
    }

    fn record(&mut self, cell: Rect, keys: Vec<i64>) {
        for key in keys {
            let position = self.keys.iter().position(|&known| known == key).unwrap_or(self.keys.len());
            self.keys.extend((position == self.keys.len()).then_some(key));
            self.cells[[cell.top as usize / CELL, cell.left as usize / CELL]] |= bit(position);
        }
    }

    /// Whether `window`, which lies in the raster, may hold a pixel that has one of `bits`.
    pub fn holds(&self, window: Rect, bits: u64) -> bool {
        let cells = |pixels: std::ops::Range<usize>| pixels.start / CELL..pixels.end.div_ceil(CELL);
        self.cells.slice(s![cells(window.rows()), cells(window.cols())]).iter().any(|cell| cell & bits != 0)
    }
}

/// The keys of the valid pixels in a part of `pixels`.
fn keys_in(pixels: &Indexed, part: Rect) -> Vec<i64> {
    let mut seen = [false; 256];
    for row in part.rows() {
        let bytes = &pixels.row(row)[part.cols()];
        match pixels.valid_row(row).map(|valid| &valid[part.cols()]) {
            Some(valid) if valid.contains(&0) => {
                bytes.iter().zip(valid).for_each(|(&byte, &valid)| seen[usize::from(byte)] |= valid != 0);
            }
            _ if is_uniform(bytes) => seen[usize::from(bytes[0])] = true,
            _ => bytes.iter().for_each(|&byte| seen[usize::from(byte)] = true),
        }
    }
    pixels.keys.iter().zip(seen).filter(|(_, seen)| *seen).map(|(&key, _)| key).collect()
}
