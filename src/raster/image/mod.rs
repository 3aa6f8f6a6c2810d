//! An image in one file or many: its stored bands, and what they mean.

mod open;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use ndarray::Array3;

use super::read::blocks::Blocks;
use super::read::cache::Cache;
use super::read::description::Description;
use super::read::mosaic::Mosaic;
use super::sample::{Held, flat, flat_mut, with_array};
use super::source::{Info, Pixels, Samples, Source};
use super::validity::non_zero;
use crate::{Rect, Result};

/// How to read an [`Image`].
#[derive(Clone, Copy, Debug, Default)]
pub struct OpenOptions {
    /// Pixels with this value in every band are invalid, as well as those that the file declares so.
    pub nodata: Option<f64>,
    /// For labels and classes: a palette's indices are read and not its colours, and pixels that equal the file's
    /// [`nodata`](Image::nodata) stay valid, for the caller to judge. Transparency and masks still apply.
    pub stored: bool,
}

/// A TIFF, PNG or JPEG file, a VRT, or several files on one grid.
pub struct Image {
    info: Info,
    storage: Storage,
    description: Description,
    options: OpenOptions,
    files: Vec<PathBuf>,
    cache: Arc<Cache>,
}

enum Storage {
    File { bands: Box<Blocks>, mask: Option<Box<Blocks>> },
    Mosaic(Box<Mosaic>),
}

impl Image {
    /// Every file that it reads: pieces, masks and sidecars too.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The colour of each stored value, if it has a palette.
    pub fn palette(&self) -> Option<Vec<[u8; 3]>> {
        Some(self.description.palette.as_ref()?.iter().map(|&[red, green, blue, _]| [red, green, blue]).collect())
    }

    /// The stored value that the file declares as nodata.
    pub fn nodata(&self) -> Option<f64> {
        self.description.nodata.first().copied().filter(|_| !self.has_colour_key())
    }

    /// Whether one colour is see-through, as in a PNG, and no single value can stand for it.
    fn has_colour_key(&self) -> bool {
        self.description.is_colour_key || self.description.nodata.array_windows().any(|[a, b]| a.total_cmp(b).is_ne())
    }

    /// The names that the file or its `.aux.xml` gives to stored values.
    pub fn class_names(&self) -> &BTreeMap<i64, String> {
        &self.description.class_names
    }

    /// The palette, if it is to be applied.
    fn colours(&self) -> Option<&[[u8; 4]]> {
        self.description.palette.as_deref().filter(|_| !self.options.stored)
    }
}

impl Source for Image {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&self, rect: Rect) -> Result<Pixels> {
        let (mut pixels, stored_type) = match &self.storage {
            Storage::File { bands, mask } => {
                let mut pixels = Pixels::bounded(bands.read(rect)?, rect, self.info.rect());
                if let Some(mask) = mask {
                    pixels.keep(non_zero(&mask.read(rect)?));
                }
                (pixels, bands.layout.sample_type)
            }
            Storage::Mosaic(mosaic) => (mosaic.read(rect)?, mosaic.info.sample_type),
        };
        if let Some(alpha) = self.description.alpha {
            pixels.take_alpha(alpha);
        }
        if !self.options.stored || self.has_colour_key() {
            pixels.drop_nodata(&self.description.nodata, stored_type);
        }
        if let Some(palette) = self.colours() {
            pixels.samples = Samples::U8(with_array!(&pixels.samples, indices => look_up(indices, palette)));
            pixels.take_alpha(3);
        } else if let Some(palette) = &self.description.palette {
            // GDAL makes the nodata entry see-through too, and that one is the caller's to judge.
            let see_through = (0..).map(f64::from).zip(palette).filter(|(_, [.., alpha])| *alpha == 0);
            for (index, _) in see_through.filter(|(index, _)| Some(*index) != self.nodata()) {
                pixels.drop_nodata(&[index], stored_type);
            }
        }
        pixels.drop_nodata(self.options.nodata.as_slice(), self.info.sample_type);
        if !stored_type.is_integer() {
            pixels.drop_non_finite();
        }
        Ok(pixels)
    }

    fn set_cache(&self, bytes: usize) {
        self.cache.set_capacity(bytes);
    }

    fn least_cache(&self, rows: usize) -> usize {
        match &self.storage {
            Storage::File { bands, mask } => {
                bands.least_cache(rows) + mask.as_ref().map_or(0, |mask| mask.least_cache(rows))
            }
            Storage::Mosaic(mosaic) => mosaic.least_cache(rows),
        }
    }
}

/// Red, green, blue and alpha bands. An index past the palette is see-through.
fn look_up<T: Held>(indices: &Array3<T>, palette: &[[u8; 4]]) -> Array3<u8> {
    let (_, height, width) = indices.dim();
    let colour = |&index: &T| palette.get(index.into() as usize).copied().unwrap_or_default();
    let colours: Vec<[u8; 4]> = flat(indices).iter().map(colour).collect();
    let mut bands = Array3::zeros((4, height, width));
    for (channel, band) in flat_mut(&mut bands).chunks_mut(colours.len().max(1)).enumerate() {
        band.iter_mut().zip(&colours).for_each(|(value, colour)| *value = colour[channel]);
    }
    bands
}
