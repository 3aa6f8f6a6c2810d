//! How an image is cut into tiles that fit the memory budget, and the order that they are read in.

use crate::raster::{Source, Writer};
use crate::{Engine, Rect, Result, workers};

/// What the program takes before any job.
pub(crate) const OVERHEAD: usize = 12 << 20;
/// Tiles of a tiled file are read in panels about this wide, so that the row of blocks above is still cached.
const PANEL: usize = 8192;
/// A GPU stays busy with this many tiles in flight: one going up, one computed and one coming down.
const IN_FLIGHT: usize = 3;
const UNIT: usize = Writer::BLOCK;

/// What one tile of a job takes.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    /// The pixels read around its core.
    pub halo: usize,
    /// Bytes for each pixel that is read, beside the samples.
    pub pixel_bytes: usize,
    /// Bytes whatever its size.
    pub tile_bytes: usize,
    /// The most pixels that the kernels take, halo included.
    pub largest: usize,
    /// Whether they run on a GPU.
    pub gpu: bool,
}

impl Demand {
    /// For reading alone.
    pub const READING: Self = Self { halo: 0, pixel_bytes: 2, tile_bytes: 1 << 20, largest: usize::MAX, gpu: false };
}

/// Tiles, and how many are worked on at once.
pub struct Tiling {
    tiles: Vec<Rect>,
    workers: usize,
}

impl Tiling {
    /// Cuts `area` into whole blocks of a [`Writer`], and gives `image` the memory that the tiles leave.
    pub fn new(engine: &Engine, image: &dyn Source, area: Rect, demand: Demand) -> Result<Self> {
        let info = image.info();
        let stripped = info.block.1 >= info.width && info.block.1 > 1;
        let read = |(height, width): (usize, usize)| {
            (height.min(area.height) + 2 * demand.halo) * (width.min(area.width) + 2 * demand.halo)
        };
        let tiles_bytes = |size, workers: usize| {
            workers * (read(size) * (info.pixel_bytes() + demand.pixel_bytes) + demand.tile_bytes)
        };
        let cached_rows = |height: usize| (height + 2 * (demand.halo + info.block.0)).min(info.height);
        let panel = |width: usize| if stripped { area.width.max(1) } else { PANEL.next_multiple_of(width) };
        let cache = |(height, width): (usize, usize)| {
            let columns = if stripped { info.width } else { (panel(width) + 2 * width).min(info.width) };
            cached_rows(height) * columns * info.pixel_bytes() * 5 / 4
        };
        let least_cache = |height: usize| image.least_cache(height + 2 * demand.halo);
        let count = |(height, width)| area.height.div_ceil(height) * area.width.div_ceil(width);
        engine.check_memory(&info.name, OVERHEAD + tiles_bytes((UNIT, UNIT), 1) + least_cache(UNIT))?;

        // The allocator holds on to some of what was freed.
        let budget = (engine.memory() - OVERHEAD) / 8 * 7;
        let mut workers = engine.threads() + if demand.gpu { IN_FLIGHT - 1 } else { 0 };
        let side = if demand.gpu { 2048 } else { (20 * demand.halo).next_multiple_of(UNIT).clamp(1024, 2048) };
        let mut size = (side, side);
        let halved = |side: usize| (side / 2).next_multiple_of(UNIT);
        while size != (UNIT, UNIT) {
            let (tiles, cache) = (tiles_bytes(size, workers.min(count(size))), cache(size).max(least_cache(size.0)));
            let starved = !demand.gpu && workers > 1 && count(size) < 3 * workers;
            if tiles + cache > budget && cache > tiles && size.0 > UNIT {
                size.0 = halved(size.0);
            } else if tiles + cache.min(budget / 2).max(least_cache(size.0)) > budget
                || read(size) > demand.largest
                || starved
            {
                size = if size.0 >= size.1 { (halved(size.0), size.1) } else { (size.0, halved(size.1)) };
            } else {
                break;
            }
        }
        let spare = budget.saturating_sub(cache(size).min(budget / 2).max(least_cache(size.0)));
        workers = workers.min(count(size)).min(spare / tiles_bytes(size, 1)).max(1);
        let left = budget.saturating_sub(tiles_bytes(size, workers));
        image.set_cache(left.min(cache(size) + tiles_bytes(size, workers)).max(least_cache(size.0)));
        let panels = area.tiles(area.height.max(1), panel(size.1));
        Ok(Self { tiles: panels.flat_map(|panel| panel.tiles(size.0, size.1)).collect(), workers })
    }

    /// Leaves out the tiles that are not `wanted`.
    pub fn retain(&mut self, wanted: impl Fn(Rect) -> bool) {
        self.tiles.retain(|&tile| wanted(tile));
    }

    /// Each worker reads, computes and writes its own tile, so the three overlap.
    pub fn run(&self, engine: &Engine, stage: &str, work: impl Fn(Rect) -> Result<()> + Sync) -> Result<()> {
        engine.observer().begin(stage, self.tiles.iter().map(|tile| tile.area() as u64).sum());
        let step = |&tile: &Rect| work(tile).and_then(|()| engine.advance(tile.area() as u64));
        workers::map(self.workers, &self.tiles, step).map(drop)
    }
}
