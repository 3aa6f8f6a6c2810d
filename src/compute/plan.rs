//! Everything that the kernels do to a tile, as plain data. `stage` turns it into a list of stages.
//!
//! The scorer gives each of its cells class probabilities `p`, in fixed point with [`CERTAIN`] standing for 1.
//! With a `grid` of 1 and no smoothing on it, a pixel's class is the scorer's own. Otherwise:
//!
//! 1. A cell is valid if one of its pixels is. A grid cell's `p` is the rounded mean over the valid scorer's cells
//!    in it, or 0.
//! 2. Edge-aware smoothing filters `p`, and its result is the score `s`.
//! 3. The mean-field CRF starts from the unary term `u = round(SCORE_SCALE * ln(1 + 100 * p / CERTAIN))`, which is
//!    `ln(p + 0.01)` plus a constant. With `mean` taken over the valid cells of a pass's window, the first pass sets
//!    `s = round(gain * mean(u))`, and each later one `s = u + round(gain * mean(q) * SCORE_SCALE / CERTAIN)`, where
//!    `q = round(CERTAIN * softmax(s / SCORE_SCALE))` of the pass before. With no smoothing, `s = u`.
//!    `s` and `q` are 0 in an invalid cell.
//! 4. `s` is interpolated bilinearly between cell centres, in integers, and each pixel takes the class that leads.
//!
//! The median or majority filter then runs on the classes. Every tie goes to the lowest class.

use std::sync::Arc;

use super::{EdgeAware, Folded, GlcmFeatures, GlcmLevels};
use crate::compute::Classify;

/// The most that novelty blends probabilities towards the uniform distribution. It is below 1 because a map beats
/// chance even on unfamiliar ground.
pub const NOVELTY_DISCOUNT: f32 = 0.75;

/// A probability of 1 in fixed point. A window of 255 by 255 of these fits 31 bits.
pub const CERTAIN: i32 = 32_767;

/// The fixed-point scale of scores: this many steps are a difference of 1 in log-probability.
pub const SCORE_SCALE: i32 = 1024;

/// The first stage, which measures texture and classifies it to give class probabilities.
#[derive(Clone, Debug)]
pub enum Scorer {
    /// A network whose first layer is folded into look-up tables, so that no GLCM is built.
    Folded(Arc<Folded>),
    /// Any classifier, on features of GLCMs that are counted explicitly for each window.
    Glcm {
        /// The features.
        glcm: GlcmFeatures,
        /// The training mean of each feature, which is imputed where a GLCM has no valid pair.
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
            Self::Glcm { .. } => 1,
        }
    }

    /// Whether its classifier runs on the CPU under every back end.
    pub fn classifies_on_host(&self) -> bool {
        matches!(self, Self::Glcm { classifier, .. } if classifier.network().is_none())
    }

    /// Roughly what a pixel costs one core, to tell whether a GPU is worth starting.
    pub fn seconds_per_pixel(&self) -> f64 {
        match self {
            Self::Folded(folded) => 4e-10 * folded.lanes() as f64,
            // Other classifiers stay on the CPU, and fetching features from a card costs as much as counting them.
            Self::Glcm { glcm: GlcmFeatures { levels: GlcmLevels::Fixed(_), .. }, .. } if self.classifies_on_host() => {
                0.0
            }
            Self::Glcm { glcm, .. } => glcm.seconds_per_pixel(),
        }
    }

    /// How far from a cell the values that decide its scores can lie.
    pub fn reach(&self) -> usize {
        match self {
            Self::Folded(folded) => folded.reach(),
            Self::Glcm { glcm, .. } => glcm.reach(),
        }
    }
}

/// One pass of the mean-field CRF.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MeanFieldPass {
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

/// How class probabilities are smoothed on the grid.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum GridSmoothing {
    /// Not at all.
    #[default]
    None,
    /// By these passes of a mean-field CRF with a Potts prior.
    MeanField(Vec<MeanFieldPass>),
    /// By a filter that follows the image's edges.
    EdgeAware(EdgeAware),
}

/// What is wanted beside the classes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Layers {
    /// For each pixel, the probability of the class that it got.
    pub confidence: bool,
    /// For each pixel, the probability of every class.
    pub probabilities: bool,
}

impl Layers {
    /// Confidence and probabilities.
    pub const ALL: Self = Self { confidence: true, probabilities: true };

    pub(crate) fn any(self) -> bool {
        self.confidence || self.probabilities
    }
}

/// The work for each tile.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The number of classes.
    pub classes: usize,
    /// The stage that turns pixel values into class probabilities.
    pub scorer: Scorer,
    /// The side of the grid's cells: 1, 2, 4 or 8 pixels, and no less than the scorer's.
    pub grid: usize,
    /// The smoothing of the probabilities.
    pub smoothing: GridSmoothing,
    /// The filter on the classes.
    pub filter: Option<Filter>,
    /// What is wanted beside the classes.
    pub layers: Layers,
    /// The probabilities in those layers are means of `p` over the valid cells of a window of this odd side, in cells.
    pub posterior_window: usize,
    /// A network of two classes on the scorer's cells, taps and windows. The probabilities in those layers are blended towards equal ones
    /// by [`NOVELTY_DISCOUNT`] times the probability of its second class, which says that a cell is unlike every
    /// training example.
    pub novelty: Option<Arc<Folded>>,
}

impl Plan {
    /// The scorer alone: classes, with no smoothing.
    pub fn plain(scorer: Scorer, classes: usize) -> Self {
        let (smoothing, layers) = Default::default();
        Self {
            classes,
            grid: scorer.cell(),
            scorer,
            smoothing,
            filter: None,
            layers,
            posterior_window: 1,
            novelty: None,
        }
    }

    /// Whether classes come from the grid, not straight from the scorer.
    pub fn decides_on_grid(&self) -> bool {
        self.grid > 1 || self.smoothing != GridSmoothing::None
    }

    /// Whether any stage reads the scorer's probabilities.
    pub fn needs_probabilities(&self) -> bool {
        self.decides_on_grid() || self.layers.any()
    }

    /// The power to which probabilities are raised before they are normalized into posteriors.
    pub fn sharpening(&self) -> f32 {
        if let GridSmoothing::EdgeAware(filter) = &self.smoothing { filter.sharpening } else { 1.0 }
    }
}
