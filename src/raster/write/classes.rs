//! Encodes class maps. The kernels give class indices, and the file holds the user's class codes.

use std::borrow::Cow;
use std::io;
use std::sync::OnceLock;

use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use fearless_simd_macros::simd;

use super::codes::CodeTable;
use super::cog::{BLOCK, Cog, Value};
use super::deflate::{deflate, inflate};
use super::legend::{colour_map, metadata};
use super::pyramid::TileCoder;
use super::runs::deflate_map;
use crate::class::{Class, NO_CLASS};
use crate::geo::Georef;
use crate::raster::source::SampleType;
use crate::raster::tags;

pub struct Classes {
    pub list: Vec<Class>,
    table: CodeTable,
    /// A cache of the compressed tile that is all of one class, for each class index.
    uniform: Vec<OnceLock<Vec<u8>>>,
}

impl Classes {
    pub fn new(list: Vec<Class>) -> Self {
        Self { table: CodeTable::of(&list), list, uniform: vec![OnceLock::new(); 256] }
    }

    pub fn cog(&self, height: usize, width: usize, georef: &Georef) -> Cog {
        let mut cog = Cog::new(height, width, 1, self.table.sample_type, georef);
        cog.add_overviews(Self::FIRST_FACTOR);
        cog.shared_tags.insert(tags::GDAL_NODATA, Value::text(&self.table.values[usize::from(NO_CLASS)].to_string()));
        if matches!(self.table.sample_type, SampleType::U8 | SampleType::U16) {
            cog.shared_tags.insert(tags::PHOTOMETRIC, Value::shorts([3]));
            cog.shared_tags.insert(tags::COLOUR_MAP, colour_map(&self.list, 1 << (8 * self.table.sample_type.bytes())));
        }
        let items = self
            .list
            .iter()
            .map(|class| (format!(r#"name="{}{}" sample="0""#, tags::CLASS_ITEM, class.code), &*class.name));
        cog.main_tags.insert(tags::GDAL_METADATA, metadata(1, items));
        cog
    }

    /// The pixels of each class in a tile, from its summary.
    pub fn counts(&self, summary: &[u8]) -> impl Iterator<Item = u32> {
        summary.as_chunks().0.iter().take(self.list.len()).map(|&count| u32::from_le_bytes(count))
    }

    /// A tile as the file holds it, before compression.
    fn coded(&self, tile: &[u8]) -> Vec<u8> {
        match self.table.sample_type.bytes() {
            1 => self.table.bytes(tile),
            2 => self.looked_up::<2>(tile),
            4 => self.looked_up::<4>(tile),
            _ => self.looked_up::<8>(tile),
        }
    }

    fn looked_up<const SIZE: usize>(&self, tile: &[u8]) -> Vec<u8> {
        let codes: [[u8; SIZE]; 256] =
            self.table.values.map(|code| std::array::from_fn(|byte| code.to_le_bytes()[byte]));
        tile.iter().map(|&index| codes[usize::from(index)]).collect::<Vec<_>>().into_flattened()
    }
}

/// How many pixels of a tile have this index.
#[simd]
fn count<S: Simd>(simd: S, tile: &[u8], index: u8) -> u32 {
    let mut count = 0;
    for pixels in tile.chunks_exact(64) {
        count += u8x64::from_slice(simd, pixels).simd_eq(u8x64::splat(simd, index)).to_bitmask().count_ones();
    }
    count
}

impl TileCoder for Classes {
    type Value = u8;
    const EMPTY: u8 = NO_CLASS;
    const FIRST_FACTOR: usize = 2;

    /// The mode of four pixels, leaving out those with no class. A tie goes to the first.
    #[inline(always)]
    fn merge([a, b, c, d]: [u8; 4]) -> u8 {
        let or = |first: u8, second: u8| if first == NO_CLASS { second } else { first };
        let repeated = |value: u8, again: bool| if again { value } else { NO_CLASS };
        let pair =
            or(repeated(a, (a == b) | (a == c) | (a == d)), or(repeated(b, (b == c) | (b == d)), repeated(c, c == d)));
        or(pair, or(or(a, b), or(c, d)))
    }

    fn encode<'a>(&self, tile: &'a [u8]) -> Cow<'a, [u8]> {
        if tile[1..] == tile[..tile.len() - 1] {
            return self.uniform[usize::from(tile[0])].get_or_init(|| deflate(&self.coded(tile))).clone().into();
        }
        deflate_map(&self.coded(tile), BLOCK, self.table.sample_type.bytes()).into()
    }

    fn summarize(&self, tile: &[u8], reduced: &[u8]) -> Vec<u8> {
        let mut left = tile.len() as u32;
        let counts = (0..self.list.len() as u8).flat_map(|index| {
            let count = if left == 0 { 0 } else { dispatch!(Level::new(), simd => count(simd, tile, index)) };
            left -= count;
            count.to_le_bytes()
        });
        counts.chain(deflate_map(reduced, BLOCK / 2, 1)).collect()
    }

    fn reduced(&self, summary: &[u8]) -> io::Result<Vec<u8>> {
        inflate(&summary[4 * self.list.len()..], BLOCK * BLOCK / 4)
    }
}
