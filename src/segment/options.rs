//! The choices that a user may make about segmenting.

use serde::Deserialize;

use crate::message::{message, option};
use crate::model::{RangePolicy, Resolution, Smoothing};
use crate::{Error, Result, lenient};

/// How to segment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct SegmentOptions {
    /// How to smooth the map. By default, as the model says.
    pub smooth: Option<Smoothing>,
    /// Pixels whose confidence is below this, from 0 to 1, get no class.
    pub min_confidence: Option<f32>,
    /// The pixel size to work at. A finer image is averaged down to it.
    #[serde(deserialize_with = "lenient::parsed")]
    pub resolution: Resolution,
    /// Stretches each band linearly, so that its 0.5 and 99.5 percentiles become the training scene's.
    pub match_range: bool,
    /// Maps the image even if its values are nothing like the training scene's.
    pub as_is: bool,
}

impl SegmentOptions {
    /// Refuses values that are out of range.
    pub(crate) fn check(&self) -> Result<()> {
        if let Some(least) = self.min_confidence.filter(|least| !(0.0..=1.0).contains(least)) {
            return Err(Error::usage(message!("{} must be from 0 to 1, not {least}", option("min_confidence"))));
        }
        if self.match_range && self.as_is {
            return Err(Error::usage(message!(
                "give {} or {}, not both",
                option("match_range").on(),
                option("as_is").on()
            )));
        }
        self.smooth.map(Smoothing::checked).transpose().map(drop)
    }

    pub(crate) fn range_policy(&self) -> RangePolicy {
        match self {
            Self { match_range: true, .. } => RangePolicy::Match,
            Self { as_is: true, .. } => RangePolicy::AsIs,
            _ => RangePolicy::Check,
        }
    }
}

/// The part of an image that gets classes. By default, all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct RegionOptions {
    /// A box, `xmin,ymin,xmax,ymax` in the image's coordinates, or the path of a polygon layer.
    #[serde(deserialize_with = "lenient::some_parsed")]
    pub region: Option<String>,
    /// The layer to read, where that file holds several.
    #[serde(deserialize_with = "lenient::some_parsed")]
    pub layer: Option<String>,
}

impl RegionOptions {
    /// Refuses a layer with no file to find it in.
    pub(crate) fn check(&self) -> Result<()> {
        if self.layer.is_some() && self.region.is_none() {
            return Err(Error::usage(message!("{} goes with {}", option("layer"), option("region"))));
        }
        Ok(())
    }
}
