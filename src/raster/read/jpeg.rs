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
use super::description::{Description, is_rotated};
use super::file::{RasterFile, damaged, zeroed};
use super::packing::{Packing, Predictor};
use super::{Opened, jpeg_mask};
use crate::Result;
use crate::raster::source::{SampleType, check_size};

/// The greatest compression that a JPEG can reach, since each block of 8 x 8 pixels takes at least one bit.
pub const PIXELS_PER_BYTE: u64 = 512;

pub fn open(input: &RasterFile, cache: &Arc<Cache>) -> Result<Opened> {
    let mut decoder = start(input.section(0, input.len), true)
        .map_err(|error| input.fault(format!("damaged JPEG, or a rare kind: {error}")))?;
    let ((width, height), samples) = (decoder.dimensions().unwrap_or_default(), components(&decoder));
    check_size(height, width, samples).map_err(|cause| input.fault(cause))?;
    if (height * width) as u64 > input.len * PIXELS_PER_BYTE {
        return Err(input.fault(format!("truncated or damaged: it is too short for {width} x {height} pixels")));
    }
    let packing = Packing { bits: 8, samples, big_endian: false, predictor: Predictor::None };
    // A progressive file is held as 16-bit coefficients until its last scan. It is decoded whole, so that the
    // coefficients are freed at once and only the pixels stay, in the cache.
    let is_progressive = decoder.buffers_all_coefficients() == Some(true);
    let stored_samples = decoder.raw_output().layout().map(|planes| planes.iter().map(|plane| plane.byte_size).sum());
    let coefficients = 2 * stored_samples.unwrap_or(samples * height * width);
    let working_bytes = if is_progressive { coefficients + input.len as usize } else { 0 };
    let (sample_type, block, streams) = (SampleType::U8, (height, width), !is_progressive);
    let layout = Layout { height, width, planes: 1, sample_type, packing, block, streams, working_bytes };
    Ok(Opened {
        pages: vec![Blocks::new(input, layout, Box::new(Jpeg(input.clone())), cache)?],
        description: Description {
            is_lossy: true,
            is_rotated: decoder.exif().is_some_and(|exif| is_rotated(exif)),
            ..Description::default()
        },
        mask: jpeg_mask::open(input, layout, cache)?,
    })
}

/// Reads the headers. Unless `to_rgb`, components come out as they are stored.
fn start<R: ZByteReaderTrait>(reader: R, to_rgb: bool) -> io::Result<JpegDecoder<R>> {
    let options = DecoderOptions::new_fast().set_max_width(1 << 16).set_max_height(1 << 16).set_strict_mode(false);
    let mut decoder = JpegDecoder::new_with_options(reader, options);
    decoder.decode_headers().map_err(io_error)?;
    let stored = decoder.input_colorspace().unwrap_or(ColorSpace::Luma);
    let wanted = if to_rgb && stored != ColorSpace::Luma { ColorSpace::RGB } else { stored };
    // Strict mode would refuse harmless headers, such as grey with alpha, so it is only turned on after them. It is
    // needed for the pixels, where the decoder would otherwise pad a truncated file with grey.
    decoder.set_options(options.jpeg_set_out_colorspace(wanted).set_strict_mode(true));
    Ok(decoder)
}

/// Keeps the operating system's errors as they are, so that they are not taken for damage.
fn io_error(error: DecodeErrors) -> io::Error {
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
        return decoder.decode_into(rows).map_err(io_error);
    }
    let mut padded = zeroed(len)?;
    decoder.decode_into(&mut padded).map_err(io_error)?;
    padded.as_slice().read_exact(rows)
}

pub fn stream_block(bytes: Vec<u8>, to_rgb: bool, layout: &Layout) -> io::Result<Stream> {
    Ok(Box::new(JpegRows(start_block(bytes, to_rgb, layout)?)))
}

struct Jpeg(RasterFile);

impl Codec for Jpeg {
    fn decode(&self, _: &File, _: usize, rows: &mut [u8]) -> io::Result<()> {
        start(ZCursor::new(std::fs::read(&self.0.path)?), true)?.decode_into(rows).map_err(io_error)
    }

    fn stream(&self, _: usize) -> io::Result<Stream> {
        Ok(Box::new(JpegRows(start(self.0.section(0, self.0.len), true)?)))
    }
}

/// Streams a JPEG's pixels. Each read must ask for a whole number of rows.
struct JpegRows<R>(JpegDecoder<R>);

impl<R: ZByteReaderTrait> Read for JpegRows<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let stride = self.0.dimensions().unwrap_or_default().0 * components(&self.0);
        match self.0.scanline_output().read_scanlines(buffer, stride).map_err(io_error)? {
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
