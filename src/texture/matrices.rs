//! Which grey-level co-occurrence matrices (GLCMs) a window has.

use serde::{Deserialize, Serialize};

/// Each angle in degrees, with its step in rows and columns.
pub const ANGLES: [(u16, isize, isize); 4] = [(0, 0, 1), (45, -1, 1), (90, -1, 0), (135, -1, -1)];

/// Which pairs of pixels a window counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pairs {
    /// Those with both pixels inside it.
    Inside,
    /// Those anchored at each of its pixels: the top edge, left edge and diagonals of a square whose side is the
    /// distance. Every GLCM then has the same total, so a network's first layer can be applied before the window sum.
    Anchored,
}

/// The GLCMs of one window, ordered by distance and then by angle.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GlcmSpec {
    /// The side of the window, which starts `window / 2` above and left of its pixel.
    pub window: usize,
    /// The number of grey levels.
    pub levels: usize,
    /// The distances between the pixels of a pair.
    pub distances: Vec<usize>,
    /// Whether the four angles share one matrix.
    pub pooled: bool,
    /// Which pairs count.
    pub pairs: Pairs,
}

impl GlcmSpec {
    /// The cells in one matrix's lower triangle.
    pub fn cells(&self) -> usize {
        self.levels * (self.levels + 1) / 2
    }

    /// The number of matrices.
    pub fn count(&self) -> usize {
        self.distances.len() * if self.pooled { 1 } else { ANGLES.len() }
    }

    /// The halo: how far from a pixel the pairs that its window counts can lie.
    pub fn reach(&self) -> usize {
        let widest = self.distances.iter().copied().max().unwrap_or(0);
        self.window / 2 + if self.pairs == Pairs::Anchored { widest.div_ceil(2) } else { 0 }
    }
}

/// The cell of an unordered pair of levels, in the order (0,0), (1,0), (1,1), (2,0), ...
pub const fn triangle_index(a: usize, b: usize) -> usize {
    let (low, high) = if a < b { (a, b) } else { (b, a) };
    high * (high + 1) / 2 + low
}
