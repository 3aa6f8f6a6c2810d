//! Cross-validation: each fold's model really segments the pixels around the shapes that it did not learn from.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::fit::{Fitter, Purpose};
use super::patches::{clusters, piece_side};
use super::sample::{Coverage, Labelled};
use super::select::{Choice, Trial};
use super::tuning::SCARCE_PIXELS;
use crate::confusion::Confusion;
use crate::learn::Folds;
use crate::model::{Features, Smoothing};
use crate::segment::{Layers, Predictor, SegmentOptions};
use crate::train::measure::on_image;
use crate::{Model, Result};

/// A bound on the halo of any trial, and on the bytes that its kernels hold for each pixel beside those for each class.
const HALO: usize = 128;
const PIXEL_BYTES: usize = 24;

impl Labelled<'_> {
    /// The number of shapes of each class.
    fn shape_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.pixels.len()];
        self.shapes.list.iter().for_each(|shape| counts[usize::from(shape.class)] += 1);
        counts
    }

    /// As many folds as the labels allow without cutting shapes, unless a class has only one.
    fn fold_count(&self) -> usize {
        let is_scarce = self.coverage == Coverage::Sparse || self.pixels.iter().sum::<u64>() < SCARCE_PIXELS;
        self.shape_counts().into_iter().filter(|&count| count > 1).fold(if is_scarce { 4 } else { 2 }, usize::min)
    }

    /// Whether the folds need to cut no shape.
    pub fn holds_out_whole_shapes(&self) -> bool {
        !self.shapes.are_blocks() && self.shape_counts().iter().all(|&count| count > 1)
    }

    /// What the folds hold out, in words.
    pub fn held_out_words(&self) -> &'static str {
        if self.holds_out_whole_shapes() {
            "whole shapes"
        } else if self.shapes.are_blocks() {
            "blocks"
        } else if self.shape_counts().iter().all(|&count| count == 1) {
            "parts of shapes"
        } else {
            "whole shapes, and parts of a class's only shape"
        }
    }
}

impl Fitter<'_> {
    /// Fits each fold, and scores it with each of `choices`.
    pub fn cross_validate(&self, choices: Vec<Choice>) -> Result<Trial> {
        let (Self { labelled, data, .. }, count) = (*self, self.labelled.fold_count());
        let folds = Folds::split(
            &data.examples.classes,
            data.examples.origins.as_deref(),
            count,
            true,
            self.options.learning.seed,
        );
        let mut results = vec![vec![Confusion::new(labelled.pixels.len()); count]; choices.len()];
        let mut shapes = BTreeMap::<u32, f64>::new();
        for fold in 0..count {
            let (kept, mut tested) = (folds.training(fold), folds.testing(fold));
            // A class whose only labels are held out is not learnt, and cannot be scored.
            let learnt = self.examples_by_class(&kept);
            tested.retain(|&index| {
                learnt[usize::from(data.examples.classes[index])] > 0
                    && labelled.patches[data.samples[index].patch].scored
            });
            if tested.is_empty() {
                continue;
            }
            let model = Model::new(self.parts(&kept, self.fit(&kept, Purpose::Fold)?))?;
            for (choice, results) in choices.iter().zip(&mut results) {
                results[fold] = self.score(&model, choice.smoothing, &tested)?;
            }
            for sample in tested.into_iter().map(|index| &data.samples[index]) {
                *shapes.entry(sample.site.object).or_default() += f64::from(sample.pixels);
            }
        }
        Ok(Trial { candidate: data.candidate.clone(), choices, folds: results, shapes: shapes.into_values().collect() })
    }

    /// How the examples `tested` fare under `model`. Each counts for the pixels that it stands for.
    fn score(&self, model: &Model, smoothing: Smoothing, tested: &[usize]) -> Result<Confusion> {
        let (Self { labelled, data, .. }, engine) = (*self, &self.engine.on_cpu());
        let (set, classes) = (labelled.set, labelled.pixels.len());
        let located = tested.iter().map(|&index| {
            let (patch, (image, row, col)) = (data.samples[index].patch, data.samples[index].place());
            (index, image, labelled.patches[patch].rect, (row, col))
        });
        let cell = if let Features::FeatureSpec(spec) = model.features() { spec.cell } else { 1 };
        let clusters = clusters(located, piece_side(set, HALO, PIXEL_BYTES + 8 * classes / (cell * cell)));
        let mut fitted = BTreeMap::new();
        if let Features::Texture(texture) = model.features() {
            for image in clusters.chunk_by(|a, b| a.image == b.image).map(|own| own[0].image) {
                fitted.insert(image, model.with_texture(on_image(engine, set, texture, image)?));
            }
        }
        let options = SegmentOptions { smooth: Some(smoothing), ..SegmentOptions::default() };
        let given = set.visit(
            engine,
            "Scoring held-out labels",
            &clusters,
            |cluster| cluster.image,
            |cluster| {
                let (model, image) = (fitted.get(&cluster.image).unwrap_or(model), &set.images[cluster.image]);
                let predictor = Predictor::new(engine, model, Arc::new(image), &options, Layers::default())?;
                let map = predictor.predict_tile(cluster.rect)?.classes;
                let samples = cluster.members.iter().map(|&index| &data.samples[index]);
                let at =
                    |row: isize, col: isize| map[(row.abs_diff(cluster.rect.top), col.abs_diff(cluster.rect.left))];
                Ok(Vec::from_iter(samples.map(|sample| (sample, at(sample.site.row, sample.site.col)))))
            },
        )?;
        let mut confusion = Confusion::new(classes);
        for (sample, class) in given.into_iter().flatten() {
            confusion.add(sample.site.class.into(), class.into(), sample.pixels.round() as u64);
        }
        Ok(confusion)
    }
}
