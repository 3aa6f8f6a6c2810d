//! The classifiers.

pub mod bayes;
mod classifier;
pub mod constraints;
mod examples;
mod fit;
mod folds;
mod knn;
pub mod network;
mod options;
mod stored;
pub mod tree;

pub use bayes::Bayes;
pub use classifier::Classifier;
pub use constraints::Constraints;
pub use examples::{Examples, Origin};
pub use fit::fit;
pub use folds::{FOLDS, Folds};
pub use knn::Knn;
pub(crate) use knn::axes::principal;
pub use options::{ClassifierKind, Metric, Options};
pub use tree::Tree;

pub use crate::compute::Classify;
