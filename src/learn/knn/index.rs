//! A bounding-box tree over the examples' principal components, with 16 children to a node and one SIMD lane for each
//! child.
//!
//! A distance between projections is a lower bound on the true distance, so the tree can rule examples out.

use fearless_simd::{f32x16, prelude::*};
use ndarray::{Array2, ArrayView2, Axis};

use super::LANES;
use super::axes;

/// Distances are summed in stages of this many principal axes, and may stop after any stage. The boxes use only the
/// first stage.
pub const STAGE: usize = LANES;
/// The most stages. Examples that are still near after these are measured on the features themselves.
const STAGES: usize = 4;

/// For each axis of a stage, one value for each lane.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct PointBlock([[f32; LANES]; STAGE]);

impl PointBlock {
    /// Points at infinity, which fill unused lanes so that no search finds them.
    const FAR: Self = Self([[f32::INFINITY; LANES]; STAGE]);

    #[inline(always)]
    pub fn axis<S: Simd>(&self, simd: S, axis: usize) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0[axis])
    }
}

/// The boxes around a node's children.
#[derive(Clone, Copy)]
pub struct Boxes {
    pub low: PointBlock,
    pub high: PointBlock,
}

/// The search index, which gives lower bounds on the distance to every example.
#[derive(Clone)]
pub struct Index {
    pub mean: Vec<f32>,
    /// For each stage and feature, its weight on the stage's axes.
    pub axes: Vec<Vec<[f32; STAGE]>>,
    /// The examples in the order of the leaves' lanes.
    pub order: Vec<u32>,
    /// For each stage and leaf, its examples' coordinates.
    pub leaves: Vec<Vec<PointBlock>>,
    /// The nodes of each level, from those above the leaves to the root. Node `n` has the children from `n * LANES`.
    pub levels: Vec<Vec<Boxes>>,
}

impl Index {
    pub fn new(examples: ArrayView2<f32>) -> Self {
        let (count, width) = examples.dim();
        let stages = width.div_ceil(STAGE).min(STAGES);
        let (mean, axes) = axes::principal(examples, stages * STAGE);
        let mut points = Array2::zeros((count, stages * STAGE));
        for (from, mut to) in examples.axis_chunks_iter(Axis(0), 256).zip(points.axis_chunks_iter_mut(Axis(0), 256)) {
            to.assign(&(&from - &mean).dot(&axes.t()));
        }
        let mut order: Vec<u32> = (0..count as u32).collect();
        arrange(&points, &mut order);
        let leaves = |stage| order.chunks(LANES).map(|members| leaf(&points, members, stage)).collect();
        let leaves: Vec<Vec<PointBlock>> = (0..stages).map(leaves).collect();
        let mut levels = vec![enclose(&leaves[0].iter().map(|&low| Boxes { low, high: low }).collect::<Vec<_>>())];
        while let Some(level) = levels.last().filter(|level| level.len() > 1) {
            levels.push(enclose(level));
        }
        let weights = |stage: usize, feature| std::array::from_fn(|axis| axes[(stage * STAGE + axis, feature)]);
        let axes = (0..stages).map(|stage| (0..width).map(|feature| weights(stage, feature)).collect()).collect();
        Self { mean: mean.to_vec(), axes, order, leaves, levels }
    }
}

/// Orders examples as a k-d tree does, by splitting along the axis of greatest variance. Every aligned run whose length
/// is a power of two is then compact.
fn arrange(points: &Array2<f32>, members: &mut [u32]) {
    /// The examples that are sampled to find the axis of greatest variance.
    const SAMPLE: usize = 64;
    if members.len() <= LANES {
        return;
    }
    let sample = members.iter().step_by(members.len().div_ceil(SAMPLE));
    let spread = |axis: usize| {
        let values = sample.clone().map(|&member| points[(member as usize, axis)]);
        let mean = values.clone().sum::<f32>() / values.len() as f32;
        values.map(|value| (value - mean).powi(2)).sum::<f32>()
    };
    let spreads: [f32; STAGE] = std::array::from_fn(spread);
    let widest = points.column((0..STAGE).max_by(|&a, &b| spreads[a].total_cmp(&spreads[b])).unwrap_or(0));
    let half = members.len().next_power_of_two() / 2;
    members.select_nth_unstable_by(half, |&a, &b| widest[a as usize].total_cmp(&widest[b as usize]));
    let (first, second) = members.split_at_mut(half);
    arrange(points, first);
    arrange(points, second);
}

fn leaf(points: &Array2<f32>, members: &[u32], stage: usize) -> PointBlock {
    let mut block = PointBlock::FAR;
    for (lane, &member) in members.iter().enumerate() {
        for axis in 0..STAGE {
            block.0[axis][lane] = points[(member as usize, stage * STAGE + axis)];
        }
    }
    block
}

/// The level above `nodes`.
fn enclose(nodes: &[Boxes]) -> Vec<Boxes> {
    let parent = |children: &[Boxes]| {
        let mut parent = Boxes { low: PointBlock::FAR, high: PointBlock::FAR };
        for (lane, child) in children.iter().enumerate() {
            for axis in 0..STAGE {
                parent.low.0[axis][lane] = child.low.0[axis].into_iter().fold(f32::INFINITY, f32::min);
                let used = child.high.0[axis].into_iter().filter(|value| value.is_finite());
                parent.high.0[axis][lane] = used.fold(f32::MIN, f32::max);
            }
        }
        parent
    };
    nodes.chunks(LANES).map(parent).collect()
}
