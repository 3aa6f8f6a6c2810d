//! The two ways that a model can describe a pixel.

use serde::{Deserialize, Serialize};

use super::Input;
use super::feature_spec::FeatureSpec;
use crate::Result;
use crate::limits::within;
use crate::texture::Texture;

/// What a model measures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Features {
    /// The GLCMs of one grey window, as in the papers.
    Texture(Texture),
    /// The default model's pairs and histograms.
    #[serde(rename = "spec", alias = "recipe")]
    FeatureSpec(FeatureSpec),
}

impl Features {
    /// How many there are.
    pub fn count(&self) -> usize {
        match self {
            Self::Texture(texture) => texture.feature_count(),
            Self::FeatureSpec(spec) => spec.window_features() * spec.windows.len(),
        }
    }

    /// The name of each.
    pub fn names(&self) -> Vec<String> {
        match self {
            Self::Texture(texture) => texture.set.names(&texture.matrices, false),
            Self::FeatureSpec(spec) => spec.names(),
        }
    }

    /// The side of each window in pixels, smallest first.
    pub fn windows(&self) -> Vec<usize> {
        match self {
            Self::Texture(texture) => vec![texture.matrices.window],
            Self::FeatureSpec(spec) => spec.windows.iter().map(|window| window * spec.cell).collect(),
        }
    }

    /// Which of an image's `bands` they are computed from, counted from 0.
    pub(super) fn bands_used(&self, bands: usize) -> std::ops::Range<usize> {
        match self {
            Self::Texture(Texture { band: Some(band), .. }) => band - 1..*band,
            Self::Texture(_) => 0..if bands < 3 { 1 } else { 3 },
            Self::FeatureSpec(_) => 0..bands,
        }
    }

    pub(super) fn validate(&self, input: &Input) -> Result<()> {
        match self {
            Self::Texture(texture) => {
                within("the band", texture.band.unwrap_or(1), 1..=input.bands)?;
                texture.validate()
            }
            Self::FeatureSpec(spec) => spec.validate(input.bands, input.sample_type),
        }
    }
}
