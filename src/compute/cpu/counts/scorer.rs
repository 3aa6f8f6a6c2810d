//! From the features of real matrices to classes and probabilities.

use std::sync::Arc;

use fearless_simd::{Level, dispatch};

use super::features::{Measurer, Part};
use super::first_layer::{PackedLayer, add_matrix};
use super::vectors::Vectors;
use super::windows::ZEROS;
use crate::Rect;
use crate::compute::cpu::head::Head;
use crate::compute::cpu::math::{RUN, Run};
use crate::compute::cpu::product::{Rows, Sizes, add_product};
use crate::compute::cpu::scores::Scores;
use crate::compute::{Counts, FirstLayer, Tile};
use crate::learn::Classifier;
use crate::learn::network::Network;

pub struct CountScorer {
    counts: Counts,
    parts: Vec<Part>,
    means: Arc<[f32]>,
    classifier: Arc<Classifier>,
}

impl CountScorer {
    /// `means` stand in for the features of a matrix with no pair.
    pub fn new(counts: &Counts, means: Arc<[f32]>, classifier: Arc<Classifier>) -> Self {
        Self { counts: counts.clone(), parts: Part::all(counts), means, classifier }
    }

    /// Scores `area`, which must lie the features' reach inside the tile.
    pub fn score(&self, level: Level, tile: &Tile, area: Rect, scores: &mut Scores) {
        let measurer = Measurer::new(level, &self.counts, tile, area);
        match &*self.classifier {
            Classifier::Network(network) => self.by_network(level, network, measurer, area, scores),
            other => self.by_planes(level, other, measurer, area, scores),
        }
    }

    /// A network takes each matrix's features as they come, so that they never leave the cache.
    fn by_network(&self, level: Level, network: &Network, mut measurer: Measurer, area: Rect, scores: &mut Scores) {
        let (layer, mut head) = (FirstLayer::of(network), Head::new(&network.shape, &network.weights));
        let Counts { matrices, set, .. } = &self.counts;
        let packed = set.is_tdf().then(|| PackedLayer::new(&layer, matrices, &self.means)).flatten();
        let biases = packed.as_ref().map_or(&layer.biases, |packed| &packed.biases);
        let (mut sums, mut room) = (vec![ZEROS; biases.len()], Part::room(&self.parts));
        measurer.walk(&Vec::from_iter(area.rows()), area.cols(), |measurer, place| {
            dispatch!(level, _ => start_from(biases, &mut sums));
            for (index, part) in self.parts.iter().enumerate() {
                if let Some(layer) = &packed {
                    let packed = measurer.packed(index);
                    dispatch!(level, simd => add_matrix(simd, layer, index, packed, &mut sums));
                    continue;
                }
                measurer.measure(part, &self.means, &mut room[..part.features.len()]);
                let sizes = Sizes { rows: sums.len(), inner: part.features.len(), columns: RUN };
                let weights = Rows { values: &layer.weights[part.features.start..], stride: self.means.len() };
                let (features, sums) = (Rows { values: bytemuck::cast_slice(&room), stride: RUN }, &mut sums[..]);
                dispatch!(level, simd => add_product(simd, sizes, weights, features, bytemuck::cast_slice_mut(sums), RUN));
            }
            let at = (place.row - area.rows().start, place.col - area.cols().start);
            head.score(level, (bytemuck::cast_slice(&sums), RUN), place.count, scores, at);
        });
    }

    fn by_planes(
        &self,
        level: Level,
        classifier: &Classifier,
        mut measurer: Measurer,
        area: Rect,
        scores: &mut Scores,
    ) {
        let (mut features, mut vectors) = (vec![ZEROS; self.means.len()], Vectors::default());
        measurer.walk(&Vec::from_iter(area.rows()), area.cols(), |measurer, place| {
            for part in &self.parts {
                measurer.measure(part, &self.means, &mut features[part.features.clone()]);
            }
            let at = (place.row - area.rows().start, place.col - area.cols().start);
            vectors.score_run(level, classifier, &features, place.count, scores, at);
        });
    }
}

#[inline(always)]
fn start_from(biases: &[f32], sums: &mut [Run]) {
    for (sum, &bias) in sums.iter_mut().zip(biases) {
        *sum = Run([bias; RUN]);
    }
}
