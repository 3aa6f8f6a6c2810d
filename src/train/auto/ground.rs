//! The labelled ground that all candidates learn from and are scored on.

use super::patches::{self, Patch};
use super::split::Split;
use crate::labels::LabelKind;
use crate::model::knob;
use crate::train::TrainingSet;
use crate::{Engine, Result};

/// With fewer labelled pixels than this, less is held out at a time.
const SCARCE: u64 = 100_000;
/// Classes weigh in training by this power of their pixels. Their own shares would drown a rare class, and equal
/// shares would spend most examples on it.
const TRAINING_POWER: f64 = 0.5;

pub struct Ground<'a> {
    pub set: &'a TrainingSet<'a>,
    pub patches: Vec<Patch>,
    /// The labelled pixels of each class in the patches.
    pub pixels: Vec<u64>,
    /// Each class's share of the examples and of the training loss.
    pub weights: Vec<f64>,
    pub split: Split,
}

impl<'a> Ground<'a> {
    pub fn new(engine: &Engine, set: &'a TrainingSet<'a>, seed: u64) -> Result<Self> {
        let (patches, pixels) = patches::choose(engine, set, seed)?;
        let powers = Vec::from_iter(set.pixels().into_iter().map(|pixels| (pixels as f64).powf(TRAINING_POWER)));
        let weights = powers.iter().map(|power| power / powers.iter().sum::<f64>()).collect();
        let folds = if pixels.iter().sum::<u64>() < SCARCE { 4 } else { 2 };
        Ok(Self { set, split: Split::new(&patches, &pixels, folds), patches, pixels, weights })
    }

    /// What to add to each class's output, to turn the shares that it was trained with into those to expect.
    ///
    /// Where labels cover the images, their shares are the ground's. A few outlines say less, and whole images nothing.
    /// A strong field would count the shares again at every pixel, so a candidate that needs one expects all classes alike.
    pub fn leanings(&self, sees_context: bool) -> impl Iterator<Item = f32> {
        let area: usize = self.set.images.iter().map(|image| image.info().rect().area()).sum();
        let covered = self.set.pixels().iter().sum::<u64>() as f64 / area as f64;
        let are_whole = matches!(self.set.labels.kind(0), LabelKind::WholeImage(_));
        let power = if sees_context && !are_whole { 0.4 + f64::from(knob("PRIOR", 0.45)) * covered } else { 0.0 };
        self.weights.iter().map(move |weight| ((power / TRAINING_POWER - 1.0) * weight.ln()) as f32)
    }
}
