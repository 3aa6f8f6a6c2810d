//! The stages of a plan, one after the other.

use std::ops::Range;

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView2, s};

use super::box_sum::row_of;
use super::folded::FoldedScorer;
use super::glcm::GlcmScorer;
use super::levels::valid_in;
use super::mean_field::{Grid, inset};
use super::scores::Scores;
use super::{edge_aware, posteriors, upsample};
use crate::class::NO_CLASS;
use crate::compute::{Kernel, Plan, Product, Scorer, Segmented, Stage, Step, Tile};
use crate::{Rect, Result, buffers};

pub struct Segmenter {
    instruction_set: InstructionSet,
    plan: Plan,
    scorer: Family,
}

enum Family {
    Folded(FoldedScorer),
    Glcm(GlcmScorer),
}

impl Segmenter {
    pub fn new(instruction_set: InstructionSet, plan: &Plan) -> Self {
        let scorer = match &plan.scorer {
            Scorer::Folded(folded) => {
                Family::Folded(FoldedScorer::new(folded, plan.novelty.as_ref().filter(|_| plan.layers.any())))
            }
            Scorer::Glcm { glcm, means, classifier } => {
                Family::Glcm(GlcmScorer::new(glcm, means.clone(), classifier.clone()))
            }
        };
        Self { instruction_set, plan: plan.clone(), scorer }
    }
}

impl Kernel<Segmented> for Segmenter {
    fn run(&self, tile: &Tile) -> Result<Segmented> {
        segment(self.instruction_set, &self.plan, tile, |area, scores| {
            match &self.scorer {
                Family::Folded(scorer) => scorer.score(self.instruction_set, tile, area, scores),
                Family::Glcm(scorer) => scorer.score(self.instruction_set, tile, area, scores),
            }
            Ok(())
        })
    }
}

/// Runs the stages of `plan` on a tile, with `score` filling in the scores of an area.
pub fn segment(
    instruction_set: InstructionSet,
    plan: &Plan,
    tile: &Tile,
    mut score: impl FnMut(Rect, &mut Scores) -> Result<()>,
) -> Result<Segmented> {
    const ORDER: &str = "a stage follows those that make its inputs";
    let (core, cell) = (tile.core(), plan.scorer.cell());
    // Every product is centred on the core, so its size says which area it covers.
    let area_of = |rows: usize, side: usize| core.grown((rows * side - core.height) / 2);
    let (mut votes, mut cells, mut grid, mut scores, mut classes) = (None, None, None::<Grid>, None, None);
    let (mut posteriors, mut novelty, mut confidence) = (None, None, None);
    for Step { stage, margin } in plan.steps() {
        let area = core.grown(margin);
        match stage {
            Stage::Score(_) => {
                let (height, width) = (area.height / cell, area.width / cell);
                let mut found = Scores {
                    classes: (!plan.decides_on_grid()).then(|| buffers::take((height, width))),
                    probabilities: plan.needs_probabilities().then(|| buffers::take((plan.classes, height, width))),
                    novelty: (plan.novelty.is_some() && plan.layers.any()).then(|| buffers::take((height, width))),
                };
                score(area, &mut found)?;
                (votes, cells, novelty) = (found.classes, found.probabilities, found.novelty);
            }
            Stage::Pool => {
                let cells = cells.take().expect(ORDER);
                let valid = valid_in(tile, area_of(cells.dim().1, cell));
                grid = Some(Grid::new(instruction_set, cells, valid, cell).reduced(instruction_set, plan.grid / cell));
            }
            Stage::EdgeAware(filter) => {
                let before = grid.take().expect(ORDER);
                let place = (area_of(before.probabilities.dim().1, plan.grid), plan.grid);
                let smoothed = edge_aware::smooth(instruction_set, filter, tile, place, before.probabilities.view());
                grid = Some(before.with_probabilities(smoothed));
            }
            Stage::MeanField(passes) => scores = Some(grid.as_ref().expect(ORDER).scores(instruction_set, passes)),
            Stage::Decide(from) => {
                let mut decided = if from == Product::Votes {
                    cropped(votes.take().expect(ORDER), area.height)
                } else {
                    let planes = scores.as_ref().unwrap_or_else(|| &grid.as_ref().expect(ORDER).probabilities);
                    let rows = area.grown(stage.halo(plan)).height / plan.grid;
                    upsample::decide(instruction_set, inset(planes.view(), (planes.dim().1 - rows) / 2), plan.grid)
                };
                if let Some(valid) = valid_in(tile, area) {
                    dispatch!(instruction_set, simd => blank_invalid(simd, &mut decided, valid));
                }
                buffers::recycle(scores.take());
                classes = Some(decided);
            }
            Stage::Filter(filter) => {
                let unfiltered = classes.take().expect(ORDER);
                classes = Some(super::filter::apply(
                    instruction_set,
                    &filter,
                    plan.classes,
                    unfiltered.view(),
                    stage.halo(plan),
                ));
                buffers::recycle(unfiltered);
            }
            Stage::Posteriors => {
                let (grid, rows) = (grid.as_ref().expect(ORDER), area.height / plan.grid);
                let means = grid.local_means(instruction_set, plan.posterior_window, rows);
                posteriors = Some(posteriors::normalized(instruction_set, means.view(), plan.sharpening()));
                buffers::recycle(means.try_into_owned_nocopy().ok());
            }
            // The scorer has run this network along with its own.
            Stage::Novelty(_) => {}
            Stage::Discount => {
                let (novelty, step) = (novelty.as_ref().expect(ORDER), plan.grid / cell);
                let own = area.within(&area_of(novelty.nrows(), cell));
                let middles = |pixels: Range<usize>| pixels.start / cell + step / 2..pixels.end / cell;
                let middles = novelty.slice(s![middles(own.rows());step, middles(own.cols());step]);
                posteriors::discount(instruction_set, posteriors.as_mut().expect(ORDER), middles);
            }
            Stage::Confidence => {
                let (classes, posteriors) = classes.as_ref().zip(posteriors.as_ref()).expect(ORDER);
                confidence = Some(posteriors::confidence(instruction_set, classes.view(), posteriors, plan.grid));
            }
        }
    }
    let probabilities = posteriors.take_if(|_| plan.layers.probabilities);
    buffers::recycle(posteriors);
    buffers::recycle(novelty);
    grid.into_iter().for_each(Grid::recycle);
    Ok(Segmented { classes: classes.expect(ORDER), confidence, probabilities })
}

/// The middle `rows` rows, and the columns as far from the edge.
fn cropped(classes: Array2<u8>, rows: usize) -> Array2<u8> {
    let ((height, width), skip) = (classes.dim(), (classes.nrows() - rows) / 2);
    if skip == 0 {
        return classes;
    }
    let middle = buffers::copied(classes.slice(s![skip..height - skip, skip..width - skip]));
    buffers::recycle(classes);
    middle
}

#[simd]
fn blank_invalid<S: Simd>(_: S, classes: &mut Array2<u8>, valid: ArrayView2<u8>) {
    let rows = classes.as_slice_mut().expect("classes are in standard layout").chunks_exact_mut(valid.ncols());
    for (row, classes) in rows.enumerate() {
        for (class, &valid) in classes.iter_mut().zip(row_of(&valid, row)) {
            *class |= if valid == 0 { NO_CLASS } else { 0 };
        }
    }
}
