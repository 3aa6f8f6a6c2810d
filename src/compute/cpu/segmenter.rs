//! The stages of a plan, one after the other.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, Array3, ArrayView2, s};

use super::box_sum::row_of;
use super::counts::CountScorer;
use super::field::{Grid, inset};
use super::folded::FoldedScorer;
use super::levels::valid_in;
use super::scores::Scores;
use super::upsample;
use crate::class::NO_CLASS;
use crate::compute::{Kernel, Plan, Scorer, Segmented, Tile};
use crate::{Rect, Result};

pub struct Segmenter {
    level: Level,
    plan: Plan,
    scorer: Family,
}

enum Family {
    Folded(FoldedScorer),
    Counts(CountScorer),
}

impl Segmenter {
    pub fn new(level: Level, plan: &Plan) -> Self {
        let scorer = match &plan.scorer {
            Scorer::Folded(folded) => Family::Folded(FoldedScorer::new(folded.clone())),
            Scorer::Counts { counts, means, classifier } => {
                Family::Counts(CountScorer::new(counts, means.clone(), classifier.clone()))
            }
        };
        Self { level, plan: plan.clone(), scorer }
    }
}

impl Kernel<Segmented> for Segmenter {
    fn run(&self, tile: &Tile) -> Result<Segmented> {
        segment(self.level, &self.plan, tile, |area, scores| {
            match &self.scorer {
                Family::Folded(scorer) => scorer.score(self.level, tile, area, scores),
                Family::Counts(scorer) => scorer.score(self.level, tile, area, scores),
            }
            Ok(())
        })
    }
}

/// Runs `plan` on a tile, with `score` filling in the scores of an area.
pub fn segment(
    level: Level,
    plan: &Plan,
    tile: &Tile,
    score: impl FnOnce(Rect, &mut Scores) -> Result<()>,
) -> Result<Segmented> {
    let (cell, margin, class_margin) = (plan.scorer.cell(), plan.score_margin(), plan.class_margin());
    let area = tile.core().grown(margin);
    let (height, width) = (area.height / cell, area.width / cell);
    let needs_grid = plan.decides_on_grid() || plan.probabilities.is_some();
    let mut scores = Scores {
        classes: (!plan.decides_on_grid()).then(|| Array2::zeros((height, width))),
        probabilities: needs_grid.then(|| Array3::zeros((plan.classes, height, width))),
    };
    score(area, &mut scores)?;

    let grid = scores.probabilities.map(|p| Grid::new(level, p, valid_in(tile, area), cell));
    let grid = grid.map(|grid| grid.reduced(level, plan.grid / cell));
    let probabilities =
        grid.as_ref().zip(plan.probabilities).map(|(grid, window)| grid.local_means(level, window, margin / plan.grid));
    let mut classes = match (scores.classes, grid) {
        (Some(classes), _) if margin == class_margin => classes,
        (Some(classes), _) => {
            let skip = margin - class_margin;
            classes.slice(s![skip..height - skip, skip..width - skip]).to_owned()
        }
        (None, grid) => {
            let scores = grid.expect("a plan that decides on the grid has one").scores(level, &plan.field);
            let wanted = (tile.core().height + 2 * class_margin) / plan.grid + 2 * usize::from(plan.grid > 1);
            upsample::decide(level, inset(scores.view(), (scores.dim().1 - wanted) / 2), plan.grid)
        }
    };
    if let Some(valid) = valid_in(tile, tile.core().grown(class_margin)) {
        dispatch!(level, simd => blank_invalid(simd, &mut classes, valid));
    }
    if let Some(filter) = &plan.filter {
        classes = super::filter::apply(level, filter, plan.classes, classes.view(), class_margin);
    }
    Ok(Segmented { classes, probabilities })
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
