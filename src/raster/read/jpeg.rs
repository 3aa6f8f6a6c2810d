//! JPEG, as a file and as the blocks of a TIFF.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::sync::Arc;

use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::{ZByteIoError, ZByteReaderTrait, ZCursor};
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, ScanlineReadStatus};

use super::blocks::{Blocks, Codec, Layout, Stream};
use super::cache::Cache;
use super::input::{Input, damaged, zeroed};
use super::packing::{Packing, Predictor};
use crate::Result;
use crate::raster::source::{SampleType, check_size};

/// Every 8 x 8 pixels take at least one bit.
pub const PIXELS_PER_BYTE: u64 = 512;

pub fn open(input: &Input, cache: &Arc<Cache>) -> Result<Blocks> {
    let decoder = start(input.section(0, input.len), true)
        .map_err(|error| input.fault(format!("damaged JPEG, or a rare kind: {error}")))?;
    let ((width, height), samples) = (decoder.dimensions().unwrap_or_default(), components(&decoder));
    check_size(height, width, samples).map_err(|cause| input.fault(cause))?;
    if (height * width) as u64 > input.len * PIXELS_PER_BYTE {
        return Err(input.fault(format!("truncated or damaged: it is too short for {width} x {height} pixels")));
    }
    let packing = Packing { bits: 8, samples, big_endian: false, predictor: Predictor::None };
    // A progressive file is held as 16-bit coefficients until its last scan.
    let working_bytes = if decoder.buffers_all_coefficients() == Some(true) { 2 * samples * height * width } else { 0 };
    let (sample_type, block) = (SampleType::U8, (height, width));
    let layout = Layout { height, width, planes: 1, sample_type, packing, block, streams: true, working_bytes };
    Blocks::new(input, layout, Box::new(Jpeg(input.clone())), cache)
}

/// Reads the headers. Unless `to_rgb`, components come out as they are stored.
fn start<R: ZByteReaderTrait>(reader: R, to_rgb: bool) -> io::Result<JpegDecoder<R>> {
    let options = DecoderOptions::new_fast().set_max_width(1 << 16).set_max_height(1 << 16).set_strict_mode(false);
    let mut decoder = JpegDecoder::new_with_options(reader, options);
    decoder.decode_headers().map_err(complaint)?;
    let stored = decoder.input_colorspace().unwrap_or(ColorSpace::Luma);
    let wanted = if to_rgb && stored != ColorSpace::Luma { ColorSpace::RGB } else { stored };
    // Strictness refuses harmless headers, such as grey with alpha. Without it a truncated scan is padded with grey.
    decoder.set_options(options.jpeg_set_out_colorspace(wanted).set_strict_mode(true));
    Ok(decoder)
}

/// Keeps the system's own errors as they are.
fn complaint(error: DecodeErrors) -> io::Error {
    if let DecodeErrors::IoErrors(ZByteIoError::StdIoError(error)) = error { error } else { damaged(error) }
}

fn components<R: ZByteReaderTrait>(decoder: &JpegDecoder<R>) -> usize {
    decoder.options().jpeg_get_out_colorspace().num_components()
}

/// Starts a block of a TIFF, which must have the size that the TIFF says.
fn start_block(bytes: Vec<u8>, to_rgb: bool, layout: &Layout) -> io::Result<JpegDecoder<ZCursor<Vec<u8>>>> {
    let decoder = start(ZCursor::new(bytes), to_rgb)?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    // Some writers pad a lone strip to a whole number of JPEG blocks.
    if width != layout.block.1
        || height > layout.block.0.next_multiple_of(16)
        || components(&decoder) != layout.packing.samples
    {
        return Err(damaged("its JPEG data has another size"));
    }
    Ok(decoder)
}

pub fn decode_block(bytes: Vec<u8>, to_rgb: bool, layout: &Layout, rows: &mut [u8]) -> io::Result<()> {
    let mut decoder = start_block(bytes, to_rgb, layout)?;
    let len = decoder.output_buffer_size().unwrap_or_default();
    if len == rows.len() {
        return decoder.decode_into(rows).map_err(complaint);
    }
    let mut padded = zeroed(len)?;
    decoder.decode_into(&mut padded).map_err(complaint)?;
    padded.as_slice().read_exact(rows)
}

pub fn stream_block(bytes: Vec<u8>, to_rgb: bool, layout: &Layout) -> io::Result<Stream> {
    Ok(Box::new(JpegRows(start_block(bytes, to_rgb, layout)?)))
}

struct Jpeg(Input);

impl Codec for Jpeg {
    fn decode(&self, _: &File, _: usize, rows: &mut [u8]) -> io::Result<()> {
        start(ZCursor::new(std::fs::read(&self.0.path)?), true)?.decode_into(rows).map_err(complaint)
    }

    fn stream(&self, _: usize) -> io::Result<Stream> {
        Ok(Box::new(JpegRows(start(self.0.section(0, self.0.len), true)?)))
    }
}

/// Must be read in whole rows.
struct JpegRows<R>(JpegDecoder<R>);

impl<R: ZByteReaderTrait> Read for JpegRows<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let stride = self.0.dimensions().unwrap_or_default().0 * components(&self.0);
        match self.0.scanline_output().read_scanlines(buffer, stride).map_err(complaint)? {
            ScanlineReadStatus::RowsProcessed { rows } => Ok(rows * stride),
            _ => Err(ErrorKind::UnexpectedEof.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufReader, Cursor, Seek, SeekFrom};

    use super::*;

    /// A disk that fails past a file's first bytes.
    struct Failing(Cursor<Vec<u8>>, u64);

    impl Read for Failing {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            if self.0.position() < self.1 { self.0.read(buffer) } else { Err(io::Error::from_raw_os_error(5)) }
        }
    }

    impl Seek for Failing {
        fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
            self.0.seek(to)
        }
    }

    #[test]
    fn a_fault_of_the_disk_comes_through_the_decoder() {
        let (picture, mut file) = (image::GrayImage::from_fn(128, 128, |x, y| [(x * y) as u8].into()), Vec::new());
        picture.write_to(&mut Cursor::new(&mut file), image::ImageFormat::Jpeg).unwrap();
        for readable in [0, file.len() as u64 / 2] {
            let disk = BufReader::with_capacity(64, Failing(Cursor::new(file.clone()), readable));
            let read = start(disk, true).and_then(|decoder| JpegRows(decoder).read_exact(&mut [0; 128 * 128]));
            assert_eq!(read.unwrap_err().raw_os_error(), Some(5), "after {readable} bytes");
        }
    }
}
