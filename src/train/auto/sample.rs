//! The first step: which labelled pixels become examples, and how much each one weighs.

use std::collections::HashMap;

use super::patches::{self, Chosen, Patch};
use super::scene::SceneSample;
use super::shapes::Shapes;
use super::tuning::{
    DENSE, DENSE_CLASS_POWER, DENSE_COVERAGE, Hyperparameters, LEAST_CLASS_EXAMPLES, SHAPE_POWER, SPARSE,
};
use crate::labels::LabelKind;
use crate::train::sites::Site;
use crate::train::{TrainingSet, hash};
use crate::{Engine, Result};

/// How much of the images the labels cover, which decides what they say about the classes' shares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// A few outlines, strokes or points. Their areas only tell how much someone drew.
    Sparse,
    /// Most of the scene, or all of a region, so they show the real shares.
    Dense,
    /// Each image is an example of one class. There is no scene.
    WholeImages,
}

/// The labels that training reads.
pub struct Labelled<'a> {
    pub set: &'a TrainingSet<'a>,
    pub patches: Vec<Patch>,
    pub shapes: Shapes,
    pub coverage: Coverage,
    /// The labelled pixels of each class in the patches.
    pub pixels: Vec<u64>,
    /// Each class's share of all labelled pixels.
    pub shares: Vec<f64>,
    /// Each class's share of the training loss.
    pub class_weights: Vec<f64>,
}

/// A labelled pixel that is an example.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// Its `object` is the index of its shape.
    pub site: Site,
    /// The index of its patch.
    pub patch: usize,
    /// The labelled pixels that it stands for.
    pub pixels: f32,
    /// Its weight among the examples of its class.
    pub weight: f32,
}

impl Sample {
    /// Its image, row and column.
    pub fn place(&self) -> (usize, isize, isize) {
        (self.site.image, self.site.row, self.site.col)
    }
}

impl<'a> Labelled<'a> {
    /// Reads the labels, or as many as the budget allows.
    pub fn read(engine: &Engine, set: &'a TrainingSet<'a>, scene: &SceneSample, seed: u64) -> Result<Self> {
        Self::of(set, scene, patches::choose(engine, set, seed)?)
    }

    /// The labels of patches that have been read.
    pub fn of(set: &'a TrainingSet<'a>, scene: &SceneSample, chosen: Chosen) -> Result<Self> {
        let Chosen { patches, pixels, estimates } = chosen;
        if scene.squares.is_empty() {
            return Err(set.unusable(0, "lies among too few valid pixels to learn from"));
        }
        let total: f64 = estimates.iter().sum();
        let coverage = if (0..set.images.len()).all(|image| matches!(set.labels.kind(image), LabelKind::WholeImage(_)))
        {
            Coverage::WholeImages
        } else if set.has_background() || total >= DENSE_COVERAGE * scene.valid_pixels {
            Coverage::Dense
        } else {
            Coverage::Sparse
        };
        let power = if coverage == Coverage::Sparse { 0.0 } else { DENSE_CLASS_POWER };
        let class_weights = normalized(estimates.iter().map(|pixels| pixels.powf(power)));
        let (shapes, shares) = (Shapes::find(&patches, &pixels), normalized(estimates));
        Ok(Self { set, patches, shapes, coverage, pixels, shares, class_weights })
    }

    /// How the land-cover network is trained on these labels.
    pub fn hyperparameters(&self) -> Hyperparameters {
        if self.coverage == Coverage::Sparse { SPARSE } else { DENSE }
    }

    /// About `count` examples, patch by patch. No class has two in one square of `cell` pixels.
    ///
    /// A pixel is picked when a hash of its place is below its shape's rate. So a new shape leaves the examples of the
    /// others where they were, and their features can be kept.
    pub fn sample(&self, cell: usize, count: usize, seed: u64) -> Vec<Sample> {
        let power = if self.coverage == Coverage::Sparse { SHAPE_POWER } else { 1.0 };
        let mut totals = vec![0.0; self.pixels.len()];
        for shape in &self.shapes.list {
            totals[usize::from(shape.class)] += (shape.pixels as f64).powf(power);
        }
        let mut samples: Vec<Sample> = Vec::new();
        for (index, patch) in self.patches.iter().enumerate() {
            let mut cells = HashMap::new();
            for (run, shape) in self.shapes.runs(index, patch) {
                let class = usize::from(run.class);
                let pixel_weight = (self.shapes.list[shape].pixels as f64).powf(power - 1.0) / totals[class];
                let rate =
                    (pixel_weight * (self.class_weights[class] * count as f64).max(LEAST_CLASS_EXAMPLES)).min(1.0);
                let row_hash = hash([seed, patch.image as u64, run.row as u64, 0]);
                for col in run.col..run.col + run.length as isize {
                    if fastrand::Rng::with_seed(row_hash ^ col as u64).u64(..) > (rate * u64::MAX as f64) as u64 {
                        continue;
                    }
                    let key = (run.row / cell as isize, col / cell as isize, run.class);
                    let at = *cells.entry(key).or_insert(samples.len());
                    if at == samples.len() {
                        let site =
                            Site { image: patch.image, row: run.row, col, class: run.class, object: shape as u32 };
                        samples.push(Sample { site, patch: index, pixels: 0.0, weight: 0.0 });
                    }
                    samples[at].pixels += (1.0 / rate) as f32;
                    samples[at].weight += (pixel_weight / rate) as f32;
                }
            }
        }
        samples
    }
}

/// The values over their sum.
pub fn normalized(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let values = Vec::from_iter(values);
    let total = values.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    values.into_iter().map(|value| value / total).collect()
}
