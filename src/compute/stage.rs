//! A plan as a list of stages. Each declares its inputs, outputs, halo and memory.
//!
//! Both back ends run this list in order. The halo of a tile, the area that each stage computes and the size of the
//! tiles all follow from the declarations, so a new stage needs no change to tiling.

use std::sync::Arc;

use super::{EdgeAware, Filter, Folded, GridSmoothing, MeanFieldPass, Plan, Scorer};

/// What stages pass to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    /// The tile's samples, and which of them are valid.
    Bands,
    /// The classifier's own class for each pixel.
    Votes,
    /// The classifier's probabilities for each of its cells.
    CellProbabilities,
    /// Probabilities on the plan's grid, in fixed point.
    Probabilities,
    /// The mean-field CRF's score for each class and grid cell.
    Scores,
    /// A class index for each pixel.
    Classes,
    /// The probabilities that users get: floats on the grid that add up to 1.
    Posteriors,
    /// For each of the scorer's cells, the probability that it is unlike every training example.
    Novelty,
    /// For each pixel, the posterior of its class.
    Confidence,
}

/// One step of the work on a tile.
#[derive(Clone, Copy, Debug)]
pub enum Stage<'a> {
    /// Measures texture and runs the classifier.
    Score(&'a Scorer),
    /// Averages the classifier's probabilities over each cell of the grid.
    Pool,
    /// Smooths the probabilities within regions of like colour.
    EdgeAware(&'a EdgeAware),
    /// Runs the passes of a mean-field CRF. With no pass, the scores are the log-probabilities.
    MeanField(&'a [MeanFieldPass]),
    /// Gives each pixel the class with the highest value in this product (the argmax).
    Decide(Product),
    /// Runs a median or majority filter over the classes.
    Filter(Filter),
    /// Averages the probabilities over a window, sharpens them and normalizes them.
    Posteriors,
    /// Runs the network that detects novelty.
    Novelty(&'a Arc<Folded>),
    /// Blends the posteriors towards the uniform distribution, by the novelty in the middle of each grid cell.
    Discount,
    /// Looks up the posterior of each pixel's class.
    Confidence,
}

/// A stage, with the area that it must compute.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    /// The work.
    pub stage: Stage<'a>,
    /// The pixels around the tile's core for which later stages read its outputs.
    pub margin: usize,
}

impl Stage<'_> {
    /// What it reads.
    pub fn inputs(&self) -> Vec<Product> {
        use Product::*;
        match *self {
            Self::Score(_) | Self::Novelty(_) => vec![Bands],
            Self::Discount => vec![Posteriors, Novelty],
            Self::Pool => vec![CellProbabilities, Bands],
            Self::EdgeAware(_) => vec![Probabilities, Bands],
            Self::MeanField(_) | Self::Posteriors => vec![Probabilities],
            Self::Decide(from) => vec![from, Bands],
            Self::Filter(_) => vec![Classes],
            Self::Confidence => vec![Posteriors, Classes],
        }
    }

    /// What it writes. An output replaces an earlier one of the same kind.
    pub fn outputs(&self) -> &'static [Product] {
        use Product::*;
        match self {
            Self::Score(_) => &[Votes, CellProbabilities],
            Self::Pool | Self::EdgeAware(_) => &[Probabilities],
            Self::MeanField(_) => &[Scores],
            Self::Decide(_) | Self::Filter(_) => &[Classes],
            Self::Posteriors | Self::Discount => &[Posteriors],
            Self::Novelty(_) => &[Novelty],
            Self::Confidence => &[Confidence],
        }
    }

    /// How many pixels beyond its outputs it reads its inputs.
    pub fn halo(&self, plan: &Plan) -> usize {
        let grid = plan.grid;
        match self {
            Self::Score(scorer) => scorer.reach(),
            Self::Novelty(network) => network.reach(),
            Self::EdgeAware(filter) => filter.reach() * grid,
            Self::MeanField(passes) => passes.iter().map(|pass| pass.window / 2 * grid).sum(),
            // Bilinear interpolation reads the next cell.
            Self::Decide(_) if grid > 1 => grid,
            Self::Filter(filter) => (filter.window / 2).next_multiple_of(grid),
            Self::Posteriors => plan.posterior_window / 2 * grid,
            Self::Pool | Self::Decide(_) | Self::Discount | Self::Confidence => 0,
        }
    }

    /// The bytes that it holds on the CPU for each pixel of a tile.
    pub fn pixel_bytes(&self, plan: &Plan) -> usize {
        let per_class = |bytes: usize, cell: usize| (bytes * plan.classes).div_ceil(cell * cell);
        match self {
            Self::Score(scorer) => {
                let planes = if let Scorer::Folded(folded) = scorer { folded.planes.len() } else { 6 };
                2 + planes + if plan.needs_probabilities() { per_class(2, scorer.cell()) } else { 0 }
            }
            Self::Pool => per_class(2, plan.grid),
            Self::EdgeAware(_) => per_class(3, plan.grid),
            // The log-probabilities, and the input and output of a pass.
            Self::MeanField(_) => per_class(6, plan.grid),
            Self::Decide(_) | Self::Filter(_) => 2,
            Self::Posteriors => per_class(6, plan.grid),
            Self::Novelty(network) => 2_usize.div_ceil(network.cell * network.cell),
            Self::Discount => 0,
            Self::Confidence => 4,
        }
    }
}

impl Plan {
    fn stages(&self) -> Vec<Stage<'_>> {
        let mut stages = vec![Stage::Score(&self.scorer)];
        stages.extend(self.needs_probabilities().then_some(Stage::Pool));
        stages.extend(match &self.smoothing {
            GridSmoothing::EdgeAware(filter) => vec![Stage::EdgeAware(filter), Stage::Decide(Product::Probabilities)],
            GridSmoothing::MeanField(passes) => vec![Stage::MeanField(passes), Stage::Decide(Product::Scores)],
            GridSmoothing::None if self.grid > 1 => vec![Stage::MeanField(&[]), Stage::Decide(Product::Scores)],
            GridSmoothing::None => vec![Stage::Decide(Product::Votes)],
        });
        stages.extend(self.filter.map(Stage::Filter));
        stages.extend(self.layers.any().then_some(Stage::Posteriors));
        stages.extend(
            self.novelty
                .iter()
                .filter(|_| self.layers.any())
                .flat_map(|network| [Stage::Novelty(network), Stage::Discount]),
        );
        stages.extend(self.layers.confidence.then_some(Stage::Confidence));
        stages
    }

    /// Its stages in order. Margins are found backwards, from the core that the last stages must cover.
    pub fn steps(&self) -> Vec<Step<'_>> {
        let (mut needs, mut steps): (Vec<(Product, usize)>, _) = Default::default();
        for stage in self.stages().into_iter().rev() {
            let met = needs.extract_if(.., |(product, _)| stage.outputs().contains(product));
            let margin = met.map(|(_, margin)| margin).max().unwrap_or(0);
            needs.extend(stage.inputs().into_iter().map(|product| (product, margin + stage.halo(self))));
            Vec::push(&mut steps, Step { stage, margin });
        }
        steps.reverse();
        steps
    }

    /// The pixels around the core that a tile must hold.
    pub fn halo(&self) -> usize {
        self.steps().iter().map(|step| step.margin + step.stage.halo(self)).max().unwrap_or(0)
    }

    /// The bytes of results for each pixel of a core.
    pub fn result_bytes(&self) -> usize {
        let probabilities = (4 * self.classes).div_ceil(self.grid * self.grid);
        1 + 4 * usize::from(self.layers.confidence) + probabilities * usize::from(self.layers.probabilities)
    }

    /// The most bytes that the CPU's kernels hold for each pixel of a tile, beside its samples.
    pub fn pixel_bytes(&self) -> usize {
        self.stages().iter().map(|stage| stage.pixel_bytes(self)).sum()
    }
}
