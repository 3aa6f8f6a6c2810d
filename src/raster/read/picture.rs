//! BMP, WebP and PNM pictures, which the `image` crate decodes whole.

use std::fs::File;
use std::io;
use std::sync::Arc;

use image::metadata::Orientation;
use image::{ImageDecoder, ImageError, ImageFormat, ImageReader};

use super::Opened;
use super::blocks::{Blocks, Codec, Layout, Stream};
use super::cache::Cache;
use super::description::Description;
use super::file::{RasterFile, damaged};
use super::packing::{Packing, Predictor};
use crate::raster::source::{SampleType, check_size};
use crate::{Error, Result};

pub fn open(input: &RasterFile, format: ImageFormat, cache: &Arc<Cache>) -> Result<Opened> {
    let picture = Picture { input: input.clone(), format };
    let mut decoder = picture.start().map_err(|error| Error::from_boxed(&input.path, error.into()))?;
    let ((width, height), colour) = (decoder.dimensions(), decoder.color_type());
    let (height, width, samples) = (height as usize, width as usize, usize::from(colour.channel_count()));
    check_size(height, width, samples).map_err(|cause| input.fault(cause))?;
    let bits = usize::from(colour.bits_per_pixel()) / samples;
    let layout = Layout {
        height,
        width,
        planes: 1,
        sample_type: if bits == 8 { SampleType::U8 } else { SampleType::U16 },
        packing: Packing { bits, samples, big_endian: cfg!(target_endian = "big"), predictor: Predictor::None },
        block: (height, width),
        streams: false,
        working_bytes: if format == ImageFormat::WebP { 4 * height * width } else { 0 },
    };
    let is_rotated = decoder.orientation().is_ok_and(|orientation| orientation != Orientation::NoTransforms);
    let description =
        Description { alpha: colour.has_alpha().then_some(samples - 1), is_rotated, ..Description::default() };
    Ok(Opened { pages: vec![Blocks::new(input, layout, Box::new(picture), cache)?], description, mask: None })
}

struct Picture {
    input: RasterFile,
    format: ImageFormat,
}

impl Picture {
    fn start(&self) -> io::Result<impl ImageDecoder + use<>> {
        let mut reader = ImageReader::with_format(self.input.section(0, self.input.len), self.format);
        // The limit on a block's size applies instead.
        reader.no_limits();
        reader.into_decoder().map_err(io_error)
    }
}

/// Keeps the operating system's errors as they are, so that they are not taken for damage.
fn io_error(error: ImageError) -> io::Error {
    if let ImageError::IoError(error) = error { error } else { damaged(error) }
}

impl Codec for Picture {
    fn decode(&self, _: &File, _: usize, rows: &mut [u8]) -> io::Result<()> {
        self.start()?.read_image(rows).map_err(io_error)
    }

    fn stream(&self, _: usize) -> io::Result<Stream> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
