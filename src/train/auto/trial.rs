//! Scores models on the labels that they did not see, by really segmenting the ground around them.

use ndarray::s;

use super::ground::Ground;
use crate::Rect;
use crate::compute::cpu::Cpu;
use crate::compute::cpu::segmenter::segment;
use crate::compute::{ALIGNMENT, Backend, Plan, Tile};
use crate::confusion::Confusion;
use crate::model::{Features, Smoothing};
use crate::train::measure::on_image;
use crate::{Engine, Model, Result};

/// For each smoothing, how each fold's labels fare under that fold's model.
pub fn trial(engine: &Engine, ground: &Ground, models: &[Model], smoothings: &[Smoothing]) -> Result<Vec<Confusion>> {
    let (set, classes, level) = (ground.set, ground.set.classes().len(), Cpu::best());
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
                let (feed, scorer) = fitted.as_ref().unwrap_or(model).scorer(set.info(patch.image))?;
                let plans =
                    Vec::from_iter(smoothings.iter().map(|smoothing| smoothing.plan(scorer.clone(), classes, false)));
                let margin = plans.iter().map(Plan::score_margin).max().unwrap_or(0).next_multiple_of(ALIGNMENT);

                // The classifier runs once, and only on the image, for all the smoothings.
                let (plain, all) = (Smoothing::None.plan(scorer, classes, true), patch.rect.grown(margin));
                let scored = all.intersect(&set.info(patch.image).rect()).unwrap_or(all).aligned(ALIGNMENT);
                let read = |rect: Rect, halo: usize| -> Result<Tile> {
                    feed.tile(set.images[patch.image].read(rect.grown(halo))?, halo)
                };
                let raw = level.segmenter(&plain)?.run(&read(scored, plain.halo())?)?;
                let tile = read(patch.rect, margin)?;
                for (plan, confusion) in plans.iter().zip(&mut confusions) {
                    let map = segment(level.level(), plan, &tile, |area, scores| {
                        let area = Rect { top: all.top + area.top, left: all.left + area.left, ..area };
                        let shared = area.intersect(&scored).unwrap_or_default();
                        let [from, to] = [scored, area].map(|outer| shared.within(&outer).coarser(plain.grid));
                        if let (Some(own), Some(raw)) = (&mut scores.probabilities, &raw.probabilities) {
                            own.slice_mut(s![.., to.rows(), to.cols()]).assign(&raw.slice(s![
                                ..,
                                from.rows(),
                                from.cols()
                            ]));
                        }
                        if let Some(own) = &mut scores.classes {
                            own.slice_mut(s![to.rows(), to.cols()])
                                .assign(&raw.classes.slice(s![from.rows(), from.cols()]));
                        }
                        Ok(())
                    })?;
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
