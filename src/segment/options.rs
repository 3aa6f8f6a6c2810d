//! The choices that a user may make about segmenting.

use serde::Deserialize;

use crate::message::{message, option};
use crate::model::{Resolution, Smoothing};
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
}

impl SegmentOptions {
    /// Refuses values that are out of range.
    pub(crate) fn check(&self) -> Result<()> {
        if let Some(least) = self.min_confidence.filter(|least| !(0.0..=1.0).contains(least)) {
            return Err(Error::usage(message!("{} must be from 0 to 1, not {least}", option("min_confidence"))));
        }
        self.smooth.map(Smoothing::checked).transpose().map(drop)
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
