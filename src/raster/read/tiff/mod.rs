//! TIFF files: which directory holds what, and how its pixels are laid out.

mod codec;
mod compression;
mod describe;
mod directory;
mod lzw;
mod packbits;

use std::sync::Arc;

use self::codec::TiffCodec;
use self::compression::Compression;
use self::directory::{Directory, Tiff};
use super::blocks::{Blocks, Layout};
use super::cache::Cache;
use super::description::Description;
use super::input::Input;
use super::packing::{Packing, Predictor};
use crate::raster::source::{SampleType, check_size};
use crate::raster::tags;
use crate::{Result, limits};

/// Values of `SUBFILE_TYPE`.
const OVERVIEW: usize = 1;
const MASK: usize = 4;

/// The first image of a TIFF, its description, and its internal mask.
pub fn open(input: &Input, cache: &Arc<Cache>) -> Result<(Blocks, Description, Option<Blocks>)> {
    let tiff = Tiff::open(input)?;
    let directories = tiff.directories()?;
    let image = blocks(&directories[0], cache)?;
    let description = describe::describe(&directories[0], &image.layout)?;
    let mask = of_kind(&directories, MASK).next().map(|mask| blocks(mask, cache)).transpose()?;
    Ok((image, description, mask))
}

/// The largest overview with no side over `side`, unless the image itself is that small.
pub fn overview(input: &Input, side: usize) -> Result<Blocks> {
    let tiff = Tiff::open(input)?;
    let (directories, cache) = (tiff.directories()?, Cache::new());
    for directory in directories[..1].iter().chain(of_kind(&directories, OVERVIEW)) {
        if directory.number(tags::HEIGHT, 0)?.max(directory.number(tags::WIDTH, 0)?) <= side {
            return blocks(directory, &cache);
        }
    }
    Err(input.fault("it has no overviews"))
}

fn of_kind<'a>(all: &'a [Directory<'a>], kind: usize) -> impl Iterator<Item = &'a Directory<'a>> {
    all[1..].iter().filter(move |directory| directory.number(tags::SUBFILE_TYPE, 0).is_ok_and(|found| found == kind))
}

fn blocks(directory: &Directory, cache: &Arc<Cache>) -> Result<Blocks> {
    let compression = Compression::of(directory)?;
    let layout = layout(directory, &compression)?;
    let codec = TiffCodec::new(directory, compression, layout)?;
    Blocks::new(directory.tiff.input, layout, Box::new(codec), cache)
}

fn layout(directory: &Directory, compression: &Compression) -> Result<Layout> {
    let input = directory.tiff.input;
    let (height, width) = (directory.number(tags::HEIGHT, 0)?, directory.number(tags::WIDTH, 0)?);
    let bands = directory.number(tags::SAMPLES_PER_PIXEL, 1)?;
    check_size(height, width, bands).map_err(|cause| input.fault(cause))?;
    match directory.number(tags::PHOTOMETRIC, 1)? {
        0..=4 => {}
        6 if matches!(compression, Compression::Jpeg { .. }) => {}
        _ => return Err(input.unsupported("TIFFs in CMYK, Lab, raw YCbCr or a camera's colours")),
    }
    if directory.number(tags::FILL_ORDER, 1)? != 1 {
        return Err(input.unsupported("TIFFs with reversed bits"));
    }
    let block = if directory.has(tags::TILE_WIDTH) {
        (directory.number(tags::TILE_HEIGHT, 0)?, directory.number(tags::TILE_WIDTH, 0)?)
    } else {
        (directory.number(tags::ROWS_PER_STRIP, height)?.min(height), width)
    };
    check_size(block.0, block.1, 1)
        .map_err(|_| directory.damaged(format!("it has blocks of {} x {} pixels", block.1, block.0)))?;
    let planes = if directory.number(tags::PLANAR_CONFIGURATION, 1)? == 2 { bands } else { 1 };
    let (sample_type, bits) = sample_type(directory)?;
    let predictor = match directory.number(tags::PREDICTOR, 1)? {
        code if code <= 1 || !compression.takes_predictor() => Predictor::None,
        2 if bits.is_multiple_of(8) => Predictor::Horizontal,
        3 if !sample_type.is_integer() => Predictor::Float,
        code => return Err(input.unsupported(format!("predictor {code} on samples of {bits} bits"))),
    };
    let packing = Packing { bits, samples: bands / planes, big_endian: directory.tiff.big_endian, predictor };
    let streams = !matches!(compression, Compression::Webp | Compression::Lerc { .. });
    let working_bytes = match compression {
        Compression::Webp => block.0 * block.1 * 4,
        // It is decoded to doubles, with a mask.
        Compression::Lerc { .. } => block.0 * block.1 * (8 * packing.samples + 1),
        _ => 0,
    };
    let layout = Layout { height, width, planes, sample_type, packing, block, streams, working_bytes };
    if layout.block_count() > limits::BLOCKS {
        return Err(input.fault(format!(
            "its {} blocks are over the limit of {}",
            layout.block_count(),
            limits::BLOCKS
        )));
    }
    Ok(layout)
}

/// The type that holds a sample, and the bits that it is stored in.
fn sample_type(directory: &Directory) -> Result<(SampleType, usize)> {
    for tag in [tags::BITS_PER_SAMPLE, tags::SAMPLE_FORMAT] {
        if directory.integers(tag)?.windows(2).any(|pair| pair[0] != pair[1]) {
            return Err(directory.tiff.input.unsupported("bands of different types"));
        }
    }
    let bits = directory.number(tags::BITS_PER_SAMPLE, 1)?;
    let sample_type = match (directory.number(tags::SAMPLE_FORMAT, 1)?, bits) {
        (1 | 4, 1..=8) => SampleType::U8,
        (1 | 4, 9..=16) => SampleType::U16,
        (1 | 4, 32) => SampleType::U32,
        (1 | 4, 64) => SampleType::U64,
        (2, 8) => SampleType::I8,
        (2, 16) => SampleType::I16,
        (2, 32) => SampleType::I32,
        (2, 64) => SampleType::I64,
        (3, 32) => SampleType::F32,
        (3, 64) => SampleType::F64,
        (format, _) => {
            let what = if matches!(format, 5 | 6) {
                "complex numbers".to_owned()
            } else {
                format!("such samples of {bits} bits")
            };
            return Err(directory.tiff.input.needs_conversion(what, "-ot Float32 -co NBITS=32 "));
        }
    };
    Ok((sample_type, bits))
}
