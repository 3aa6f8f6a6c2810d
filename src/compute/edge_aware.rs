//! Edge-aware smoothing: the edge-avoiding à-trous filter of Dammertz et al. (2010), run on class probabilities.
//!
//! A guide image says where the edges are. In each round, every cell is blended with the two cells a stride to its left
//! and right, and then with those above and below. A neighbour's weight is `1 / (1 + sensitivity * d²)²`, where `d` is
//! its distance from the cell in the guide, and the cell's own weight is 1. The guide is blended along with the
//! probabilities, so noise fades from it while edges stay. Probabilities are rounded after each round.
//!
//! There are no running sums, so a cell's result does not depend on where its tile starts.

use serde::{Deserialize, Serialize};

/// The channels of the guide.
pub const GUIDE_CHANNELS: usize = 3;
/// The guide's values are clamped to this size.
pub(super) const GUIDE_LIMIT: f32 = 1e4;
/// The guide's value in an invalid cell. It is so far from all valid ones that the two are never blended.
pub(super) const GUIDE_INVALID: f32 = 1e5;
/// `1 + sensitivity * d²` is clamped to this, so that products of weights stay finite.
pub(super) const LARGEST_GAP: f32 = 1e4;

/// The settings of the filter.
#[derive(Clone, Debug, PartialEq)]
pub struct EdgeAware {
    /// The rounds, in order. The filter reaches as far as the sum of their strides.
    pub rounds: Vec<EdgeRound>,
    /// How each of the tile's bands adds to the guide. Later bands are left out.
    pub guide: Vec<GuideBand>,
    /// Posteriors are proportional to the smoothed probabilities raised to this power, which calibrates confidence.
    pub sharpening: f32,
}

/// One blend along the rows and one down the columns.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct EdgeRound {
    /// The distance to the neighbours, in grid cells.
    pub stride: usize,
    /// What `d²` is multiplied by: from 0.01 to 1,000. Later rounds can afford more, as the guide's noise fades.
    pub sensitivity: f32,
}

impl EdgeAware {
    /// How many cells away a cell can affect another.
    pub fn reach(&self) -> usize {
        self.rounds.iter().map(|round| round.stride).sum()
    }
}

/// One band's part in the guide: `weights * (the band's mean over a cell - centre)`.
///
/// The weights should be scaled so that neighbours on the same ground are about 1 apart.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, bytemuck::Pod, bytemuck::Zeroable)]
pub struct GuideBand {
    /// For each channel of the guide.
    pub weights: [f32; GUIDE_CHANNELS],
    /// The band's usual value. Taking it off keeps the guide small and precise.
    pub centre: f32,
}
