//! One file's stored bands (a dataset, in GDAL's terms), and the rules that turn them into data and validity.

use std::sync::Arc;

use ndarray::{Array2, Array3};

use super::external::External;
use super::vrt::Vrt;
use crate::raster::bands::{BandMetadata, BandOrigin};
use crate::raster::read::blocks::Blocks;
use crate::raster::read::description::Description;
use crate::raster::sample::{Held, flat, flat_mut, with_array};
use crate::raster::source::{Info, Pixels, SampleType, Samples, Source};
use crate::raster::validity::{any_band_differs, non_zero};
use crate::{Rect, Result};

/// A raster file, a VRT, or a raster that the caller reads.
pub struct Dataset {
    /// Its bands as they are stored, including alpha, and with a palette not applied.
    pub stored: Info,
    pub description: Description,
    pub storage: Storage,
}

pub enum Storage {
    /// Only a TIFF that keeps each band in a page of its own has more than one page.
    File {
        pages: Vec<Blocks>,
        mask: Option<Box<Blocks>>,
    },
    Vrt(Box<Vrt>),
    External(Arc<External>),
}

/// How to read all the files of an image. It is decided once, so that they are read alike.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// See [`OpenOptions::stored`](super::OpenOptions::stored).
    pub stored: bool,
    /// The user's nodata.
    pub nodata: Option<f64>,
    /// The values of collars that the files do not declare.
    pub collars: Vec<f64>,
    /// Whether a band that is tagged as alpha is data.
    pub alpha_is_data: bool,
    /// The data bands that hold nothing but nodata.
    pub empty: Vec<usize>,
}

impl Rules {
    /// Applies the nodata that no file declares.
    pub fn drop_undeclared(&self, pixels: &mut Pixels, sample_type: SampleType) {
        if self.nodata.is_some() {
            pixels.drop_nodata(&vec![self.nodata; pixels.samples.dim().0], sample_type, &self.empty);
        }
        self.collars.iter().for_each(|&collar| pixels.drop_value(collar, sample_type, &self.empty));
    }
}

impl Dataset {
    pub fn new(name: String, storage: Storage, mut description: Description) -> Self {
        let (rect, bands, sample_type, block) = match &storage {
            Storage::File { pages, .. } => {
                let layout = pages[0].layout;
                let rect = Rect::of_size(layout.height, layout.width);
                (rect, pages.len() * layout.bands(), layout.sample_type, pages[0].chunk())
            }
            Storage::Vrt(vrt) => vrt.shape(),
            Storage::External(own) => (own.info.rect(), own.info.bands, own.info.sample_type, own.info.block),
        };
        description.alpha = description.alpha.filter(|&alpha| alpha < bands && bands > 1);
        let is_one_band = bands - usize::from(description.alpha.is_some()) == 1;
        description.palette = description.palette.filter(|_| is_one_band && sample_type.is_integer());
        let stored = Info {
            name,
            height: rect.height,
            width: rect.width,
            bands,
            band_metadata: (0..bands).map(|band| description.bands.get(&band).cloned().unwrap_or_default()).collect(),
            sample_type,
            georef: description.georef.clone(),
            block,
            warnings: Vec::new(),
        };
        Self { stored, description, storage }
    }

    /// The stored band that is used as a mask.
    pub fn alpha(&self, rules: &Rules) -> Option<usize> {
        self.description.alpha.filter(|_| !rules.alpha_is_data || self.description.palette.is_some())
    }

    /// The stored bands that are data.
    pub fn data_bands(&self, rules: &Rules) -> Vec<usize> {
        (0..self.stored.bands).filter(|&band| Some(band) != self.alpha(rules)).collect()
    }

    /// The nodata value, if all the data bands that declare one agree.
    pub fn common_nodata(&self) -> Option<f64> {
        let mut values =
            self.data_bands(&Rules::default()).into_iter().filter_map(|band| self.description.nodata_of(band));
        values.next().filter(|first| values.all(|other| other.total_cmp(first).is_eq()))
    }

    /// Whether any of its pixels can only be reached by decoding all the rows above them.
    pub fn is_streamed(&self) -> bool {
        matches!(&self.storage, Storage::File { pages, .. } if pages[0].is_streamed())
    }

    /// Every stored band. Only the pixels that no file covers are invalid.
    pub fn read_stored(&self, rect: Rect, rules: &Rules) -> Result<Pixels> {
        match &self.storage {
            Storage::File { pages, .. } => {
                let pages = pages.iter().map(|page| page.read(rect)).collect::<Result<_>>()?;
                Ok(Pixels::bounded(Samples::concatenate(pages), rect, self.stored.rect()))
            }
            Storage::Vrt(vrt) => vrt.read(rect, rules),
            Storage::External(own) => Ok(Pixels::bounded(own.samples(rect)?, rect, self.stored.rect())),
        }
    }

    /// Where its mask band and its transparent colour leave `samples`, which are those of `rect`, valid.
    fn masks(&self, rect: Rect, samples: &Samples, rules: &Rules) -> Result<[Option<Array2<u8>>; 2]> {
        let mask = match &self.storage {
            Storage::File { mask, .. } => mask.as_ref().map(|mask| mask.read(rect)).transpose()?,
            Storage::Vrt(vrt) => vrt.read_mask(rect, rules)?,
            Storage::External(own) => own.mask(rect)?,
        };
        let key = self.description.colour_key.iter().copied().enumerate().take(self.stored.bands);
        Ok([mask.as_ref().and_then(non_zero), any_band_differs(samples, key, self.stored.sample_type)])
    }

    /// Applies GDAL's mask of these stored `bands` to pixels from [`read_stored`](Self::read_stored).
    pub fn apply_mask(&self, pixels: &mut Pixels, rect: Rect, bands: &[usize], rules: &Rules) -> Result<()> {
        self.masks(rect, &pixels.samples, rules)?.into_iter().for_each(|mask| pixels.keep(mask));
        self.alpha(rules).inspect(|&alpha| pixels.apply_alpha(alpha));
        let bands = bands.iter().filter(|&&band| Some(band) != self.description.alpha);
        let nodata: Option<Vec<_>> = bands.map(|&band| Some((band, self.description.nodata_of(band)?))).collect();
        pixels.keep(any_band_differs(&pixels.samples, nodata.unwrap_or_default(), self.stored.sample_type));
        Ok(())
    }

    pub fn least_cache(&self, rows: usize) -> usize {
        match &self.storage {
            Storage::File { pages, mask } => {
                pages.iter().chain(mask.as_deref()).map(|blocks| blocks.least_cache(rows)).sum()
            }
            Storage::Vrt(vrt) => vrt.least_cache(rows),
            Storage::External(_) => 0,
        }
    }
}

/// A [`Dataset`] under some [`Rules`]: its data bands, and which pixels are valid.
pub struct Interpreted {
    dataset: Arc<Dataset>,
    rules: Rules,
    info: Info,
    /// The declared nodata of each data band.
    nodata: Vec<Option<f64>>,
}

impl Interpreted {
    pub fn new(dataset: &Arc<Dataset>, rules: &Rules) -> Self {
        let (bands, mut info) = (dataset.data_bands(rules), dataset.stored.clone());
        let metadata = |(index, &band): (usize, &usize)| {
            let stored = info.band_metadata[band].clone();
            let origin = if Some(band) == dataset.description.alpha { BandOrigin::Alpha } else { stored.origin };
            BandMetadata { origin, is_empty: rules.empty.contains(&index), ..stored }
        };
        info.band_metadata = bands.iter().enumerate().map(metadata).collect();
        if dataset.description.palette.is_some() && !rules.stored {
            (info.band_metadata, info.sample_type) = (vec![BandMetadata::default(); 3], SampleType::U8);
        }
        info.bands = info.band_metadata.len();
        let nodata = bands.iter().map(|&band| dataset.description.nodata_of(band)).collect();
        let mut rules = rules.clone();
        rules.empty.retain(|&band| band < bands.len());
        Self { dataset: dataset.clone(), rules, info, nodata }
    }
}

impl Source for Interpreted {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&self, rect: Rect) -> Result<Pixels> {
        let Self { dataset, rules, .. } = self;
        let (mut pixels, stored_type) = (dataset.read_stored(rect, rules)?, dataset.stored.sample_type);
        dataset.masks(rect, &pixels.samples, rules)?.into_iter().for_each(|mask| pixels.keep(mask));
        dataset.alpha(rules).inspect(|&alpha| pixels.take_alpha(alpha));
        if !rules.stored || dataset.common_nodata().is_none() {
            pixels.drop_nodata(&self.nodata, stored_type, &rules.empty);
        }
        match &dataset.description.palette {
            None => {}
            Some(palette) if rules.stored => {
                // GDAL makes the nodata entry transparent too, but the caller decides what that one means.
                let transparent = (0..).map(f64::from).zip(palette).filter(|(_, [.., alpha])| *alpha == 0);
                for (index, _) in transparent.filter(|(index, _)| Some(*index) != self.nodata[0]) {
                    pixels.drop_value(index, stored_type, &[]);
                }
            }
            Some(palette) => {
                pixels.samples = Samples::U8(with_array!(&pixels.samples, indices => look_up(indices, palette)));
                pixels.take_alpha(3);
            }
        }
        rules.drop_undeclared(&mut pixels, self.info.sample_type);
        if !stored_type.is_integer() {
            pixels.drop_non_finite(&rules.empty);
        }
        Ok(pixels)
    }

    fn least_cache(&self, rows: usize) -> usize {
        self.dataset.least_cache(rows)
    }
}

/// The red, green, blue and alpha bands of a palette image. An index past the end of the palette is transparent.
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
