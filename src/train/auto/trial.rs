//! Scores models on the labels that they did not see, by really segmenting the ground around them.

use std::sync::Arc;

use super::ground::Ground;
use crate::confusion::Confusion;
use crate::model::{Features, Smoothing};
use crate::segment::{Layers, Predictor, SegmentOptions};
use crate::train::measure::on_image;
use crate::{Engine, Model, Result};

/// For each smoothing, how each fold's labels fare under that fold's model.
pub fn trial(engine: &Engine, ground: &Ground, models: &[Model], smoothings: &[Smoothing]) -> Result<Vec<Confusion>> {
    let (set, classes) = (ground.set, ground.set.classes().len());
    let patches = Vec::from_iter(ground.patches.iter().filter(|patch| patch.scored));
    let mut textures = std::collections::BTreeMap::new();
    if let Features::Texture(texture) = models[0].features() {
        for patches in patches.chunk_by(|a, b| a.image == b.image) {
            textures.insert(patches[0].image, on_image(engine, set, texture, patches[0].image)?);
        }
    }
    let scores = set.visit(
        engine,
        "Scoring held-out labels",
        &patches,
        |patch| patch.image,
        |patch| {
            let mut held_out = vec![Vec::new(); models.len()];
            for (fold, label) in patch.labels().map(|label| (ground.split.fold(patch, label), label)) {
                // A class whose only labels are held out was not learnt, and cannot be scored.
                held_out[fold].extend((models[fold].record().examples[usize::from(label.class)] > 0).then_some(label));
            }
            let mut confusions = vec![Confusion::new(classes); smoothings.len()];
            for (model, labels) in models.iter().zip(held_out).filter(|(_, labels)| !labels.is_empty()) {
                let fitted = textures.get(&patch.image).map(|texture| model.with_texture(texture.clone()));
                for (&smoothing, confusion) in smoothings.iter().zip(&mut confusions) {
                    let options = SegmentOptions { smooth: Some(smoothing), ..SegmentOptions::default() };
                    let (model, image) = (fitted.as_ref().unwrap_or(model), Arc::new(&set.images[patch.image]));
                    let predictor = Predictor::new(&engine.on_cpu(), model, image, &options, Layers::default())?;
                    let map = predictor.predict_tile(patch.rect)?;
                    labels.iter().for_each(|label| confusion.add(label.class.into(), map.classes[label.at].into(), 1));
                }
            }
            Ok(confusions)
        },
    )?;
    let mut totals = vec![Confusion::new(classes); smoothings.len()];
    for confusions in scores {
        totals.iter_mut().zip(&confusions).for_each(|(total, confusion)| total.merge(confusion));
    }
    Ok(totals)
}
