//! Scoring class maps and comparing classifiers.

mod matching;
mod score;

pub use crate::confusion::{ClassScore, Confusion};
pub use score::{Evaluation, ScoredClass, evaluate};
