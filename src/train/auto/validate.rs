//! Cross-validation: each fold's model really segments the pixels around the shapes that it did not learn from.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::fit::{Fitter, Purpose};
use super::patches::{Cluster, clusters, fitting_side};
use super::sample::{Coverage, Labelled, Sample};
use super::select::{Choice, Trial};
use super::tuning::SCARCE_PIXELS;
use crate::compute::ALIGNMENT;
use crate::confusion::Confusion;
use crate::learn::Folds;
use crate::model::Features;
use crate::segment::{Layers, Predictor, SegmentOptions};
use crate::train::measure::on_image;
use crate::{Model, Rect, Result};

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
        let (mut models, mut all_tested) = (BTreeMap::new(), Vec::new());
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
            models.insert(fold, Model::new(self.parts(&kept, self.fit(&kept, Purpose::Fold)?))?);
            for sample in tested.iter().map(|&index| &data.samples[index]) {
                *shapes.entry(sample.site.object).or_default() += f64::from(sample.pixels);
            }
            all_tested.extend(tested);
        }
        let mut results = vec![vec![Confusion::new(labelled.pixels.len()); count]; choices.len()];
        for (choice, index, class) in self.predict_held_out(&models, &folds, &choices, &all_tested)? {
            let Sample { site, pixels, .. } = data.samples[index];
            results[choice][folds.fold_of(index)].add(site.class.into(), class.into(), pixels.round() as u64);
        }
        Ok(Trial { candidate: data.candidate.clone(), choices, folds: results, shapes: shapes.into_values().collect() })
    }

    /// The class that each of the examples `tested` gets from its fold's model, under each choice: the choice's index,
    /// the example's and the class. Each piece of an image is read once for all of them.
    fn predict_held_out(
        &self,
        models: &BTreeMap<usize, Model>,
        folds: &Folds,
        choices: &[Choice],
        tested: &[usize],
    ) -> Result<Vec<(usize, usize, u8)>> {
        let (Self { labelled, data, .. }, engine) = (*self, &self.engine.on_cpu());
        let (set, features) = (labelled.set, &data.candidate.features);
        let located = tested.iter().map(|&index| {
            let (patch, (image, row, col)) = (data.samples[index].patch, data.samples[index].place());
            (index, image, labelled.patches[patch].rect, (row, col))
        });
        let clusters = clusters(located, self.piece_side());
        let mut textures = BTreeMap::new();
        if let Features::Texture(texture) = features {
            for image in clusters.chunk_by(|a, b| a.image == b.image).map(|own| own[0].image) {
                textures.insert(image, on_image(engine, set, texture, image)?);
            }
        }
        let predict = |cluster: &Cluster| {
            let (image, mut tile, mut given) = (&set.images[cluster.image], None, Vec::new());
            let pixel = |index: usize| {
                let (_, row, col) = data.samples[index].place();
                Rect::new(row, col, 1, 1).within(&cluster.rect)
            };
            for (&fold, model) in models {
                let members = cluster.members.iter().copied().filter(|&index| folds.fold_of(index) == fold);
                let Some(hull) = members.clone().map(pixel).reduce(|hull, own| hull.union(&own)) else { continue };
                let fitted = textures.get(&cluster.image).map(|texture| model.with_texture(texture.clone()));
                let (model, core) = (fitted.as_ref().unwrap_or(model), hull.aligned(ALIGNMENT));
                // The strongest smoothing comes first, so that the tile's halo is wide enough for the others.
                for (choice, &Choice { smoothing, .. }) in choices.iter().enumerate().rev() {
                    let options = SegmentOptions { smooth: Some(smoothing), ..SegmentOptions::default() };
                    let predictor = Predictor::new(engine, model, Arc::new(image), &options, Layers::default())?;
                    let whole = tile.take().map_or_else(|| predictor.read(cluster.rect), Ok)?;
                    let classes = predictor.classify(tile.insert(whole), core)?;
                    let class = |own: Rect| classes[(own.top.abs_diff(core.top), own.left.abs_diff(core.left))];
                    given.extend(members.clone().map(|index| (choice, index, class(pixel(index)))));
                }
            }
            Ok(given)
        };
        Ok(set.visit(engine, "Scoring held-out labels", &clusters, |cluster| cluster.image, predict)?.concat())
    }

    /// The side of the pieces that are segmented.
    fn piece_side(&self) -> usize {
        let (cell, projection) = match &self.data.candidate.features {
            Features::FeatureSpec(spec) => (spec.cell, spec.projection.as_ref()),
            _ => (1, None),
        };
        // Hundreds of bands are reduced as they are read, so a piece holds only their components.
        let sample_bytes = projection.map_or(self.labelled.set.info(0).pixel_bytes(), |it| 2 * it.components());
        fitting_side(HALO, 2 * sample_bytes + PIXEL_BYTES + 8 * self.labelled.pixels.len() / (cell * cell))
    }
}
