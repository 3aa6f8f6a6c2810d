//! GDAL's virtual rasters, as far as they only lay out files: mosaics, crops and stacks of bands.

mod parse;

use std::sync::Arc;

pub use self::parse::open;
use super::dataset::{Dataset, Rules};
use super::pieces::{Canvas, Pieces, cache_for_four, widest_block};
use crate::raster::source::{Pixels, SampleType, Samples};
use crate::raster::validity::any_band_differs;
use crate::{Rect, Result};

pub struct Vrt {
    bands: Bands,
    mask: Option<Bands>,
    /// The files that its bands come from, each listed once.
    members: Vec<Arc<Dataset>>,
}

/// Bands that are painted from files, with later sources over earlier ones.
struct Bands {
    extent: Rect,
    sample_type: SampleType,
    /// What each band holds where nothing is painted.
    fill: Vec<f64>,
    /// The bands that are neither alpha nor palette indices.
    data: Vec<usize>,
    pieces: Pieces<Piece>,
}

/// The sources of all bands that take the same window of one file, which is then read only once.
struct Piece {
    file: Arc<Dataset>,
    /// The row and column, in the VRT, of the file's first pixel.
    origin: (isize, isize),
    /// Whether the file's invalid pixels are transparent.
    masked: bool,
    sources: Vec<BandSource>,
}

struct BandSource {
    from: Paint,
    to: usize,
    /// A value that is transparent in this band.
    nodata: Option<f64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Paint {
    /// One of the file's stored bands.
    Band(usize),
    /// 255 where the file is valid, and 0 elsewhere.
    Mask,
    Constant(f64),
}

impl Vrt {
    /// Its pixels, its bands, their type, and the widest block of its files.
    pub fn shape(&self) -> (Rect, usize, SampleType, (usize, usize)) {
        let block = widest_block(self.members.iter().map(|member| &member.stored));
        (self.bands.extent, self.bands.fill.len(), self.bands.sample_type, block)
    }

    pub fn members(&self) -> &[Arc<Dataset>] {
        &self.members
    }

    pub fn read(&self, rect: Rect, rules: &Rules) -> Result<Pixels> {
        self.bands.read(rect, rules)
    }

    pub fn read_mask(&self, rect: Rect, rules: &Rules) -> Result<Option<Samples>> {
        self.mask.as_ref().map(|mask| Ok(mask.read(rect, rules)?.samples)).transpose()
    }

    pub fn least_cache(&self, rows: usize) -> usize {
        // In a stack, each pixel comes from several files.
        let sources = self.bands.pieces.all.iter().map(|(_, piece)| piece.sources.len()).max().unwrap_or(1);
        let needs = || self.members.iter().map(|member| member.least_cache(rows));
        (cache_for_four(needs()) * self.bands.fill.len().div_ceil(sources)).min(needs().sum())
    }
}

impl Bands {
    fn read(&self, rect: Rect, rules: &Rules) -> Result<Pixels> {
        let parts = self.pieces.under(rect.intersect(&self.extent).unwrap_or_default());
        if let [(part, piece)] = parts[..]
            && part == rect
            && self.is_copy_of(piece)
        {
            return piece.read(rect, piece.masked, rules);
        }
        let mut samples = Samples::zeros(self.sample_type, (self.fill.len(), rect.height, rect.width));
        self.fill.iter().enumerate().for_each(|(band, &value)| samples.fill_band(band, value));
        let mut canvas = Canvas::new(samples);
        for (part, piece) in parts {
            self.paint(&mut canvas, part.within(&rect), piece, part, rules)?;
        }
        Ok(canvas.finish())
    }

    /// Whether painting `piece` on blank bands gives just the file's own stored bands.
    fn is_copy_of(&self, piece: &Piece) -> bool {
        let is_plain = |(band, source): (usize, &BandSource)| {
            (source.from, source.to) == (Paint::Band(band), band)
                && source.nodata.is_none_or(|nodata| nodata.total_cmp(&self.fill[band]).is_eq())
        };
        (piece.file.stored.bands, piece.file.stored.sample_type) == (self.fill.len(), self.sample_type)
            && piece.sources.len() == self.fill.len()
            && piece.sources.iter().enumerate().all(is_plain)
    }

    fn paint(&self, canvas: &mut Canvas, place: Rect, piece: &Piece, rect: Rect, rules: &Rules) -> Result<()> {
        let paints_mask = piece.sources.iter().any(|source| source.from == Paint::Mask);
        let mut pixels = piece.read(rect, piece.masked || paints_mask, rules)?;
        let own_type = piece.file.stored.sample_type;
        // A collar must not hide the piece below. Only a piece that gives all the data bands can be told to be collar.
        let band_for = |&band: &usize| match piece.sources.iter().find(|source| source.to == band)?.from {
            Paint::Band(from) => Some(from),
            _ => None,
        };
        let data = self.data.iter().map(band_for).collect::<Option<Vec<_>>>().unwrap_or_default();
        for &value in rules.collars.iter().chain(&rules.nodata) {
            pixels.keep(any_band_differs(&pixels.samples, data.iter().map(|&band| (band, value)), own_type));
        }
        let samples = pixels.samples.converted(self.sample_type);
        for source in &piece.sources {
            let flat = |value: f64| {
                let mut band = Samples::zeros(self.sample_type, (1, rect.height, rect.width));
                band.fill_band(0, value);
                band
            };
            match source.from {
                Paint::Band(band) => {
                    let mut valid = source.nodata.and_then(|nodata| samples.differs_from(band, nodata, own_type));
                    valid.iter_mut().zip(&pixels.valid).for_each(|(valid, covered)| *valid &= covered);
                    canvas.paste(place, source.to, (&samples, band), valid.as_ref().or(pixels.valid.as_ref()));
                }
                Paint::Mask => canvas.paste(place, source.to, (&flat(255.0), 0), pixels.valid.as_ref()),
                Paint::Constant(value) => canvas.paste(place, source.to, (&flat(value), 0), pixels.valid.as_ref()),
            }
        }
        Ok(())
    }
}

impl Piece {
    /// The file's stored bands under `rect` of the VRT.
    fn read(&self, rect: Rect, masked: bool, rules: &Rules) -> Result<Pixels> {
        let rect = Rect { top: rect.top - self.origin.0, left: rect.left - self.origin.1, ..rect };
        let mut pixels = self.file.read_stored(rect, rules)?;
        if masked {
            let band = |source: &BandSource| if let Paint::Band(band) = source.from { Some(band) } else { None };
            let used = Vec::from_iter(self.sources.iter().filter_map(band));
            let bands = if used.is_empty() { self.file.data_bands(rules) } else { used };
            self.file.apply_mask(&mut pixels, rect, &bands, rules)?;
        }
        Ok(pixels)
    }
}
