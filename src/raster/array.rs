//! An image that is already in memory.

use ndarray::{Array2, CowArray, Ix2, Ix3, s};

use super::bands::BandMetadata;
use super::sample::{Held, Sample};
use super::source::{Info, Pixels, Source, check_size};
use super::survey::{BandCoverage, collar_warning, empty_warning, find_collars};
use super::validity::is_decisive;
use crate::geo::Georef;
use crate::{Error, Rect, Result};

/// A [`Source`] over an owned or borrowed array of bands by rows by columns, with any strides.
pub struct ArraySource<'a, T> {
    info: Info,
    samples: CowArray<'a, T, Ix3>,
    valid: Option<CowArray<'a, u8, Ix2>>,
    nodata: Option<f64>,
    collars: Vec<f64>,
}

impl<'a, T: Sample> ArraySource<'a, T> {
    /// Takes an array or a view. Messages call it `name`.
    pub fn new(name: &str, samples: impl Into<CowArray<'a, T, Ix3>>) -> Result<Self> {
        let samples = samples.into();
        let (bands, height, width) = samples.dim();
        check_size(height, width, bands).map_err(|cause| Error::in_file(name, cause))?;
        let (name, georef) = (name.to_owned(), Georef::default());
        let band_metadata = vec![BandMetadata::default(); bands];
        let info = Info {
            name,
            height,
            width,
            bands,
            band_metadata,
            sample_type: T::TYPE,
            georef,
            block: (1, 1),
            warnings: Vec::new(),
        };
        Ok(Self { info, samples, valid: None, nodata: None, collars: Vec::new() })
    }

    /// Makes the pixels invalid where `valid` is 0.
    pub fn with_valid(self, valid: impl Into<CowArray<'a, u8, Ix2>>) -> Result<Self> {
        let (valid, Info { name, height, width, .. }) = (valid.into(), &self.info);
        let (rows, columns) = valid.dim();
        if (rows, columns) != (*height, *width) {
            return Err(Error::in_file(
                name,
                format!("it is {width} x {height} pixels, but its mask is {columns} x {rows}"),
            ));
        }
        Ok(Self { valid: Some(valid), ..self })
    }

    /// Declares a nodata value, which applies as it does in a file.
    pub fn with_nodata(self, nodata: Option<f64>) -> Self {
        Self { nodata, ..self }
    }

    /// Names its first bands, and gives them a scale and an offset.
    pub fn with_band_metadata(mut self, bands: impl IntoIterator<Item = BandMetadata>) -> Self {
        self.info.band_metadata.iter_mut().zip(bands).for_each(|(own, band)| *own = band);
        self
    }

    /// Samples it as [`Image::open`](super::Image::open) samples a file. Bands that hold only nodata are marked as
    /// empty, and a flat black or white collar becomes nodata unless `keep_collar` is set or it has a nodata value.
    pub fn surveyed(mut self, keep_collar: bool) -> Result<Self> {
        let nodata = Vec::from_iter(self.nodata.filter(|&nodata| is_decisive(nodata, T::TYPE)));
        if self.info.bands > 1 && !(T::TYPE.is_integer() && nodata.is_empty()) {
            let mut coverage = BandCoverage::new(self.info.bands);
            let bands = Vec::from_iter((0..self.info.bands).map(|band| (band, nodata.clone())));
            coverage.add(self.info.rect(), T::TYPE, &bands, |rect| Ok(self.read_stored(rect)))?;
            coverage.empty().into_iter().for_each(|band| self.info.band_metadata[band].is_empty = true);
            self.info.warnings.extend(empty_warning(&self.info.name, &coverage.empty()));
        }
        if !keep_collar && self.nodata.is_none() {
            let collars = find_collars(&self)?;
            return Ok(self.with_collars(collars));
        }
        Ok(self)
    }

    /// Makes the pixels invalid whose bands all hold one of these values. For a part of a larger image, they come from
    /// [`find_collars`] on the whole.
    pub fn with_collars(mut self, collars: Vec<f64>) -> Self {
        self.info.warnings.extend(collars.iter().map(|&collar| collar_warning(&self.info.name, collar)));
        Self { collars, ..self }
    }

    /// Sets its georeferencing.
    pub fn with_georef(mut self, georef: Georef) -> Self {
        self.info.georef = georef;
        self
    }

    /// The samples and the mask, with no nodata applied.
    fn read_stored(&self, rect: Rect) -> Pixels {
        let from = rect.intersect(&self.info.rect());
        let (from, to) = from.map(|from| (from, from.within(&rect))).unwrap_or_default();
        let mut samples = crate::buffers::filled((self.info.bands, rect.height, rect.width), T::Held::default());
        let window = self.samples.slice(s![.., from.rows(), from.cols()]);
        samples.slice_mut(s![.., to.rows(), to.cols()]).zip_mut_with(&window, |to, from| *to = from.hold());
        let mut pixels = Pixels::bounded(Held::wrap(samples), rect, self.info.rect());
        if let Some(valid) = &self.valid {
            let (mut keep, window) =
                (Array2::zeros((rect.height, rect.width)), valid.slice(s![from.rows(), from.cols()]));
            keep.slice_mut(s![to.rows(), to.cols()]).zip_mut_with(&window, |to, &from| *to = u8::from(from != 0));
            pixels.keep(keep);
        }
        pixels
    }
}

impl<T: Sample> Source for ArraySource<'_, T> {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&self, rect: Rect) -> Result<Pixels> {
        let (mut pixels, empty) = (self.read_stored(rect), self.info.empty_bands());
        pixels.drop_nodata(&vec![self.nodata; self.info.bands], T::TYPE, &empty);
        self.collars.iter().for_each(|&collar| pixels.drop_value(collar, T::TYPE, &empty));
        if !T::TYPE.is_integer() {
            pixels.drop_non_finite(&empty);
        }
        Ok(pixels)
    }
}
