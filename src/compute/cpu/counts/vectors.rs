//! Classifiers other than the network, on planes of features.

use fearless_simd::{Level, dispatch};
use ndarray::ArrayView2;

use super::bayes::Costs;
use super::tree::Descent;
use crate::compute::cpu::forward::transpose;
use crate::compute::cpu::head::{put, to_fixed};
use crate::compute::cpu::math::{RUN, Run};
use crate::compute::cpu::product::Rows;
use crate::compute::cpu::scores::Scores;
use crate::learn::{Classifier, Classify};

/// Room to hand planes of features to one classifier.
///
/// The tree and Bayes read planes as they are: turning them into vectors would take longer than classifying.
#[derive(Default)]
pub struct Vectors {
    descent: Descent,
    costs: Option<Costs>,
    /// A run's features, and each class's probabilities.
    runs: Vec<Run>,
    shares: Vec<Run>,
    /// The same by pixel.
    features: Vec<f32>,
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
        let mut runs = std::mem::take(&mut self.runs);
        runs.resize(features, Run([0.0; RUN]));
        for start in (0..count).step_by(RUN) {
            let count = RUN.min(count - start);
            for (feature, run) in runs.iter_mut().enumerate() {
                let values = &planes.values[feature * planes.stride + start..];
                match values.first_chunk() {
                    Some(whole) => run.0 = *whole,
                    None => run.0[..count].copy_from_slice(&values[..count]),
                }
            }
            self.score_run(level, classifier, &runs, count, scores, (row, col + start));
        }
        self.runs = runs;
    }

    /// The same for the first `count` pixels of one run.
    pub(super) fn score_run(
        &mut self,
        level: Level,
        classifier: &Classifier,
        features: &[Run],
        count: usize,
        scores: &mut Scores,
        (row, col): (usize, usize),
    ) {
        self.shares.resize(scores.probabilities.as_ref().map_or(0, |planes| planes.dim().0), Run([0.0; RUN]));
        let (lanes, shares) = (u64::MAX >> (RUN - count), &mut self.shares[..]);
        let classes = match classifier {
            Classifier::Tree(tree) => {
                dispatch!(level, simd => super::tree::decide(simd, &mut self.descent, tree, features, lanes, shares))
            }
            Classifier::Bayes(bayes) => {
                let costs = self.costs.get_or_insert_with(|| Costs::new(bayes));
                dispatch!(level, simd => super::bayes::decide(simd, costs, features, shares))
            }
            other => self.by_pixel(level, other, features, count),
        };
        if let Some(out) = &mut scores.classes {
            put(&classes, &mut out.row_mut(row).into_slice().expect("scores are in standard layout")[col..col + count]);
        }
        for (mut plane, shares) in scores.probabilities.iter_mut().flat_map(|it| it.outer_iter_mut()).zip(&self.shares)
        {
            let out = plane.row_mut(row).into_slice().expect("scores are in standard layout");
            put(&to_fixed(shares), &mut out[col..col + count]);
        }
    }

    fn by_pixel(&mut self, level: Level, classifier: &Classifier, features: &[Run], count: usize) -> [u8; RUN] {
        let (width, class_count, mut classes) = (features.len(), self.shares.len(), [0; RUN]);
        self.features.resize(count * width, 0.0);
        transpose(
            Rows { values: bytemuck::cast_slice(features), stride: RUN },
            (width, count),
            &mut self.features,
            width,
        );
        let vectors = ArrayView2::from_shape((count, width), &self.features).expect("a vector for each pixel");
        if class_count == 0 {
            classifier.classify(level, vectors, &mut classes[..count]);
        } else {
            self.probabilities.resize(count * class_count, 0.0);
            classifier.weigh(level, vectors, &mut classes[..count], &mut self.probabilities);
            let by_pixel = Rows { values: &self.probabilities, stride: class_count };
            transpose(by_pixel, (count, class_count), bytemuck::cast_slice_mut(&mut self.shares), RUN);
        }
        classes
    }
}
