//! A plan's stages in order, from the upload to the read-back.

use std::sync::Arc;

use bytemuck::pod_collect_to_vec;
use ndarray::{Array2, Array3};

use super::classes::Classes;
use super::context::Context;
use super::counts::{CountScorer, Hosted};
use super::field::Field;
use super::filter::ClassFilter;
use super::folded::FoldedScorer;
use super::job::Job;
use super::plane::regrid;
use super::scores::{Score, Scores, Wanted};
use super::tile::{Fitted, Stages, Uploaded};
use crate::Result;
use crate::compute::{ALIGNMENT, Kernel, Plan, Scorer, Segmented};

pub(super) struct Segmenter {
    plan: Plan,
    scorer: Box<dyn Score>,
    field: Option<Field>,
    classes: Classes,
    filter: Option<ClassFilter>,
}

impl Segmenter {
    pub fn kernel(context: &Arc<Context>, plan: &Plan) -> Result<Box<dyn Kernel<Segmented>>> {
        let wanted = Wanted::of(plan);
        let scorer: Box<dyn Score> = match &plan.scorer {
            Scorer::Folded(folded) => Box::new(FoldedScorer::new(context, folded, wanted)?),
            Scorer::Counts { counts, means, classifier } => match classifier.network() {
                Some(network) => Box::new(CountScorer::new(context, counts, means, network, wanted)?),
                None => return Ok(Box::new(Hosted::new(context, plan, (counts, means), classifier)?)),
            },
        };
        let stages = Self {
            plan: plan.clone(),
            scorer,
            field: wanted.probabilities.then(|| Field::new(context, plan)).transpose()?,
            classes: if wanted.classes { Classes::voted(context)? } else { Classes::upsampled(context, plan)? },
            filter: plan.filter.map(|filter| ClassFilter::new(context, filter, plan.classes)).transpose()?,
        };
        Ok(Fitted::kernel(context, stages))
    }
}

impl Stages for Segmenter {
    type Output = Segmented;

    fn alignment(&self) -> usize {
        ALIGNMENT
    }

    fn compute(&self, mut job: Job, tile: &Uploaded) -> Result<Option<Segmented>> {
        let (plan, core) = (&self.plan, tile.core);
        let scored = regrid(core.grown(plan.score_margin()), 1, plan.scorer.cell());
        let scores = Scores::new(&mut job, Wanted::of(plan), scored);
        self.scorer.score(&mut job, tile, &scores)?;

        let (classified, cells) = (core.grown(plan.class_margin()), regrid(core, 1, plan.grid));
        let (mut choices, mut means) = (scores.votes, None);
        if let Some(field) = &self.field {
            let grid = field.grid(&mut job, tile, &scores.probabilities);
            means = plan.probabilities.map(|window| field.local_means(&mut job, &grid, cells, window));
            if plan.decides_on_grid() {
                choices = field.scores(&mut job, &grid, regrid(classified, 1, plan.grid).grown((plan.grid > 1).into()));
            }
        }
        let mut classes = self.classes.run(&mut job, tile, &choices, classified);
        if let Some(filter) = &self.filter {
            classes = filter.run(&mut job, tile, &classes);
        }

        const ALIGNED: &str = "an aligned core's rows need no padding";
        let results: Vec<_> = std::iter::once(&classes).chain(&means).map(|plane| &plane.buffer).collect();
        job.finish(&results, |bytes| Segmented {
            classes: Array2::from_shape_vec((core.height, core.width), bytes[0].to_vec()).expect(ALIGNED),
            probabilities: bytes.get(1).map(|means| {
                Array3::from_shape_vec((plan.classes, cells.height, cells.width), pod_collect_to_vec(means))
                    .expect(ALIGNED)
            }),
        })
    }
}
