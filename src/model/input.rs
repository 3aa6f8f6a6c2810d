//! The kind of image that a model takes, and how another image is brought to its bands, units and pixel size.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{RangePolicy, Scene};
use crate::limits::within;
use crate::message::{Message, message, option};
use crate::raster::{Averaged, Info, SampleType, SelectedBands, Source};
use crate::{Engine, Error, Result, limits};

/// Pixel sizes within this factor count as the same, so flights at slightly different heights keep their own grids.
const SAME_SCALE: f64 = 1.1;
/// Pixels larger than the model's by this factor show other textures than it learnt.
const MUCH_COARSER: f64 = 1.5;

/// The pixel size to work at.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Resolution {
    /// The model's. For training, that of the coarsest image.
    #[default]
    Auto,
    /// Each image's own.
    Native,
    /// Pixels of this many metres.
    Metres(f64),
}

impl FromStr for Resolution {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let word = text.trim().to_lowercase();
        match (word.as_str(), word.trim_end_matches('m').trim_end().parse::<f64>()) {
            ("auto", _) => Ok(Self::Auto),
            ("native", _) => Ok(Self::Native),
            (_, Ok(metres)) if metres > 0.0 && metres.is_finite() => Ok(Self::Metres(metres)),
            _ => Err(Error::usage(message!(
                "{} takes metres, such as 0.5, or native, not {text:?}",
                option("resolution")
            ))),
        }
    }
}

/// What the training images were like.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// Their bands, alpha aside.
    pub bands: usize,
    /// Their sample type.
    pub sample_type: SampleType,
    /// The height and width of a pixel on the ground, if known.
    pub pixel_metres: Option<(f64, f64)>,
    /// The names, units and ranges of their bands. A model of format 1 has none, and takes an image's bands as its file
    /// tags them and its values as they are stored.
    #[serde(default)]
    pub scene: Option<Scene>,
}

impl Input {
    /// What `image` is like.
    pub fn of(image: &Info) -> Self {
        let pixel_metres = image.georef.pixel_metres(image.height, image.width);
        Self { bands: image.bands, sample_type: image.sample_type, pixel_metres, scene: Some(Scene::of(image)) }
    }

    /// Such as `3 bands of u8`.
    pub fn kind(&self) -> String {
        let plural = if self.bands == 1 { "" } else { "s" };
        format!("{} band{plural} of {}", self.bands, format!("{:?}", self.sample_type).to_lowercase())
    }

    /// `image` with these bands in this order, under this scale and offset. It is refused if its bands do not fit.
    pub(crate) fn align_bands<'a>(&self, image: impl Source + 'a, policy: RangePolicy) -> Result<Box<dyn Source + 'a>> {
        let mut image = match &self.scene {
            Some(scene) => scene.select_bands(image, policy != RangePolicy::AsIs)?,
            None if policy == RangePolicy::Match => {
                return Err(Error::usage(message!(
                    "{} needs the training scene's range, which a model of format 1 does not hold; train it again",
                    option("match_range").on()
                )));
            }
            None => Box::new(SelectedBands::as_tagged(image)),
        };
        let bands_fit = image.info().bands == self.bands;
        if let Some(scene) = self.scene.as_ref().filter(|_| bands_fit) {
            image = scene.convert_units(image, self.sample_type, policy == RangePolicy::Check)?;
        }
        // A stretch also converts the sample type.
        if !(bands_fit && policy == RangePolicy::Match) {
            self.check_kind(image.info())?;
        }
        Ok(image)
    }

    /// Refuses an image with another number of bands or another sample type.
    fn check_kind(&self, image: &Info) -> Result<()> {
        if (image.bands, image.sample_type) == (self.bands, self.sample_type) {
            return Ok(());
        }
        let cause = format!("it has {}, but the model is for {}", Self::of(image).kind(), self.kind());
        Err(Error::in_file(
            &image.name,
            if image.bands == self.bands && self.scene.is_some() {
                message!("{cause}; add {} to stretch its values to the training scene's", option("match_range").on())
            } else {
                cause.into()
            },
        ))
    }

    /// `image` averaged down to the pixel size that `resolution` asks for. It is refused if it is much coarser.
    pub(crate) fn resample<'a>(
        &self,
        engine: &Engine,
        image: impl Source + 'a,
        resolution: Resolution,
    ) -> Result<Box<dyn Source + 'a>> {
        let (own, name) = (Self::of(image.info()), &image.info().name);
        let refuse = |cause: Message| Err(Error::in_file(name, cause));
        let averages = self.scene.as_ref().is_some_and(|scene| scene.averaged);
        let (wanted, size, tolerance) = match (resolution, self.pixel_metres, own.pixel_metres) {
            (Resolution::Metres(_), _, None) => {
                return refuse(message!("{} needs its pixel size, but it is not georeferenced", option("resolution")));
            }
            (Resolution::Metres(metres), _, Some(size)) => ((metres, metres), size, 1.01),
            (Resolution::Auto, Some(wanted), Some(size)) => (wanted, size, SAME_SCALE),
            (Resolution::Auto, Some(wanted), None) if averages => {
                let wanted = metres(wanted);
                return refuse(message!(
                    "the model averages images down to pixels of {wanted}, but this one's pixel size is unknown; \
                    georeference it, or add {} if its pixels are that size already",
                    option("resolution").set_to("native")
                ));
            }
            _ => return Ok(Box::new(image)),
        };
        // Each axis has its own factor, because the pixels of an image in degrees are not square on the ground.
        let factors = [wanted.0 / size.0, wanted.1 / size.1]
            .map(|factor| if (factor / factor.round() - 1.0).abs() < 0.01 { factor.round() } else { factor });
        let coarseness = 1.0 / (factors[0] * factors[1]).sqrt();
        let sizes = format!("its pixels are {}, coarser than the {} wanted", metres(size), metres(wanted));
        if coarseness >= MUCH_COARSER {
            return refuse(message!("{sizes}; add {} to use it as it is", option("resolution").set_to("native")));
        } else if coarseness > SAME_SCALE {
            engine.warn(format!("{name}: {sizes}"));
        }
        if factors.iter().all(|&factor| factor <= tolerance) {
            return Ok(Box::new(image));
        }
        Ok(Box::new(Averaged::new(image, factors[0].max(1.0), factors[1].max(1.0))?))
    }

    pub(super) fn validate(&self) -> Result<()> {
        within("the number of bands", self.bands, 1..=limits::BANDS)?;
        if self.scene.as_ref().is_some_and(|scene| !scene.is_valid(self.bands)) {
            return Err(Error::input("its training scene does not fit its bands"));
        }
        match self.pixel_metres {
            Some((height, width)) if !(height > 0.0 && width > 0.0) => Err(Error::input("its pixels have no size")),
            _ => Ok(()),
        }
    }
}

/// A pixel's size, to three digits.
pub fn metres((height, width): (f64, f64)) -> String {
    let [height, width] = [height, width].map(|side| format!("{side:.2e}").parse().unwrap_or(side));
    if (height / width - 1.0).abs() < 0.02 { format!("{width} m") } else { format!("{width} x {height} m") }
}
