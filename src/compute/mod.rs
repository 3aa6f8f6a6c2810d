//! The kernels, behind one trait. `cpu` and `gpu` hold one file per stage, named alike.

pub(crate) mod agreement;
mod classify;
pub mod cpu;
mod edge_aware;
pub(crate) mod fallback;
mod folded;
mod glcm;
pub mod gpu;
mod histogram_terms;
mod levels;
mod pieces;
mod plan;
mod spot_check;
mod stage;
pub(crate) mod synthetic;
mod tile;
mod training;

pub use classify::{Classify, PredictRun};
pub use edge_aware::{EdgeAware, EdgeRound, GUIDE_CHANNELS, GuideBand};
pub use folded::{Folded, Lookup, Tap, UnitGroup};
pub use glcm::{Extraction, GlcmFeatures, GlcmLevels};
pub(crate) use glcm::{FirstLayer, Pairing};
pub use histogram_terms::{HistogramTerm, HistogramTerms};
pub use levels::{Channel, LOCAL_SCALE, LevelPlane, LevelRule};
use ndarray::Array3;
pub use pieces::Strips;
pub use plan::{
    CERTAIN, Filter, FilterKind, GridSmoothing, Layers, MeanFieldPass, NOVELTY_DISCOUNT, Plan, SCORE_SCALE, Scorer,
};
pub use stage::{Product, Stage, Step};
pub use tile::{ALIGNMENT, Bands, Segmented, Tile};
pub use training::{Batch, Epoch, Learner, Rprop};

use crate::Result;

/// A place where kernels run.
pub trait Backend: Send + Sync {
    /// The instruction set or the adapter, in words.
    fn name(&self) -> String;

    /// Readies the kernels that turn tiles into classes.
    fn segmenter(&self, plan: &Plan) -> Result<Box<dyn Kernel<Segmented>>>;

    /// Readies the kernels that turn tiles into features, as features by rows by columns.
    fn extractor(&self, extraction: &Extraction) -> Result<Box<dyn Kernel<Array3<f32>>>>;

    /// Readies a batch of networks for training.
    fn trainer<'a>(&self, batch: &'a Batch<'a>) -> Result<Box<dyn Trainer + 'a>>;
}

/// Kernels that are ready to run. Several threads may each have a tile in flight.
pub trait Kernel<Output>: Send + Sync {
    /// Computes the core of `tile`.
    fn run(&self, tile: &Tile) -> Result<Output>;

    /// The same for a tile that was read in strips. A GPU uploads them without joining them first.
    fn run_strips(&self, strips: Strips) -> Result<Output> {
        self.run(&strips.joined())
    }

    /// Computes `tile` that many times, with one transfer each way. For benchmarks.
    fn repeat(&self, tile: &Tile, times: usize) -> Result<Output> {
        (1..times).try_for_each(|_| self.run(tile).map(drop))?;
        self.run(tile)
    }

    /// The bytes that it holds on the host for each tile in flight, whatever the tile's size.
    fn tile_bytes(&self) -> usize {
        0
    }

    /// If all of it runs on a GPU: the height and width of the cores that suit the card, for tiles with the bands and
    /// the halo of `like`.
    fn gpu_tile_size(&self, _like: &Tile) -> Result<Option<(usize, usize)>> {
        Ok(None)
    }
}

/// A batch of networks part-way through training.
pub trait Trainer: Send {
    /// Runs `epochs` more epochs of each of the given learners, and returns each one's epochs.
    fn run(&mut self, learners: &[usize], epochs: usize) -> Result<Vec<Vec<Epoch>>>;

    /// The gradient that a learner's last epoch found, weight decay included.
    fn gradient(&mut self, learner: usize) -> Result<Vec<f32>>;
}
