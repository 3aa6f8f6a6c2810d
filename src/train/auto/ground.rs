//! The labelled ground that all candidates learn from and are scored on.

use super::outlines::Outlines;
use super::patches::{self, Chosen, Patch};
use super::split::Split;
use crate::train::TrainingSet;
use crate::{Engine, Result};

/// With fewer labelled pixels than this, less is held out at a time.
const SCARCE: u64 = 100_000;
/// Classes weigh in training by this power of their pixels. Their own shares would drown a rare class, and equal
/// shares would spend most examples on it.
const TRAINING_POWER: f64 = 0.5;
/// Classes are expected by this power of their pixels. At 1 there are fewest errors, but rare classes fade.
const EXPECTED_POWER: f64 = 0.87;

pub struct Ground<'a> {
    pub set: &'a TrainingSet<'a>,
    pub patches: Vec<Patch>,
    /// The labelled pixels of each class in the patches.
    pub pixels: Vec<u64>,
    /// Each class's share of the examples and of the training loss.
    pub weights: Vec<f64>,
    pub split: Split,
    pub outlines: Outlines,
}

impl<'a> Ground<'a> {
    pub fn new(engine: &Engine, set: &'a TrainingSet<'a>, seed: u64) -> Result<Self> {
        let Chosen { patches, pixels, estimates } = patches::choose(engine, set, seed)?;
        let powers = Vec::from_iter(estimates.into_iter().map(|pixels| pixels.powf(TRAINING_POWER)));
        let weights = powers.iter().map(|power| power / powers.iter().sum::<f64>()).collect();
        let folds = if pixels.iter().sum::<u64>() < SCARCE { 4 } else { 2 };
        Ok(Self {
            set,
            outlines: Outlines::of(&patches, &pixels),
            split: Split::new(&patches, &pixels, folds),
            patches,
            pixels,
            weights,
        })
    }

    /// What to add to each class's output, to turn the shares that it was trained with into those to expect.
    ///
    /// Only labels that meet cover the ground, and so tell its shares; otherwise all classes are expected alike. So they
    /// are by a candidate that needs a strong field, which would count the shares again at every pixel.
    pub fn leanings(&self, sees_context: bool) -> impl Iterator<Item = f32> {
        let power = if sees_context && self.outlines.meet { EXPECTED_POWER } else { 0.0 };
        self.weights.iter().map(move |weight| ((power / TRAINING_POWER - 1.0) * weight.ln()) as f32)
    }
}
