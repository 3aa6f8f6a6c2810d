//! PNG files, a row at a time unless they are interlaced.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::sync::Arc;

use png::ColorType;

use super::Opened;
use super::blocks::{Blocks, Codec, Layout, Stream};
use super::cache::Cache;
use super::description::{Description, is_rotated};
use super::file::{RasterFile, Section, damaged};
use super::packing::{Packing, Predictor};
use crate::Result;
use crate::raster::source::{SampleType, check_size};

type Reader = png::Reader<BufReader<Section>>;

pub fn open(input: &RasterFile, cache: &Arc<Cache>) -> Result<Opened> {
    let reader = start(input).map_err(|error| input.fault(format!("damaged PNG: {error}")))?;
    let info = reader.info();
    let (height, width) = (info.height as usize, info.width as usize);
    let (bits, samples) = (info.bit_depth as usize, info.color_type.samples());
    check_size(height, width, samples).map_err(|cause| input.fault(cause))?;
    let packing = Packing { bits, samples, big_endian: true, predictor: Predictor::None };
    if (height * packing.packed_bytes(width)) as u64 > input.len * crate::limits::DEFLATE_RATIO {
        return Err(input.fault(format!("truncated or damaged: it is too short for {width} x {height} pixels")));
    }
    let sample_type = if bits == 16 { SampleType::U16 } else { SampleType::U8 };
    let (block, streams) = ((height, width), !info.interlaced);
    let layout = Layout { height, width, planes: 1, sample_type, packing, block, streams, working_bytes: 0 };
    let pages = vec![Blocks::new(input, layout, Box::new(Png(input.clone())), cache)?];
    Ok(Opened { pages, description: describe(info), mask: None })
}

fn start(input: &RasterFile) -> io::Result<Reader> {
    let mut decoder = png::Decoder::new(input.section(0, input.len));
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    decoder.read_info().map_err(io_error)
}

fn describe(info: &png::Info) -> Description {
    let (mut description, transparent) = (Description::default(), info.trns.as_deref().unwrap_or_default());
    description.is_rotated = info.exif_metadata.as_deref().is_some_and(is_rotated);
    match info.color_type {
        ColorType::GrayscaleAlpha | ColorType::Rgba => description.alpha = Some(info.color_type.samples() - 1),
        ColorType::Indexed => {
            let colours = info.palette.as_deref().unwrap_or_default().as_chunks().0;
            let alphas = transparent.iter().chain(std::iter::repeat(&u8::MAX));
            description.palette =
                Some(colours.iter().zip(alphas).map(|(&[r, g, b], &alpha)| [r, g, b, alpha]).collect());
        }
        // The decoder cuts a transparent colour to one byte a sample, except at 16 bits.
        ColorType::Grayscale | ColorType::Rgb => {
            let values = transparent.chunks((info.bit_depth as usize).div_ceil(8));
            let values = values.map(|bytes| bytes.iter().fold(0.0, |sum, &byte| sum * 256.0 + f64::from(byte)));
            match Vec::from_iter(values)[..] {
                [grey] => description.nodata = Some(grey),
                ref colour => description.colour_key = colour.to_vec(),
            }
        }
    }
    description
}

/// Keeps the operating system's errors as they are, so that they are not taken for damage.
fn io_error(error: png::DecodingError) -> io::Error {
    if let png::DecodingError::IoError(error) = error { error } else { damaged(error) }
}

struct Png(RasterFile);

impl Codec for Png {
    fn decode(&self, _: &File, _: usize, rows: &mut [u8]) -> io::Result<()> {
        start(&self.0)?.next_frame(rows).map(drop).map_err(io_error)
    }

    fn stream(&self, _: usize) -> io::Result<Stream> {
        Ok(Box::new(PngRows { reader: start(&self.0)?, row: Cursor::default() }))
    }
}

struct PngRows {
    reader: Reader,
    row: Cursor<Vec<u8>>,
}

impl Read for PngRows {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.row.position() == self.row.get_ref().len() as u64 {
            self.row =
                Cursor::new(self.reader.next_row().map_err(io_error)?.map_or(Vec::new(), |row| row.data().to_vec()));
        }
        self.row.read(buffer)
    }
}
