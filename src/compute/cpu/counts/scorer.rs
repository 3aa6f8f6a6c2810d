//! From the features of real matrices to classes and probabilities.

use std::sync::Arc;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::ArrayView2;

use super::features::Measurer;
use super::windows::{Matrix, ZEROS};
use crate::Rect;
use crate::compute::cpu::head::Head;
use crate::compute::cpu::math::{RUN, Run, round, vectors};
use crate::compute::cpu::product::{Rows, Sizes, add_product};
use crate::compute::cpu::scores::Scores;
use crate::compute::{CERTAIN, Counts, FirstLayer, Tile};
use crate::learn::network::Network;
use crate::learn::{Classifier, Classify};

pub struct CountScorer {
    counts: Counts,
    means: Arc<[f32]>,
    classifier: Arc<Classifier>,
}

impl CountScorer {
    /// `means` stand in for the features of a matrix with no pair.
    pub fn new(counts: &Counts, means: Arc<[f32]>, classifier: Arc<Classifier>) -> Self {
        Self { counts: counts.clone(), means, classifier }
    }

    /// Scores `area`, which must lie the features' reach inside the tile.
    pub fn score(&self, level: Level, tile: &Tile, area: Rect, scores: &mut Scores) {
        let measurer = Measurer::new(level, &self.counts, tile, area);
        match &*self.classifier {
            Classifier::Network(network) => self.by_network(level, network, measurer, area, scores),
            other => self.by_vectors(level, other, measurer, area, scores),
        }
    }

    /// A network takes each matrix's features as they come, so that they never leave the cache.
    fn by_network(&self, level: Level, network: &Network, mut measurer: Measurer, area: Rect, scores: &mut Scores) {
        let (layer, mut head) = (FirstLayer::of(network), Head::new(&network.shape, &network.weights));
        let biases: Vec<Run> = layer.biases.iter().map(|&bias| Run([bias; RUN])).collect();
        let (mut sums, mut products, mut room) = (biases.clone(), biases.clone(), measurer.room());
        let weights = |first: usize| Rows { values: &layer.weights[first..], stride: self.means.len() };
        measurer.walk(&Vec::from_iter(area.rows()), area.cols(), |measurer, place| {
            sums.copy_from_slice(&biases);
            if self.counts.set.is_tdf() {
                for (index, means) in self.means.chunks(self.counts.matrices.cells()).enumerate() {
                    let (matrix, weights) = (measurer.matrix(index), weights(index * means.len()));
                    dispatch!(level, simd => add_tdf(simd, weights, matrix, means, &mut products, &mut sums));
                }
            } else {
                measurer.measure(&self.means, &mut room, |first, features| {
                    dispatch!(level, simd => add_features(simd, weights(first), features, &mut sums));
                });
            }
            let at = (place.row - area.rows().start, place.col - area.cols().start);
            head.score(level, (bytemuck::cast_slice(&sums), RUN), place.count, scores, at);
        });
    }

    fn by_vectors(
        &self,
        level: Level,
        classifier: &Classifier,
        mut measurer: Measurer,
        area: Rect,
        scores: &mut Scores,
    ) {
        let (mut room, mut features) = (measurer.room(), vec![ZEROS; self.means.len()]);
        let mut vectors = Vectors::default();
        measurer.walk(&Vec::from_iter(area.rows()), area.cols(), |measurer, place| {
            measurer.measure(&self.means, &mut room, |first, runs| {
                features[first..first + runs.len()].copy_from_slice(runs);
            });
            let at = (place.row - area.rows().start, place.col - area.cols().start);
            let planes = Rows { values: bytemuck::cast_slice(&features), stride: RUN };
            vectors.score(level, classifier, (planes, features.len()), place.count, scores, at);
        });
    }
}

#[inline(always)]
fn add_features<S: Simd>(simd: S, weights: Rows, features: &[Run], sums: &mut [Run]) {
    let sizes = Sizes { rows: sums.len(), inner: features.len(), columns: RUN };
    let features = Rows { values: bytemuck::cast_slice(features), stride: RUN };
    add_product(simd, sizes, weights, features, bytemuck::cast_slice_mut(sums), RUN);
}

/// Adds a triangular distribution's part to each unit's sum. Dividing after the product saves a pass over the cells.
#[simd]
fn add_tdf<S: Simd>(simd: S, weights: Rows, matrix: &Matrix, means: &[f32], products: &mut [Run], sums: &mut [Run]) {
    products.fill(ZEROS);
    add_features(simd, weights, &matrix.cells, products);
    for at in vectors::<S>() {
        let total = matrix.total.load(simd, at);
        let (share, empty) = (total.max(1.0).recip(), total.simd_eq(0.0));
        if empty.any_true() {
            for (unit, product) in products.iter_mut().enumerate() {
                let usual =
                    weights.values[unit * weights.stride..].iter().zip(means).map(|(weight, mean)| weight * mean);
                product.store::<S>(at, empty.select(S::f32s::splat(simd, usual.sum()), product.load(simd, at)));
            }
        }
        for (sum, product) in sums.iter_mut().zip(products.iter()) {
            sum.store::<S>(at, product.load(simd, at).mul_add(share, sum.load(simd, at)));
        }
    }
}

/// Room to hand planes of features to a classifier, which takes a vector for each pixel.
#[derive(Default)]
pub struct Vectors {
    features: Vec<f32>,
    classes: Vec<u8>,
    probabilities: Vec<f32>,
}

impl Vectors {
    /// Scores `count` pixels from `(row, col)` rightwards. `planes` has a row for each of so many features.
    pub fn score(
        &mut self,
        level: Level,
        classifier: &Classifier,
        (planes, features): (Rows, usize),
        count: usize,
        scores: &mut Scores,
        (row, col): (usize, usize),
    ) {
        self.features.resize(count * features, 0.0);
        self.classes.resize(count, 0);
        crate::compute::cpu::forward::transpose(planes, (features, count), &mut self.features, features);
        let vectors = ArrayView2::from_shape((count, features), &self.features).expect("a vector for each pixel");
        if let Some(planes) = &mut scores.probabilities {
            let classes = planes.dim().0;
            self.probabilities.resize(count * classes, 0.0);
            classifier.weigh(level, vectors, &mut self.classes, &mut self.probabilities);
            for (class, mut plane) in planes.outer_iter_mut().enumerate() {
                let out = &mut plane.row_mut(row).into_slice().expect("scores are in standard layout")[col..];
                for (out, pixel) in out.iter_mut().zip(self.probabilities.chunks_exact(classes)) {
                    *out = round(pixel[class] * CERTAIN as f32) as u16;
                }
            }
        } else {
            classifier.classify(level, vectors, &mut self.classes);
        }
        if let Some(classes) = &mut scores.classes {
            let out = classes.row_mut(row).into_slice().expect("scores are in standard layout");
            out[col..col + count].copy_from_slice(&self.classes);
        }
    }
}
