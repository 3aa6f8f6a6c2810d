//! The flags that say which GLCM features to compute.

use super::parse;
use crate::texture::{FeatureSet, Pairs, Preset, Quantizer, TextureOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Texture")]
pub struct TextureFlags {
    /// A named set of defaults, which the other options override
    #[arg(long, value_enum, ignore_case = true)]
    preset: Option<Preset>,
    /// The side of the window in pixels, 2 to 255
    #[arg(long, value_name = "N")]
    window: Option<usize>,
    /// The number of grey levels, 2 to 64
    #[arg(long, value_name = "N")]
    levels: Option<usize>,
    /// How pixel values become grey levels
    #[arg(long, value_enum, ignore_case = true)]
    quantize: Option<Quantizer>,
    /// The pixel values that --quantize linear spans, or that local is scaled for [default: from the image]
    #[arg(long, value_name = "LOW,HIGH", value_delimiter = ',', allow_hyphen_values = true)]
    range: Option<Vec<f64>>,
    /// The distances between the two pixels of a pair
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    distances: Option<Vec<usize>>,
    /// One co-occurrence matrix (GLCM) for all four angles; --pooled=false gives one for each
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pooled: Option<bool>,
    /// Which pairs of pixels a window counts
    #[arg(long, value_enum, ignore_case = true)]
    pairs: Option<Pairs>,
    /// The features: tdf, csf, haralick, sullins, or statistics such as energy,entropy
    #[arg(long, value_name = "NAME,...", value_parser = parse::<FeatureSet>)]
    set: Option<FeatureSet>,
    /// Use this band alone, counted from 1 [default: the mean of the first three]
    #[arg(long, value_name = "N")]
    band: Option<usize>,
}

impl From<TextureFlags> for TextureOptions {
    fn from(flags: TextureFlags) -> Self {
        let TextureFlags { preset, window, levels, quantize, range, distances, pooled, pairs, set, band } = flags;
        Self { preset, window, levels, quantize, range, distances, pooled, pairs, set, band }
    }
}
