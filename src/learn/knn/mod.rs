//! Exact nearest neighbours, with k chosen by cross-validation.

pub(super) mod axes;
mod index;
mod search;

use fearless_simd::Level as InstructionSet;
use ndarray::ArrayView2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::index::Index;
use self::search::{Neighbour, Search};
use super::examples::{moments, rows};
use super::stored::{Derived, all_finite, ensure, packed};
use super::{Examples, FOLDS, Folds, Options};
use crate::compute::cpu::math::{RUN, ZEROS};
use crate::compute::cpu::product::Rows;
use crate::compute::cpu::transpose::transpose;
use crate::compute::{Classify, PredictRun};
use crate::{Engine, Error, Result, limits};

/// The lanes of the vectors that the search computes with.
const LANES: usize = 16;
/// The largest k.
const MOST_NEIGHBOURS: usize = 10;
/// The most examples that each fold tests while k is chosen, which keeps that from taking quadratic time.
const TESTS_PER_FOLD: usize = 2000;

/// A nearest-neighbour classifier.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Knn {
    k: usize,
    accuracies: Vec<f32>,
    /// What each feature is multiplied by. Taking off its mean as well would change no distance.
    scales: Vec<f32>,
    classes: Vec<u8>,
    /// Examples by features, scaled.
    #[serde(with = "packed")]
    examples: Vec<f32>,
    #[serde(skip)]
    index: Derived<Index>,
}

impl Knn {
    pub(super) fn fit(engine: &Engine, examples: &Examples, options: &Options) -> Result<Self> {
        let (count, width) = examples.features.dim();
        // Each example's class takes up to 4 bytes more. A sixteenth is left for the rest of the model.
        let most = limits::MODEL_BYTES / 16 * 15 / (packed::size(width) + 4);
        if count as u64 > most {
            return Err(Error::input(format!(
                "nearest neighbours keeps every example, and a model holds at most {most} of {width} features, \
                 not {count}: use fewer examples or features, or another classifier"
            )));
        }
        let scales = if options.all_cells() {
            vec![1.0; width]
        } else {
            let (_, deviations) = moments(examples.features.view(), 0..count);
            deviations.iter().map(|deviation| if deviation.is_normal() { deviation.recip() } else { 0.0 }).collect()
        };
        let scaled = rows(examples.features.view()).flat_map(|row| row.iter().zip(&scales).map(|(x, scale)| x * scale));
        let (scaled, classes) = (scaled.collect(), examples.classes.clone());
        let mut knn =
            Self { k: 1, accuracies: Vec::new(), scales, classes, examples: scaled, index: Derived::default() };
        knn.accuracies = knn.cross_validate(engine, examples, &Folds::new(examples, false, options.seed))?;
        // The most accurate k. A tie goes to the smallest.
        let best = knn.accuracies.iter().copied().fold(0.0, f32::max);
        knn.k = 1 + knn.accuracies.iter().position(|&accuracy| accuracy == best).unwrap_or(0);
        Ok(knn)
    }

    /// How many neighbours vote.
    pub fn k(&self) -> usize {
        self.k
    }

    /// The cross-validated accuracy of each k, from 1.
    pub fn accuracies(&self) -> &[f32] {
        &self.accuracies
    }

    /// The class of each example that it keeps.
    pub fn classes(&self) -> &[u8] {
        &self.classes
    }

    /// Whether features are divided by their standard deviations.
    pub fn standardized(&self) -> bool {
        self.scales.iter().any(|&scale| scale != 1.0)
    }

    pub(super) fn validate(&self, features: usize, classes: usize) -> Result<()> {
        let count = self.classes.len();
        ensure((1..=MOST_NEIGHBOURS.min(count)).contains(&self.k), "the number of neighbours is out of range")?;
        ensure(self.accuracies.len() <= MOST_NEIGHBOURS, "there are accuracies for too many neighbours")?;
        let shaped = self.scales.len() == features && count.checked_mul(features) == Some(self.examples.len());
        ensure(shaped, "the examples do not match the features")?;
        ensure(self.classes.iter().all(|&class| usize::from(class) < classes), "an example's class does not exist")?;
        let finite = [&self.accuracies, &self.scales, &self.examples].iter().all(|values| all_finite(values));
        ensure(finite, "an example, a scale or an accuracy is not finite")
    }

    fn index(&self) -> &Index {
        self.index.get(|| {
            let shape = (self.classes.len(), self.scales.len());
            Index::new(ArrayView2::from_shape(shape, &self.examples).expect("the shape was validated"))
        })
    }

    /// The cross-validated accuracy of each k. One search for the largest k gives the neighbours for all the smaller
    /// ones.
    fn cross_validate(&self, engine: &Engine, examples: &Examples, folds: &Folds) -> Result<Vec<f32>> {
        const BATCH: usize = 64;
        let thinned =
            |all: Vec<usize>| all.iter().copied().step_by(all.len().div_ceil(TESTS_PER_FOLD).max(1)).collect();
        let tests: Vec<Vec<usize>> = (0..FOLDS).map(|fold| thinned(folds.testing(fold))).collect();
        let total: usize = tests.iter().map(Vec::len).sum();
        engine.observer().begin("Choosing the number of neighbours", total as u64);
        let most = MOST_NEIGHBOURS.min(self.classes.len());
        let score = |fold: usize, batch: &[usize]| {
            let allowed = |example| folds.trains_on(fold, example);
            let (mut search, mut right) = (Search::new(self, most, &allowed), vec![0; most]);
            for (features, &example) in rows(examples.select(batch).features.view()).zip(batch) {
                let nearest = search.nearest(InstructionSet::new(), features);
                for (k, right) in (1..).zip(&mut right) {
                    *right += usize::from(vote(&nearest[..nearest.len().min(k)]) == Some(self.classes[example]));
                }
            }
            engine.advance(batch.len() as u64).map(|()| right)
        };
        let batches: Vec<_> = (0..FOLDS).flat_map(|fold| tests[fold].chunks(BATCH).map(move |b| (fold, b))).collect();
        let right: Vec<Vec<usize>> =
            engine.install(|| batches.par_iter().map(|&(fold, batch)| score(fold, batch)).collect::<Result<_>>())?;
        Ok((0..most).map(|k| right.iter().map(|batch| batch[k]).sum::<usize>() as f32 / total as f32).collect())
    }
}

/// The majority class. A tie goes to the lowest index.
fn vote(neighbours: &[Neighbour]) -> Option<u8> {
    let votes = |class: u8| neighbours.iter().filter(|neighbour| neighbour.class == class).count();
    neighbours.iter().map(|neighbour| neighbour.class).min_by_key(|&class| (std::cmp::Reverse(votes(class)), class))
}

impl Classify for Knn {
    fn prepare(&self, instruction_set: InstructionSet) -> PredictRun<'_> {
        let (mut search, width) = (Search::new(self, self.k, &|_| true), self.scales.len());
        let mut vectors = vec![0.0; RUN * width];
        Box::new(move |features, count, probabilities| {
            transpose(Rows::of_runs(features), (width, count), &mut vectors, width);
            probabilities.fill(ZEROS);
            let mut classes = [0; RUN];
            for (pixel, vector) in vectors.chunks_exact(width).take(count).enumerate() {
                let nearest = search.nearest(instruction_set, vector);
                for neighbour in nearest {
                    if let Some(probabilities) = probabilities.get_mut(usize::from(neighbour.class)) {
                        probabilities.0[pixel] += 1.0 / nearest.len() as f32;
                    }
                }
                classes[pixel] = vote(nearest).unwrap_or(0);
            }
            classes
        })
    }
}
