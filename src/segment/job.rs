//! One model on one image.

use ndarray::{Array2, s};
use parking_lot::Mutex;

use super::census::{census, histogram};
use super::tiling::{Demand, Tiling};
use super::{Layers, Map, Provenance, RegionOptions, SegmentOptions};

use crate::class::{Class, NO_CLASS};
use crate::compute::{ALIGNMENT, Kernel, Plan, Scorer, Segmented};
use crate::labels::Region;
use crate::model::feed::Feed;
use crate::model::{Census, Grey};
use crate::raster::{Info, Source, Writer};
use crate::{Engine, Model, Rect, Result};

/// A model that is ready to run on an image.
pub struct Segmentation<'a> {
    pub(super) engine: &'a Engine,
    pub(super) model: &'a Model,
    pub(super) image: Box<dyn Source + 'a>,
    pub(super) options: SegmentOptions,
    pub(super) region: Option<Region>,
}

impl<'a> Segmentation<'a> {
    /// Checks that the model suits the image, and brings the image to the model's scale. It reads no pixel.
    pub fn new(engine: &'a Engine, model: &'a Model, image: impl Source + 'a, options: SegmentOptions) -> Result<Self> {
        options.check()?;
        let image = model.input().adapt(engine, image, options.resolution)?;
        Ok(Self { engine, model, image, options, region: None })
    }

    /// The grid that results lie on: the image's, unless that was averaged down.
    pub fn grid(&self) -> &Info {
        self.image.info()
    }

    /// Gives classes only to a region. They are the classes that a whole run would give.
    pub fn limit_to(&mut self, options: &RegionOptions, provenance: &mut Provenance) -> Result<()> {
        options.check()?;
        let RegionOptions { region: Some(region), layer } = options else { return Ok(()) };
        let parsed = self.region.insert(Region::parse(region, layer.as_deref(), self.image.info(), self.engine)?);
        provenance.files.extend_from_slice(parsed.files());
        provenance.settings += &format!(" {region} {layer:?}");
        Ok(())
    }

    /// The grey values whose histogram over the whole grid the model's levels wait for, if they do.
    #[doc(hidden)]
    pub fn awaited_histogram(&self) -> Result<Option<Grey>> {
        self.model.awaited_histogram(self.grid())
    }

    /// One rectangle's part of that histogram, for [`Model::fitted`].
    #[doc(hidden)]
    pub fn census(&self, rect: Rect) -> Result<Census> {
        let grey = self.awaited_histogram()?.map_or_else(|| Grey::of(self.grid(), None), Ok)?;
        census(self.engine, &*self.image, &grey, rect)
    }

    /// The part of the grid that gets results.
    pub fn area(&self) -> Rect {
        self.region.as_ref().map_or(self.grid().rect(), Region::bounds)
    }

    /// The classes that results refer to.
    pub fn classes(&self) -> &[Class] {
        self.model.classes()
    }

    /// How far from a pixel the values that decide its results can lie, wherever a piece of the image is cut.
    #[doc(hidden)]
    pub fn reach(&self) -> Result<usize> {
        let stand_in = self.model.fitted(&crate::texture::Histogram::of([0.0]));
        Ok(self.plan(stand_in.scorer(self.grid())?.1, true).halo() + ALIGNMENT)
    }

    /// Segments the whole [`area`](Self::area) into memory.
    pub fn to_arrays(&self, layers: Layers) -> Result<Map> {
        self.window(self.area(), layers)
    }

    /// Segments any rectangle of the grid into memory.
    pub fn window(&self, rect: Rect, layers: Layers) -> Result<Map> {
        let map = Mutex::new(Map::blank(rect, self.classes().len(), layers));
        self.stream(
            rect,
            layers,
            |_| true,
            |block, part| {
                map.lock().paste(block.within(&rect), part);
                Ok(())
            },
        )?;
        Ok(map.into_inner())
    }

    /// The image, on the [`grid`](Self::grid).
    #[doc(hidden)]
    pub fn image(&self) -> &dyn Source {
        &*self.image
    }

    fn plan(&self, scorer: Scorer, probabilities: bool) -> Plan {
        self.options.smooth.unwrap_or(self.model.smoothing()).plan(scorer, self.classes().len(), probabilities)
    }

    /// Segments the tiles of `area` that are `wanted`, and hands `take` each block's results, from any thread.
    pub(crate) fn stream(
        &self,
        area: Rect,
        layers: Layers,
        wanted: impl Fn(Rect) -> bool,
        take: impl Fn(Rect, &Map) -> Result<()> + Sync,
    ) -> Result<()> {
        let (feed, scorer) = match self.awaited_histogram()? {
            Some(grey) => self.model.fitted(&histogram(self.engine, &*self.image, &grey)?).scorer(self.grid())?,
            None => self.model.scorer(self.grid())?,
        };
        let plan = self.plan(scorer, layers != Layers::default() || self.options.min_confidence.is_some());
        let backend = self.engine.backend(area.area() as f64 * plan.scorer.seconds_per_pixel())?;
        let kernel = backend.segmenter(&plan)?;
        let is_aligned = (area.top | area.left) % ALIGNMENT as isize == 0;
        let floats = usize::from(layers.confidence) + usize::from(layers.probabilities) * plan.classes;
        let fetched = if backend.is_gpu() && plan.scorer.classifies_on_host() { 32 << 20 } else { 0 };
        let demand = Demand {
            halo: plan.halo() + if is_aligned { 0 } else { ALIGNMENT },
            pixel_bytes: feed.pixel_bytes() + plan.pixel_bytes(),
            tile_bytes: (2 << 20) + fetched + 8 * floats * Writer::BLOCK * Writer::BLOCK,
            largest: kernel.largest_tile(),
            gpu: backend.is_gpu(),
        };
        let mut tiling = Tiling::new(self.engine, &*self.image, area, demand)?;
        tiling.retain(wanted);
        let pass = Pass { job: self, feed, plan, kernel, layers };
        tiling.run(self.engine, "Segmenting", |tile| pass.run(tile, &take))
    }
}

/// The kernels of one pass over an image.
struct Pass<'a> {
    job: &'a Segmentation<'a>,
    feed: Feed,
    plan: Plan,
    kernel: Box<dyn Kernel<Segmented>>,
    layers: Layers,
}

impl Pass<'_> {
    /// Segments a tile, and hands over the results one block at a time, since floats are large.
    fn run(&self, tile: Rect, take: impl Fn(Rect, &Map) -> Result<()>) -> Result<()> {
        let core = tile.aligned(ALIGNMENT);
        let segmented = self.segment(core)?;
        for block in tile.tiles(Writer::BLOCK, Writer::BLOCK) {
            let part = block.within(&core);
            let mut classes = segmented.classes.slice(s![part.rows(), part.cols()]).to_owned();
            if let Some(region) = &self.job.region {
                classes.zip_mut_with(&region.mask(block), |class, &inside| {
                    *class |= if inside == 0 { NO_CLASS } else { 0 }
                });
            }
            let mut map = match &segmented.probabilities {
                None => Map { classes, confidence: None, probabilities: None },
                Some(shares) => {
                    let corner = (part.top as usize, part.left as usize);
                    Map::weighed(classes, shares.view(), self.plan.grid, corner, self.layers.probabilities)
                }
            };
            if let (Some(least), Some(confidence)) = (self.job.options.min_confidence, &map.confidence) {
                map.classes.zip_mut_with(confidence, |class, &sure| *class |= if sure < least { NO_CLASS } else { 0 });
            }
            take(block, &map)?;
        }
        Ok(())
    }

    fn segment(&self, core: Rect) -> Result<Segmented> {
        let Plan { classes, grid, probabilities, .. } = self.plan;
        let nothing = || Segmented {
            classes: Array2::from_elem((core.height, core.width), NO_CLASS),
            probabilities: probabilities
                .map(|_| ndarray::Array3::zeros((classes, core.height / grid, core.width / grid))),
        };
        if self.job.region.as_ref().is_some_and(|region| !region.touches(core)) {
            return Ok(nothing());
        }
        let pixels = self.job.image.read(core.grown(self.plan.halo()))?;
        if pixels.valid.as_ref().is_some_and(|valid| valid.iter().all(|&valid| valid == 0)) {
            return Ok(nothing());
        }
        self.kernel.run(&self.feed.tile(pixels, self.plan.halo())?)
    }
}
