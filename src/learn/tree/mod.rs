//! A decision tree, found by direct metric tree induction (Utgoff, Berkman and Clouse, 1997).

mod grow;
mod search;
mod table;

use fearless_simd::Level;
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use super::Classify;
use super::stored::ensure;
use crate::Result;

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
    /// The classes of the examples that ended here, with their counts. The first is the verdict.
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
                    let sound = |&(class, count): &(u8, u32)| usize::from(class) < classes && count > 0;
                    ensure(!counts.is_empty() && counts.iter().all(sound), "a leaf of the tree has unsound counts")?;
                }
            }
        }
        ensure(reached == self.nodes.len(), "the tree lacks some of its nodes")
    }

    #[inline(always)]
    fn leaf(&self, pixel: &[f32]) -> &[(u8, u32)] {
        let mut node = &self.nodes[0];
        loop {
            match *node {
                // Pixels next to each other take the same path, so a predicted branch beats a computed index.
                Node::Test { feature, threshold, low } if pixel[feature as usize] <= threshold => {
                    node = &self.nodes[low as usize];
                }
                Node::Test { low, .. } => node = &self.nodes[low as usize + 1],
                Node::Leaf(ref counts) => return counts,
            }
        }
    }
}

impl Classify for Tree {
    fn classify(&self, _: Level, features: ArrayView2<f32>, classes: &mut [u8]) {
        for (pixel, class) in super::examples::rows(features).zip(classes) {
            *class = self.leaf(pixel)[0].0;
        }
    }

    fn weigh(&self, _: Level, features: ArrayView2<f32>, classes: &mut [u8], probabilities: &mut [f32]) {
        let Some(class_count) = probabilities.len().checked_div(classes.len()) else { return };
        probabilities.fill(0.0);
        let outputs = classes.iter_mut().zip(probabilities.chunks_exact_mut(class_count));
        for (pixel, (verdict, shares)) in super::examples::rows(features).zip(outputs) {
            let counts = self.leaf(pixel);
            let total: f32 = counts.iter().map(|&(_, count)| count as f32).sum();
            for &(class, count) in counts {
                shares[usize::from(class)] += count as f32 / total;
            }
            *verdict = counts[0].0;
        }
    }
}
