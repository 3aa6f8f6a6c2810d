//! Classifies pixels by their GLCM features, and gives classes and probabilities.

use std::sync::Arc;

use fearless_simd::{Level as InstructionSet, dispatch};

use super::features::{Measurer, Part};
use super::first_layer::{PackedLayer, add_matrix};
use crate::Rect;
use crate::compute::Classify;
use crate::compute::cpu::head::Head;
use crate::compute::cpu::math::{RUN, Run, ZEROS};
use crate::compute::cpu::product::{Rows, Sizes, add_product};
use crate::compute::cpu::scores::{Place, Scores};
use crate::compute::{FirstLayer, GlcmFeatures, Tile};
use crate::network::Network;

/// Measures the GLCM features of each pixel's window, and runs a classifier on them.
pub struct GlcmScorer {
    glcm: GlcmFeatures,
    parts: Vec<Part>,
    means: Arc<[f32]>,
    classifier: Arc<dyn Classify>,
}

impl GlcmScorer {
    /// `means` are imputed for the features of a GLCM with no valid pair.
    pub fn new(glcm: &GlcmFeatures, means: Arc<[f32]>, classifier: Arc<dyn Classify>) -> Self {
        Self { glcm: glcm.clone(), parts: Part::all(glcm), means, classifier }
    }

    /// Scores `area`. The tile must extend at least [`GlcmFeatures::reach`] beyond it on every side.
    pub fn score(&self, instruction_set: InstructionSet, tile: &Tile, area: Rect, scores: &mut Scores) {
        let measurer = Measurer::new(instruction_set, &self.glcm, tile, area);
        match self.classifier.network() {
            Some(network) => self.by_network(instruction_set, network, measurer, area, scores),
            None => self.by_classifier(instruction_set, measurer, area, scores),
        }
    }

    /// Fuses the network's first layer with the features: each GLCM's features are multiplied in while they are still
    /// in cache.
    fn by_network(
        &self,
        instruction_set: InstructionSet,
        network: &Network,
        mut measurer: Measurer,
        area: Rect,
        scores: &mut Scores,
    ) {
        let (layer, mut head) = (FirstLayer::of(network), Head::new(&network.shape, &network.weights));
        let GlcmFeatures { matrices, set, .. } = &self.glcm;
        let packed = set.is_tdf().then(|| PackedLayer::new(&layer, matrices, &self.means)).flatten();
        let biases = packed.as_ref().map_or(&layer.biases, |packed| &packed.biases);
        let mut scratch = Part::scratch(&self.parts);
        measurer.walk(&Vec::from_iter(area.rows()), area.cols(), |measurer, place| {
            let sums = head.layer(0);
            dispatch!(instruction_set, _ => start_from(biases, sums));
            for (index, part) in self.parts.iter().enumerate() {
                if let Some(layer) = &packed {
                    let packed = measurer.packed(index);
                    dispatch!(instruction_set, simd => add_matrix(simd, layer, index, packed, sums));
                    continue;
                }
                measurer.measure(part, &self.means, &mut scratch[..part.features.len()]);
                let sizes = Sizes { rows: sums.len(), inner: part.features.len(), columns: RUN };
                let weights = Rows { values: &layer.weights[part.features.start..], stride: self.means.len() };
                let features = Rows::of_runs(&scratch);
                dispatch!(instruction_set, simd => add_product(simd, sizes, weights, features, bytemuck::cast_slice_mut(sums), RUN));
            }
            head.score(instruction_set, scores, within(area, place));
        });
    }

    fn by_classifier(&self, instruction_set: InstructionSet, mut measurer: Measurer, area: Rect, scores: &mut Scores) {
        let (mut features, mut probabilities) = (vec![ZEROS; self.means.len()], scores.probability_runs());
        let mut predict_run = self.classifier.prepare(instruction_set);
        measurer.walk(&Vec::from_iter(area.rows()), area.cols(), |measurer, place| {
            for part in &self.parts {
                measurer.measure(part, &self.means, &mut features[part.features.clone()]);
            }
            scores.put_classes(within(area, place), &predict_run(&features, place.count, &mut probabilities));
            scores.put_probabilities(within(area, place), &probabilities);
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
