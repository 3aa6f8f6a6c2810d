//! Everything that the kernels do to a tile, as plain data.
//!
//! The scorer gives each of its cells class probabilities `p`, rounded to whole parts of [`CERTAIN`].
//!
//! When `grid` is 1 and `field` is empty, a pixel's class is the scorer's own. Otherwise, on the grid:
//!
//! 1. A grid cell is valid if one of its pixels is, and so is a scorer's cell. `p` is the rounded mean over the
//!    valid scorer's cells in it, or 0.
//! 2. `u = round(SCORE_SCALE * ln(1 + 100 * p / CERTAIN))`, which is `ln(p + 0.01)` but for a constant.
//! 3. With `mean` taken over the valid cells of a pass's window, the first pass sets `s = round(gain * mean(u))`
//!    and each later one `s = u + round(gain * mean(q) * SCORE_SCALE / CERTAIN)`, where
//!    `q = round(CERTAIN * softmax(s / SCORE_SCALE))` of the pass before. Without passes `s = u`.
//!    `s` and `q` are 0 in an invalid cell.
//! 4. `s` is interpolated bilinearly between cell centres, in whole numbers, and each pixel takes the largest.
//!
//! The filter then runs on the classes. Every tie goes to the lowest class.

use std::sync::Arc;

use super::{CountLevels, Counts, Folded};
use crate::compute::Classify;

/// A probability of 1 in fixed point. A window of 255 by 255 of these fits 31 bits.
pub const CERTAIN: i32 = 32_767;

/// One nat of evidence in fixed point.
pub const SCORE_SCALE: i32 = 1024;

/// From values to class probabilities.
#[derive(Clone, Debug)]
pub enum Scorer {
    /// A network as tables.
    Folded(Arc<Folded>),
    /// Any classifier on the features of real matrices.
    Counts {
        /// The features.
        counts: Counts,
        /// What stands in for each feature of a matrix with no pair.
        means: Arc<[f32]>,
        /// The classifier.
        classifier: Arc<dyn Classify>,
    },
}

impl Scorer {
    /// The side of the squares of pixels that it scores.
    pub fn cell(&self) -> usize {
        match self {
            Self::Folded(folded) => folded.cell,
            Self::Counts { .. } => 1,
        }
    }

    /// Whether its classifier runs on the CPU under every back end.
    pub fn classifies_on_host(&self) -> bool {
        matches!(self, Self::Counts { classifier, .. } if classifier.network().is_none())
    }

    /// Roughly what a pixel costs one core, to tell whether a GPU is worth starting.
    pub fn seconds_per_pixel(&self) -> f64 {
        match self {
            Self::Folded(folded) => 4e-10 * folded.lanes() as f64,
            // Other classifiers stay on the CPU, and fetching features from a card costs as much as counting them.
            Self::Counts { counts: Counts { levels: CountLevels::Fixed(_), .. }, .. } if self.classifies_on_host() => {
                0.0
            }
            Self::Counts { counts, .. } => counts.seconds_per_pixel(),
        }
    }

    /// How far from a cell the values that decide its scores can lie.
    pub fn reach(&self) -> usize {
        match self {
            Self::Folded(folded) => folded.reach(),
            Self::Counts { counts, .. } => counts.reach(),
        }
    }
}

/// One pass of the mean field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pass {
    /// The window's side in grid cells: odd.
    pub window: usize,
    /// The weight of the neighbours: at most 50.
    pub gain: f32,
}

/// How a filter picks among the classes of a window's valid pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FilterKind {
    /// The lowest class that, with those below it, covers at least half.
    Median,
    /// The commonest.
    Majority,
}

/// A filter on classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Filter {
    /// How it picks.
    pub kind: FilterKind,
    /// The window's side. It starts `window / 2` above and left of its pixel.
    pub window: usize,
}

/// The work for each tile.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The number of classes.
    pub classes: usize,
    /// From values to probabilities.
    pub scorer: Scorer,
    /// The side of the grid's cells: 1, 2, 4 or 8 pixels, and no less than the scorer's.
    pub grid: usize,
    /// The passes of the mean field.
    pub field: Vec<Pass>,
    /// The last stage.
    pub filter: Option<Filter>,
    /// Asks for probabilities: the rounded mean of `p` over the valid cells of a window of this odd side, in cells.
    pub probabilities: Option<usize>,
}

impl Plan {
    /// Whether classes come from the grid, not straight from the scorer.
    pub fn decides_on_grid(&self) -> bool {
        self.grid > 1 || !self.field.is_empty()
    }

    /// The pixels around the core that need classes before the filter: a multiple of `grid`.
    pub fn class_margin(&self) -> usize {
        self.filter.map_or(0, |filter| (filter.window / 2).next_multiple_of(self.grid))
    }

    /// The pixels around the core that need scores: a multiple of `grid`.
    pub fn score_margin(&self) -> usize {
        let cells = usize::from(self.grid > 1) + self.field.iter().map(|pass| pass.window / 2).sum::<usize>();
        let for_probabilities = self.probabilities.map_or(0, |window| window / 2 * self.grid);
        (self.class_margin() + cells * self.grid).max(for_probabilities)
    }

    /// The most bytes that the kernels hold on the host for each pixel of a tile, beside its samples.
    pub fn pixel_bytes(&self) -> usize {
        let planes = if let Scorer::Folded(folded) = &self.scorer { folded.planes.len() } else { 6 };
        let on_grid = |side: usize, copies: usize| (2 * copies * self.classes).div_ceil(side * side);
        let needs_grid = self.decides_on_grid() || self.probabilities.is_some();
        let grids = on_grid(self.scorer.cell(), 1) + on_grid(self.grid, 4);
        6 + planes + if needs_grid { grids } else { 0 }
    }

    /// The pixels around the core that a tile must hold.
    pub fn halo(&self) -> usize {
        self.score_margin() + self.scorer.reach()
    }
}
