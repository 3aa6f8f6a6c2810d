//! Whole 8-bit pictures.

use std::io::{self, Write};

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ColorType, ImageEncoder};
use ndarray::{ArrayView3, s};

use super::cog::{BLOCK, Cog, Value, framed};
use super::deflate::deflate;
use super::legend::metadata;
use super::pyramid::padded;
use crate::geo::Georef;
use crate::output::{Output, OutputFormat};
use crate::raster::source::{SampleType, check_size};
use crate::raster::tags;
use crate::{Error, Rect, Result};

/// Writes one grey band or three colour bands: as a PNG if the name ends in `.png`, else as a GeoTIFF at `georef`.
pub fn write_picture(output: Output, picture: ArrayView3<u8>, georef: &Georef) -> Result<()> {
    let (bands, height, width) = picture.dim();
    check_size(height, width, bands).map_err(|cause| Error::in_file(output.path(), cause))?;
    let colour = match bands {
        1 => ColorType::L8,
        3 => ColorType::Rgb8,
        _ => return Err(Error::in_file(output.path(), format!("a picture has 1 or 3 bands, not {bands}"))),
    };
    let bytes = if output.path().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")) {
        let pixels: Vec<u8> = picture.permuted_axes([1, 2, 0]).iter().copied().collect();
        encode_png(height, width, &pixels, colour)
    } else {
        OutputFormat::GeoTiff.check(output.path())?;
        encode_tiff(picture, georef)
    };
    let bytes = bytes.map_err(Error::io(output.path()))?;
    output.write(bytes)
}

pub fn encode_png(height: usize, width: usize, pixels: &[u8], colour: ColorType) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let encoder = PngEncoder::new_with_quality(&mut bytes, CompressionType::Level(2), FilterType::Up);
    encoder.write_image(pixels, width as u32, height as u32, colour.into()).map_err(io::Error::other)?;
    Ok(bytes)
}

fn encode_tiff(picture: ArrayView3<u8>, georef: &Georef) -> io::Result<Vec<u8>> {
    let (bands, height, width) = picture.dim();
    let mut cog = Cog::new(height, width, bands, SampleType::U8, georef);
    if bands == 3 {
        cog.main_tags.insert(tags::GDAL_METADATA, metadata(bands, std::iter::empty()));
        cog.shared_tags.extend([(tags::PHOTOMETRIC, Value::shorts([2])), (tags::EXTRA_SAMPLES, Value::shorts([]))]);
    }
    let tile = |rect: Rect, band: usize| deflate(&padded(picture.slice(s![band, rect.rows(), rect.cols()]), 0));
    let blocks = Rect::of_size(height, width).tiles(BLOCK, BLOCK);
    let tiles: Vec<_> = blocks.flat_map(|rect| (0..bands).map(move |band| tile(rect, band))).collect();
    let mut bytes = cog.header(|tile| tiles[tile].len() as u32);
    tiles.iter().try_for_each(|tile| framed(tile, |part| bytes.write_all(part)))?;
    Ok(bytes)
}
