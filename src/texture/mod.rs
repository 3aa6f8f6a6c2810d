//! What a feature is: levels, pairs and statistics.

mod matrices;
mod set;

pub use matrices::{ANGLES, Matrices, Pairs, triangle_index};
pub use set::{FeatureSet, Measure, Statistic};
