//! The flags that say how to apply a model, and where.

use super::parse;
use crate::model::{Resolution, Smoothing};
use crate::segment::{RegionOptions, SegmentOptions};

#[derive(clap::Args)]
pub struct SegmentFlags {
    /// How to smooth the map: none, edges[:N], field[:N], median:N or majority:N [default: the model's own]
    #[arg(long, value_name = "KIND", value_parser = parse::<Smoothing>)]
    smooth: Option<Smoothing>,
    /// Leave pixels unclassified where the confidence is below this, from 0 to 1
    #[arg(long, value_name = "P")]
    min_confidence: Option<f32>,
    #[command(flatten)]
    matching: MatchingFlags,
}

/// The flags that say how an image is brought into line with a model.
#[derive(clap::Args)]
pub struct MatchingFlags {
    /// The pixel size to work at; a finer image is averaged down [default: the model's]
    #[arg(long, value_name = "METRES|native", value_parser = parse::<Resolution>)]
    resolution: Option<Resolution>,
    /// Stretch an image of another brightness or range of values to the training scene's
    #[arg(long, conflicts_with = "as_is")]
    match_range: bool,
    /// Map the image even if its values are nothing like the training scene's
    #[arg(long)]
    as_is: bool,
}

impl From<SegmentFlags> for SegmentOptions {
    fn from(flags: SegmentFlags) -> Self {
        Self { smooth: flags.smooth, min_confidence: flags.min_confidence, ..flags.matching.into() }
    }
}

impl From<MatchingFlags> for SegmentOptions {
    fn from(MatchingFlags { resolution, match_range, as_is }: MatchingFlags) -> Self {
        Self { resolution: resolution.unwrap_or_default(), match_range, as_is, ..Self::default() }
    }
}

#[derive(clap::Args)]
pub struct RegionFlags {
    /// Only this box, in the image's coordinates, or the polygons of this layer
    #[arg(long, value_name = "XMIN,YMIN,XMAX,YMAX|LAYER", allow_hyphen_values = true)]
    region: Option<String>,
    /// The layer of --region, where its file holds several
    #[arg(long, value_name = "NAME", requires = "region")]
    layer: Option<String>,
}

impl From<RegionFlags> for RegionOptions {
    fn from(RegionFlags { region, layer }: RegionFlags) -> Self {
        Self { region, layer }
    }
}
