//! Exports GLCM texture features, to an array or a GeoTIFF.

use ndarray::{Array3, ArrayView3, s};
use parking_lot::Mutex;
use serde::Deserialize;

use crate::compute::Extraction;
use crate::kernels::Kernels;
use crate::limits::within;
use crate::message::option;
use crate::output::Output;
use crate::preprocess::Preprocessor;
use crate::preprocess::{Grey, HistogramAccumulator};
use crate::raster::{Content, Info, Source, WriteOptions, Writer};
use crate::streaming::Provenance;
use crate::streaming::Rasters;
use crate::streaming::{Demand, Tiling};
use crate::streaming::{accumulate_histogram, fitted};
use crate::texture::{Histogram, Preset, Quantizer, Texture, TextureOptions};
use crate::{Engine, Rect, Result, limits};

/// The most bytes of features that are computed at once, unless one block of the output takes more.
const TILE_BYTES: usize = 16 << 20;

/// What to export.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct FeatureOptions {
    /// Whether to give each feature's mean over the four angles, as GRASS does.
    pub average: bool,
    /// Compute only every Nth row and column, from the first.
    pub step: Option<usize>,
    /// The features. Without a preset they start from [`Preset::Classic`], with [`Quantizer::Image`] and the set `csf`.
    #[serde(flatten)]
    pub texture: TextureOptions,
}

/// Features that are ready to be measured on an image.
///
/// ```
/// use texseg::raster::ArraySource;
/// use texseg::segment::{FeatureOptions, FeatureRun};
///
/// let stripes = ndarray::Array3::from_shape_fn((1, 40, 40), |(_, row, _)| (row % 2 * 200) as u8);
/// let (engine, image) = (texseg::Engine::new(Default::default())?, ArraySource::new("stripes", stripes)?);
/// let mut options = FeatureOptions::default();
/// options.texture.set = Some("inertia".parse()?);
/// let features = FeatureRun::new(&engine, &image, &options)?.to_array()?;
/// // Along the stripes nothing changes, and across them every pair does.
/// assert!(features[(0, 20, 20)] == 0.0 && features[(2, 20, 20)] > 1.0);
/// # Ok::<(), texseg::Error>(())
/// ```
pub struct FeatureRun<'a> {
    engine: &'a Engine,
    image: &'a dyn Source,
    texture: Texture,
    average: bool,
    step: usize,
}

impl<'a> FeatureRun<'a> {
    /// Checks the options. It reads no pixel.
    pub fn new(engine: &'a Engine, image: &'a dyn Source, options: &FeatureOptions) -> Result<Self> {
        let mut flags = options.texture.clone();
        let preset = flags.preset.unwrap_or_default();
        if preset == Preset::Auto {
            flags.quantize = flags.quantize.or(flags.range.is_none().then_some(Quantizer::Image));
            flags.set = Some(flags.set.map_or_else(|| "csf".parse(), Ok)?);
        }
        let (texture, step) = (flags.texture(preset)?, options.step.unwrap_or(1));
        within(option("step"), step, 1..=limits::STEP)?;
        Grey::of(image.info(), texture.band)?;
        image.info().warnings.iter().for_each(|warning| engine.warn(warning));
        Ok(Self { engine, image, texture, average: options.average, step })
    }

    /// The name of each feature.
    pub fn names(&self) -> Vec<String> {
        self.texture.set.names(&self.texture.matrices, self.average)
    }

    /// The grid of the results. Each of its pixels is centred on the pixel that it was measured at.
    pub fn grid(&self) -> Info {
        let (mut grid, step) = (self.image.info().clone(), self.step as f64);
        (grid.height, grid.width) = (grid.height.div_ceil(self.step), grid.width.div_ceil(self.step));
        grid.georef = grid.georef.regridded([(1.0 - step) / 2.0; 2], [step; 2]);
        grid
    }

    /// If the grey levels are fitted to the whole image's histogram: the grey values that the histogram counts.
    pub fn awaited_histogram(&self) -> Result<Option<Grey>> {
        self.texture.needs_histogram().then(|| Grey::of(self.image.info(), self.texture.band)).transpose()
    }

    /// The part of that histogram under one rectangle of the [`grid`](Self::grid).
    pub fn accumulate_histogram(&self, rect: Rect) -> Result<HistogramAccumulator> {
        let step = self.step as isize;
        let under = Rect::new(rect.top * step, rect.left * step, rect.height * self.step, rect.width * self.step);
        accumulate_histogram(self.engine, self.image, &Grey::of(self.image.info(), self.texture.band)?, under)
    }

    /// Supplies that histogram, which saves a pass over the image.
    pub fn fit(&mut self, histogram: &Histogram) {
        self.texture = self.texture.fitted(histogram);
    }

    /// How far from a pixel the values that decide its features can lie, in pixels of the [`grid`](Self::grid).
    pub fn reach(&self) -> Result<usize> {
        Ok(Preprocessor::for_texture(&self.texture.fitted(&Histogram::of([0.0])), self.image.info())?
            .1
            .reach()
            .div_ceil(self.step))
    }

    /// Features by rows by columns. They are NaN for an invalid pixel, and for a matrix with no pair.
    pub fn to_array(&self) -> Result<Array3<f32>> {
        self.window(self.grid().rect())
    }

    /// As [`to_array`](Self::to_array), for a rectangle of the [`grid`](Self::grid).
    pub fn window(&self, rect: Rect) -> Result<Array3<f32>> {
        let all = Mutex::new(Array3::zeros((self.names().len(), rect.height, rect.width)));
        self.run(rect, &|_| false, &|part, features| {
            let part = part.within(&rect);
            all.lock().slice_mut(s![.., part.rows(), part.cols()]).assign(&features);
            Ok(())
        })?;
        Ok(all.into_inner())
    }

    /// Writes a float32 GeoTIFF with one named band for each feature.
    pub fn to_file(&self, output: Output, compress: bool, provenance: &Provenance) -> Result<()> {
        let job = format!("{:?} {} {}", self.texture, self.average, self.step);
        let (grid, options) = (self.grid(), WriteOptions { compress, resume: Some(provenance.resume(&job)?) });
        let content = Content::Floats { band_names: self.names() };
        let sealed =
            Rasters::create(self.engine, &grid, vec![(output, content)], &options)?.seal(self.engine, |rasters| {
                self.run(grid.rect(), &|part| rasters.have(part), &|part, features| {
                    rasters.get(0).write_floats(part, features)
                })
            })?;
        sealed.into_iter().try_for_each(|raster| raster.commit().map(drop))
    }

    /// Passes the features of `area` of the grid to `take`, in whole blocks. It skips the tiles that are `done`.
    fn run(
        &self,
        area: Rect,
        done: &(dyn Fn(Rect) -> bool + Sync),
        take: &(dyn Fn(Rect, ArrayView3<f32>) -> Result<()> + Sync),
    ) -> Result<()> {
        let texture = fitted(self.engine, self.image, &self.texture)?;
        let (preprocessor, glcm) = Preprocessor::for_texture(&texture, self.image.info())?;
        let (halo, bands, step) = (glcm.reach(), self.names().len(), self.step);
        let (seconds_per_pixel, extraction) =
            (glcm.seconds_per_pixel(), Extraction { glcm, average: self.average, step });
        let kernels = Kernels::new(self.engine, seconds_per_pixel, move |backend| backend.extractor(&extraction))?;

        // A part is what is computed at once. Features are large, so it is often less than a tile.
        let block_bytes = 4 * bands * Writer::BLOCK.min(area.height) * Writer::BLOCK.min(area.width);
        let part_width = Writer::BLOCK * (TILE_BYTES / block_bytes.max(1)).clamp(1, 4);
        let demand = Demand {
            in_pieces: false,
            halo,
            pixel_bytes: preprocessor.pixel_bytes() + 4,
            tile_bytes: block_bytes * (part_width / Writer::BLOCK) * if step > 1 { 2 } else { 1 } + (8 << 20),
            ..Demand::READING
        };
        let read = |part: Rect| {
            let [height, width] = [part.height, part.width].map(|side| (side - 1) * step + 1);
            let core = Rect::new(part.top * step as isize, part.left * step as isize, height, width);
            preprocessor.tile(self.image.read(core.grown(halo))?, halo)
        };
        // Features are large, so the devices are timed on no more than a block.
        let sample = |side: usize| {
            let side = side.min(Writer::BLOCK).div_ceil(step);
            read(Rect { height: side, width: side, ..area })
        };
        kernels.run(area.area() * step, sample, |kernel| {
            let mut tiling = Tiling::new(self.engine, self.image, area, demand)?;
            tiling.retain(|tile| !done(tile));
            tiling.run(self.engine, "Measuring", |tile| {
                tile.tiles(Writer::BLOCK, part_width).try_for_each(|part| {
                    if step == 1 {
                        return take(part, kernel.run(&read(part)?)?.view());
                    }
                    let mut features = Array3::zeros((bands, part.height, part.width));
                    for piece in part.tiles(Writer::BLOCK.div_ceil(step), part_width.div_ceil(step)) {
                        let place = piece.within(&part);
                        features.slice_mut(s![.., place.rows(), place.cols()]).assign(&kernel.run(&read(piece)?)?);
                        self.engine.advance(0)?;
                    }
                    take(part, features.view())
                })
            })
        })
    }
}
