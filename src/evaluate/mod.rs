//! Scoring class maps and comparing classifiers.

mod anova;
mod compare;
mod confusion;

pub use anova::{Anova, Effect};
pub use compare::{CompareOptions, Comparison, MeasuredSet, Trial, compare};
pub use confusion::{ClassScore, Confusion};
