//! A network's first layer on packed GLCM counts, with weights quantized to 16 bits.
//!
//! One integer multiply-add then handles two cells. Each small group of cells has its own scale, so the classes differ
//! from those of float weights only at near ties.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::features::reciprocals;
use super::windows::{Packed, by_diagonal};
use crate::compute::FirstLayer;
use crate::compute::cpu::math::{RUN, Run};
use crate::texture::{GlcmSpec, triangle_index};

/// The units and the vectors of windows whose sums stay in registers.
const UNITS: usize = 4;
const VECTORS: usize = 2;
/// The most lines whose weights share a scale. Rare cells have far larger weights than those near the diagonal.
const LINES: usize = 6;

/// One matrix's weights for a few units and lines, as 16-bit multiples of a scale.
struct WeightTile {
    /// By line and unit, laid out as a line's cells are.
    weights: Vec<[u32; UNITS]>,
    scales: [f32; UNITS],
    /// What these cells add to each unit's sum where the matrix has no pair.
    imputed: [f32; UNITS],
}

/// The first layer on triangular distributions.
pub struct PackedLayer {
    /// By matrix, then a few units, then a few lines.
    tiles: Vec<Vec<Vec<WeightTile>>>,
    /// The biases, corrected so that quantization causes no error at the features' means.
    pub biases: Vec<f32>,
}

impl PackedLayer {
    /// `None` if a count could overflow an `i16`, or if angles are pooled, where adding the GLCMs first is less work.
    pub fn new(layer: &FirstLayer, matrices: &GlcmSpec, means: &[f32]) -> Option<Self> {
        if matrices.pooled || matrices.window.pow(2) > i16::MAX as usize {
            return None;
        }
        let mut biases = layer.biases.clone();
        let mut of_matrix = |matrix: usize| {
            let feature = |(high, low)| matrix * matrices.cells() + triangle_index(high, low);
            let features: Vec<usize> = by_diagonal(matrices.levels).map(feature).collect();
            let of_units = |(weights, biases): (&[f32], &mut [f32])| {
                features.chunks(2 * LINES).map(|features| WeightTile::new(weights, biases, features, means)).collect()
            };
            layer.weights.chunks(UNITS * means.len()).zip(biases.chunks_mut(UNITS)).map(of_units).collect()
        };
        Some(Self { tiles: (0..matrices.count()).map(&mut of_matrix).collect(), biases })
    }
}

impl WeightTile {
    fn new(units: &[f32], biases: &mut [f32], features: &[usize], means: &[f32]) -> Self {
        let mut tile =
            Self { weights: vec![[0; UNITS]; features.len().div_ceil(2)], scales: [0.0; UNITS], imputed: [0.0; UNITS] };
        for (unit, weights) in units.chunks(means.len()).enumerate() {
            let largest = features.iter().map(|&feature| weights[feature].abs()).fold(1e-20, f32::max);
            let scale = largest / f32::from(i16::MAX);
            tile.scales[unit] = scale;
            for (cell, &feature) in features.iter().enumerate() {
                let rounded = (weights[feature] / scale).round();
                tile.weights[cell / 2][unit] |= u32::from(rounded as i16 as u16) << (cell % 2 * 16);
                tile.imputed[unit] += rounded * scale * means[feature];
                biases[unit] += (weights[feature] - rounded * scale) * means[feature];
            }
        }
        tile
    }
}

/// Adds one matrix's part to each unit's sum.
#[simd]
pub fn add_matrix<S: Simd>(simd: S, layer: &PackedLayer, matrix: usize, packed: Packed, sums: &mut [Run]) {
    let (lanes, reciprocals) = (S::i32s::LEN, reciprocals(simd, packed.total));
    let some_empty = packed.total.0.iter().fold(false, |some, &total| some | (total == 0.0));
    for (tiles, sums) in layer.tiles[matrix].iter().zip(sums.chunks_mut(UNITS)) {
        for (tile, lines) in tiles.iter().zip(packed.lines.chunks(LINES)) {
            for start in (0..RUN / (VECTORS * lanes)).map(|step| step * VECTORS * lanes) {
                let mut products = [[S::i32s::splat(simd, 0); VECTORS]; UNITS];
                for (line, weights) in lines.iter().zip(&tile.weights) {
                    for (products, &weights) in products.iter_mut().zip(weights) {
                        let weights: S::i16s = S::u32s::splat(simd, weights).bitcast();
                        for (vector, product) in products.iter_mut().enumerate() {
                            let counts: S::i16s = line.load(simd, start + vector * lanes).bitcast();
                            *product += counts.pairwise_dot_product(weights);
                        }
                    }
                }
                for ((sum, products), scale) in sums.iter_mut().zip(products).zip(tile.scales) {
                    for (at, product) in (start..).step_by(lanes).zip(products) {
                        let product = product.to_float::<S::f32s>() * scale;
                        sum.store::<S>(at, product.mul_add(reciprocals.load(simd, at), sum.load(simd, at)));
                    }
                }
            }
            if some_empty {
                for (sum, imputed) in sums.iter_mut().zip(tile.imputed) {
                    for (sum, &total) in sum.0.iter_mut().zip(&packed.total.0) {
                        *sum += if total == 0.0 { imputed } else { 0.0 };
                    }
                }
            }
        }
    }
}
