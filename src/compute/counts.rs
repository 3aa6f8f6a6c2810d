//! The counts family: every pixel's real co-occurrence matrices.

use super::{Channel, LevelPlane};
use crate::texture::{FeatureSet, Matrices};

/// Where a window's levels come from.
#[derive(Clone, Debug, PartialEq)]
pub enum CountLevels {
    /// A pixel has the same level in every window.
    Fixed(LevelPlane),
    /// Each window is equalized exactly, together with `margin` more pixels on every side.
    Equalized {
        /// The values. A tile of ranks needs none.
        channel: Channel,
        /// 0 for the window alone.
        margin: usize,
    },
}

/// The features of every pixel's matrices.
#[derive(Clone, Debug, PartialEq)]
pub struct Counts {
    /// The levels.
    pub levels: CountLevels,
    /// The matrices.
    pub matrices: Matrices,
    /// What is measured on them.
    pub set: FeatureSet,
}

impl Counts {
    /// How far from a pixel the values that decide its features can lie.
    pub fn reach(&self) -> usize {
        self.matrices.reach()
            + match &self.levels {
                CountLevels::Fixed(plane) => plane.rule.reach(),
                CountLevels::Equalized { margin, .. } => *margin,
            }
    }
}

/// Features to export. Those of an invalid pixel, or of a matrix with no pair, are NaN.
#[derive(Clone, Debug, PartialEq)]
pub struct Extraction {
    /// The features.
    pub counts: Counts,
    /// Whether to give each feature's mean over the angles.
    pub average: bool,
    /// Only every `step`th row and column of the core is computed, from its first. The core can have any size.
    pub step: usize,
}
