//! What the rest of the engine sees of an image.

use ndarray::{Array2, Array3};
use serde::{Deserialize, Serialize};

use super::bands::BandMetadata;
use crate::geo::Georef;
use crate::{Rect, Result};

/// The type of a sample as its file stores it. Depths in between count as the next one up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum SampleType {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F32,
    F64,
}

impl SampleType {
    /// Whether samples are whole numbers.
    pub fn is_integer(self) -> bool {
        !matches!(self, Self::F32 | Self::F64)
    }

    /// The bytes in one stored sample.
    pub fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }
}

/// Bands by rows by columns, in standard layout and in a type that holds the file's values exactly.
#[derive(Clone, Debug, PartialEq)]
pub enum Samples {
    /// For `U8`.
    U8(Array3<u8>),
    /// For `U16`.
    U16(Array3<u16>),
    /// For `I8`, `I16` and `F32`.
    F32(Array3<f32>),
    /// For the rest.
    F64(Array3<f64>),
}

/// A rectangle of an image.
#[derive(Clone, Debug, PartialEq)]
pub struct Pixels {
    /// The data bands: no alpha, and a palette as its colours. An invalid pixel's samples mean nothing.
    pub samples: Samples,
    /// 1 where a pixel is valid and 0 where not. `None` when all are.
    pub valid: Option<Array2<u8>>,
}

/// What is known of an image before any pixel is read.
#[derive(Clone, Debug)]
pub struct Info {
    /// What messages call it: usually its path.
    pub name: String,
    /// Rows.
    pub height: usize,
    /// Columns.
    pub width: usize,
    /// Data bands, as in [`Pixels::samples`].
    pub bands: usize,
    /// The name, scale and offset of each of them.
    pub band_metadata: Vec<BandMetadata>,
    /// The type of every band.
    pub sample_type: SampleType,
    /// Its place on the ground.
    pub georef: Georef,
    /// The rows and columns of the pieces that it is decoded in: 1 by 1 when any window can be read by itself.
    pub block: (usize, usize),
}

impl Info {
    /// The bytes that a pixel's samples take once read.
    pub(crate) fn pixel_bytes(&self) -> usize {
        use SampleType::{F32, I8, I16, U8, U16};
        self.bands
            * match self.sample_type {
                U8 => 1,
                U16 => 2,
                I8 | I16 | F32 => 4,
                _ => 8,
            }
    }

    /// The whole image.
    pub fn rect(&self) -> Rect {
        Rect::of_size(self.height, self.width)
    }
}

/// Says why an image of this size is refused, if it is.
pub(super) fn check_size(height: usize, width: usize, bands: usize) -> Result<(), String> {
    use crate::limits::{BANDS, IMAGE_PIXELS, IMAGE_SIDE};
    if height == 0 || width == 0 || bands == 0 {
        Err(format!("it is empty: {width} x {height} pixels in {bands} bands"))
    } else if height.max(width) > IMAGE_SIDE || height as u64 * width as u64 > IMAGE_PIXELS {
        Err(format!("{width} x {height} pixels are over the limit of {IMAGE_SIDE} a side and {IMAGE_PIXELS} in all"))
    } else if bands > BANDS {
        Err(format!("{bands} bands are over the limit of {BANDS}"))
    } else {
        Ok(())
    }
}

/// An image that many threads can read windows of.
pub trait Source: Send + Sync {
    /// Its size, type and place.
    fn info(&self) -> &Info;

    /// Reads `rect`. Pixels outside the image are invalid.
    fn read(&self, rect: Rect) -> Result<Pixels>;

    /// Lets it keep up to `bytes` of decoded blocks between reads.
    fn set_cache(&self, _bytes: usize) {}

    /// The least memory that reading windows `rows` high needs. It is large only for files that cannot be entered in
    /// the middle, such as a PNG, which would otherwise be decoded again from the top for every window.
    fn least_cache(&self, _rows: usize) -> usize {
        0
    }
}

macro_rules! source_behind {
    ($($pointer:ty),*) => {$(
        impl<S: Source + ?Sized> Source for $pointer {
            fn info(&self) -> &Info {
                (**self).info()
            }
            fn read(&self, rect: Rect) -> Result<Pixels> {
                (**self).read(rect)
            }
            fn set_cache(&self, bytes: usize) {
                (**self).set_cache(bytes);
            }
            fn least_cache(&self, rows: usize) -> usize {
                (**self).least_cache(rows)
            }
        }
    )*};
}
source_behind!(&S, Box<S>, std::sync::Arc<S>);
