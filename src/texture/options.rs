//! The texture flags, and the presets that they override.

use serde::{Deserialize, Serialize};

use super::{FeatureSet, Matrices, Pairs, Quantizer, Texture};
use crate::message::{message, option};
use crate::{Error, Result};

/// A set of choices that go together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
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
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Texture")]
pub struct TextureOptions {
    /// The choices that the other options override
    #[arg(long, value_enum, ignore_case = true)]
    pub preset: Option<Preset>,
    /// The side of the window in pixels, 2 to 255
    #[arg(long, value_name = "N")]
    pub window: Option<usize>,
    /// The number of grey levels, 2 to 64
    #[arg(long, value_name = "N")]
    pub levels: Option<usize>,
    /// Where the levels come from
    #[arg(long, value_enum, ignore_case = true)]
    pub quantize: Option<Quantizer>,
    /// The values that --quantize linear spans, or that local takes as usual [default: from the image]
    #[arg(long, value_name = "LOW,HIGH", value_delimiter = ',', allow_hyphen_values = true)]
    pub range: Option<Vec<f64>>,
    /// The distances between the pixels of a pair
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    pub distances: Option<Vec<usize>>,
    /// One matrix for all four angles (--pooled=false: one for each)
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub pooled: Option<bool>,
    /// Which pairs a window counts
    #[arg(long, value_enum, ignore_case = true)]
    pub pairs: Option<Pairs>,
    /// tdf, csf, haralick, sullins, or statistics such as energy,entropy
    #[arg(long, value_name = "NAME,...")]
    pub set: Option<FeatureSet>,
    /// Use this band alone, counted from 1 [default: the mean of the first three]
    #[arg(long, value_name = "N")]
    pub band: Option<usize>,
}

impl TextureOptions {
    /// The texture that these options make of a named preset. `auto` counts as `classic`.
    #[doc(hidden)]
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
            cuts: None,
            matrices: Matrices {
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
