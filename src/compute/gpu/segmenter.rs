//! A plan's stages in order, from the upload to the read-back.

use std::sync::Arc;

use bytemuck::{Pod, cast_slice};
use ndarray::{Array, IntoDimension};

use super::buffer::Buffer;
use super::context::Context;
use super::edge_aware::EdgeAwareFilter;
use super::filter::ClassFilter;
use super::folded::FoldedScorer;
use super::glcm::{GlcmScorer, Hosted};
use super::job::Job;
use super::mean_field::GridStages;
use super::plane::regrid;
use super::posteriors::Posteriors;
use super::scores::{Score, Scores, Wanted};
use super::tile::{Fitted, Stages, Uploaded};
use super::upsample::Classes;
use crate::compute::{ALIGNMENT, GridSmoothing, Kernel, Plan, Product, Scorer, Segmented, Stage, Step};
use crate::{Rect, Result, buffers};

/// The shaders of a plan. Those of the stages that it lacks are absent.
pub(super) struct Segmenter {
    plan: Plan,
    scorer: Box<dyn Score>,
    grid: Option<GridStages>,
    edge_aware: Option<EdgeAwareFilter>,
    classes: Classes,
    filter: Option<ClassFilter>,
    posteriors: Option<Posteriors>,
    novelty: Option<FoldedScorer>,
}

/// What the network that detects novelty is asked for.
const NOVELTY: Wanted = Wanted { class_count: 2, classes: false, probabilities: true };

impl Segmenter {
    pub fn kernel(context: &Arc<Context>, plan: &Plan) -> Result<Box<dyn Kernel<Segmented>>> {
        let wanted = Wanted::of(plan);
        let scorer: Box<dyn Score> = match &plan.scorer {
            Scorer::Folded(folded) => Box::new(FoldedScorer::new(context, folded, wanted)?),
            Scorer::Glcm { glcm, means, classifier } => match classifier.network() {
                Some(network) => Box::new(GlcmScorer::new(context, glcm, means, network, wanted)?),
                None => return Ok(Box::new(Hosted::new(context, plan, (glcm, means), classifier)?)),
            },
        };
        let edge_aware = match &plan.smoothing {
            GridSmoothing::EdgeAware(filter) => Some(EdgeAwareFilter::new(context, filter, plan)?),
            _ => None,
        };
        let classes = match wanted.classes {
            true => Classes::voted(context)?,
            false => Classes::upsampled(context, plan, edge_aware.is_some())?,
        };
        let stages = Self {
            plan: plan.clone(),
            scorer,
            grid: wanted.probabilities.then(|| GridStages::new(context, plan)).transpose()?,
            edge_aware,
            classes,
            filter: plan.filter.map(|filter| ClassFilter::new(context, filter, plan.classes)).transpose()?,
            posteriors: plan.layers.any().then(|| Posteriors::new(context, plan)).transpose()?,
            novelty: plan.novelty.as_ref().map(|network| FoldedScorer::new(context, network, NOVELTY)).transpose()?,
        };
        Ok(Fitted::kernel(context, stages))
    }
}

/// A copy of a result. The rows of an aligned core need no padding.
fn array<T: Pod + Send, S: IntoDimension>(shape: S, bytes: &[u8]) -> Array<T, S::Dim> {
    let mut array = buffers::take(shape);
    array.as_slice_mut().expect("a new array is contiguous").copy_from_slice(cast_slice(bytes));
    array
}

fn ready<T>(part: &Option<T>) -> &T {
    part.as_ref().expect("a stage has its shaders, and follows those that make its inputs")
}

impl Stages for Segmenter {
    type Output = Segmented;

    fn alignment(&self) -> usize {
        ALIGNMENT
    }

    fn record(&self, job: &mut Job, tile: &Uploaded) -> Result<Vec<Buffer>> {
        let plan = &self.plan;
        let (mut votes, mut cells, mut grid, mut scores, mut classes) = (None, None, None, None, None);
        let (mut posteriors, mut novelty, mut confidence) = (None, None, None);
        for Step { stage, margin } in plan.steps() {
            let area = tile.core.grown(margin);
            let on_grid = regrid(area, 1, plan.grid);
            match stage {
                Stage::Score(scorer) => {
                    let found = Scores::new(job, Wanted::of(plan), regrid(area, 1, scorer.cell()));
                    self.scorer.score(job, tile, &found)?;
                    (votes, cells) = (Some(found.votes), Some(found.probabilities));
                }
                Stage::Pool => grid = Some(ready(&self.grid).grid(job, tile, ready(&cells.take()))),
                Stage::EdgeAware(_) => {
                    if let Some(grid) = &mut grid {
                        grid.probabilities = ready(&self.edge_aware).run(job, tile, &grid.probabilities);
                    }
                }
                Stage::MeanField(_) => scores = Some(ready(&self.grid).scores(job, ready(&grid), on_grid)),
                Stage::Decide(from) => {
                    let choices = match from {
                        Product::Votes => ready(&votes),
                        Product::Scores => ready(&scores),
                        _ => &ready(&grid).probabilities,
                    };
                    classes = Some(self.classes.run(job, tile, choices, area));
                    (votes, scores) = (None, None);
                }
                Stage::Filter(_) => classes = Some(ready(&self.filter).run(job, tile, ready(&classes))),
                Stage::Posteriors => {
                    let means = ready(&self.grid).local_means(job, ready(&grid.take()), on_grid, plan.posterior_window);
                    posteriors = Some(ready(&self.posteriors).normalized(job, &means));
                }
                Stage::Novelty(network) => {
                    let found = Scores::new(job, NOVELTY, regrid(area, 1, network.cell));
                    ready(&self.novelty).score(job, tile, &found)?;
                    novelty = Some(found.probabilities);
                }
                Stage::Discount => ready(&self.posteriors).discount(job, ready(&posteriors), ready(&novelty.take())),
                Stage::Confidence => {
                    confidence = Some(ready(&self.posteriors).confidence(job, ready(&classes), ready(&posteriors)));
                }
            }
        }
        let results = [classes, confidence, posteriors.filter(|_| plan.layers.probabilities)];
        Ok(results.into_iter().flatten().map(|plane| plane.buffer).collect())
    }

    fn read(&self, core: Rect, results: &[&[u8]]) -> Segmented {
        let (Plan { classes, grid, layers, .. }, pixels) = (&self.plan, (core.height, core.width));
        let cells = (*classes, core.height / grid, core.width / grid);
        Segmented {
            classes: array(pixels, results[0]),
            confidence: layers.confidence.then(|| array(pixels, results[1])),
            probabilities: layers.probabilities.then(|| array(cells, results[results.len() - 1])),
        }
    }
}
