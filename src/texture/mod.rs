//! What a feature is: levels, pairs and statistics.

mod histogram;
mod matrices;
mod options;
mod set;
mod spec;
mod statistic;

#[doc(hidden)]
pub use histogram::Histogram;
pub use matrices::Pairs;
#[doc(hidden)]
pub use matrices::{ANGLES, Matrices, triangle_index};
pub use options::{Preset, TextureOptions};
pub use set::FeatureSet;
#[doc(hidden)]
pub use set::{Feature, Measure, Quantity};
pub use spec::Quantizer;
#[doc(hidden)]
pub use spec::Texture;
#[doc(hidden)]
pub use statistic::{FirstOrder, Statistic};
