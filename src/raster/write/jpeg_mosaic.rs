//! A large TIFF of JPEG tiles, as orthophotos are delivered, for benchmarks to read.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use jpeg_encoder::{ColorType, Encoder, SamplingFactor};
use ndarray::{ArrayView3, s};

use super::cog::{BLOCK, Cog, Value, framed};
use crate::geo::Georef;
use crate::raster::source::SampleType;
use crate::raster::tags;
use crate::{Error, Rect, Result};

const QUALITY: u8 = 80;

/// Writes a square image of this side by repeating an RGB `picture`, whose sides must be multiples of a tile's.
pub fn write_jpeg_mosaic(path: &Path, picture: ArrayView3<u8>, side: usize) -> Result<()> {
    let (_, height, width) = picture.dim();
    let encode = |block: Rect| {
        let pixels = picture.slice(s![.., block.rows(), block.cols()]).permuted_axes([1, 2, 0]);
        let mut bytes = Vec::new();
        let mut encoder = Encoder::new(&mut bytes, QUALITY);
        encoder.set_sampling_factor(SamplingFactor::R_4_2_0);
        encoder.encode(&Vec::from_iter(pixels.iter().copied()), BLOCK as u16, BLOCK as u16, ColorType::Rgb)?;
        Ok(bytes)
    };
    let tiles = Rect::of_size(height, width).tiles(BLOCK, BLOCK).map(encode);
    let tiles: Vec<_> = tiles
        .collect::<Result<_, jpeg_encoder::EncodingError>>()
        .map_err(|error| Error::in_file(path, error.to_string()))?;

    // With its bands interleaved, the image has one tile for each place, as an image of one band has.
    let mut cog = Cog::new(side, side, 1, SampleType::U8, &Georef::default());
    cog.shared_tags.extend([
        (tags::SAMPLES_PER_PIXEL, Value::shorts([3])),
        (tags::BITS_PER_SAMPLE, Value::shorts([8; 3])),
        (tags::SAMPLE_FORMAT, Value::shorts([1; 3])),
        // JPEG, in YCbCr, whose colours are subsampled by two unless a tag says otherwise.
        (tags::COMPRESSION, Value::shorts([7])),
        (tags::PHOTOMETRIC, Value::shorts([6])),
    ]);
    let (across, [rows, cols]) = (cog.levels[0].across, [height / BLOCK, width / BLOCK]);
    let tile = |number: usize| &tiles[number / across % rows * cols + number % across % cols];
    let write = || -> io::Result<()> {
        let mut file = BufWriter::with_capacity(1 << 20, File::create(path)?);
        file.write_all(&cog.header(|number| tile(number).len() as u32))?;
        cog.tiles_in_file_order().try_for_each(|number| framed(tile(number), |bytes| file.write_all(bytes)))?;
        file.flush()
    };
    write().map_err(Error::io(path))
}
