//! Compares a sample of an image's values with the training scene's, and finds the contrast stretch between them.
//!
//! A classifier is as confident on values that it has never seen as on any others, so its own probabilities cannot show
//! that an image has another range, or is under cloud.

use serde::{Deserialize, Serialize};

use super::scene::{Scene, SceneBand};
use super::{Features, Model};
use crate::compute::LevelRule;
use crate::message::{message, option};
use crate::preprocess::{Linear, PATCH, ValueSample, rescaled};
use crate::raster::Source;
use crate::texture::Quantizer;
use crate::{Engine, Error, Result};

/// The share of a band's values that its range leaves out at each end.
pub(crate) const TAIL: f64 = 0.005;
/// The patches down and across that are sampled to fit a stretch, and to confirm that an image is unusual.
pub(crate) const MATCH_PATCHES: usize = 12;
const CHECK_PATCHES: usize = 6;
/// A value is outside once it is beyond a band's extremes by this share of the distance between them.
const MARGIN: f64 = 0.1;
/// The shares of pixels outside at which an image gets a warning, and is refused.
const SOME_OUTSIDE: f64 = 0.15;
const MOST_OUTSIDE: f64 = 0.5;
/// An image gets a warning if no band reaches this share of the scene's values.
const DIM: f64 = 0.55;
/// An image is in other units if no band reaches either this share of the scene's values, or that of its darkest
/// class's. Its pixels may still be inside the range, as floats from 0 to 1 are inside 0 to 255.
const OTHER_UNITS: f64 = 1.0 / 32.0;
const DARKEST_CLASS: f64 = 0.25;

/// What to do about an image whose values differ from the training scene's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RangePolicy {
    /// Refuse it, or warn.
    Check,
    /// Stretch it.
    Match,
    /// Nothing.
    AsIs,
}

/// A linear contrast stretch for each band of one image. The default changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stretch(Vec<Linear>);

/// How a model's features depend on the brightness and contrast of an image.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sensitivity {
    /// Levels come from the image's own histogram, or are given.
    None,
    /// Levels are standardized locally. Only their noise floor and precision are set for the training range.
    Precision,
    /// Levels are fixed values.
    Values,
}

/// How far an image's values are from the training scene's.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Difference {
    Slight,
    Mild,
    Gross,
}

impl Model {
    /// The side of the square patches of an image that are sampled under `policy`, and the most of them down and
    /// across. `None` if the model needs no sample.
    pub(crate) fn sample_patches(&self, policy: RangePolicy) -> Option<(usize, usize)> {
        match policy {
            _ if self.input().scene.is_none() => None,
            RangePolicy::Match => Some((PATCH, MATCH_PATCHES)),
            RangePolicy::Check if self.sensitivity() != Sensitivity::None => Some((PATCH, CHECK_PATCHES)),
            _ => None,
        }
    }

    /// The stretch that `image` needs under `policy`. The image already has the model's bands and units.
    pub(crate) fn stretch_for(&self, engine: &Engine, image: &dyn Source, policy: RangePolicy) -> Result<Stretch> {
        let (Some(scene), Some((_, patches))) = (&self.input().scene, self.sample_patches(policy)) else {
            return Ok(Stretch::default());
        };
        let (name, used) = (&image.info().name, self.features().bands_used(scene.bands.len()));
        // A few patches can clear an image, but only a larger sample may count against it.
        if policy == RangePolicy::Check {
            let found = compare(scene, &ValueSample::quick(engine, image)?, &used);
            if found.is_some_and(|found| found.difference == Difference::Slight) {
                return Ok(Stretch::default());
            }
        }
        let sample = ValueSample::grid(engine, image, patches, 1)?;
        let Some(Comparison { difference, outside, ranges, worst_band }) = compare(scene, &sample, &used) else {
            return Ok(Stretch::default());
        };
        let is_blind = self.sensitivity() == Sensitivity::Precision;
        if policy == RangePolicy::Match || (is_blind && difference == Difference::Gross) {
            let lines = ranges.iter().zip(&scene.bands).map(|(&own, band)| Linear::between_ranges(own, band.range));
            return Ok(Stretch(lines.collect()));
        }
        let band = &scene.bands[worst_band];
        let (own, theirs) = (span([ranges[worst_band]]), span([band.range]));
        let mut found = format!("its values run from {own}, but the training scene's from {theirs}");
        if scene.bands.len() > 1 {
            found = format!("in band {}, {found}", band.name.clone().unwrap_or_else(|| (worst_band + 1).to_string()));
        }
        if outside > SOME_OUTSIDE {
            found += &format!("; {:.0}% of its pixels lie outside the training range", 100.0 * outside);
        }
        let (stretch, as_is) = (option("match_range").on(), option("as_is").on());
        match difference {
            Difference::Gross => {
                let cause =
                    message!("{found}; add {} to stretch it to that range, or {} to map it unchanged", stretch, as_is);
                return Err(Error::in_file(name, cause));
            }
            Difference::Mild if !is_blind => {
                engine.warn(message!("{name}: {found}; if its lighting differs, add {}", stretch))
            }
            _ => {}
        }
        Ok(Stretch::default())
    }

    /// `image` under `stretch`, with the model's sample type.
    pub(crate) fn stretched<'a>(&self, image: Box<dyn Source + 'a>, stretch: &Stretch) -> Box<dyn Source + 'a> {
        let mut lines = stretch.0.clone();
        lines.resize(self.input().bands, Linear::IDENTITY);
        rescaled(image, &lines, self.input().sample_type)
    }

    fn sensitivity(&self) -> Sensitivity {
        match self.features() {
            Features::Texture(texture) => match texture.quantizer {
                Quantizer::Training | Quantizer::Isodata => Sensitivity::Values,
                Quantizer::Linear if texture.range.is_some() => Sensitivity::Values,
                Quantizer::Local => Sensitivity::Precision,
                _ => Sensitivity::None,
            },
            Features::FeatureSpec(spec) => {
                let is_local = spec.planes.iter().all(|named| matches!(named.plane.rule, LevelRule::Local { .. }));
                if is_local { Sensitivity::Precision } else { Sensitivity::Values }
            }
        }
    }
}

struct Comparison {
    difference: Difference,
    /// The share of pixels that lie outside the training scene's values in more than half of the bands used.
    outside: f64,
    /// The range of each band of the image.
    ranges: Vec<[f64; 2]>,
    /// The band with the most values outside, whose ranges a message shows.
    worst_band: usize,
}

/// `None` if the sample has no valid pixel.
fn compare(scene: &Scene, sample: &ValueSample, used: &std::ops::Range<usize>) -> Option<Comparison> {
    let ranges = sample.ranges_without_fill(TAIL)?;
    let mut bands_outside = vec![0; sample.len()];
    for band in used.clone() {
        let accepted = accepted(&scene.bands[band]);
        for (count, value) in bands_outside.iter_mut().zip(&sample.bands[band]) {
            *count += usize::from(!accepted.contains(value));
        }
    }
    let outside = bands_outside.iter().filter(|&&count| 2 * count > used.len()).count() as f64 / sample.len() as f64;
    let count_inside = |&band: &usize| {
        let accepted = accepted(&scene.bands[band]);
        sample.bands[band].iter().filter(|value| accepted.contains(value)).count()
    };
    let worst_band = used.clone().min_by_key(count_inside)?;
    let magnitude = |[low, high]: [f64; 2]| low.abs().max(high.abs());
    let reaches = |least: &dyn Fn(&SceneBand) -> f64| {
        used.clone().any(|band| magnitude(ranges[band]) >= least(&scene.bands[band]))
    };
    let is_dim = !reaches(&|band| DIM * magnitude(band.range));
    let has_other_units =
        !reaches(&|band| (OTHER_UNITS * magnitude(band.range)).min(DARKEST_CLASS * band.darkest_class));
    // An image of one flat value, such as an empty tile, has no range that could be wrong.
    let varies = ranges[used.clone()].iter().any(|[low, high]| low < high);
    let difference = if varies && (outside > MOST_OUTSIDE || has_other_units) {
        Difference::Gross
    } else if outside > SOME_OUTSIDE || is_dim {
        Difference::Mild
    } else {
        Difference::Slight
    };
    Some(Comparison { difference, outside, ranges, worst_band })
}

/// The values that count as inside a band's range. The margin below positive values stops halfway to zero.
fn accepted(band: &SceneBand) -> std::ops::RangeInclusive<f64> {
    let [low, high] = band.extremes;
    let margin = MARGIN * (high - low);
    low - if low > 0.0 { margin.min(low / 2.0) } else { margin }..=high + margin
}

/// The lowest and highest ends of some ranges, to four digits.
pub(super) fn span(ranges: impl IntoIterator<Item = [f64; 2]>) -> String {
    let ends = ranges.into_iter().reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default();
    let [low, high] = ends.map(|end| format!("{end:.3e}").parse().unwrap_or(end));
    format!("{low} to {high}")
}
