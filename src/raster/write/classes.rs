//! Class maps: indices in, the users' codes out.

use std::borrow::Cow;
use std::io;
use std::sync::OnceLock;

use super::cog::{BLOCK, Cog, Value};
use super::deflate::{deflate, inflate};
use super::legend::{colour_map, metadata};
use super::pyramid::Coder;
use crate::class::{Class, NO_CLASS};
use crate::geo::Georef;
use crate::raster::source::SampleType;
use crate::raster::tags;

pub struct Classes {
    pub list: Vec<Class>,
    sample_type: SampleType,
    /// The value in the file of every index. Those that are no class have nodata.
    codes: [i64; 256],
    /// For each index, a tile of nothing else, compressed.
    uniform: Vec<OnceLock<Vec<u8>>>,
}

impl Classes {
    pub fn new(list: Vec<Class>) -> Self {
        let fit = |least: i64, most: i64| list.iter().all(|class| (least..=most).contains(&class.code));
        // Nodata is the free value nearest the type's end. For the widest it must survive being read as a double.
        let (sample_type, end, step) = match () {
            () if fit(0, u8::MAX.into()) => (SampleType::U8, u8::MAX.into(), -1),
            () if fit(0, u16::MAX.into()) => (SampleType::U16, u16::MAX.into(), -1),
            () if fit(i16::MIN.into(), i16::MAX.into()) => (SampleType::I16, i16::MIN.into(), 1),
            () if fit(i32::MIN.into(), i32::MAX.into()) => (SampleType::I32, i32::MIN.into(), 1),
            () if fit(0, u32::MAX.into()) => (SampleType::U32, u32::MAX.into(), -1),
            () => (SampleType::I64, i32::MIN.into(), 1),
        };
        let mut nodata: i64 = end;
        while list.iter().any(|class| class.code == nodata) {
            nodata += step;
        }
        let codes = std::array::from_fn(|index| list.get(index).map_or(nodata, |class| class.code));
        Self { list, sample_type, codes, uniform: vec![OnceLock::new(); 256] }
    }

    pub fn cog(&self, height: usize, width: usize, georef: &Georef) -> Cog {
        let mut cog = Cog::new(height, width, 1, self.sample_type, georef);
        cog.add_overviews(Self::FIRST_FACTOR);
        cog.shared_tags.insert(tags::GDAL_NODATA, Value::text(&self.codes[usize::from(NO_CLASS)].to_string()));
        if matches!(self.sample_type, SampleType::U8 | SampleType::U16) {
            cog.shared_tags.insert(tags::PHOTOMETRIC, Value::shorts([3]));
            cog.shared_tags.insert(tags::COLOUR_MAP, colour_map(&self.list, 1 << (8 * self.sample_type.bytes())));
        }
        let items = self
            .list
            .iter()
            .map(|class| (format!(r#"name="{}{}" sample="0""#, tags::CLASS_ITEM, class.code), &class.name));
        cog.main_tags.insert(tags::GDAL_METADATA, metadata(items));
        cog
    }

    /// The pixels of each class in a tile, from its summary.
    pub fn counts(&self, summary: &[u8]) -> impl Iterator<Item = u32> {
        summary.as_chunks().0.iter().take(self.list.len()).map(|&count| u32::from_le_bytes(count))
    }

    fn compress(&self, tile: &[u8]) -> Vec<u8> {
        let size = self.sample_type.bytes();
        let mut bytes = vec![0; tile.len() * size];
        if size == 1 {
            bytes.iter_mut().zip(tile).for_each(|(to, &index)| *to = self.codes[usize::from(index)] as u8);
        } else {
            let code = |index: u8| self.codes[usize::from(index)].to_le_bytes();
            bytes.chunks_exact_mut(size).zip(tile).for_each(|(to, &index)| to.copy_from_slice(&code(index)[..size]));
        }
        deflate(&bytes)
    }
}

impl Coder for Classes {
    type Value = u8;
    const EMPTY: u8 = NO_CLASS;
    const FIRST_FACTOR: usize = 2;

    /// The commonest class, and of equals the first.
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
            return self.uniform[usize::from(tile[0])].get_or_init(|| self.compress(tile)).clone().into();
        }
        self.compress(tile).into()
    }

    fn summarize(&self, tile: &[u8], reduced: &[u8]) -> Vec<u8> {
        let mut counts = [0u32; 256];
        for run in tile.as_chunks::<16>().0 {
            if *run == [run[0]; 16] {
                counts[usize::from(run[0])] += 16;
            } else {
                run.iter().for_each(|&index| counts[usize::from(index)] += 1);
            }
        }
        counts[..self.list.len()].iter().flat_map(|count| count.to_le_bytes()).chain(deflate(reduced)).collect()
    }

    fn reduced(&self, summary: &[u8]) -> io::Result<Vec<u8>> {
        inflate(&summary[4 * self.list.len()..], BLOCK * BLOCK / 4)
    }
}
