//! The choices that a user may make about polygons.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

use crate::message::{message, option};
use crate::{Error, Result, lenient};

/// How to turn a class map into polygons. By default they follow its pixels exactly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct PolygonOptions {
    /// The minimum mapping unit. Each smaller patch is merged into the neighbour with the longest shared border.
    #[serde(deserialize_with = "lenient::some_parsed")]
    pub min_area: Option<Area>,
    /// How many metres a simplified border may lie from the pixels' edges.
    pub simplify: Option<f64>,
}

/// The size of a patch. It parses from text such as `0.5ha`, `200m2` or `50px`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Area {
    /// Hectares on the ground.
    Hectares(f64),
    /// Pixels of the map.
    Pixels(f64),
}

impl PolygonOptions {
    /// Refuses values that are out of range.
    pub(super) fn check(&self) -> Result<()> {
        let area = self.min_area.map(|(Area::Hectares(size) | Area::Pixels(size))| size);
        for (name, value) in [("min_area", area), ("simplify", self.simplify)] {
            if let Some(value) = value.filter(|value| !(0.0..f64::INFINITY).contains(value)) {
                return Err(Error::usage(message!("{} must be a number from 0 up, not {value}", option(name))));
            }
        }
        Ok(())
    }
}

impl FromStr for Area {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_lowercase().replace('²', "2");
        let number = |unit| lower.strip_suffix(unit)?.trim().parse::<f64>().ok();
        let hectares = number("ha").or(number("m2").map(|size| size / 1e4)).or(number("km2").map(|size| size * 100.0));
        hectares.map(Self::Hectares).or(number("px").map(Self::Pixels)).ok_or_else(|| {
            Error::usage(format!("an area is a number and its unit, such as 0.5ha, 200m2 or 50px, not {text:?}"))
        })
    }
}

impl fmt::Display for Area {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Hectares(size) => write!(formatter, "{size}ha"),
            Self::Pixels(size) => write!(formatter, "{size}px"),
        }
    }
}
