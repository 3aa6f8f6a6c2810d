//! How an image is cut into tiles that fit the memory budget, and the order that they are read in.

use crate::kernels::IN_FLIGHT;
use crate::memory::OVERHEAD;
use crate::raster::{Info, Source, Writer};
use crate::{Engine, Error, Rect, Result, workers};

/// A tiled file is processed in vertical panels about this wide, so that the row of blocks above a tile is still
/// cached.
const PANEL: usize = 8192;
/// The blocks at a panel's edge are decoded twice, and decoding is most of what a GPU leaves to the host. So its panels
/// are as wide as a third of the memory budget allows, up to this.
const GPU_PANEL: usize = 4 * PANEL;
const UNIT: usize = Writer::BLOCK;
/// Tiles grow until their halo costs little, but not past this many bytes unless they are still small in pixels.
const LARGE_TILE: usize = 128 << 20;
/// The most bytes of samples in one of a tile's [`pieces`].
const PIECE_BYTES: usize = 8 << 20;

/// The host memory that one tile of a job needs.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    /// The pixels read around its core.
    pub halo: usize,
    /// Bytes for each pixel that is read, in addition to its samples.
    pub pixel_bytes: usize,
    /// Bytes for each tile, whatever its size.
    pub tile_bytes: usize,
    /// Bytes for each thread that is writing one of its blocks.
    pub block_bytes: usize,
    /// If it is computed on a GPU, the height and width that suit the card.
    pub gpu_tile: Option<(usize, usize)>,
    /// Whether its samples are read in [`pieces`], and never held all at once.
    pub in_pieces: bool,
}

impl Demand {
    /// The demand of a job that only reads its tiles.
    pub const READING: Self =
        Self { halo: 0, pixel_bytes: 2, tile_bytes: 1 << 20, block_bytes: 0, gpu_tile: None, in_pieces: false };
}

/// Cuts the part of `rect` that lies in an image into small pieces. They go down one column of its blocks after another,
/// so that each block is decoded once.
pub fn pieces(info: &Info, rect: Rect) -> impl Iterator<Item = Rect> {
    let inside = rect.intersect(&info.rect()).unwrap_or_default();
    let period = if info.block.1 > 1 { info.block.1.max(UNIT / info.block.1 * info.block.1) } else { info.width };
    let rows = (PIECE_BYTES / (period.min(inside.width).max(1) * info.pixel_bytes())).max(1);
    let columns = info.rect().tiles(info.height, period).filter_map(move |column| column.intersect(&inside));
    columns.flat_map(move |column| column.tiles(rows, column.width))
}

/// Tiles, and how many are worked on at once.
///
/// On the CPU, each thread reads, computes and writes a tile of its own. A GPU needs few and large tiles however many
/// threads there are, so there a pool of helpers shares the reading and writing of each.
pub struct Tiling {
    tiles: Vec<Rect>,
    workers: usize,
    helpers: usize,
}

impl Tiling {
    /// Cuts `area` into tiles made of whole blocks of a [`Writer`], and gives the cache of `image` the memory that the
    /// tiles leave.
    pub fn new(engine: &Engine, image: &dyn Source, area: Rect, demand: Demand) -> Result<Self> {
        let (info, on_gpu, budget) = (image.info(), demand.gpu_tile.is_some(), engine.memory_shares().streaming());
        // Strips that are wider than a panel, as in wide JPEGs side by side, would be decoded again for each panel.
        // They are read across the whole width if that fits in memory, and otherwise in panels of their own width.
        let fits_across = (UNIT + 2 * (demand.halo + info.block.0)) * info.width * info.pixel_bytes() < budget / 2;
        let stripped = info.block.1 > 1 && (info.block.1 >= info.width || (info.block.1 > PANEL && fits_across));
        let read = |(height, width): (usize, usize)| {
            (height.min(area.height) + 2 * demand.halo) * (width.min(area.width) + 2 * demand.halo)
        };
        // A stack holds a piece twice while it joins its files' bands.
        let (sample_bytes, piece_bytes) = if demand.in_pieces { (0, 2 * PIECE_BYTES) } else { (info.pixel_bytes(), 0) };
        let tiles_bytes = |size, workers: usize| {
            let fixed = piece_bytes.min(2 * read(size) * info.pixel_bytes()) + demand.tile_bytes + demand.block_bytes;
            workers * (read(size) * (sample_bytes + demand.pixel_bytes) + fixed)
        };
        let cached_rows = |height: usize| (height + 2 * (demand.halo + info.block.0)).min(info.height);
        let affordable =
            |(height, _)| (budget / 3 / (cached_rows(height) * info.pixel_bytes())).clamp(PANEL, GPU_PANEL);
        let usual = demand.gpu_tile.map_or(PANEL, affordable).max(info.block.1);
        let panel = |width: usize| if stripped { area.width.max(1) } else { usual.next_multiple_of(width) };
        let row_cache = |(height, width): (usize, usize)| {
            let columns = if stripped { info.width } else { (panel(width) + 2 * width).min(info.width) };
            cached_rows(height) * columns * info.pixel_bytes() * 5 / 4
        };
        // With hundreds of bands no row of blocks can be kept. Large tiles then decode the fewest blocks twice.
        let uncached = demand.in_pieces && !stripped && row_cache((UNIT, UNIT)) > budget / 2;
        let block_bytes = info.block.0 * info.block.1 * info.pixel_bytes();
        let cache = |size| if uncached { 4 * block_bytes } else { row_cache(size) };
        let least_cache = |height: usize| image.least_cache(if uncached { 1 } else { height + 2 * demand.halo });
        let count = |(height, width)| area.height.div_ceil(height) * area.width.div_ceil(width);
        engine.check_memory(&info.name, OVERHEAD + tiles_bytes((UNIT, UNIT), 1) + least_cache(UNIT))?;

        let mut workers = if on_gpu { IN_FLIGHT } else { engine.threads() };
        let side = |halos: usize, most: usize| (halos * demand.halo).next_multiple_of(UNIT).clamp(1024, most);
        let mut sides = (side(20, 2048)..=side(32, 4096)).rev().step_by(UNIT);
        let side = sides.find(|&side| tiles_bytes((side, side), 1) <= LARGE_TILE).unwrap_or(side(20, 2048));
        // Equal tiles leave no thin one at the edge, which would be mostly halo.
        let even = |length: usize| {
            length.div_ceil(length.saturating_sub(side / 4).div_ceil(side).max(1)).max(1).next_multiple_of(UNIT)
        };
        let mut size = demand.gpu_tile.unwrap_or((even(area.height), even(area.width)));
        let smaller = |side: usize| if on_gpu { side - UNIT } else { (side / 2).next_multiple_of(UNIT) };
        while size != (UNIT, UNIT) {
            let (tiles, cache) = (tiles_bytes(size, workers.min(count(size))), cache(size).max(least_cache(size.0)));
            let starved = !on_gpu && workers > 1 && count(size) < 3 * workers;
            if tiles + cache > budget && cache > tiles && size.0 > UNIT {
                size.0 = smaller(size.0);
            } else if tiles + cache.min(budget / 2).max(least_cache(size.0)) > budget || starved {
                size = if size.0 >= size.1 { (smaller(size.0), size.1) } else { (size.0, smaller(size.1)) };
            } else {
                break;
            }
        }
        let mut spare = budget.saturating_sub(cache(size).min(budget / 2).max(least_cache(size.0)));
        let mut helpers = 0;
        if on_gpu {
            let for_blocks = spare.saturating_sub(tiles_bytes(size, IN_FLIGHT));
            helpers = engine.threads().min(IN_FLIGHT + for_blocks / demand.block_bytes.max(1));
            spare = spare.saturating_sub(helpers.saturating_sub(IN_FLIGHT) * demand.block_bytes);
            // While some tiles are on the card, others must be there for the helpers to read and write.
            workers += helpers / 3;
        }
        workers = workers.min(count(size)).min(spare / tiles_bytes(size, 1)).max(1);
        let left =
            budget.saturating_sub(tiles_bytes(size, workers) + helpers.saturating_sub(workers) * demand.block_bytes);
        image.set_cache(left.min(cache(size) + tiles_bytes(size, workers)).max(least_cache(size.0)));
        let panels = area.tiles(area.height.max(1), panel(size.1));
        Ok(Self { tiles: panels.flat_map(|panel| panel.tiles(size.0, size.1)).collect(), workers, helpers })
    }

    /// For a GPU's tiles, starts the threads that read and write them. They are not the engine's own, since the caller
    /// may be one of those, and would then wait for itself.
    pub fn helpers(&self) -> Result<Option<rayon::ThreadPool>> {
        let pool = (self.helpers > 0).then(|| rayon::ThreadPoolBuilder::new().num_threads(self.helpers).build());
        pool.transpose().map_err(|error| Error::usage(format!("cannot start the worker threads: {error}")))
    }

    /// Leaves out the tiles that are not `wanted`.
    pub fn retain(&mut self, wanted: impl Fn(Rect) -> bool) {
        self.tiles.retain(|&tile| wanted(tile));
    }

    /// Runs `work` on each tile, in the order that keeps decoded blocks in the cache.
    pub fn run(&self, engine: &Engine, stage: &str, work: impl Fn(Rect) -> Result<()> + Sync) -> Result<()> {
        engine.observer().begin(stage, self.tiles.iter().map(|tile| tile.area() as u64).sum());
        let step = |&tile: &Rect| work(tile).and_then(|()| engine.advance(tile.area() as u64));
        workers::map(self.workers, &self.tiles, step).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Resources;
    use crate::raster::{ArraySource, Info, Pixels};

    /// A gigapixel of RGB in blocks of 512, which is never read.
    struct Mosaic(Info);

    impl Source for Mosaic {
        fn info(&self) -> &Info {
            &self.0
        }

        fn read(&self, _: Rect) -> Result<Pixels> {
            unreachable!("tiling reads no pixel")
        }
    }

    #[test]
    fn a_gpu_gets_the_same_large_tiles_whatever_the_threads() {
        let small = ArraySource::new("mosaic", ndarray::Array3::<u8>::zeros((3, 1, 1))).unwrap();
        let image = Mosaic(Info { height: 32_768, width: 32_768, block: (512, 512), ..small.info().clone() });
        let (halo, area) = (120, image.0.rect());
        let demand = Demand { halo, pixel_bytes: 7, gpu_tile: Some((2048, 2048)), ..Demand::READING };
        let tilings = [2, 16, 64].map(|threads| {
            let engine = Engine::new(Resources { threads: Some(threads), ..Resources::default() }).unwrap();
            let tiling = Tiling::new(&engine, &image, area, demand).unwrap();
            assert!(tiling.workers >= IN_FLIGHT && tiling.helpers == threads);
            tiling.tiles
        });
        assert!(tilings.iter().all(|tiles| *tiles == tilings[0]));
        let first_row = tilings[0].iter().take_while(|tile| tile.top == 0);
        assert!(first_row.map(|tile| tile.width).sum::<usize>() >= 2 * PANEL);
        let computed: usize = tilings[0].iter().map(|tile| tile.grown(halo).area()).sum();
        assert!(computed as f64 <= 1.3 * area.area() as f64);
    }
}
