//! Scoring class maps against labels.

mod matching;
mod score;

pub use crate::confusion::{ClassScore, Confusion};
pub use score::{Evaluation, ScoredClass, evaluate};
