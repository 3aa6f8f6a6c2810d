//! The [`Source`] trait, through which the rest of the engine reads any image, and the types that it returns.

use ndarray::{Array2, Array3};
use serde::{Deserialize, Serialize};

use super::bands::BandMetadata;
use crate::geo::Georef;
use crate::{Message, Rect, Result};

/// The type of a sample as its file stores it. Other bit depths take the next wider type, so 12 bits are `U16`.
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

    /// The smallest type that holds every value of this type and of `other`. For 64-bit integers, `F64` comes closest.
    pub(super) fn holding(self, other: Self) -> Self {
        use SampleType::{F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
        let holds = |wide: Self, narrow: Self| {
            let loses_sign = matches!(wide, U16 | U32 | U64) && matches!(narrow, I8 | I16 | I32);
            let loses_fractions = wide.is_integer() && !narrow.is_integer();
            wide == narrow || (wide.bytes() > narrow.bytes() && !loses_sign && !loses_fractions)
        };
        let mut types = [U8, I8, U16, I16, U32, I32, F32, U64, I64].into_iter();
        types.find(|&wide| holds(wide, self) && holds(wide, other)).unwrap_or(F64)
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
    /// For `F64` and for integers of 32 and 64 bits.
    F64(Array3<f64>),
}

/// A rectangle of an image.
#[derive(Clone, Debug, PartialEq)]
pub struct Pixels {
    /// The data bands: alpha is left out, and a palette is expanded to RGB. An invalid pixel's samples are undefined.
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
    /// Its georeferencing.
    pub georef: Georef,
    /// The height and width of the tiles or strips that it is decoded in, or 1 by 1 if it is not compressed.
    pub block: (usize, usize),
    /// What the user should know about how it is read, such as that its collar is taken as nodata. Jobs pass these on.
    pub warnings: Vec<Message>,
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

    /// The bands that hold only nodata.
    pub(super) fn empty_bands(&self) -> Vec<usize> {
        (0..self.bands).filter(|&band| self.band_metadata[band].is_empty).collect()
    }

    /// The whole image.
    pub fn rect(&self) -> Rect {
        Rect::of_size(self.height, self.width)
    }
}

/// Checks an image's size against the limits. The error is the reason to show the user.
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

    /// The smallest cache, in bytes, for reading windows that are `rows` high. It is large only for files that must be
    /// decoded from the top, such as a PNG. With a smaller cache those would be decoded again for every window.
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
