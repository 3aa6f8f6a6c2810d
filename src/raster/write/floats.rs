//! Bands of 32-bit floats: features, probabilities and confidence.

use std::borrow::Cow;
use std::io;

use super::cog::{BLOCK, Cog, Value};
use super::float_runs::deflate_floats;
use super::legend::metadata;
use super::pyramid::TileCoder;
use crate::geo::Georef;
use crate::raster::sample::vectorized;
use crate::raster::source::SampleType;
use crate::raster::tags;

const _: () = assert!(cfg!(target_endian = "little"), "floats are written as they lie in memory");

pub struct Floats {
    pub compress: bool,
}

impl Floats {
    pub fn cog(&self, height: usize, width: usize, georef: &Georef, band_names: &[String]) -> Cog {
        let mut cog = Cog::new(height, width, band_names.len(), SampleType::F32, georef);
        cog.add_overviews(Self::FIRST_FACTOR);
        cog.compressed = self.compress;
        cog.shared_tags.insert(tags::GDAL_NODATA, Value::text("nan"));
        cog.shared_tags.extend(self.compress.then(|| (tags::PREDICTOR, Value::shorts([3]))));
        let item = |band| format!(r#"name="DESCRIPTION" sample="{band}" role="description""#);
        let items = (0..).map(item).zip(band_names.iter().map(String::as_str));
        cog.main_tags.insert(tags::GDAL_METADATA, metadata(band_names.len(), items));
        cog
    }
}

impl TileCoder for Floats {
    type Value = f32;
    const EMPTY: f32 = f32::NAN;
    /// Writing takes most of the time for these files. Overviews that start at half size would add a third to the
    /// bytes, and starting at a quarter adds a twelfth.
    const FIRST_FACTOR: usize = 4;

    /// The mean of four pixels, leaving out NaN.
    #[inline(always)]
    fn merge([a, b, c, d]: [f32; 4]) -> f32 {
        let (value, count) = (|x: f32| if x.is_nan() { 0.0 } else { x }, |x: f32| if x.is_nan() { 0.0 } else { 1.0 });
        (value(a) + value(b) + value(c) + value(d)) / (count(a) + count(b) + count(c) + count(d))
    }

    fn encode<'a>(&self, tile: &'a [f32]) -> Cow<'a, [u8]> {
        if self.compress { deflate_floats(&predicted(tile)).into() } else { bytemuck::cast_slice(tile).into() }
    }

    fn summarize(&self, _: &[f32], reduced: &[f32]) -> Vec<u8> {
        bytemuck::cast_slice(reduced).to_vec()
    }

    fn reduced(&self, summary: &[u8]) -> io::Result<Vec<f32>> {
        Ok(bytemuck::pod_collect_to_vec(summary))
    }
}

/// TIFF's predictor for floats: each row's bytes are grouped by significance and then differenced.
fn predicted(tile: &[f32]) -> Vec<u8> {
    let (mut out, mut grouped) = (Vec::with_capacity(4 * tile.len()), [0u8; 4 * BLOCK + 1]);
    vectorized(
        #[inline(always)]
        || {
            for row in tile.as_chunks::<BLOCK>().0 {
                let [first, second, third, fourth] = grouped[1..].as_chunks_mut::<BLOCK>().0 else { unreachable!() };
                for (at, value) in row.iter().enumerate() {
                    [first[at], second[at], third[at], fourth[at]] = value.to_be_bytes();
                }
                out.extend(grouped[1..].iter().zip(&grouped).map(|(byte, before)| byte.wrapping_sub(*before)));
            }
        },
    );
    out
}
