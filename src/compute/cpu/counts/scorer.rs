//! From the features of real matrices to classes and probabilities.

use std::sync::Arc;

use fearless_simd::{Level, dispatch};

use super::features::{Measurer, Part};
use super::first_layer::{PackedLayer, add_matrix};
use crate::Rect;
use crate::compute::Classify;
use crate::compute::Network;
use crate::compute::cpu::head::Head;
use crate::compute::cpu::math::{RUN, Run, ZEROS};
use crate::compute::cpu::product::{Rows, Sizes, add_product};
use crate::compute::cpu::scores::{Place, Scores};
use crate::compute::{Counts, FirstLayer, Tile};

pub struct CountScorer {
    counts: Counts,
    parts: Vec<Part>,
    means: Arc<[f32]>,
    classifier: Arc<dyn Classify>,
}

impl CountScorer {
    /// `means` stand in for the features of a matrix with no pair.
    pub fn new(counts: &Counts, means: Arc<[f32]>, classifier: Arc<dyn Classify>) -> Self {
        Self { counts: counts.clone(), parts: Part::all(counts), means, classifier }
    }

    /// Scores `area`, which must lie the features' reach inside the tile.
    pub fn score(&self, level: Level, tile: &Tile, area: Rect, scores: &mut Scores) {
        let measurer = Measurer::new(level, &self.counts, tile, area);
        match self.classifier.network() {
            Some(network) => self.by_network(level, network, measurer, area, scores),
            None => self.by_judge(level, measurer, area, scores),
        }
    }

    /// A network takes each matrix's features as they come, so that they never leave the cache.
    fn by_network(&self, level: Level, network: &Network, mut measurer: Measurer, area: Rect, scores: &mut Scores) {
        let (layer, mut head) = (FirstLayer::of(network), Head::new(&network.shape, &network.weights));
        let Counts { matrices, set, .. } = &self.counts;
        let packed = set.is_tdf().then(|| PackedLayer::new(&layer, matrices, &self.means)).flatten();
        let biases = packed.as_ref().map_or(&layer.biases, |packed| &packed.biases);
        let mut room = Part::room(&self.parts);
        measurer.walk(&Vec::from_iter(area.rows()), area.cols(), |measurer, place| {
            let sums = head.layer(0);
            dispatch!(level, _ => start_from(biases, sums));
            for (index, part) in self.parts.iter().enumerate() {
                if let Some(layer) = &packed {
                    let packed = measurer.packed(index);
                    dispatch!(level, simd => add_matrix(simd, layer, index, packed, sums));
                    continue;
                }
                measurer.measure(part, &self.means, &mut room[..part.features.len()]);
                let sizes = Sizes { rows: sums.len(), inner: part.features.len(), columns: RUN };
                let weights = Rows { values: &layer.weights[part.features.start..], stride: self.means.len() };
                let features = Rows::of_runs(&room);
                dispatch!(level, simd => add_product(simd, sizes, weights, features, bytemuck::cast_slice_mut(sums), RUN));
            }
            head.score(level, scores, within(area, place));
        });
    }

    fn by_judge(&self, level: Level, mut measurer: Measurer, area: Rect, scores: &mut Scores) {
        let (mut features, mut shares) = (vec![ZEROS; self.means.len()], scores.room_for_shares());
        let mut judge = self.classifier.judge(level);
        measurer.walk(&Vec::from_iter(area.rows()), area.cols(), |measurer, place| {
            for part in &self.parts {
                measurer.measure(part, &self.means, &mut features[part.features.clone()]);
            }
            scores.put_classes(within(area, place), &judge(&features, place.count, &mut shares));
            scores.put_shares(within(area, place), &shares);
        });
    }
}

fn within(area: Rect, place: Place) -> Place {
    Place { row: place.row - area.rows().start, col: place.col - area.cols().start, ..place }
}

#[inline(always)]
fn start_from(biases: &[f32], sums: &mut [Run]) {
    for (sum, &bias) in sums.iter_mut().zip(biases) {
        *sum = Run([bias; RUN]);
    }
}
