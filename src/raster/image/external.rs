//! Rasters that another library reads, such as the GDAL behind Python's rasterio.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use ndarray::{Array3, s};

use super::dataset::{Dataset, Storage};
use crate::raster::read::description::Description;
use crate::raster::sample::{Held, with_array};
use crate::raster::source::{Info, SampleType, Samples, check_size};
use crate::{Error, Rect, Result};

/// Gives the samples of a window that lies inside a raster, in standard layout. Many threads may call it at once.
pub type ReadWindow = Arc<dyn Fn(Rect) -> Result<Samples> + Send + Sync>;

/// One of the rasters that an [`Image`](super::Image) is made of.
#[derive(Clone)]
pub enum ImagePart {
    /// A file that texseg reads.
    File(PathBuf),
    /// A raster that the caller reads.
    External(Arc<External>),
}

/// A raster that is read through a function. Its nodata, alpha, palette and collar are treated as a file's are.
pub struct External {
    /// Its bands as they are stored, including any alpha.
    pub info: Info,
    /// Each band's nodata.
    pub nodata: Vec<Option<f64>>,
    /// The band that is tagged as alpha.
    pub alpha: Option<usize>,
    /// Red, green, blue and alpha for each value.
    pub palette: Option<Vec<[u8; 4]>>,
    /// The names of stored values.
    pub class_names: BTreeMap<i64, String>,
    /// The local files behind it, which no output may replace.
    pub files: Vec<PathBuf>,
    /// Reads all its bands.
    pub read: ReadWindow,
    /// Reads its mask, if it has one: one band that is 0 where pixels are invalid.
    pub read_mask: Option<ReadWindow>,
}

impl External {
    pub(super) fn dataset(self: &Arc<Self>) -> Result<Dataset> {
        let Info { name, height, width, bands, band_metadata, georef, .. } = &self.info;
        check_size(*height, *width, *bands).map_err(|cause| Error::in_file(name, cause))?;
        let description = Description {
            georef: georef.clone(),
            band_nodata: self.nodata.iter().enumerate().filter_map(|(band, value)| Some((band, (*value)?))).collect(),
            palette: self.palette.clone(),
            alpha: self.alpha,
            bands: band_metadata.iter().cloned().enumerate().collect(),
            class_names: self.class_names.clone(),
            ..Description::default()
        };
        Ok(Dataset::new(name.clone(), Storage::External(Arc::clone(self)), description))
    }

    /// The samples of any window, with zeros outside the raster.
    pub(super) fn samples(&self, rect: Rect) -> Result<Samples> {
        self.padded(&self.read, rect, self.info.bands, self.info.sample_type)
    }

    /// Likewise for its mask.
    pub(super) fn mask(&self, rect: Rect) -> Result<Option<Samples>> {
        self.read_mask.as_ref().map(|read| self.padded(read, rect, 1, SampleType::U8)).transpose()
    }

    fn padded(&self, read: &ReadWindow, rect: Rect, bands: usize, sample_type: SampleType) -> Result<Samples> {
        fn pad<T: Held>(array: &mut Array3<T>, rect: Rect, part: Rect) {
            let mut padded = Array3::default((array.dim().0, rect.height, rect.width));
            padded.slice_mut(s![.., part.rows(), part.cols()]).assign(array);
            *array = padded;
        }
        let Some(inside) = rect.intersect(&self.info.rect()) else {
            return Ok(Samples::zeros(sample_type, (bands, rect.height, rect.width)));
        };
        let mut samples = read(inside)?.converted(sample_type);
        if samples.dim() != (bands, inside.height, inside.width) {
            return Err(Error::in_file(&self.info.name, "its reader gave a window of another size than was asked for"));
        }
        if inside != rect {
            with_array!(&mut samples, array => pad(array, rect, inside.within(&rect)));
        }
        Ok(samples)
    }
}
