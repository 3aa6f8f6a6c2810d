//! A rectangle of an image, as an image.

use super::source::{Info, Pixels, Source};
use crate::{Error, Rect, Result};

/// Part of a [`Source`]. Pixels outside the part are invalid, as if the file had been cut.
pub struct Cropped<S> {
    source: S,
    info: Info,
    part: Rect,
}

impl<S: Source> Cropped<S> {
    /// The pixels of `source` that lie in `rect`.
    pub fn new(source: S, rect: Rect) -> Result<Self> {
        let mut info = source.info().clone();
        let outside = || Error::input(format!("{}: the region lies outside the image", info.name));
        let part = rect.intersect(&info.rect()).ok_or_else(outside)?;
        (info.height, info.width) = (part.height, part.width);
        info.georef = info.georef.regridded([part.left as f64, part.top as f64], [1.0; 2]);
        Ok(Self { source, info, part })
    }
}

impl<S: Source> Source for Cropped<S> {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&self, rect: Rect) -> Result<Pixels> {
        let mut pixels =
            self.source.read(Rect { top: rect.top + self.part.top, left: rect.left + self.part.left, ..rect })?;
        pixels.keep_inside(rect, self.info.rect());
        Ok(pixels)
    }

    fn set_cache(&self, bytes: usize) {
        self.source.set_cache(bytes);
    }

    fn least_cache(&self, rows: usize) -> usize {
        self.source.least_cache(rows)
    }
}
