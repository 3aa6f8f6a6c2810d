//! The stated limits. Input past one of them is refused before anything is allocated.

use std::ops::RangeInclusive;

use crate::{Error, Message, Result};

/// Pixels along one side of an image.
pub const IMAGE_SIDE: usize = 10_000_000;
/// Pixels in an image.
pub const IMAGE_PIXELS: u64 = 1 << 40;
/// Bands in an image.
pub const BANDS: usize = 512;
/// Classes in a model or a set of labels, so that an index and [`NO_CLASS`](crate::NO_CLASS) fit a byte.
pub const CLASSES: usize = 254;
/// The side of a texture or smoothing window.
pub const WINDOW: RangeInclusive<usize> = 2..=255;
/// Grey levels.
pub const LEVELS: RangeInclusive<usize> = 2..=64;
/// Distances in one texture.
pub const DISTANCES: usize = 8;
/// The step between the pixels whose features are exported.
pub const STEP: usize = 4096;
/// Features of one pixel.
pub const FEATURES: usize = 20_000;
/// Units in one hidden layer.
pub const HIDDEN_UNITS: usize = 256;
/// Bytes in a model file.
pub const MODEL_BYTES: u64 = 256 << 20;
/// Vertices in a vector layer.
pub const VERTICES: usize = 50_000_000;
/// Fields in a vector layer. SQLite takes 2,000 columns, and a GeoPackage needs two for itself.
pub const FIELDS: usize = 1_998;
/// Bytes in a GeoJSON or CSV file, or in one part of a shapefile.
pub const LAYER_BYTES: u64 = 2 << 30;
/// The size of a network's weight. Sums of these through three layers stay finite.
pub const WEIGHT: f32 = 1e10;
/// The factor by which an image can be averaged down along one axis.
pub const AVERAGING: f64 = 2000.0;
/// Bytes in a part of an image that can only be decoded whole, such as a tile or an interlaced PNG.
pub const BLOCK_BYTES: usize = 2 << 30;
/// Strips or tiles in one raster, read or written.
pub const BLOCKS: usize = 1 << 25;
/// Bytes in a QGIS style file. A larger one is not read.
pub const STYLE_BYTES: u64 = 16 << 20;
/// Bytes in a VRT, a world file or an `.aux.xml`.
pub const SIDECAR_BYTES: u64 = 256 << 20;
/// VRTs inside one another.
pub const VRT_DEPTH: usize = 8;
/// Planes of levels, or distributions over them, in a default model.
pub const PLANES: usize = 2 * BANDS;
/// Places that `suggest` gives.
pub const PLACES: usize = 1000;
/// Worker threads.
pub const THREADS: usize = 1024;
/// The highest compression ratio that Deflate can reach, so a file that claims more is damaged.
pub(crate) const DEFLATE_RATIO: u64 = 1032;

/// Refuses a number outside its limits, and states them.
pub(crate) fn within(what: impl Into<Message>, value: usize, limits: RangeInclusive<usize>) -> Result<()> {
    if limits.contains(&value) {
        return Ok(());
    }
    Err(Error::OutOfRange { what: what.into(), value, limits })
}
