//! Rasters whose pixels are classes: label rasters, and finished maps.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ndarray::{Array2, ArrayView2, Axis, Zip};

use super::value_table;
use crate::class::{pack_colour, unpack_colour};
use crate::raster::{Image, ImagePart, Info, OpenOptions, SampleType, Samples, Source};
use crate::{Error, Rect, Result, limits};

/// About how many pixels one thread reads at a time.
const TILE_PIXELS: usize = 1 << 20;
/// Threads read rows that lie up to this far apart, so the cache must hold this many.
const CACHED_ROWS: usize = 1024;
/// A raster of up to this many bytes costs little to decode again.
const SMALL_FILE: usize = 4 << 20;
/// A double holds every whole number up to here.
const LARGEST_CODE: f64 = (1u64 << 53) as f64;
/// Stands for a declared nodata that is not a whole number, such as the least float.
pub(super) const NOT_A_CODE: i64 = i64::MIN;

/// The names, colours and nodata that a raster declares for its codes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Legend {
    /// The names of classes.
    pub names: BTreeMap<i64, String>,
    /// The colours of codes, used or not.
    pub colours: BTreeMap<i64, [u8; 3]>,
    /// The value that means no class.
    pub nodata: Option<f64>,
}

/// One band of class codes, or three of colours.
#[derive(Clone)]
pub struct ClassRaster {
    /// The pixels, as stored.
    pub source: Arc<dyn Source>,
    /// What they mean.
    pub legend: Legend,
    files: Vec<PathBuf>,
    /// Whether its file is compressed in a way that changes values, as JPEG is.
    pub(super) is_lossy: bool,
}

/// A rectangle of a class raster, with each pixel as a one-byte index into a list of values.
pub(crate) struct Indexed {
    /// The code, or the packed colour, that each byte stands for. Some may not occur.
    pub values: Vec<i64>,
    pub bytes: Array2<u8>,
    pub valid: Option<Array2<u8>>,
}

impl ClassRaster {
    /// Codes or colours from any source, with an empty legend.
    pub fn new(source: Arc<dyn Source>) -> Self {
        Self { source, legend: Legend::default(), files: Vec::new(), is_lossy: false }
    }

    /// Opens a file, with its class names, colour table and nodata.
    pub fn open(path: &Path) -> Result<Self> {
        Self::of_part(&ImagePart::File(path.to_owned()))
    }

    /// As [`open`](Self::open), for a file or for a raster that the caller reads.
    pub fn of_part(part: &ImagePart) -> Result<Self> {
        let image =
            Image::of_parts(std::slice::from_ref(part), &OpenOptions { stored: true, ..OpenOptions::default() })?;
        let mut names = image.class_names().clone();
        let mut files = image.files().to_vec();
        if let ImagePart::File(path) = part
            && let Some(table) = value_table::open(path).filter(|_| names.is_empty()).transpose()?
        {
            names = value_table::names(&table);
            files.extend_from_slice(table.files());
        }
        names.retain(|_, name| !name.trim().is_empty());
        let colours = (0..).zip(image.palette().unwrap_or_default()).collect();
        let legend = Legend { names, colours, nodata: image.nodata() };
        Ok(Self { legend, files, is_lossy: image.is_lossy(), source: Arc::new(image) })
    }

    /// Its size, type and place.
    pub fn info(&self) -> &Info {
        self.source.info()
    }

    /// Every file that it is read from.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Whether its values are colours rather than codes.
    pub(crate) fn is_rgb(&self) -> bool {
        self.info().bands == 3
    }

    /// The colour that a value is, or is shown in.
    pub(crate) fn colour(&self, value: i64) -> Option<[u8; 3]> {
        if self.is_rgb() { Some(unpack_colour(value)) } else { self.legend.colours.get(&value).copied() }
    }

    /// Lets it keep `bytes` of decoded blocks, or more if a large PNG would otherwise be decoded again for each read.
    pub(crate) fn set_cache(&self, bytes: usize) {
        self.source.set_cache(
            Some(self.source.least_cache(CACHED_ROWS)).filter(|&least| least > SMALL_FILE).unwrap_or(0).max(bytes),
        );
    }

    /// Whether a value is the declared nodata.
    pub(crate) fn is_nodata(&self, value: i64) -> bool {
        let declared = self.legend.nodata.and_then(whole_number);
        let grey = declared.and_then(|code| u8::try_from(code).ok()).map(|level| pack_colour([level; 3]));
        value == NOT_A_CODE || Some(value) == if self.is_rgb() { grey } else { declared }
    }

    pub(crate) fn fault(&self, cause: impl Into<crate::Message>) -> Error {
        Error::in_file(&self.info().name, cause)
    }

    pub(crate) fn check_bands(&self) -> Result<()> {
        match (self.info().bands, self.info().sample_type) {
            (1, _) | (3, SampleType::U8) => Ok(()),
            (bands, _) => {
                Err(self.fault(format!("it has {bands} bands, but classes are one band of codes or 8-bit colours")))
            }
        }
    }

    pub(crate) fn too_many_classes(&self) -> Error {
        let (values, hint) = match self.is_rgb() {
            true => ("colours", "A mask needs flat colours, with no JPEG compression or smoothed edges"),
            false => ("values", "Is it an image rather than classes, or a mask with JPEG compression?"),
        };
        self.fault(format!("it has more than {} different {values}, the limit on classes. {hint}", limits::CLASSES))
    }

    pub(crate) fn read(&self, rect: Rect) -> Result<Indexed> {
        let pixels = self.source.read(rect)?;
        let valid = pixels.valid;
        let (values, bytes) = match pixels.samples {
            Samples::U8(bands) if self.is_rgb() => {
                let [red, green, blue] = [0, 1, 2].map(|band| bands.index_axis(Axis(0), band));
                let colours =
                    Zip::from(red).and(green).and(blue).map_collect(|&r, &g, &b| pack_colour([r, g, b]) as u32);
                self.index(colours.view(), valid.as_ref())?
            }
            Samples::U8(bands) => ((0..=255).collect(), bands.index_axis_move(Axis(0), 0)),
            Samples::U16(bands) => self.index(bands.index_axis(Axis(0), 0), valid.as_ref())?,
            Samples::F32(bands) => self.index(bands.index_axis(Axis(0), 0), valid.as_ref())?,
            Samples::F64(bands) => self.index(bands.index_axis(Axis(0), 0), valid.as_ref())?,
        };
        Ok(Indexed { values, bytes, valid })
    }

    /// Numbers the different values in the order in which they appear.
    fn index<T>(&self, samples: ArrayView2<T>, valid: Option<&Array2<u8>>) -> Result<(Vec<i64>, Array2<u8>)>
    where
        T: Copy + PartialEq + Into<f64>,
    {
        let (mut values, mut known, mut last) = (Vec::new(), HashMap::new(), None);
        let mut bytes = Array2::zeros(samples.dim());
        for (row, (mut bytes, samples)) in bytes.outer_iter_mut().zip(samples.outer_iter()).enumerate() {
            for (col, (byte, &sample)) in bytes.iter_mut().zip(samples).enumerate() {
                match last {
                    Some((same, index)) if same == sample => *byte = index,
                    _ if valid.is_some_and(|valid| valid[[row, col]] == 0) => {}
                    _ => {
                        let value = self.code(sample.into())?;
                        let index = *known.entry(value).or_insert(values.len());
                        values.extend((index == values.len()).then_some(value));
                        *byte = u8::try_from(index).map_err(|_| self.too_many_classes())?;
                        last = Some((sample, *byte));
                    }
                }
            }
        }
        Ok((values, bytes))
    }

    fn code(&self, value: f64) -> Result<i64> {
        // A file of floats may declare its nodata with more digits than they hold, or with fewer.
        let is_nodata = self.legend.nodata.is_some_and(|nodata| (value / nodata - 1.0).abs() < 1e-5);
        whole_number(value).or(is_nodata.then_some(NOT_A_CODE)).ok_or_else(|| {
            self.fault(format!("it holds {value:?}, but a class code is a whole number of up to 15 digits"))
        })
    }
}

/// `value` as a code, if it is one.
pub(super) fn whole_number(value: f64) -> Option<i64> {
    (value.fract() == 0.0 && value.abs() <= LARGEST_CODE).then_some(value as i64)
}

/// The height and width of tiles that follow a raster's blocks, so that each is decoded once. Both are multiples of `step`.
pub(crate) fn tile_size(info: &Info, step: usize) -> (usize, usize) {
    let (block_height, block_width) = (info.block.0.max(1), info.block.1.max(1));
    let width = 1024usize.next_multiple_of(block_width).min(info.width.max(1)).min(TILE_PIXELS / step);
    let rows = (TILE_PIXELS / width).max(1);
    let height = if block_height <= rows { rows - rows % block_height } else { block_height.min(4 * rows) };
    (height.next_multiple_of(step), width.next_multiple_of(step))
}

impl Indexed {
    pub fn row(&self, row: usize) -> &[u8] {
        self.bytes.row(row).to_slice().expect("pixels are in standard layout")
    }

    pub fn valid_row(&self, row: usize) -> Option<&[u8]> {
        self.valid.as_ref().map(|valid| valid.row(row).to_slice().expect("pixels are in standard layout"))
    }
}

/// Whether all bytes are the same, as in most short runs of a class raster. It has no early exit, and so vectorizes.
pub(crate) fn is_uniform(bytes: &[u8]) -> bool {
    bytes.first().is_none_or(|&first| bytes.iter().fold(0, |differs, byte| differs | (byte ^ first)) == 0)
}
