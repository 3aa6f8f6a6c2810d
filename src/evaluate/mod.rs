//! Scoring class maps and comparing classifiers.

mod anova;
mod compare;
mod confusion;
mod matching;
mod score;

pub use anova::{Anova, Effect};
pub use compare::{CompareOptions, Comparison, MeasuredSet, Trial, compare};
pub use confusion::{ClassScore, Confusion};
pub use score::{Evaluation, ScoredClass, evaluate};
