//! What a feature is: levels, pairs and statistics.

mod histogram;
mod matrices;
mod options;
mod set;
mod spec;
mod statistic;

pub use histogram::Histogram;
pub use matrices::{ANGLES, Matrices, Pairs, triangle_index};
pub use options::{Preset, TextureOptions};
pub use set::{Feature, FeatureSet, Measure, Quantity};
pub use spec::{Quantizer, Texture};
pub use statistic::{FirstOrder, Statistic};
