//! Images from Python: files, open datasets, or arrays that are read in place.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::ndarray::{ArrayView2, ArrayView3, CowArray};
use numpy::{PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;
use texseg::geo::{Affine, Crs, Georef};
use texseg::raster::{ArraySource, BandMetadata, Image, ImagePart, Info, OpenOptions, Pixels, Sample, Source};
use texseg::{Rect, Result};

use crate::dataset::Windowed;
use crate::engine::exception;

/// A band's name, scale and offset.
pub type Band = (Option<String>, f64, f64);

pub fn band_metadata(bands: &[Band]) -> impl Iterator<Item = BandMetadata> {
    bands.iter().cloned().map(|(name, scale, offset)| BandMetadata { name, scale, offset, ..BandMetadata::default() })
}

/// The fields of `texseg._job.Place`.
#[derive(FromPyObject)]
pub struct Place {
    transform: Option<[f64; 6]>,
    control_points: Vec<[f64; 6]>,
    crs: Option<String>,
}

impl Place {
    pub fn georef(&self) -> Result<Georef> {
        let crs = self.crs.as_deref().map(Crs::parse).transpose()?;
        Ok(Georef { transform: self.transform.map(Affine), crs, control_points: self.control_points.clone() })
    }
}

#[derive(FromPyObject)]
#[expect(clippy::large_enum_variant, reason = "there is one for each argument, and pyo3 cannot extract a Box")]
pub enum Part<'py> {
    File(PathBuf),
    Dataset(Windowed<'py>),
}

impl Part<'_> {
    pub fn path(&self) -> Option<&PathBuf> {
        if let Self::File(path) = self { Some(path) } else { None }
    }

    pub fn for_library(&self) -> Result<ImagePart> {
        Ok(match self {
            Self::File(path) => ImagePart::File(path.clone()),
            Self::Dataset(dataset) => ImagePart::External(Arc::new(dataset.external()?)),
        })
    }
}

/// The fields of `texseg._job.Raster`.
#[derive(FromPyObject)]
pub struct Raster<'py> {
    pub parts: Vec<Part<'py>>,
    pub nodata: Option<f64>,
    keep_collar: bool,
    /// For a chunk of a larger image: the values of that image's collars.
    collars: Vec<f64>,
    stack: bool,
    samples: Option<Samples<'py>>,
    valid: Option<PyReadonlyArray2<'py, u8>>,
    place: Place,
    name: String,
    /// The name, scale and offset of each band, or of none.
    bands: Vec<Band>,
    /// For a chunk of a larger image: its first row and column there, and that image's rows and columns.
    chunk: Option<(isize, isize, usize, usize)>,
}

macro_rules! samples {
    ($($variant:ident $type:ty),*) => {
        #[derive(FromPyObject)]
        enum Samples<'py> {
            $($variant(PyReadonlyArray3<'py, $type>)),*
        }

        impl Raster<'_> {
            fn array(&self) -> Option<Result<Box<dyn Source + '_>>> {
                Some(match self.samples.as_ref()? {
                    $(Samples::$variant(samples) => self.source(samples.as_array().into(), self.valid().map(Into::into), true)),*
                })
            }

            /// A copy of its array, since labels must own their data. Nodata pixels are left valid: the labels' legend
            /// decides what they mean.
            pub fn copied(&self) -> Option<Result<Box<dyn Source>>> {
                let valid = self.valid().map(|valid| valid.to_owned().into());
                Some(match self.samples.as_ref()? {
                    $(Samples::$variant(samples) => self.source(ArrayView3::to_owned(&samples.as_array()).into(), valid, false)),*
                })
            }
        }
    };
}
samples!(U8 u8, U16 u16, F32 f32, F64 f64, I8 i8, I16 i16, U32 u32, I32 i32, U64 u64, I64 i64);

impl Raster<'_> {
    /// Its pixels, and the files that they come from.
    pub fn open(&self) -> Result<(Box<dyn Source + '_>, Vec<PathBuf>)> {
        if let Some(array) = self.array() {
            return Ok((array?, Vec::new()));
        }
        let parts = self.parts.iter().map(Part::for_library).collect::<Result<Vec<_>>>()?;
        let image = Image::of_parts(&parts, &self.options())?;
        let files = image.files().to_vec();
        Ok((Box::new(image), files))
    }

    pub fn options(&self) -> OpenOptions {
        OpenOptions { nodata: self.nodata, keep_collar: self.keep_collar, stack: self.stack, stored: false }
    }

    fn valid(&self) -> Option<ArrayView2<'_, u8>> {
        self.valid.as_ref().map(PyReadonlyArray2::as_array)
    }

    fn source<'a, T: Sample>(
        &self,
        samples: CowArray<'a, T, numpy::Ix3>,
        valid: Option<CowArray<'a, u8, numpy::Ix2>>,
        is_imagery: bool,
    ) -> Result<Box<dyn Source + 'a>> {
        let georef = self.place.georef()?;
        let source =
            ArraySource::new(&self.name, samples)?.with_nodata(self.nodata.filter(|_| is_imagery)).with_georef(georef);
        let source = source.with_band_metadata(band_metadata(&self.bands));
        let source = if let Some(valid) = valid { source.with_valid(valid)? } else { source };
        Ok(match self.chunk {
            None if is_imagery => Box::new(source.surveyed(self.keep_collar)?),
            None => Box::new(source),
            Some((top, left, height, width)) => {
                let source = source.with_collars(self.collars.clone());
                Box::new(Chunk { info: Info { height, width, ..source.info().clone() }, source, top, left })
            }
        })
    }
}

/// The values of an image's flat black or white collars.
#[pyfunction]
pub fn find_collars(image: Raster) -> PyResult<Vec<f64>> {
    image.open().and_then(|(image, _)| texseg::raster::find_collars(&image)).map_err(exception)
}

/// A large image of which only one Dask chunk is in memory.
struct Chunk<S> {
    source: S,
    info: Info,
    top: isize,
    left: isize,
}

impl<S: Source> Source for Chunk<S> {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&self, rect: Rect) -> Result<Pixels> {
        self.source.read(Rect { top: rect.top - self.top, left: rect.left - self.left, ..rect })
    }
}
