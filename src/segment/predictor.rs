//! A model and an image, prepared once to give the map of any rectangle.

use std::sync::Arc;

use ndarray::{Array2, s};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::{Layers, Map, SegmentOptions};
use crate::compute::{ALIGNMENT, Bands, Kernel, Plan, Segmented, Strips, Tile};
use crate::kernels::{IN_FLIGHT, Kernels};
use crate::labels::Region;
use crate::preprocess::Preprocessor;
use crate::raster::{Source, Writer};
use crate::streaming::histogram;
use crate::streaming::{Demand, Tiling, pieces};
use crate::{Engine, Model, Rect, Result, buffers};

/// The rows of a GPU's tile that one thread reads.
const STRIP_ROWS: usize = 128;

/// Takes the results for one block of the image, on any thread.
pub(crate) type Sink<'a> = dyn Fn(Rect, &Map) -> Result<()> + Sync + 'a;

/// Gives the map of any rectangle of one image under one model.
///
/// Its kernels are compiled and its whole-image statistics taken when it is made, so a rectangle costs only its own
/// pixels and their halo. [`Segmentation::predictor`](super::Segmentation::predictor) makes one.
pub struct Predictor<'a> {
    engine: Engine,
    image: Arc<dyn Source + 'a>,
    preprocessor: Preprocessor,
    plan: Plan,
    kernels: Kernels<Segmented>,
    layers: Layers,
    min_confidence: Option<f32>,
    region: Option<Arc<Region>>,
}

impl<'a> Predictor<'a> {
    /// `image` must already be at the model's scale. If the model's levels wait for its histogram, it is scanned.
    pub(crate) fn new(
        engine: &Engine,
        model: &Model,
        image: Arc<dyn Source + 'a>,
        options: &SegmentOptions,
        layers: Layers,
    ) -> Result<Self> {
        let (preprocessor, scorer) = match model.awaited_histogram(image.info())? {
            Some(grey) => model.fitted(&histogram(engine, &*image, &grey)?).scorer(image.info())?,
            None => model.scorer(image.info())?,
        };
        let computed = Layers { confidence: layers.confidence || options.min_confidence.is_some(), ..layers };
        let plan = model.plan(scorer, options.smooth, computed)?;
        let own = plan.clone();
        let kernels = Kernels::new(engine, plan.scorer.seconds_per_pixel(), move |backend| backend.segmenter(&own))?;
        let (engine, min_confidence) = (engine.clone(), options.min_confidence);
        Ok(Self { engine, image, preprocessor, plan, kernels, layers, min_confidence, region: None })
    }

    /// With no class outside `region`.
    pub(crate) fn limited_to(self, region: Option<Arc<Region>>) -> Self {
        Self { region, ..self }
    }

    /// The map of `rect`, computed in tiles on all the engine's threads and within its memory.
    pub fn predict(&self, rect: Rect) -> Result<Map> {
        let map = Mutex::new(Map::blank(rect, self.plan.classes, self.layers));
        self.stream(rect, &|_| true, &|block, part| {
            map.lock().paste(block.within(&rect), part);
            Ok(())
        })?;
        Ok(map.into_inner())
    }

    /// The same map, computed as one tile on the calling thread, with no report of progress. It suits a caller that
    /// has many small rectangles and threads of its own.
    pub fn predict_tile(&self, rect: Rect) -> Result<Map> {
        if rect.area() == 0 {
            return Ok(Map::blank(rect, self.plan.classes, self.layers));
        }
        let core = rect.aligned(ALIGNMENT);
        let segmented = self.kernels.run(0, |_| self.read(core), |kernel| self.segment(kernel, core, None))?;
        Ok(self.finish(segmented.as_ref(), core, rect))
    }

    /// The classes of an aligned `part` of a tile's core. The tile is one that a predictor with the same features has
    /// [`read`](Self::read), with this halo or a wider one.
    pub(crate) fn classify(&self, tile: &Tile, part: Rect) -> Result<Array2<u8>> {
        let halo = self.plan.halo();
        let spare = (tile.halo - halo) as isize;
        let own =
            Strips { halo, ..tile.as_strips() }.piece(Rect { top: part.top + spare, left: part.left + spare, ..part });
        Ok(self.kernels.run(0, |_| Ok(own.clone()), |kernel| kernel.run(&own))?.classes)
    }

    /// Segments the tiles of `area` that are `wanted`, and hands `sink` each block's results. After a GPU fails, a block
    /// may be handed over a second time.
    pub(crate) fn stream(&self, area: Rect, wanted: &dyn Fn(Rect) -> bool, sink: &Sink) -> Result<()> {
        // The devices are timed on a tile from the middle, which is small enough for its copies to fit in memory.
        let pixel_bytes = (1 + IN_FLIGHT) * self.image.info().pixel_bytes() + self.preprocessor.pixel_bytes();
        let affordable = (self.engine.memory_shares().working() / pixel_bytes).isqrt();
        let middle = |side: usize| {
            let side = side.min(affordable.saturating_sub(2 * self.plan.halo())).max(1).next_multiple_of(ALIGNMENT);
            self.read(area.middle_square(side, ALIGNMENT))
        };
        self.kernels.run(area.area(), middle, |kernel| {
            let mut tiling = Tiling::new(&self.engine, &*self.image, area, self.demand(kernel, area)?)?;
            tiling.retain(wanted);
            let helpers = tiling.helpers()?;
            tiling.run(&self.engine, "Segmenting", |tile| {
                let core = tile.aligned(ALIGNMENT);
                let segmented = self.segment(kernel, core, helpers.as_ref())?;
                let deliver = |block: Rect| sink(block, &self.finish(segmented.as_ref(), core, block));
                let mut blocks = tile.tiles(Writer::BLOCK, Writer::BLOCK);
                match &helpers {
                    Some(pool) => pool.install(|| blocks.par_bridge().try_for_each(deliver)),
                    None => blocks.try_for_each(deliver),
                }?;
                segmented.into_iter().for_each(Segmented::recycle);
                Ok(())
            })
        })
    }

    /// What a tile of `area` takes on the host under `kernel`.
    fn demand(&self, kernel: &dyn Kernel<Segmented>, area: Rect) -> Result<Demand> {
        let (plan, halo) = (&self.plan, self.plan.halo());
        // A pixel outside the image shows the tiles' sample type, and costs no decoding.
        let like = self.preprocessor.tile(self.image.read(Rect::new(-1, -1, 1, 1))?, halo)?;
        let gpu_tile = kernel.gpu_tile_size(&like)?;
        let floats = usize::from(plan.layers.confidence) + usize::from(plan.layers.probabilities) * plan.classes;
        let computing = match gpu_tile {
            // The samples and the results each pass through a staging buffer.
            Some(_) => like.pixel_bytes() + 2 + 2 * plan.result_bytes(),
            None => plan.pixel_bytes(),
        };
        Ok(Demand {
            halo: halo + if area.aligned(ALIGNMENT) == area { 0 } else { ALIGNMENT },
            pixel_bytes: self.preprocessor.pixel_bytes() + computing,
            tile_bytes: (2 << 20) + kernel.tile_bytes(),
            block_bytes: 8 * floats * Writer::BLOCK * Writer::BLOCK,
            gpu_tile,
            in_pieces: matches!(self.preprocessor, Preprocessor::Projected(_)) && gpu_tile.is_none(),
        })
    }

    /// The work that it does on each tile.
    pub(crate) fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The tile that the kernels take for an aligned core.
    pub(crate) fn read(&self, core: Rect) -> Result<Tile> {
        let (halo, info) = (self.plan.halo(), self.image.info());
        let (Preprocessor::Projected(projection), all) = (&self.preprocessor, core.grown(halo)) else {
            return self.preprocessor.tile(self.image.read(core.grown(halo))?, halo);
        };
        // Hundreds of bands are reduced to a few piece by piece, so that the tile can be large and its halo small.
        let mut bands = buffers::filled((projection.components(), all.height, all.width), 0);
        let mut valid = buffers::filled((all.height, all.width), 0);
        for piece in pieces(info, all) {
            let (pixels, place) = (self.image.read(piece)?, piece.within(&all));
            let components = projection.apply(&pixels.samples);
            bands.slice_mut(s![.., place.rows(), place.cols()]).assign(&components);
            let mut own = valid.slice_mut(s![place.rows(), place.cols()]);
            match &pixels.valid {
                Some(valid) => own.assign(valid),
                None => own.fill(1),
            }
            buffers::recycle(components);
            pixels.samples.recycle();
        }
        let valid = valid.iter().any(|&valid| valid == 0).then_some(valid);
        Ok(Tile { bands: Bands::U16(bands), valid, halo })
    }

    /// The results for an aligned core, or `None` if none of its pixels can have a class. `helpers` share the reading.
    fn segment(
        &self,
        kernel: &dyn Kernel<Segmented>,
        core: Rect,
        helpers: Option<&rayon::ThreadPool>,
    ) -> Result<Option<Segmented>> {
        if self.region.as_ref().is_some_and(|region| !region.touches(core)) {
            return Ok(None);
        }
        let halo = self.plan.halo();
        let strips = match helpers.filter(|_| self.preprocessor.is_per_pixel()) {
            Some(pool) => {
                let all = core.grown(halo);
                let (rects, read) = (Vec::from_iter(all.tiles(STRIP_ROWS, all.width)), |rect| self.image.read(rect));
                let buffers = buffers::PoolHandle::current();
                let strip = |rect| buffers.enter(|| self.preprocessor.tile(read(rect)?, 0));
                pool.install(|| rects.into_par_iter().map(strip).collect::<Result<_>>())?
            }
            None => vec![self.read(core)?],
        };
        let is_blank = |strip: &Tile| strip.valid.as_ref().is_some_and(|valid| valid.iter().all(|&valid| valid == 0));
        let segmented = match &strips[..] {
            _ if strips.iter().all(is_blank) => Ok(None),
            [whole] if whole.halo == halo => kernel.run(whole).map(Some),
            strips => kernel.run_strips(Strips { strips, halo }).map(Some),
        };
        strips.into_iter().for_each(Tile::recycle);
        segmented
    }

    /// The map of `part` of a core, with the region and the least confidence applied.
    fn finish(&self, segmented: Option<&Segmented>, core: Rect, part: Rect) -> Map {
        let Some(segmented) = segmented else { return Map::unclassified(part, self.plan.classes, self.layers) };
        let inside = self.region.as_ref().map(|region| region.mask(part));
        let mut map = Map::of(segmented, part.within(&core), self.plan.grid, inside.as_ref());
        if let Some(least) = self.min_confidence {
            map.drop_doubtful(least);
        }
        Map { confidence: map.confidence.filter(|_| self.layers.confidence), ..map }
    }
}
