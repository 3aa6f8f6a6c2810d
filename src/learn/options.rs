//! Which classifier to train, and how.

use serde::{Deserialize, Serialize};

/// A kind of classifier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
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

impl std::fmt::Display for Kind {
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

/// What the search for a tree makes as small as it can.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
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

/// What a learner needs to know of one feature.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FeatureKind {
    /// A cell of a triangular distribution. Nearest neighbours standardizes features unless all are cells.
    Cell,
    /// Constraint motion takes `ln(x)`.
    Energy,
    /// Constraint motion takes `ln(x + 0.01)`.
    Inertia,
    /// Constraint motion takes `-ln(1.01 - x)`.
    Correlation,
    /// Any other statistic.
    #[default]
    Other,
}

/// Which classifier to train, and how. Each kind ignores the options of the others.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// The kind of classifier.
    pub kind: Kind,
    /// What a tree's search makes small.
    pub metric: Metric,
    /// Whether a tree is pruned by description length.
    pub prune: bool,
    /// Fixes every random choice.
    pub seed: u64,
    /// The kind of each feature. Those past its end are [`FeatureKind::Other`].
    pub features: Vec<FeatureKind>,
}
