//! A map's classes as the strata of a sample: the size of each, and a random choice of its pixels.

use std::collections::{BTreeMap, BinaryHeap};

use parking_lot::Mutex;

use crate::geo::Ground;
use crate::labels::{ClassRaster, Indexed, tile_size};
use crate::{Engine, Rect, Result, limits, workers};

/// The side of the squares within which pixels are taken to be of one size on the ground.
const CELL: usize = 256;

/// The pixels that a map gives one value.
#[derive(Clone, Debug, Default)]
pub(super) struct Stratum {
    pub pixels: u64,
    /// In square millimetres. Whole numbers add up alike in any order, and so on any number of threads.
    area: u128,
    /// Whether the size of any of its pixels is unknown.
    lacks_area: bool,
    /// The pixels of the sample. The one with the greatest key is on top, and is the next to be replaced.
    pub chosen: BinaryHeap<Candidate>,
}

/// A pixel with its random key. Those with the least keys make the sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    /// The bits of a positive double, which sort as the double does.
    key: u64,
    pub row: usize,
    pub col: usize,
}

/// How many pixels to choose from each stratum, and the seed of that choice.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Draw {
    pub count: usize,
    pub seed: u64,
}

impl Stratum {
    pub fn hectares(&self) -> Option<f64> {
        (!self.lacks_area).then_some(self.area as f64 / 1e10)
    }

    /// Keeps a pixel if it is among the `count` with the least keys so far.
    fn offer(&mut self, candidate: Candidate, count: usize) {
        if self.chosen.len() < count {
            self.chosen.push(candidate);
        } else if let Some(mut worst) = self.chosen.peek_mut().filter(|worst| candidate < **worst) {
            *worst = candidate;
        }
    }

    fn merge(&mut self, other: Self, count: usize) {
        self.pixels += other.pixels;
        self.area = self.area.saturating_add(other.area);
        self.lacks_area |= other.lacks_area;
        other.chosen.into_iter().for_each(|candidate| self.offer(candidate, count));
    }
}

/// Reads the whole map once, and returns the stratum of each value but nodata.
pub(super) fn strata(map: &ClassRaster, draw: Draw, engine: &Engine) -> Result<BTreeMap<i64, Stratum>> {
    map.check_bands()?;
    let (info, ground) = (map.info(), map.info().georef.ground());
    let (height, width) = tile_size(info, CELL);
    let all = Mutex::new(BTreeMap::<i64, Stratum>::new());
    engine.observer().begin("Reading the map", info.rect().area() as u64);
    map.set_cache(engine.memory_shares().small_cache());
    workers::map(super::workers(engine, height * width), &Vec::from_iter(info.rect().tiles(height, width)), |&tile| {
        let pixels = map.read(tile)?;
        let mut found = vec![Stratum::default(); 256];
        tile.tiles(CELL, CELL).for_each(|cell| add_cell(&pixels, tile, cell, ground.as_ref(), draw, &mut found));
        let mut all = all.lock();
        for (&value, stratum) in pixels.values.iter().zip(found) {
            if stratum.pixels > 0 && !map.is_nodata(value) {
                all.entry(value).or_default().merge(stratum, draw.count);
            }
        }
        if all.len() > limits::CLASSES { Err(map.too_many_classes()) } else { engine.advance(tile.area() as u64) }
    })?;
    Ok(all.into_inner())
}

/// Adds one cell of `pixels`, which hold `tile`, to the strata of their bytes.
///
/// The choice is sequential Poisson sampling (Ohlsson 1998): a pixel's key is a uniform random number over its area, so
/// every hectare of a stratum is equally likely to be checked, even on a grid in degrees.
fn add_cell(pixels: &Indexed, tile: Rect, cell: Rect, ground: Option<&Ground>, draw: Draw, strata: &mut [Stratum]) {
    let hectares = ground.and_then(|ground| ground.pixel_hectares(cell)).filter(|&hectares| hectares > 0.0);
    let (part, weight, mut counts) = (cell.within(&tile), 1.0 / hectares.unwrap_or(1.0), [0u32; 256]);
    for (row, inner_row) in cell.rows().zip(part.rows()) {
        let (bytes, valid) = (pixels.row(inner_row), pixels.valid_row(inner_row));
        for (col, inner_col) in cell.cols().zip(part.cols()).filter(|&(_, at)| valid.is_none_or(|valid| valid[at] != 0))
        {
            let byte = usize::from(bytes[inner_col]);
            counts[byte] += 1;
            if draw.count > 0 {
                let key = (random_at(draw.seed, row, col) >> 11) as f64 * weight;
                strata[byte].offer(Candidate { key: key.to_bits(), row, col }, draw.count);
            }
        }
    }
    for (stratum, count) in strata.iter_mut().zip(counts).filter(|&(_, count)| count > 0) {
        stratum.pixels += u64::from(count);
        stratum.area = stratum.area.saturating_add((f64::from(count) * hectares.unwrap_or(0.0) * 1e10) as u128);
        stratum.lacks_area |= hectares.is_none();
    }
}

/// A random number that depends only on the seed and the pixel, so that a sample does not depend on tiles or threads.
/// It is SplitMix64, with the pixel's position as its counter.
pub(super) fn random_at(seed: u64, row: usize, col: usize) -> u64 {
    let mix = |z: u64| {
        let z = (z ^ z >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        z ^ z >> 31
    };
    mix(mix(seed).wrapping_add(((row as u64) << 32 | col as u64).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15)))
}
