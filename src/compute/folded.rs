//! Folded networks. The first layer is linear, so it is applied before the window sum, as a table look-up at each pixel
//! position. No GLCM is built.

use std::ops::Range;

use super::LevelPlane;
use crate::network::Network;

/// One grey level that a look-up reads, at a fixed offset from the pixel position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tap {
    /// Which plane of levels.
    pub plane: usize,
    /// Rows below the position.
    pub row: isize,
    /// Columns right of the position.
    pub col: isize,
    /// What the level is multiplied by in the table's index.
    pub stride: usize,
}

/// A table of first-layer sums, indexed by up to four levels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lookup {
    /// The index is the sum of their levels times their strides, and is below 65,536.
    pub taps: Vec<Tap>,
    /// For each index, a row with one entry for each lane. A lane holds one hidden unit, or padding: see
    /// [`Folded::lanes`].
    pub table: Vec<i16>,
}

/// The hidden units whose features are counted over the same window.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnitGroup {
    /// The window's side in cells. It starts `window / 2` cells above and left of its own.
    pub window: usize,
    /// Their lanes. They start at a multiple of 8, and lanes up to the next multiple hold zeros.
    pub lanes: Range<usize>,
}

/// A network on histograms and on GLCMs of anchored pairs, with its first layer folded into look-up tables.
///
/// A position is usable when every tap of every lookup is a valid pixel. Each cell adds up the table rows of its
/// usable positions, which always fits 16 bits. A hidden unit's input is then
/// `bias + scale * (sum over the window's cells) / max(usable positions in the window, 1)`.
/// The tables are centred, so a window with no usable position stands for the training mean.
#[derive(Clone, Debug, PartialEq)]
pub struct Folded {
    /// The planes that taps read.
    pub planes: Vec<LevelPlane>,
    /// The tables.
    pub lookups: Vec<Lookup>,
    /// The network runs once for each square of this side: 1, 2 or 4 pixels.
    pub cell: usize,
    /// The first hidden layer's units, in order.
    pub groups: Vec<UnitGroup>,
    /// For each lane, the factor that converts its mean table entry from fixed point.
    pub scale: Vec<f32>,
    /// For each lane, the hidden unit's bias.
    pub bias: Vec<f32>,
    /// Gives the activation and the later layers.
    pub network: Network,
}

impl Folded {
    /// The entries in a table row: a multiple of 8.
    pub fn lanes(&self) -> usize {
        self.scale.len()
    }

    /// How far from a cell the positions in its windows can lie, in pixels.
    pub fn window_reach(&self) -> usize {
        self.groups.iter().map(|group| group.window / 2 * self.cell).max().unwrap_or(0)
    }

    /// How far from a position its taps can lie.
    pub fn tap_reach(&self) -> usize {
        let taps = self.lookups.iter().flat_map(|lookup| &lookup.taps);
        taps.map(|tap| tap.row.unsigned_abs().max(tap.col.unsigned_abs())).max().unwrap_or(0)
    }

    /// How far from a cell the values that decide its scores can lie, in pixels.
    pub fn reach(&self) -> usize {
        let levels = self.planes.iter().map(|plane| plane.rule.reach()).max().unwrap_or(0);
        self.window_reach() + self.tap_reach() + levels
    }
}
