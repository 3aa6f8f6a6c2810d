//! What the rest of the engine sees of an image.

use ndarray::{Array2, Array3};
use serde::{Deserialize, Serialize};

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
    /// The type of every band.
    pub sample_type: SampleType,
    /// Its place on the ground.
    pub georef: Georef,
    /// The rows and columns of the pieces that it is decoded in.
    pub block: (usize, usize),
}

impl Info {
    /// The whole image.
    pub fn rect(&self) -> Rect {
        Rect::of_size(self.height, self.width)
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
}
