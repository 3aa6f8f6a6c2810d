//! Which classifier to train, and how.

use serde::{Deserialize, Serialize};

use super::network::Hidden;
use crate::texture::{Feature, Quantity};

/// A kind of classifier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ClassifierKind {
    /// A network trained by RPROP.
    #[default]
    Network,
    /// A decision tree, by direct metric tree induction.
    Tree,
    /// Naive Bayes with normal densities.
    Bayes,
    /// Nearest neighbours.
    Knn,
    /// Constraint motion.
    Constraints,
}

impl std::fmt::Display for ClassifierKind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.pad(match self {
            Self::Network => "network",
            Self::Tree => "tree",
            Self::Bayes => "bayes",
            Self::Knn => "knn",
            Self::Constraints => "constraints",
        })
    }
}

/// The measure of a decision tree's size that its search minimizes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Metric {
    /// The expected number of tests for an example.
    #[default]
    Tests,
    /// The number of leaves.
    Leaves,
    /// The description length in bits.
    Length,
}

/// Which classifier to train, and how. Each kind ignores the options of the others.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// The kind of classifier.
    pub kind: ClassifierKind,
    /// What a tree's search minimizes.
    pub metric: Metric,
    /// Whether a tree is pruned by description length.
    pub prune: bool,
    /// A network's hidden units. `None` is the number that the papers use for that many classes.
    pub hidden: Option<Hidden>,
    /// The seed of every random choice.
    pub seed: u64,
    /// What each feature measures. Nearest neighbours standardizes features unless all are cells of a matrix, and
    /// constraint motion takes the logarithm of some statistics. Left empty, all count as plain statistics.
    pub features: Vec<Feature>,
}

impl Options {
    /// Whether every feature is a cell of a normalized GLCM (`tdf`), so that all are on the same scale.
    pub(super) fn all_cells(&self) -> bool {
        !self.features.is_empty() && self.features.iter().all(|feature| matches!(feature.quantity, Quantity::Cell(..)))
    }
}
