//! Definitions of texture features: grey levels, grey-level co-occurrence matrices (GLCMs) and their statistics.

mod histogram;
mod matrices;
mod options;
mod set;
mod spec;
mod statistic;

pub use histogram::Histogram;
pub(crate) use matrices::{ANGLES, triangle_index};
pub use matrices::{GlcmSpec, Pairs};
pub use options::{Preset, TextureOptions};
pub use set::FeatureSet;
pub use set::{Feature, Measure, Quantity};
pub use spec::Quantizer;
pub use spec::Texture;
pub use statistic::{FirstOrder, Statistic};
