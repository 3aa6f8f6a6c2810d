//! A network on the features of each window's GLCMs.

use super::features::{Measurer, Part};
use crate::Result;
use crate::compute::gpu::buffer::Buffer;
use crate::compute::gpu::context::Context;
use crate::compute::gpu::head::Head;
use crate::compute::gpu::job::{Bind, Dispatch, Job};
use crate::compute::gpu::plane::Plane;
use crate::compute::gpu::scores::{Score, Scores, Wanted};
use crate::compute::gpu::shader::{Shader, Source, wgsl};
use crate::compute::gpu::tile::Uploaded;
use crate::compute::{FirstLayer, GlcmFeatures};
use crate::network::Network;

/// The most lane groups, of eight hidden units each, that one thread computes.
const MOST_LANE_GROUPS: usize = 4;

pub struct GlcmScorer {
    measurer: Measurer,
    tables: Tables,
    /// The number of threads for each window, and the number of four-unit vectors for each thread.
    groups: usize,
    quads: usize,
    head: Head,
    later: Shader,
}

impl GlcmScorer {
    /// `means` are imputed for the features of a GLCM with no valid pair.
    pub fn new(
        context: &Context,
        glcm: &GlcmFeatures,
        means: &[f32],
        network: &Network,
        wanted: Wanted,
    ) -> Result<Self> {
        let units = network.shape.hidden();
        let groups = units.div_ceil(8 * MOST_LANE_GROUPS);
        let quads = 2 * units.div_ceil(8 * groups);
        let measurer = Measurer::new(context, glcm, 1, |_, source| {
            (source.with(wgsl!("glcm/scorer")).constant("GROUPS", groups).constant("QUADS", quads), 0)
        })?;
        let head = Head::new(context, network, &Vec::from_iter(0..units), wanted)?;
        let later = context.compile(head.add_to(Source::new("score_hidden")).with(wgsl!("hidden")))?;
        let tables = Tables::new(context, glcm, means, &FirstLayer::of(network), groups * quads)?;
        Ok(Self { measurer, tables, groups, quads, head, later })
    }
}

impl Score for GlcmScorer {
    fn score(&self, job: &mut Job, tile: &Uploaded, scores: &Scores) -> Result<()> {
        let area = scores.area();
        let layer = Layer { tables: &self.tables, hidden: job.plane(area, self.groups * self.quads, 16) };
        self.measurer.run(job, tile, (area, self.groups), &layer)?;
        job.dispatch(&self.later).with(&layer).with(&self.head).with(scores).threads([area.width, area.height, 1]);
        Ok(())
    }
}

/// The first layer, laid out as `scorer.wgsl` says.
struct Tables {
    means: Buffer,
    weights: Buffer,
    biases: Buffer,
}

impl Tables {
    fn new(context: &Context, glcm: &GlcmFeatures, means: &[f32], layer: &FirstLayer, quads: usize) -> Result<Self> {
        // For each feature that a thread takes, the network's input at each angle.
        let (mut inputs, mut start): (Vec<[Option<usize>; 4]>, _) = (Vec::new(), 0);
        for Part { features, angles, .. } in Part::all(glcm) {
            let input = |feature, angle| (angle < angles).then(|| start + angle * features + feature);
            inputs.extend((0..features).map(|feature| std::array::from_fn(|angle| input(feature, angle))));
            start += angles * features;
        }
        let weight = |input: Option<usize>, unit: usize| layer.weights.get(unit * means.len() + input?).copied();
        let column = |input, quad: usize| [0, 1, 2, 3].map(|lane| weight(input, 4 * quad + lane).unwrap_or(0.0));
        let weights = inputs.iter().flat_map(|angles| (0..quads).map(move |quad| angles.map(|it| column(it, quad))));
        let stand_ins = inputs.iter().map(|angles| angles.map(|input| input.map_or(0.0, |input| means[input])));
        let mut biases = layer.biases.clone();
        biases.resize(4 * quads, 0.0);
        Ok(Self {
            means: context.table(&Vec::from_iter(stand_ins))?,
            weights: context.table(&Vec::from_iter(weights))?,
            biases: context.table(&biases)?,
        })
    }
}

/// What `scorer.wgsl` needs.
struct Layer<'a> {
    tables: &'a Tables,
    hidden: Plane,
}

impl Bind for Layer<'_> {
    fn bind<'b, 'a>(&self, dispatch: Dispatch<'b, 'a>) -> Dispatch<'b, 'a> {
        let Tables { means, weights, biases } = self.tables;
        dispatch
            .buffer("means", means)
            .buffer("weights", weights)
            .buffer("biases", biases)
            .plane("hidden", &self.hidden)
    }
}
