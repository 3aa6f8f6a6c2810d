//! One candidate's examples, and the models that are learnt from them.

use std::sync::Arc;

use ndarray::{Array2, Axis};
use parking_lot::Mutex;

use super::candidates::Candidate;
use super::collage::Collage;
use super::ground::Ground;
use super::patches::Patch;
use super::relight::relight;
use crate::class::NO_CLASS;
use crate::compute::cpu::{Cpu, tallies};
use crate::compute::{Batch, Learner, Rprop, Tile};
use crate::learn::network::{Activation, Curve, Dense, Schedule, Shape, Standard};
use crate::learn::{Classifier, Examples};
use crate::model::recipe::Recipe;
use crate::model::sampling::fill_gaps;
use crate::model::{Features, Parts, Record, Smoothing};
use crate::texture::Preset;
use crate::train::measure::{learn_levels, measure};
use crate::train::windows::Site;
use crate::train::{TrainOptions, lot, presets};
use crate::{Engine, Model, Result};

/// The most examples, and the most feature values, that a candidate learns from.
const EXAMPLES: usize = 60_000;
const VALUES: usize = 32 << 20;
/// The epochs of the model, and of those that only serve to choose it.
const EPOCHS: usize = 100;
const TRIAL_EPOCHS: usize = 50;
const DECAY: f32 = 0.003;
/// The least deviation that a feature is scaled by, so that the noise of a rare one is not blown up.
const DEVIATION_FLOOR: f32 = 0.03;
/// A class with fewer labelled pixels than this also learns from those within [`SPREAD`] of them.
const FEW_PIXELS: u64 = 2000;
const SPREAD: isize = 4;
/// The share of the examples that a collage spares which are measured on it.
const BESIDE_OTHERS: f32 = 0.8;
/// The side of a collage's squares. A candidate that sees context should find an edge in most of its widest windows.
const TEXTURE_SQUARE: isize = 40;
const CONTEXT_SQUARE: isize = 24;
/// Without a collage, the share of the examples that are measured in other light.
const RELIT: f32 = 0.5;

/// The examples of one candidate.
pub struct Lesson {
    pub candidate: Candidate,
    /// Standardized for a recipe.
    examples: Examples,
    standard: Standard,
    /// The fold that holds out each example.
    folds: Vec<usize>,
}

impl Lesson {
    pub fn new(engine: &Engine, ground: &Ground, mut candidate: Candidate, seed: u64) -> Result<Self> {
        let (set, count) = (ground.set, candidate.features.count());
        let cell = if let Features::Recipe(recipe) = &candidate.features { recipe.cell } else { 1 };
        let most = EXAMPLES.min(VALUES / count);
        let picked = Vec::from_iter(ground.patches.iter().map(|patch| pick(ground, patch, cell, most, seed)));
        let (sites, folds): (Vec<Site>, Vec<usize>) = picked.iter().flatten().copied().unzip();
        presets::check_memory(engine, set, sites.len() * count)?;
        let features = match &mut candidate.features {
            Features::Recipe(recipe) => {
                let side = if candidate.sees_context { CONTEXT_SQUARE } else { TEXTURE_SQUARE };
                let needs_edges = !(candidate.sees_context && ground.outlines.meet);
                let collage = needs_edges.then(|| Collage::new(engine, ground, recipe, side, seed)).transpose()?;
                tally(engine, ground, recipe, &picked, collage.as_ref())?
            }
            Features::Texture(texture) => {
                *texture = learn_levels(engine, set, texture)?;
                measure(engine, set, texture, &sites)?
            }
        };
        let floor = if candidate.sees_context { 2.0 * DEVIATION_FLOOR } else { DEVIATION_FLOOR };
        let standard = Standard::of(features.view(), |_| floor);
        let (mut examples, _) =
            presets::examples(features, &sites, set.classes().len(), candidate.features.windows()[0]);
        match candidate.features {
            Features::Recipe(_) => standard.apply(&mut examples.features),
            Features::Texture(_) => fill_gaps(&mut examples.features, &standard.means),
        }
        Ok(Self { candidate, examples, standard, folds })
    }

    /// Learns from all the examples but those of one fold. The model has no smoothing yet.
    pub fn learn(
        &self,
        engine: &Engine,
        ground: &Ground,
        held_out: Option<usize>,
        options: &TrainOptions,
    ) -> Result<Parts> {
        let kept = Vec::from_iter((0..self.folds.len()).filter(|&example| Some(self.folds[example]) != held_out));
        let subset = (!kept.is_empty() && kept.len() < self.folds.len()).then(|| self.examples.select(&kept));
        let examples = subset.as_ref().unwrap_or(&self.examples);
        let (classifier, curve) = match &self.candidate.features {
            Features::Recipe(recipe) => {
                let epochs = if held_out.is_some() { TRIAL_EPOCHS } else { EPOCHS };
                self.network(engine, ground, recipe, examples, epochs, options.learning.seed)?
            }
            Features::Texture(texture) => {
                presets::fit(engine, examples, &options.learning.options(options.kind()?, Preset::Auto, texture))?
            }
        };
        Ok(Parts {
            classes: ground.set.classes().to_vec(),
            preset: Preset::Auto,
            input: ground.set.input.clone(),
            smoothing: Smoothing::None,
            features: self.candidate.features.clone(),
            means: self.standard.means.clone().into(),
            classifier: Arc::new(classifier),
            record: Record { examples: examples.by_class().iter().map(Vec::len).collect(), curve, ..Record::default() },
        })
    }

    /// One model for each fold.
    pub fn models(&self, engine: &Engine, ground: &Ground, options: &TrainOptions) -> Result<Vec<Model>> {
        (0..ground.split.folds).map(|fold| Model::new(self.learn(engine, ground, Some(fold), options)?)).collect()
    }

    fn network(
        &self,
        engine: &Engine,
        ground: &Ground,
        recipe: &Recipe,
        examples: &Examples,
        epochs: usize,
        seed: u64,
    ) -> Result<(Classifier, Option<Curve>)> {
        let part = Dense { inputs: recipe.window_features(), units: self.candidate.units };
        let shape = Shape {
            first: vec![part; recipe.windows.len()],
            later: vec![examples.class_count],
            activation: Activation::Relu,
        };
        let members = examples.by_class();
        let share =
            |&class: &u8| (ground.weights[usize::from(class)] / members[usize::from(class)].len() as f64) as f32;
        let learner = Learner {
            weights: shape.first_weights(&mut fastrand::Rng::with_seed(seed)),
            shape: shape.clone(),
            training: examples.classes.iter().map(share).collect(),
            held_out: vec![0.0; examples.classes.len()],
            decay: DECAY,
        };
        // Hundreds of inputs step together, so the papers' steps would overshoot.
        let rprop = Rprop { start: 0.003, most: 0.02, ..Rprop::default() };
        let batch =
            Batch { inputs: examples.features.view(), classes: &examples.classes, learners: vec![learner], rprop };
        let schedule = Schedule { epochs, patience: None };
        let backend =
            engine.backend(2e-10 * (schedule.epochs * examples.classes.len() * shape.weight_count()) as f64)?;
        engine.observer().begin(&format!("Learning {}", self.candidate.name), schedule.epochs as u64);
        let mut trained = schedule.run(engine, &*backend, &batch)?.remove(0);
        let output = shape.blocks()[recipe.windows.len()];
        let units = trained.weights[output.weights()].chunks_exact_mut(output.inputs + 1);
        units
            .zip(ground.leanings(self.candidate.sees_context))
            .for_each(|(unit, leaning)| unit[output.inputs] += leaning);
        Ok((Classifier::Network(self.standard.network(&shape, trained.weights)), Some(trained.curve)))
    }
}

/// The patch's part of about `most` examples, each with its fold. No class has two in one cell.
fn pick(ground: &Ground, patch: &Patch, cell: usize, most: usize, seed: u64) -> Vec<(Site, usize)> {
    let chance = |(weight, &pixels): (&f64, &u64)| weight * most as f64 / pixels as f64;
    let bars = Vec::from_iter(
        ground.weights.iter().zip(&ground.pixels).map(chance).map(|chance| (chance * u64::MAX as f64) as u64),
    );
    let mut taken = Array2::from_elem((patch.rect.height / cell, patch.rect.width / cell), NO_CLASS);
    let mut random =
        fastrand::Rng::with_seed(lot([seed, patch.image as u64, patch.rect.top as u64, patch.rect.left as u64]));
    let mut sites = Vec::new();
    for label in patch.labels().filter(|label| random.u64(..) <= bars[usize::from(label.class)]) {
        // A few points say little, but the ground right beside them is almost always of their class.
        let spread = if ground.pixels[usize::from(label.class)] < FEW_PIXELS { SPREAD } else { 0 };
        let steps = (-spread..=spread).step_by(cell.max(2));
        for (down, right) in steps.clone().flat_map(|down| steps.clone().map(move |right| (down, right))) {
            let at = (label.at.0.wrapping_add_signed(down), label.at.1.wrapping_add_signed(right));
            let is_free = patch.classes.get(at).is_some_and(|class| [label.class, NO_CLASS].contains(class));
            if is_free && std::mem::replace(&mut taken[(at.0 / cell, at.1 / cell)], label.class) != label.class {
                let (row, col) = patch.place(at);
                let site = Site { image: patch.image, row, col, class: label.class, object: label.object };
                sites.push((site, ground.split.fold(patch, label)));
            }
        }
    }
    sites
}

/// A recipe's features at the sites of each patch. Some are measured on the collage, or else in other light.
fn tally(
    engine: &Engine,
    ground: &Ground,
    recipe: &Recipe,
    picked: &[Vec<(Site, usize)>],
    collage: Option<&Collage>,
) -> Result<Array2<f32>> {
    let (set, tallies) = (ground.set, recipe.tallies());
    let mut features = Array2::zeros((picked.iter().map(Vec::len).sum(), tallies.features * tallies.windows.len()));
    let (mut tasks, mut rest) = (Vec::new(), features.view_mut());
    for (patch, sites) in ground.patches.iter().zip(picked).filter(|(_, sites)| !sites.is_empty()) {
        let (own, after) = rest.split_at(Axis(0), sites.len());
        tasks.push((patch, sites, Mutex::new(own)));
        rest = after;
    }
    set.visit(
        engine,
        "Measuring",
        &tasks,
        |task| task.0.image,
        |(patch, sites, rows)| {
            let pixels = set.images[patch.image].read(patch.rect.grown(tallies.reach()))?;
            let mut tile = recipe.feed(set.info(patch.image))?.tile(pixels, tallies.reach())?;
            let cell = |(site, _): &(Site, usize)| {
                (site.row.abs_diff(patch.rect.top) / recipe.cell, site.col.abs_diff(patch.rect.left) / recipe.cell)
            };
            let mut random =
                fastrand::Rng::with_seed(lot([patch.image as u64, patch.rect.top as u64, patch.rect.left as u64, 0]));
            let is_spared = |Site { row, col, .. }| collage.is_none_or(|collage| collage.spares(patch, (row, col)));
            let share = if collage.is_some() { BESIDE_OTHERS } else { RELIT };
            let is_varied = |&index: &usize| is_spared(sites[index].0) && random.f32() < share;
            let (varied, plain): (Vec<usize>, Vec<usize>) = (0..sites.len()).partition(is_varied);
            let measure = |tile: &Tile, indices: Vec<usize>| {
                let cells = Vec::from_iter(indices.iter().map(|&index| cell(&sites[index])));
                if !cells.is_empty() {
                    let (measured, mut rows) =
                        (tallies::sample(Cpu::best().level(), &tallies, tile, &cells), rows.lock());
                    indices.into_iter().zip(measured.rows()).for_each(|(index, row)| rows.row_mut(index).assign(&row));
                }
            };
            measure(&tile, plain);
            match collage {
                Some(collage) => collage.paste(patch, &mut tile),
                None => relight(recipe, &mut tile, random.f32() * 6.0),
            }
            measure(&tile, varied);
            Ok(())
        },
    )?;
    drop(tasks);
    Ok(features)
}
