//! A trained classifier of any kind.

use fearless_simd::Level as InstructionSet;
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use super::{Bayes, ClassifierKind, Constraints, Examples, Knn, Tree};
use crate::Result;
use crate::compute::cpu::Cpu;
use crate::compute::{Classify, PredictRun};
use crate::confusion::Confusion;
use crate::network::Network;

/// A trained classifier of any kind, as a model stores it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Classifier {
    /// A network trained by RPROP.
    Network(Network),
    /// A decision tree.
    Tree(Tree),
    /// Naive Bayes.
    Bayes(Bayes),
    /// Nearest neighbours.
    Knn(Knn),
    /// Constraint motion.
    Constraints(Constraints),
}

impl Classifier {
    /// Which kind it is.
    pub fn kind(&self) -> ClassifierKind {
        match self {
            Self::Network(_) => ClassifierKind::Network,
            Self::Tree(_) => ClassifierKind::Tree,
            Self::Bayes(_) => ClassifierKind::Bayes,
            Self::Knn(_) => ClassifierKind::Knn,
            Self::Constraints(_) => ClassifierKind::Constraints,
        }
    }

    /// Checks a classifier that was read from a file. One that passes cannot panic on that many features and classes.
    pub fn validate(&self, features: usize, classes: usize) -> Result<()> {
        super::stored::ensure(features > 0, "the classifier has no features")?;
        match self {
            Self::Network(network) => network.validate(features, classes),
            Self::Tree(tree) => tree.validate(features, classes),
            Self::Bayes(bayes) => bayes.validate(features, classes),
            Self::Knn(knn) => knn.validate(features, classes),
            Self::Constraints(constraints) => constraints.validate(features, classes),
        }
    }

    /// The class index of each row of `features`.
    pub fn classes_of(&self, features: ArrayView2<f32>) -> Vec<u8> {
        let mut classes = vec![0; features.nrows()];
        self.predict(Cpu::best().instruction_set(), features, &mut classes);
        classes
    }

    /// Its confusion matrix on some examples.
    pub fn confusion(&self, examples: &Examples) -> Confusion {
        let pairs = examples.classes.iter().zip(self.classes_of(examples.features.view()));
        Confusion::of_pairs(examples.class_count, pairs.map(|(&truth, given)| (truth.into(), given.into())))
    }

    fn inner(&self) -> &dyn Classify {
        match self {
            Self::Network(network) => network,
            Self::Tree(tree) => tree,
            Self::Bayes(bayes) => bayes,
            Self::Knn(knn) => knn,
            Self::Constraints(constraints) => constraints,
        }
    }
}

impl Classify for Classifier {
    fn prepare(&self, instruction_set: InstructionSet) -> PredictRun<'_> {
        self.inner().prepare(instruction_set)
    }

    fn network(&self) -> Option<&Network> {
        self.inner().network()
    }
}
