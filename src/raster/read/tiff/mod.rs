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
use super::Opened;
use super::blocks::{Blocks, Layout};
use super::cache::Cache;
use super::file::RasterFile;
use super::packing::{Packing, Predictor};
use crate::raster::bands::BandOrigin;
use crate::raster::source::{SampleType, check_size};
use crate::raster::tags;
use crate::{Result, limits};

/// Bits of `SUBFILE_TYPE`.
const OVERVIEW: usize = 1;
const MASK: usize = 4;

/// Opens a TIFF. With `all_pages`, pages of one band each are read as the bands of one image, which is how ImageJ, OME
/// and `tifffile` store channels. Without it only the first page is read, as in GDAL.
pub fn open(input: &RasterFile, cache: &Arc<Cache>, all_pages: bool) -> Result<Opened> {
    let tiff = Tiff::open(input)?;
    let directories = tiff.directories()?;
    let mut pages = vec![blocks(&directories[0], cache)?];
    let mut description = describe::describe(&directories[0], &pages[0].layout)?;
    if all_pages {
        for page in further_pages(&directories, &pages[0].layout, description.palette.is_some())? {
            description.bands.entry(pages.len()).or_default().origin = BandOrigin::Page;
            pages.push(blocks(page, cache)?);
        }
    }
    let is_mask = |directory: &&Directory| kind(directory) & (MASK | OVERVIEW) == MASK;
    let mask = directories[1..].iter().find(is_mask).map(|mask| blocks(mask, cache)).transpose()?;
    Ok(Opened { pages, description, mask })
}

/// The pages after the first that are further channels. Smaller pages are previews, and any other page is refused.
fn further_pages<'a>(all: &'a [Directory<'a>], first: &Layout, has_palette: bool) -> Result<Vec<&'a Directory<'a>>> {
    let (input, text) = (all[0].tiff.input, all[0].text(tags::IMAGE_DESCRIPTION).unwrap_or_default());
    // The number after a key of ImageJ's or OME's description.
    let count = |key: &str| {
        let rest = text.split_once(key).map_or("", |(_, rest)| rest);
        rest.split(|letter: char| !letter.is_ascii_digit()).next().and_then(|digits| digits.parse().ok()).unwrap_or(1)
    };
    let mut pages = Vec::new();
    for page in all[1..].iter().filter(|page| kind(page) & (MASK | OVERVIEW) == 0) {
        if page.number(tags::HEIGHT, 0)? >= first.height || page.number(tags::WIDTH, 0)? >= first.width {
            pages.push(page);
        }
    }
    let is_channel = |page: &&Directory| {
        let own = Compression::of(page).and_then(|compression| layout(page, &compression));
        own.is_ok_and(|own| {
            (own.height, own.width, own.bands(), own.sample_type) == (first.height, first.width, 1, first.sample_type)
        })
    };
    let is_series = ["\nslices=", "\nframes=", " SizeZ=\"", " SizeT=\""].into_iter().any(|key| count(key) > 1usize);
    let total = (pages.len() + 1).max(count("\nimages="));
    let are_channels = total == pages.len() + 1 && first.bands() == 1 && !is_series && pages.iter().all(is_channel);
    if total > 1 && (!are_channels || has_palette || total > limits::BANDS) {
        return Err(input.unsupported(format!("a TIFF of {total} pages that are not the bands of one image")));
    }
    Ok(pages)
}

/// The largest overview with no side over `side`, unless the image itself is that small.
pub fn overview(input: &RasterFile, side: usize) -> Result<Blocks> {
    let tiff = Tiff::open(input)?;
    let (directories, cache) = (tiff.directories()?, Cache::new());
    for directory in
        directories[..1].iter().chain(directories[1..].iter().filter(|directory| kind(directory) == OVERVIEW))
    {
        if directory.number(tags::HEIGHT, 0)?.max(directory.number(tags::WIDTH, 0)?) <= side {
            return blocks(directory, &cache);
        }
    }
    Err(input.fault("it has no overviews"))
}

/// The overviews in a TIFF, each with its mask if it has one. In an `external` file (`.ovr`) every page is an overview.
pub fn overviews(input: &RasterFile, cache: &Arc<Cache>, external: bool) -> Result<Vec<(Blocks, Option<Blocks>)>> {
    let tiff = Tiff::open(input)?;
    let directories = tiff.directories()?;
    let reduced = || directories.iter().filter(|directory| external || kind(directory) & OVERVIEW != 0);
    let with_mask = |directory: &Directory| {
        let width = |directory: &Directory| directory.number(tags::WIDTH, 0).ok();
        let mask = reduced().find(|mask| kind(mask) & MASK != 0 && width(mask) == width(directory));
        Ok((blocks(directory, cache)?, mask.map(|mask| blocks(mask, cache)).transpose()?))
    };
    reduced().filter(|directory| kind(directory) & MASK == 0).map(with_mask).collect()
}

fn kind(directory: &Directory) -> usize {
    directory.number(tags::SUBFILE_TYPE, 0).unwrap_or(0)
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
