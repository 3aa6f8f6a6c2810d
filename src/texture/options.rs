//! The texture options, and the presets that they override.

use serde::{Deserialize, Serialize};

use super::{FeatureSet, GlcmSpec, Pairs, Quantizer, Texture};
use crate::message::{message, option};
use crate::{Error, Result, lenient};

/// A set of choices that go together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// Features, windows and smoothing are chosen on held-out labels.
    #[default]
    Auto,
    /// Utgoff's segmenter: 32-pixel windows, each equalized to 8 levels, at four angles.
    Classic,
    /// Utgoff's forest stands: 60-pixel windows of polygons equalized to 9 levels, angles pooled.
    Stands,
    /// Sullins's learner: 26 statistics of 16-pixel windows.
    Constraints,
}

/// What to measure. Whatever is left out comes from the preset.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct TextureOptions {
    /// A named set of defaults, which the other options override.
    pub preset: Option<Preset>,
    /// The side of the window in pixels, 2 to 255.
    pub window: Option<usize>,
    /// The number of grey levels, 2 to 64.
    pub levels: Option<usize>,
    /// How pixel values become grey levels.
    pub quantize: Option<Quantizer>,
    /// The lowest and highest pixel value that [`Quantizer::Linear`] spans, or that [`Quantizer::Local`] is scaled
    /// for. By default they come from the image.
    #[serde(deserialize_with = "lenient::some_numbers")]
    pub range: Option<Vec<f64>>,
    /// The distances between the two pixels of a pair.
    #[serde(deserialize_with = "lenient::some_numbers")]
    pub distances: Option<Vec<usize>>,
    /// Whether all four angles share one co-occurrence matrix (GLCM).
    pub pooled: Option<bool>,
    /// Which pairs of pixels a window counts.
    pub pairs: Option<Pairs>,
    /// The features.
    #[serde(deserialize_with = "lenient::some_parsed")]
    pub set: Option<FeatureSet>,
    /// The one band to use, counted from 1. By default, the mean of the first three.
    pub band: Option<usize>,
}

impl TextureOptions {
    /// The texture that these options make of a named preset. `auto` counts as `classic`.
    pub fn texture(&self, preset: Preset) -> Result<Texture> {
        let (window, levels, quantizer, set) = match preset {
            Preset::Auto | Preset::Classic => (32, 8, Quantizer::Window, "tdf"),
            Preset::Stands => (60, 9, Quantizer::Polygon, "tdf"),
            Preset::Constraints => (16, 9, Quantizer::Isodata, "sullins"),
        };
        let set = self.set.clone().map_or_else(|| set.parse(), Ok)?;
        let range = match self.range.as_deref() {
            None => None,
            Some(&[low, high]) => Some([low, high]),
            Some(_) => return Err(Error::usage(message!("{} takes two numbers, such as 0,255", option("range")))),
        };
        let texture = Texture {
            band: self.band,
            quantizer: self.quantize.or(range.map(|_| Quantizer::Linear)).unwrap_or(quantizer),
            range,
            thresholds: None,
            matrices: GlcmSpec {
                window: self.window.unwrap_or(window),
                levels: self.levels.unwrap_or(levels),
                distances: self.distances.clone().or(set.usual_distances()).unwrap_or(vec![1]),
                pooled: self.pooled.unwrap_or(preset == Preset::Stands),
                pairs: self.pairs.unwrap_or(Pairs::Inside),
            },
            set,
        };
        texture.validate()?;
        Ok(texture)
    }
}
