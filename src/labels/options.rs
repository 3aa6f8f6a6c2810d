//! The choices that a user may make about labels.

use std::str::FromStr;

use serde::Deserialize;

use super::class_raster::whole_number;
use crate::class::{folded, parse_colour};
use crate::lenient;
use crate::raster::Info;

/// How to read labels. The defaults suit most files.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct LabelOptions {
    /// The attribute that holds the class. By default, the only one that fits.
    #[serde(deserialize_with = "lenient::some_parsed")]
    pub field: Option<String>,
    /// The layer to read, where a file holds several.
    #[serde(deserialize_with = "lenient::some_parsed")]
    pub layer: Option<String>,
    /// The values that mean no class. By default, a label raster's nodata, or else 0.
    #[serde(deserialize_with = "lenient::some_parsed")]
    pub unlabelled: Option<Unlabelled>,
    /// The images at their full size, if the labels are wanted on averaged or cropped grids, and otherwise empty.
    /// A label raster with no georeferencing matches its full-size image pixel for pixel.
    #[serde(skip)]
    pub native: Vec<Info>,
}

/// The codes, colours or names that mean no class. It parses from `0`, `#9B9B9B`, `0,255` or `none`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unlabelled(pub(super) Vec<String>);

impl FromStr for Unlabelled {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let values: Vec<String> = text.split(',').map(|value| value.trim().to_owned()).collect();
        match values.iter().find(|value| value.is_empty() || (value.starts_with('#') && parse_colour(value).is_none()))
        {
            Some(_) => Err("expected a value such as 255, a colour such as '#9B9B9B', or none".to_owned()),
            None if text.trim().eq_ignore_ascii_case("none") => Ok(Self::default()),
            None => Ok(Self(values)),
        }
    }
}

/// The whole number that `text` spells, as `7`, `+07`, `7.0`, `7,0` and `7.0e+00` all do. `7,000` is refused, as it may
/// mean 7000, and `7E1` as it may be a name.
pub(super) fn parse_code(text: &str) -> Option<i64> {
    let text = &*folded(text);
    if text.contains("e+") {
        return whole_number(text.replace(',', ".").parse().ok()?);
    }
    let whole = text
        .split_once('.')
        .or(text.split_once(',').filter(|(_, decimals)| decimals.len() != 3))
        .filter(|(_, decimals)| decimals.bytes().all(|digit| digit == b'0'));
    whole.map_or(text, |(whole, _)| whole).parse().ok()
}
