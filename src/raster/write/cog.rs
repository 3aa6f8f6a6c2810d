//! The layout of a Cloud Optimized GeoTIFF: all directories, then the tiles of each level from the smallest up.
//!
//! Each band has its own tiles. Those of one place follow each other, and places go row by row. GDAL calls this
//! `INTERLEAVE=TILE`.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use crate::geo::{Affine, Georef};
use crate::raster::source::SampleType;
use crate::raster::tags;

/// The side of a tile.
pub const BLOCK: usize = 256;
/// The bytes around a tile: its length before it, and its last four bytes again after it.
pub const FRAME: u64 = 8;

/// GDAL's structural metadata, or "ghost area". It tells GDAL how the file is laid out, and to warn if it is edited.
const LAYOUT_NOTES: &str = "LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n\
                        BLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n ";

/// A tag's type, its number of values, and their bytes.
#[derive(Clone)]
pub struct Value(u16, usize, Vec<u8>);

pub type Tags = BTreeMap<u16, Value>;

impl Value {
    fn of<const SIZE: usize>(kind: u16, values: impl IntoIterator<Item = [u8; SIZE]>) -> Self {
        let bytes: Vec<u8> = values.into_iter().flatten().collect();
        Self(kind, bytes.len() / SIZE, bytes)
    }

    pub fn shorts(values: impl IntoIterator<Item = u16>) -> Self {
        Self::of(3, values.into_iter().map(u16::to_le_bytes))
    }

    fn longs(values: impl IntoIterator<Item = u32>) -> Self {
        Self::of(4, values.into_iter().map(u32::to_le_bytes))
    }

    fn doubles(values: impl IntoIterator<Item = f64>) -> Self {
        Self::of(12, values.into_iter().map(f64::to_le_bytes))
    }

    pub fn text(text: &str) -> Self {
        Self::of(2, text.bytes().chain([0]).map(|byte| [byte]))
    }
}

/// The image or one of its overviews.
pub struct PyramidLevel {
    height: usize,
    width: usize,
    /// Rows and columns of tiles.
    pub down: usize,
    pub across: usize,
    /// The numbers of its tiles, in the order that they are stored.
    pub tiles: Range<usize>,
}

pub struct Cog {
    pub levels: Vec<PyramidLevel>,
    pub bands: usize,
    pub sample_type: SampleType,
    pub compressed: bool,
    /// Tags of every level, which replace the default ones.
    pub shared_tags: Tags,
    /// Tags of the full image alone.
    pub main_tags: Tags,
}

impl Cog {
    /// A compressed file with no overviews yet.
    pub fn new(height: usize, width: usize, bands: usize, sample_type: SampleType, georef: &Georef) -> Self {
        let mut cog = Self {
            levels: Vec::new(),
            bands,
            sample_type,
            compressed: true,
            shared_tags: Tags::new(),
            main_tags: geo_tags(georef),
        };
        cog.push_level(height, width);
        cog
    }

    /// Adds overviews until one fits a tile. The first is `factor` times smaller, and each of the others twice.
    pub fn add_overviews(&mut self, mut factor: usize) {
        while let Some(&PyramidLevel { height, width, .. }) =
            self.levels.last().filter(|last| last.down * last.across > 1)
        {
            self.push_level(height.div_ceil(factor), width.div_ceil(factor));
            factor = 2;
        }
    }

    fn push_level(&mut self, height: usize, width: usize) {
        let (first, down, across) = (self.tile_count(), height.div_ceil(BLOCK), width.div_ceil(BLOCK));
        self.levels.push(PyramidLevel {
            height,
            width,
            down,
            across,
            tiles: first..first + down * across * self.bands,
        });
    }

    pub fn tile_count(&self) -> usize {
        self.levels.last().map_or(0, |last| last.tiles.end)
    }

    /// The bytes of a tile before compression.
    pub fn tile_bytes(&self) -> usize {
        BLOCK * BLOCK * self.sample_type.bytes()
    }

    pub fn tile(&self, level: usize, row: usize, column: usize, band: usize) -> usize {
        self.levels[level].tiles.start + (row * self.levels[level].across + column) * self.bands + band
    }

    pub fn tiles_in_file_order(&self) -> impl Iterator<Item = usize> {
        self.levels.iter().rev().flat_map(|level| level.tiles.clone())
    }

    /// How many tiles are stored before this one.
    pub fn rank(&self, tile: usize) -> usize {
        let tiles = &self.levels[self.levels.partition_point(|level| level.tiles.end <= tile)].tiles;
        self.tile_count() - tiles.end + tile - tiles.start
    }

    /// All that comes before the first tile, given the length of each.
    pub fn header(&self, length: impl Fn(usize) -> u32) -> Vec<u8> {
        let (mut offsets, mut data) = (vec![0; self.tile_count()], 0);
        for tile in self.tiles_in_file_order() {
            offsets[tile] = data + FRAME / 2;
            data += u64::from(length(tile)) + FRAME;
        }
        // The header's size does not depend on the offsets in it, so a first try measures it.
        let size = |big| self.encode(big, |_| 0, &length).len() as u64;
        let big = data > u64::from(u32::MAX) || data + size(false) > u64::from(u32::MAX);
        let start = size(big);
        self.encode(big, |tile| start + offsets[tile], &length)
    }

    fn encode(&self, big: bool, offset: impl Fn(usize) -> u64, length: impl Fn(usize) -> u32) -> Vec<u8> {
        let word = if big { 8 } else { 4 };
        let mut out = if big { b"II\x2B\0\x08\0\0\0".to_vec() } else { b"II\x2A\0".to_vec() };
        let patch = |out: &mut Vec<u8>, at: usize| {
            out.resize(out.len().next_multiple_of(2), 0);
            let here = (out.len() as u64).to_le_bytes();
            out[at..at + word].copy_from_slice(&here[..word]);
        };
        let (mut link, mut long_values) = (out.len(), Vec::new());
        out.resize(link + word, 0);
        out.extend(format!("GDAL_STRUCTURAL_METADATA_SIZE={:06} bytes\n{LAYOUT_NOTES}", LAYOUT_NOTES.len()).bytes());
        for level in 0..self.levels.len() {
            let tags = self.tags(level, big, &offset, &length);
            patch(&mut out, link);
            out.extend(&(tags.len() as u64).to_le_bytes()[..if big { 8 } else { 2 }]);
            for (tag, Value(kind, count, bytes)) in tags {
                out.extend([tag, kind].map(u16::to_le_bytes).as_flattened());
                out.extend(&(count as u64).to_le_bytes()[..word]);
                let field = out.len();
                if bytes.len() <= word {
                    out.extend(bytes)
                } else {
                    long_values.push((field, bytes))
                }
                out.resize(field + word, 0);
            }
            link = out.len();
            out.resize(link + word, 0);
        }
        for (field, bytes) in long_values {
            patch(&mut out, field);
            out.extend(bytes);
        }
        out
    }

    fn tags(&self, index: usize, big: bool, offset: impl Fn(usize) -> u64, length: impl Fn(usize) -> u32) -> Tags {
        let (level, bands, short) = (&self.levels[index], self.bands, |value| Value::shorts([value]));
        let by_band = || (0..bands).flat_map(|band| level.tiles.clone().skip(band).step_by(bands));
        let offsets = by_band().map(offset);
        let format = match self.sample_type {
            SampleType::F32 | SampleType::F64 => 3,
            SampleType::I8 | SampleType::I16 | SampleType::I32 | SampleType::I64 => 2,
            _ => 1,
        };
        let mut tags = Tags::from([
            (tags::SUBFILE_TYPE, Value::longs([u32::from(index > 0)])),
            (tags::WIDTH, Value::longs([level.width as u32])),
            (tags::HEIGHT, Value::longs([level.height as u32])),
            (tags::BITS_PER_SAMPLE, Value::shorts(vec![8 * self.sample_type.bytes() as u16; bands])),
            (tags::COMPRESSION, short(if self.compressed { 8 } else { 1 })),
            (tags::PHOTOMETRIC, short(1)),
            (tags::SAMPLES_PER_PIXEL, short(bands as u16)),
            (tags::PLANAR_CONFIGURATION, short(if bands > 1 { 2 } else { 1 })),
            (tags::TILE_WIDTH, short(BLOCK as u16)),
            (tags::TILE_HEIGHT, short(BLOCK as u16)),
            (
                tags::TILE_OFFSETS,
                if big {
                    Value::of(16, offsets.map(u64::to_le_bytes))
                } else {
                    Value::longs(offsets.map(|at| at as u32))
                },
            ),
            (tags::TILE_BYTE_COUNTS, Value::longs(by_band().map(length))),
            (tags::EXTRA_SAMPLES, Value::shorts(vec![0; bands - 1])),
            (tags::SAMPLE_FORMAT, Value::shorts(vec![format; bands])),
        ]);
        tags.extend(self.shared_tags.clone());
        if index == 0 {
            tags.extend(self.main_tags.clone());
        }
        tags.retain(|_, Value(_, count, _)| *count > 0);
        tags
    }
}

/// Writes a tile in its [`FRAME`].
pub fn framed(tile: &[u8], write: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    [&(tile.len() as u32).to_le_bytes(), tile, &tile[tile.len() - 4..]].into_iter().try_for_each(write)
}

fn geo_tags(georef: &Georef) -> Tags {
    let mut tags = Tags::new();
    match georef.transform {
        Some(Affine([x, across, 0.0, y, 0.0, down])) if across > 0.0 && down < 0.0 => {
            tags.insert(tags::PIXEL_SCALE, Value::doubles([across, -down, 0.0]));
            tags.insert(tags::TIE_POINTS, Value::doubles([0.0, 0.0, 0.0, x, y, 0.0]));
        }
        Some(Affine([x, a, b, y, d, e])) => {
            let matrix = [[a, b, 0.0, x], [d, e, 0.0, y], [0.0; 4], [0.0, 0.0, 0.0, 1.0]];
            tags.insert(tags::TRANSFORMATION, Value::doubles(matrix.into_iter().flatten()));
        }
        None => tags.extend([(tags::TIE_POINTS, Value::doubles(georef.control_points.iter().flatten().copied()))]),
    }
    if let Some(keys) = georef.crs.as_ref().map(|crs| crs.to_geokeys()) {
        tags.insert(tags::GEO_KEYS, Value::shorts(keys.directory));
        tags.insert(tags::GEO_DOUBLES, Value::doubles(keys.doubles));
        tags.extend((!keys.ascii.is_empty()).then(|| (tags::GEO_ASCII, Value::text(&keys.ascii))));
    }
    tags
}
