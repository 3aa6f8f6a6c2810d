//! An image in one file or in many.

mod band_names;
mod dataset;
mod external;
mod findings;
mod mosaic;
mod open;
mod overviews;
mod pieces;
mod stack;
mod vrt;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;

use self::dataset::{Dataset, Rules};
pub use self::external::{External, ImagePart, ReadWindow};
use super::read::cache::Cache;
use super::source::{Info, Pixels, Source};
use crate::{Rect, Result};

/// How to read an [`Image`].
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub struct OpenOptions {
    /// A nodata value that applies as well as any that the file declares. With it, no collar is looked for.
    pub nodata: Option<f64>,
    /// Reads a flat black or white collar as data. By default it is nodata, even if the file does not declare it.
    pub keep_collar: bool,
    /// Takes the files as the bands of one image, on the first file's grid, and not as the pieces of a mosaic.
    pub stack: bool,
    /// For labels and class maps. A palette's indices are read instead of its colours, and pixels that equal the file's
    /// [`nodata`](Image::nodata) stay valid, so that the caller can decide what they mean. Alpha and masks still apply.
    pub stored: bool,
}

impl OpenOptions {
    fn finds_collars(&self) -> bool {
        !self.keep_collar && !self.stored && self.nodata.is_none()
    }
}

/// A raster file or a VRT, or several of them as a mosaic or as a stack of bands.
pub struct Image {
    source: Box<dyn Source>,
    /// The first file, whose palette, nodata and class names are taken for the whole image.
    first: Arc<Dataset>,
    /// How that file is read, if it is the only one.
    rules: Option<Rules>,
    files: Vec<PathBuf>,
    cache: Arc<Cache>,
    info: Info,
}

impl Image {
    /// Every file that it reads, including the members of VRTs, masks and sidecars.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The colour of each stored value, if it has a palette.
    pub fn palette(&self) -> Option<Vec<[u8; 3]>> {
        Some(self.first.description.palette.as_ref()?.iter().map(|&[red, green, blue, _]| [red, green, blue]).collect())
    }

    /// The stored value that the file declares as nodata, unless its bands declare different ones.
    pub fn nodata(&self) -> Option<f64> {
        self.first.common_nodata()
    }

    /// The names that the file or its sidecars give to stored values.
    pub fn class_names(&self) -> &BTreeMap<i64, String> {
        &self.first.description.class_names
    }

    /// Whether its file has JPEG compression, which changes values.
    pub(crate) fn is_lossy(&self) -> bool {
        self.first.description.is_lossy
    }
}

impl Source for Image {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&self, rect: Rect) -> Result<Pixels> {
        self.source.read(rect)
    }

    fn set_cache(&self, bytes: usize) {
        self.cache.set_capacity(bytes);
    }

    fn least_cache(&self, rows: usize) -> usize {
        self.source.least_cache(rows) + self.cache.largest_workspace()
    }
}
