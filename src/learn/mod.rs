//! The classifiers.

mod classifier;
pub mod network;

pub use classifier::{Classifier, Classify, Examples};
