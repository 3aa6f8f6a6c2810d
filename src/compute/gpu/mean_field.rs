//! Class probabilities on the coarse grid, their local means, and the mean-field CRF. `compute::plan` has the
//! arithmetic.

use super::box_sum::BoxSum;
use super::context::Context;
use super::job::Job;
use super::packed::{I16X8_BYTES, PackedPlanes};
use super::plane::{Plane, regrid};
use super::shader::{Shader, Source, shared, wgsl};
use super::tile::Uploaded;
use crate::compute::{CERTAIN, GridSmoothing, MeanFieldPass, Plan, SCORE_SCALE};
use crate::{Rect, Result};

shared! {
    struct Sides { cell: i32, factor: i32, keeps_probabilities: i32, keeps_unary: i32 }
}

shared! {
    struct PassSettings { gain: f32, adds_unary: i32, masked: i32, takes_softmax: i32 }
}

/// A tile's grid. A plane that the plan does not need has no layers.
pub(super) struct Grid {
    pub probabilities: Plane,
    unary: Plane,
    valid: Plane,
    masked: bool,
}

/// The stages on the grid.
pub(super) struct GridStages {
    reduce: Shader,
    /// The box sum, which is absent if no stage takes window means.
    sums: Option<BoxSum>,
    /// Takes the softmax of the scores. With at most eight classes, each pass does that itself.
    class_softmax: Option<Shader>,
    sides: Sides,
    classes: usize,
    passes: Vec<MeanFieldPass>,
}

impl GridStages {
    pub fn new(context: &Context, plan: &Plan) -> Result<Self> {
        let with_constants = |source: Source| {
            let source = source.constant("CERTAIN", CERTAIN as usize).constant("SCORE_SCALE", SCORE_SCALE as usize);
            source.constant("CLASSES", plan.classes).with(wgsl!("marginals"))
        };
        let source = |entry| with_constants(Source::new(entry));
        let by_cell = |entry| context.compile(source(entry).with(wgsl!("class_softmax")));
        // Without passes the scores are the unary terms, which a mean over one cell gives.
        let passes = match &plan.smoothing {
            GridSmoothing::MeanField(passes) if !passes.is_empty() => passes.clone(),
            _ => vec![MeanFieldPass { window: 1, gain: 1.0 }],
        };
        let edge_aware = matches!(plan.smoothing, GridSmoothing::EdgeAware(_));
        let keeps_unary = plan.decides_on_grid() && !edge_aware;
        let widest = passes.iter().map(|pass| pass.window).chain([plan.posterior_window]).max().unwrap_or(1);
        let sides = Sides {
            cell: plan.scorer.cell() as i32,
            factor: (plan.grid / plan.scorer.cell()) as i32,
            keeps_probabilities: (plan.layers.any() || edge_aware).into(),
            keeps_unary: keeps_unary.into(),
        };
        let sums = || {
            PackedPlanes::sums(
                context,
                with_constants(BoxSum::source("mean_field")).with(wgsl!("mean_field")),
                widest,
                0,
            )
        };
        Ok(Self {
            reduce: context.compile(source("reduce_to_grid").with(wgsl!("tile")).with(wgsl!("pool")))?,
            sums: (keeps_unary || plan.layers.any()).then(sums).transpose()?,
            class_softmax: (keeps_unary && plan.classes > 8).then(|| by_cell("class_softmax")).transpose()?,
            sides,
            classes: plan.classes,
            passes,
        })
    }

    fn lane_groups(&self) -> usize {
        self.classes.div_ceil(8)
    }

    /// The grid, from the probabilities of the scorer's cells.
    pub fn grid(&self, job: &mut Job, tile: &Uploaded, fine: &Plane) -> Grid {
        let area = regrid(fine.area, 1, self.sides.factor as usize);
        let grid = Grid {
            probabilities: job.plane(area, self.sides.keeps_probabilities as usize * self.lane_groups(), I16X8_BYTES),
            unary: job.plane(area, self.sides.keeps_unary as usize * self.lane_groups(), I16X8_BYTES),
            valid: job.plane(area, 1, 4),
            masked: tile.masked(),
        };
        job.dispatch(&self.reduce)
            .with(tile)
            .uniform("sides", self.sides)
            .plane("fine", fine)
            .plane("probabilities", &grid.probabilities)
            .plane("unary", &grid.unary)
            .plane("valid", &grid.valid)
            .threads([area.width, area.height, self.lane_groups()]);
        grid
    }

    /// The final scores of the cells of `area`, with four classes to a layer.
    pub fn scores(&self, job: &mut Job, grid: &Grid, area: Rect) -> Plane {
        let mut reach: usize = self.passes.iter().map(|pass| pass.window / 2).sum();
        let mut state: Option<Plane> = None;
        for (index, &MeanFieldPass { window, gain }) in self.passes.iter().enumerate() {
            let (is_first, is_last) = (index == 0, index + 1 == self.passes.len());
            let gain = if is_first { gain } else { gain * SCORE_SCALE as f32 / CERTAIN as f32 };
            let takes_softmax = (!is_last && self.class_softmax.is_none()).into();
            let step = PassSettings { gain, adds_unary: (!is_first).into(), masked: 1, takes_softmax };
            reach -= window / 2;
            let found = self.pass(job, grid, state.as_ref().unwrap_or(&grid.unary), area.grown(reach), window, step);
            state = Some(match self.class_softmax.as_ref().filter(|_| !is_last) {
                Some(class_softmax) => self.marginals(job, class_softmax, grid, found),
                None => found,
            });
        }
        state.expect("there is always a pass")
    }

    /// The mean probabilities over a window, with four classes to a layer.
    pub fn local_means(&self, job: &mut Job, grid: &Grid, area: Rect, window: usize) -> Plane {
        let step = PassSettings { gain: 1.0, adds_unary: 0, masked: 0, takes_softmax: 0 };
        self.pass(job, grid, &grid.probabilities, area, window, step)
    }

    fn pass(&self, job: &mut Job, grid: &Grid, cells: &Plane, area: Rect, window: usize, step: PassSettings) -> Plane {
        let scores = job.plane(area, if step.takes_softmax == 0 { 2 * self.lane_groups() } else { 1 }, 16);
        self.sums.as_ref().expect("the plan takes window means").run(
            job,
            (area, self.lane_groups()),
            window,
            |dispatch| {
                dispatch
                    .with(&PackedPlanes { cells, first: 0, coverage: &grid.valid, full: (!grid.masked).then_some(1) })
                    .uniform("pass_settings", step)
                    .plane("unary", &grid.unary)
                    .plane("scores", &scores)
            },
        );
        scores
    }

    fn marginals(&self, job: &mut Job, class_softmax: &Shader, grid: &Grid, scores: Plane) -> Plane {
        let marginals = job.plane(scores.area, self.lane_groups(), I16X8_BYTES);
        job.dispatch(class_softmax)
            .plane("scores", &scores)
            .plane("valid", &grid.valid)
            .plane("marginals", &marginals)
            .threads([scores.area.width, scores.area.height, 1]);
        marginals
    }
}
