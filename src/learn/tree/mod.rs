//! A decision tree, found by direct metric tree induction (Utgoff, Berkman and Clouse, 1997).

mod grow;
mod search;
mod table;

use fearless_simd::{Level as InstructionSet, dispatch, mask8x64, prelude::*, u8x64};
use fearless_simd_macros::simd;
use serde::{Deserialize, Serialize};

use super::stored::ensure;
use crate::Result;
use crate::compute::cpu::math::{RUN, Run, ZEROS, vectors};
use crate::compute::{Classify, PredictRun};

/// A binary tree of threshold tests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    nodes: Vec<Node>,
}

/// One node of a [`Tree`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Node {
    /// A choice between two children.
    Test {
        /// The feature that decides.
        feature: u32,
        /// The largest value that goes to the first child.
        threshold: f32,
        /// The first child. The second follows it.
        low: u32,
    },
    /// The classes of the examples that ended here, with their counts. The first is the commonest, and is the
    /// prediction.
    Leaf(Box<[(u8, u32)]>),
}

impl Tree {
    /// The nodes, level by level from the root.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// For each node, the number of tests above it.
    pub fn depths(&self) -> Vec<usize> {
        let mut depths = vec![0];
        for (index, node) in self.nodes.iter().enumerate() {
            if let Node::Test { .. } = node {
                depths.extend([depths[index] + 1; 2]);
            }
        }
        depths
    }

    pub(super) fn validate(&self, features: usize, classes: usize) -> Result<()> {
        // Level by level, each test's children are the next two nodes without a parent. That rules out cycles.
        let mut reached = 1;
        for (index, node) in self.nodes.iter().enumerate() {
            ensure(index < reached, "the tree has a node that no test leads to")?;
            match node {
                &Node::Test { feature, threshold, low } => {
                    ensure((feature as usize) < features, "the tree tests a feature that does not exist")?;
                    ensure(threshold.is_finite(), "a threshold of the tree is not finite")?;
                    ensure(low as usize == reached, "the tree's nodes are out of order")?;
                    reached += 2;
                }
                Node::Leaf(counts) => {
                    let is_valid = |&(class, count): &(u8, u32)| usize::from(class) < classes && count > 0;
                    ensure(!counts.is_empty() && counts.iter().all(is_valid), "a leaf of the tree has invalid counts")?;
                }
            }
        }
        ensure(reached == self.nodes.len(), "the tree lacks some of its nodes")
    }
}

impl Classify for Tree {
    fn prepare(&self, instruction_set: InstructionSet) -> PredictRun<'_> {
        let mut pending = Vec::new();
        Box::new(
            move |features, count, probabilities| dispatch!(instruction_set, simd => predict_run(simd, &mut pending, self, features, u64::MAX >> (RUN - count), probabilities)),
        )
    }
}

/// Predicts a run of pixels. Those in the bit mask `lanes` descend together until a test separates them. `pending`
/// holds the nodes still to visit, each with the mask of the pixels that reach it.
#[simd]
fn predict_run<S: Simd>(
    simd: S,
    pending: &mut Vec<(usize, u64)>,
    tree: &Tree,
    features: &[Run],
    lanes: u64,
    probabilities: &mut [Run],
) -> [u8; RUN] {
    let (mut classes, mut next) = (u8x64::splat(simd, 0), Some((0, lanes)));
    probabilities.fill(ZEROS);
    while let Some((node, lanes)) = next {
        match tree.nodes()[node] {
            Node::Test { feature, threshold, low } => {
                let (values, low, mut below) = (&features[feature as usize], low as usize, 0);
                for at in vectors::<S>() {
                    below |= values.load(simd, at).simd_le(threshold).to_bitmask() << at;
                }
                let (below, above) = (lanes & below, lanes & !below);
                if below != 0 && above != 0 {
                    pending.push((low + 1, above));
                }
                next = Some(if below != 0 { (low, below) } else { (low + 1, above) });
            }
            Node::Leaf(ref counts) => {
                classes = mask8x64::from_bitmask(simd, lanes).select(u8x64::splat(simd, counts[0].0), classes);
                if !probabilities.is_empty() {
                    add_leaf_probabilities(simd, counts, lanes, probabilities);
                }
                next = pending.pop();
            }
        }
    }
    classes.to_array()
}

#[inline(always)]
fn add_leaf_probabilities<S: Simd>(simd: S, counts: &[(u8, u32)], lanes: u64, probabilities: &mut [Run]) {
    let total: f32 = counts.iter().map(|&(_, count)| count as f32).sum();
    for &(class, count) in counts {
        let probabilities = &mut probabilities[usize::from(class)];
        for at in vectors::<S>() {
            let (here, before) = (S::mask32s::from_bitmask(simd, lanes >> at), probabilities.load(simd, at));
            probabilities.store::<S>(at, here.select(before + count as f32 / total, before));
        }
    }
}
