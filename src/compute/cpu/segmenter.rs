//! The stages of a plan, one after the other.

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, Array3, ArrayView2, s};

use super::box_sum::row_of;
use super::folded::FoldedScorer;
use super::glcm::GlcmScorer;
use super::levels::valid_in;
use super::mean_field::{Grid, inset};
use super::scores::Scores;
use super::{edge_aware, posteriors, upsample};
use crate::class::NO_CLASS;
use crate::compute::{Kernel, Plan, Product, Scorer, Segmented, Stage, Step, Tile};
use crate::{Rect, Result};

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
            Scorer::Folded(folded) => Family::Folded(FoldedScorer::new(folded.clone())),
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
                    classes: (!plan.decides_on_grid()).then(|| Array2::zeros((height, width))),
                    probabilities: plan.needs_probabilities().then(|| Array3::zeros((plan.classes, height, width))),
                };
                score(area, &mut found)?;
                (votes, cells) = (found.classes, found.probabilities);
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
            }
            Stage::Posteriors => {
                let means = grid.take().expect(ORDER).local_means(
                    instruction_set,
                    plan.posterior_window,
                    area.height / plan.grid,
                );
                posteriors = Some(posteriors::normalized(instruction_set, means.view(), plan.sharpening()));
            }
            Stage::Novelty(network) => {
                let probabilities = Some(Array3::zeros((2, area.height / cell, area.width / cell)));
                let mut found = Scores { classes: None, probabilities };
                FoldedScorer::new(network.clone()).score(instruction_set, tile, area, &mut found);
                novelty = found.probabilities;
            }
            Stage::Discount => {
                let (novelty, step) = (novelty.take().expect(ORDER), plan.grid / cell);
                let middles = novelty.slice(s![1, step / 2..;step, step / 2..;step]);
                posteriors::discount(posteriors.as_mut().expect(ORDER), middles);
            }
            Stage::Confidence => {
                let (classes, posteriors) = classes.as_ref().zip(posteriors.as_ref()).expect(ORDER);
                confidence = Some(posteriors::confidence(classes.view(), posteriors, plan.grid));
            }
        }
    }
    let probabilities = posteriors.filter(|_| plan.layers.probabilities);
    Ok(Segmented { classes: classes.expect(ORDER), confidence, probabilities })
}

/// The middle `rows` rows, and the columns as far from the edge.
fn cropped(classes: Array2<u8>, rows: usize) -> Array2<u8> {
    let ((height, width), skip) = (classes.dim(), (classes.nrows() - rows) / 2);
    if skip == 0 { classes } else { classes.slice(s![skip..height - skip, skip..width - skip]).to_owned() }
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
