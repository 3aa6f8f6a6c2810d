//! Which labelled pixels become examples, and a recipe's features there.

use ndarray::{Array2, Axis};
use parking_lot::Mutex;

use super::collage::Collage;
use super::ground::Ground;
use super::patches::Patch;
use super::relight::relight;
use crate::class::NO_CLASS;
use crate::compute::Tile;
use crate::compute::cpu::{Cpu, histogram_terms};
use crate::model::feature_spec::FeatureSpec;
use crate::train::sites::Site;
use crate::{Engine, Result};

/// A class with fewer labelled pixels than this also learns from those within [`SPREAD`] of them.
const FEW_PIXELS: u64 = 2000;
const SPREAD: isize = 4;
/// Without a collage, the share of the examples that are measured in other light.
const RELIT: f32 = 0.5;

/// The patch's part of about `most` examples, each with its fold. No class has two in one cell.
pub fn pick(ground: &Ground, patch: &Patch, cell: usize, most: usize, seed: u64) -> Vec<(Site, usize)> {
    let chance = |(weight, &pixels): (&f64, &u64)| weight * most as f64 / pixels as f64;
    let bars = Vec::from_iter(
        ground.weights.iter().zip(&ground.pixels).map(chance).map(|chance| (chance * u64::MAX as f64) as u64),
    );
    let mut taken = Array2::from_elem((patch.rect.height / cell, patch.rect.width / cell), NO_CLASS);
    let mut random = fastrand::Rng::with_seed(patch.hash(seed));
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

/// A recipe's features at the sites of each patch. A share is measured on the collage, or else in other light.
pub fn term(
    engine: &Engine,
    ground: &Ground,
    spec: &FeatureSpec,
    picked: &[Vec<(Site, usize)>],
    collage: Option<&Collage>,
    seed: u64,
) -> Result<Array2<f32>> {
    let (set, histogram_terms) = (ground.set, spec.histogram_terms());
    let mut features =
        Array2::zeros((picked.iter().map(Vec::len).sum(), histogram_terms.features * histogram_terms.windows.len()));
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
            let pixels = set.images[patch.image].read(patch.rect.grown(histogram_terms.reach()))?;
            let mut tile = spec.preprocessor(set.info(patch.image))?.tile(pixels, histogram_terms.reach())?;
            let cell = |(site, _): &(Site, usize)| {
                (site.row.abs_diff(patch.rect.top) / spec.cell, site.col.abs_diff(patch.rect.left) / spec.cell)
            };
            // The sites were drawn with the seed itself.
            let mut random = fastrand::Rng::with_seed(patch.hash(!seed));
            let share = collage.map_or(RELIT, |collage| collage.share);
            let (varied, plain): (Vec<usize>, Vec<usize>) = (0..sites.len()).partition(|_| random.f32() < share);
            let measure = |tile: &Tile, indices: Vec<usize>| {
                let cells = Vec::from_iter(indices.iter().map(|&index| cell(&sites[index])));
                if !cells.is_empty() {
                    let (measured, mut rows) = (
                        histogram_terms::sample(Cpu::best().instruction_set(), &histogram_terms, tile, &cells),
                        rows.lock(),
                    );
                    indices.into_iter().zip(measured.rows()).for_each(|(index, row)| rows.row_mut(index).assign(&row));
                }
            };
            measure(&tile, plain);
            let Some(collage) = collage else {
                relight(spec, &mut tile, random.f32() * 6.0);
                measure(&tile, varied);
                return Ok(());
            };
            for kept in 0..2 {
                let mut pasted = tile.clone();
                collage.paste(patch, &mut pasted, kept);
                let is_kept =
                    |&&index: &&usize| collage.colour(patch, (sites[index].0.row, sites[index].0.col)) == kept;
                measure(&pasted, varied.iter().filter(is_kept).copied().collect());
            }
            Ok(())
        },
    )?;
    drop(tasks);
    Ok(features)
}
