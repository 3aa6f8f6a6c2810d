//! Scoring class maps and comparing classifiers.

mod confusion;

pub use confusion::{ClassScore, Confusion};
