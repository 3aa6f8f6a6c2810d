//! Counts each polygon's classes, by the votes of its windows or pixel by pixel.

use std::collections::HashSet;

use ndarray::Axis;
use parking_lot::Mutex;

use crate::class::NO_CLASS;
use crate::packing::pack;
use crate::preprocess::sampling::{features_at, fill_gaps, fitted_within, measured_rows, neighbourhood};
use crate::raster::Source;
use crate::segment::{Layers, Segmentation};
use crate::streaming::fitted;
use crate::texture::{Quantizer, Texture};
use crate::vector::{Outline, OutlineIndex};
use crate::{Engine, Model, Result, workers};

/// The count of each class in a polygon, or why there is none.
type Counts = Result<Vec<u64>, &'static str>;

pub fn votes(
    engine: &Engine,
    model: &Model,
    texture: &Texture,
    image: &dyn Source,
    outlines: &[Outline],
) -> Result<Vec<Counts>> {
    let (by_polygon, side) = (texture.quantizer == Quantizer::Polygon, texture.matrices.window);
    let shared = if by_polygon { texture.clone() } else { fitted(engine, image, texture)? };
    // A window takes little memory, so the working share of the memory budget goes to the image's cache.
    image.set_cache(engine.memory_shares().working());
    engine.observer().begin("Classifying stands", outlines.len() as u64);
    workers::map(engine.threads(), outlines, |outline| {
        engine.advance(1)?;
        let mask = |rect| Ok(outline.mask(rect));
        let windows = pack(outline.bounds(), side, mask)?;
        if windows.is_empty() {
            return Ok(Err("too small for a window"));
        }
        let own = by_polygon.then(|| fitted_within(texture, image, outline.bounds(), mask)).transpose()?;
        let mut centres = Vec::from_iter(
            windows.iter().map(|window| (window.top + side as isize / 2, window.left + side as isize / 2)),
        );
        let cell = |&centre: &(isize, isize)| neighbourhood(image.info(), centre);
        centres.sort_by_key(cell);
        let mut counts = vec![0; model.classes().len()];
        for centres in centres.chunk_by(|a, b| cell(a) == cell(b)) {
            let features = features_at(own.as_ref().unwrap_or(&shared), image, centres)?;
            let mut features = features.select(Axis(0), &measured_rows(&features)).as_standard_layout().into_owned();
            fill_gaps(&mut features, model.means());
            model
                .classifier()
                .classes_of(features.view())
                .into_iter()
                .for_each(|class| counts[usize::from(class)] += 1);
        }
        Ok(Ok(counts))
    })
}

pub fn pixels(segmentation: &Segmentation, outlines: &[Outline]) -> Result<Vec<Counts>> {
    let index = OutlineIndex::new(outlines);
    let counts = Vec::from_iter(outlines.iter().map(|_| Mutex::new(vec![0; segmentation.classes().len()])));
    let area = outlines.iter().map(Outline::bounds).reduce(|a, b| a.union(&b)).unwrap_or_default();
    let counted = Mutex::new(HashSet::new());
    segmentation.predictor(Layers::default())?.stream(
        area,
        &|tile| index.near(tile).next().is_some(),
        &|block, map| {
            // When the CPU takes over from a GPU, some blocks come a second time.
            if !counted.lock().insert(block) {
                return Ok(());
            }
            for near in index.near(block) {
                let mut counts = counts[near].lock();
                ndarray::azip!((&class in &map.classes, &inside in &outlines[near].mask(block)) {
                    if inside != 0 && class != NO_CLASS {
                        counts[usize::from(class)] += 1;
                    }
                });
            }
            Ok(())
        },
    )?;
    Ok(counts.into_iter().map(|counts| Ok(counts.into_inner())).collect())
}
