//! What a model remembers of its training scene's bands, and how a new image's bands are brought into line with them.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::message::{message, option};
use crate::preprocess::{Linear, rescaled};
use crate::raster::{BandMetadata, Info, SampleType, SelectedBands, Source};
use crate::{Error, Result};

/// The scene that a model learnt from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scene {
    /// Its bands, in the order that the model takes them.
    pub bands: Vec<SceneBand>,
    /// Whether training averaged its pixels down to a coarser size.
    pub averaged: bool,
}

/// One band of the training scene. Its ranges are in stored values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SceneBand {
    /// Its name, if it had one.
    pub name: Option<String>,
    /// Its scale and offset, if it declared any.
    pub scaling: Option<(f64, f64)>,
    /// Its 0.5 and 99.5 percentiles.
    pub range: [f64; 2],
    /// That range, widened to hold the values of every class, however rare.
    pub extremes: [f64; 2],
    /// The greatest magnitude that its darkest class reaches. A tile of that class alone is an ordinary image.
    pub darkest_class: f64,
}

impl Scene {
    /// The names and units of the bands of `image`. Their ranges are still to be measured.
    pub(crate) fn of(image: &Info) -> Self {
        let band = |band: &BandMetadata| SceneBand {
            name: band.name.clone(),
            scaling: band.scaling(),
            range: [0.0; 2],
            extremes: [0.0; 2],
            darkest_class: 0.0,
        };
        Self { bands: image.band_metadata.iter().map(band).collect(), averaged: false }
    }

    /// The bands of `image` in this scene's order, where both name them. Otherwise they are taken as they come, unless
    /// some names match and the others show a wrong order or a wrong band, which is an error if `strict`.
    pub(super) fn select_bands<'a>(&self, image: impl Source + 'a, strict: bool) -> Result<Box<dyn Source + 'a>> {
        let image = SelectedBands::non_empty(image);
        let folded = |name: &Option<String>| name.as_deref().map(|name| name.trim().to_lowercase());
        let own = Vec::from_iter(image.info().band_metadata.iter().map(|band| folded(&band.name)));
        let wanted = Vec::from_iter(self.bands.iter().map(|band| folded(&band.name)));
        let is_unique = |name, names: &[_]| names.iter().filter(|&other| other == name).count() == 1;
        let place = |name| {
            own.iter()
                .position(|other| other == name && other.is_some())
                .filter(|_| is_unique(name, &own) && is_unique(name, &wanted))
        };
        let places = Vec::from_iter(wanted.iter().map(place));
        if let Some(order) = places.iter().copied().collect() {
            return Ok(Box::new(SelectedBands::new(image, order)));
        }
        let is_moved = (0..).zip(&places).any(|(index, place)| place.is_some_and(|place| place != index));
        let is_swapped = places.iter().any(Option::is_some)
            && own
                .iter()
                .zip(&wanted)
                .any(|names| matches!(names, (Some(own), Some(wanted)) if !are_alike(own, wanted)));
        if strict && (is_moved || is_swapped) {
            let list = |names: Vec<&Option<String>>| {
                Vec::from_iter(names.into_iter().map(|name| name.as_deref().unwrap_or("unnamed"))).join(", ")
            };
            let own = list(image.info().band_metadata.iter().map(|band| &band.name).collect());
            let wanted = list(self.bands.iter().map(|band| &band.name).collect());
            return Err(Error::in_file(
                &image.info().name,
                message!(
                    "its bands are {own}, but the training scene's are {wanted}; if only the names differ, add {}",
                    option("as_is").on()
                ),
            ));
        }
        Ok(Box::new(image))
    }

    /// `image` under this scene's scale and offset, so that the same reflectance is the same stored value.
    ///
    /// An image that declares neither, such as an array, is taken to have the scene's. Where only the image declares
    /// them, a scene of floats is taken to hold physical values, and a scene of integers leaves an offset in doubt,
    /// which is an error. Unless `strict`, such an image of the scene's type keeps its stored values instead.
    pub(super) fn convert_units<'a>(
        &self,
        image: Box<dyn Source + 'a>,
        sample_type: SampleType,
        strict: bool,
    ) -> Result<Box<dyn Source + 'a>> {
        let info = image.info();
        let is_physical = !sample_type.is_integer() && (strict || sample_type != info.sample_type);
        let (mut lines, mut converts) = (Vec::new(), false);
        for (own, band) in info.band_metadata.iter().zip(&self.bands) {
            let wanted = band.scaling.or(is_physical.then_some((1.0, 0.0)));
            lines.push(match (own.scaling(), wanted) {
                (Some(own), Some(wanted)) => {
                    converts = true;
                    Linear::between_scalings(own, wanted)
                }
                (Some((scale, offset)), None) if offset != 0.0 && strict => {
                    let cause = message!(
                        "it declares a scale of {scale} and an offset of {offset}, but the training scene declares none, \
                        so their values may differ in meaning; declare them there and train again, or segment with {} or {}",
                        option("match_range").on(),
                        option("as_is").on()
                    );
                    return Err(Error::in_file(&info.name, cause));
                }
                _ => Linear::IDENTITY,
            });
        }
        Ok(if converts { rescaled(image, &lines, sample_type) } else { image })
    }

    /// Whether it can be the scene of a model of that many bands.
    pub(super) fn is_valid(&self, bands: usize) -> bool {
        let is_range = |[low, high]: [f64; 2]| low <= high && low.is_finite() && high.is_finite();
        let fits = |band: &SceneBand| {
            is_range(band.range)
                && is_range(band.extremes)
                && band.darkest_class.is_finite()
                && band.scaling.is_none_or(|(scale, offset)| scale.is_normal() && offset.is_finite())
        };
        self.bands.len() == bands && self.bands.iter().all(fits)
    }
}

/// Whether two names may be of the same band: apart from years and dates, one has all the words of the other.
fn are_alike(first: &str, second: &str) -> bool {
    let is_date = |word: &&str| word.len() >= 4 && word.bytes().all(|byte| byte.is_ascii_digit());
    let [first, second] = [first, second].map(|name| {
        HashSet::<&str>::from_iter(name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !is_date(word)))
    });
    first.is_subset(&second) || second.is_subset(&first)
}
