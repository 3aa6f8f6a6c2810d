//! Some of an image's bands, as an image.

use ndarray::Axis;

use super::bands::{BandMetadata, BandOrigin};
use super::sample::with_array;
use super::source::{Info, Pixels, Source};
use crate::{Rect, Result};

/// A [`Source`] with some of its bands, in any order. Taking all of them in their own order costs nothing.
pub struct SelectedBands<S> {
    source: S,
    info: Info,
    bands: Vec<usize>,
    /// A band of `source` whose zeros make pixels invalid.
    alpha: Option<usize>,
}

impl<S: Source> SelectedBands<S> {
    /// The `bands` of `source`, counted from 0.
    ///
    /// # Panics
    /// If `source` lacks one of them.
    pub fn new(source: S, bands: Vec<usize>) -> Self {
        let whole = source.info();
        let band_metadata = bands.iter().map(|&band| whole.band_metadata[band].clone()).collect();
        let info = Info { bands: bands.len(), band_metadata, ..whole.clone() };
        Self { source, info, bands, alpha: None }
    }

    /// The bands of `source` that are not [empty](BandMetadata::is_empty).
    pub fn non_empty(source: S) -> Self {
        Self::matching(source, |band| !band.is_empty)
    }

    /// The bands as the file tags them, which is what models of format 1 take: those of its first page, with any band
    /// that is tagged as alpha used as a mask.
    pub fn as_tagged(source: S) -> Self {
        let alpha = source.info().band_metadata.iter().position(|band| band.origin == BandOrigin::Alpha);
        Self { alpha, ..Self::matching(source, |band| band.origin == BandOrigin::Band) }
    }

    fn matching(source: S, wanted: impl Fn(&BandMetadata) -> bool) -> Self {
        let bands = (0..).zip(&source.info().band_metadata).filter(|(_, band)| wanted(band));
        let bands = bands.map(|(index, _)| index).collect();
        Self::new(source, bands)
    }
}

impl<S: Source> Source for SelectedBands<S> {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&self, rect: Rect) -> Result<Pixels> {
        let mut pixels = self.source.read(rect)?;
        if let Some(alpha) = self.alpha {
            pixels.apply_alpha(alpha);
        }
        if !self.bands.iter().copied().eq(0..self.source.info().bands) {
            with_array!(&mut pixels.samples, array => {
                *array = array.select(Axis(0), &self.bands).as_standard_layout().into_owned();
            });
        }
        Ok(pixels)
    }

    fn set_cache(&self, bytes: usize) {
        self.source.set_cache(bytes);
    }

    fn least_cache(&self, rows: usize) -> usize {
        self.source.least_cache(rows)
    }
}
