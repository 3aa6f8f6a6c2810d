//! What a feature is: levels, pairs and statistics.

mod matrices;
mod set;
mod statistic;

pub use matrices::{ANGLES, Matrices, Pairs, triangle_index};
pub use set::{Feature, FeatureSet, Measure, Quantity};
pub use statistic::{FirstOrder, Statistic};
