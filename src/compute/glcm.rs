//! The specification of per-pixel GLCM features, which the CPU and the GPU both compute.

use super::{Channel, LevelPlane};
use crate::network::Network;
use crate::texture::{ANGLES, FeatureSet, GlcmSpec, Pairs};

/// Where a window's levels come from.
#[derive(Clone, Debug, PartialEq)]
pub enum GlcmLevels {
    /// A pixel has the same level in every window.
    Fixed(LevelPlane),
    /// Each window is equalized exactly, together with `margin` more pixels on every side.
    Equalized {
        /// Which mix of the bands is equalized. It is not used for a tile that already holds ranks.
        channel: Channel,
        /// 0 for the window alone.
        margin: usize,
    },
}

/// The features of every pixel's GLCMs.
#[derive(Clone, Debug, PartialEq)]
pub struct GlcmFeatures {
    /// How values are quantized to grey levels.
    pub levels: GlcmLevels,
    /// The window, distances and other settings of the GLCMs.
    pub matrices: GlcmSpec,
    /// What is measured on them.
    pub set: FeatureSet,
}

impl GlcmFeatures {
    /// The halo: how far from a pixel the values that decide its features can lie.
    pub fn reach(&self) -> usize {
        self.matrices.reach()
            + match &self.levels {
                GlcmLevels::Fixed(plane) => plane.rule.reach(),
                GlcmLevels::Equalized { margin, .. } => *margin,
            }
    }

    /// Roughly what a pixel costs one core, to tell whether a GPU is worth starting.
    pub fn seconds_per_pixel(&self) -> f64 {
        let equalizing = if matches!(self.levels, GlcmLevels::Equalized { .. }) { 1e-10 } else { 0.0 };
        1.5e-10 * (self.matrices.cells() * self.matrices.count()) as f64
            + equalizing * self.matrices.window.pow(2) as f64
    }

    /// What each window counts: four angles for each distance. First-order features add a last pairing, of each
    /// pixel with itself, whose matrix has the levels' histogram on its diagonal.
    pub(crate) fn pairings(&self) -> Vec<Pairing> {
        let GlcmSpec { window, pairs, distances, .. } = &self.matrices;
        let pairing = |distance: usize, (_, down, right): (u16, isize, isize)| {
            let (rows, cols) = (distance * down.unsigned_abs(), distance * right.unsigned_abs());
            let (top, bottom) = if down * right < 0 { (rows, 0) } else { (0, rows) };
            let (height, width, shift) = match pairs {
                Pairs::Inside => (window.saturating_sub(rows), window.saturating_sub(cols), 0),
                Pairs::Anchored => (*window, *window, distance as isize / 2),
            };
            let ends = [(top, 0), (bottom, cols)].map(|(row, col)| (row as isize - shift, col as isize - shift));
            if height * width == 0 { Pairing::default() } else { Pairing { height, width, ends } }
        };
        let alone = Pairing { height: *window, width: *window, ends: [(0, 0); 2] };
        let of_matrices = distances.iter().flat_map(|&distance| ANGLES.map(|angle| pairing(distance, angle)));
        of_matrices.chain((!self.set.first_order().is_empty()).then_some(alone)).collect()
    }
}

/// The pixel pairs of one distance and angle. There is one for each position in a box whose corner is the window's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Pairing {
    pub height: usize,
    pub width: usize,
    /// The rows below and the columns right of a position at which its two pixels lie. The left one is first.
    pub ends: [(isize, isize); 2],
}

/// A network's first layer as one matrix.
pub(crate) struct FirstLayer {
    /// The weights, with a row for each unit and a column for each feature.
    pub weights: Vec<f32>,
    pub biases: Vec<f32>,
}

impl FirstLayer {
    pub fn of(network: &Network) -> Self {
        let (shape, mut biases) = (&network.shape, Vec::new());
        let mut weights = vec![0.0; shape.hidden() * shape.inputs()];
        for block in shape.weight_matrices().iter().take(shape.first.len()) {
            for unit in network.weights[block.weights()].chunks_exact(block.inputs + 1) {
                let start = biases.len() * shape.inputs() + block.first_input;
                weights[start..start + block.inputs].copy_from_slice(&unit[..block.inputs]);
                biases.push(unit[block.inputs]);
            }
        }
        Self { weights, biases }
    }
}

/// Features to export. Those of an invalid pixel, or of a matrix with no pair, are NaN.
#[derive(Clone, Debug, PartialEq)]
pub struct Extraction {
    /// The features.
    pub glcm: GlcmFeatures,
    /// Whether to give each feature's mean over the angles.
    pub average: bool,
    /// Only every `step`th row and column of the core is computed, from its first. The core can have any size.
    pub step: usize,
}
