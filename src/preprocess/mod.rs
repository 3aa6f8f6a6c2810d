//! From an image's pixels to the tiles that kernels take.
//!
//! Kernels take 8-bit and 16-bit samples as they are. Wider ones become levels, ranks or fixed point here.

mod accumulator;
mod grey;
mod projection;
mod rescaled;
pub(crate) mod sampling;
mod value_sample;

use ndarray::{Array2, Array3, Axis};
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal};

pub use self::accumulator::HistogramAccumulator;
pub use self::grey::Grey;
pub use self::projection::Projection;
pub(crate) use self::rescaled::{Linear, rescaled};
pub(crate) use self::value_sample::{PATCH, ValueSample};
use crate::compute::{Bands, Channel, GlcmFeatures, GlcmLevels, LOCAL_SCALE, LevelPlane, LevelRule, Tile};
use crate::message::{message, option};
use crate::raster::{Info, Pixels, SampleType, Samples};
use crate::texture::{Quantizer, Texture};
use crate::{Error, Result};

/// The pixels around a window that [`Quantizer::Margin`] equalizes with it.
const MARGIN: usize = 10;

/// The side of the window that `local` takes its mean and deviation over.
pub(crate) const LOCAL_WINDOW: usize = 33;

/// How wide samples become 16-bit fixed point: `(value - offset) * scale`, clamped.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FixedPoint {
    offset: f64,
    pub(crate) scale: f64,
}

impl FixedPoint {
    /// The steps that the usual range gets. The rest is room for brighter and darker images.
    const USUAL_STEPS: f64 = 4096.0;

    /// For a type whose usual values span `range`. `None` if kernels take the type as it is.
    pub fn for_range(sample_type: SampleType, [low, high]: [f64; 2]) -> Option<Self> {
        let scale = Self::USUAL_STEPS / if high > low { high - low } else { low.abs().max(1.0) };
        (!is_narrow(sample_type)).then_some(Self { offset: low.midpoint(high) - 32_768.0 / scale, scale })
    }

    /// A value in fixed point, before rounding.
    pub fn apply(&self, value: f64) -> f64 {
        ((value - self.offset) * self.scale).clamp(0.0, f64::from(u16::MAX))
    }
}

fn is_narrow(sample_type: SampleType) -> bool {
    matches!(sample_type, SampleType::U8 | SampleType::U16)
}

/// The `local` rule for values whose usual range is `span` wide, as kernels see them.
pub(crate) fn local_rule(window: usize, levels: usize, span: f64) -> LevelRule {
    let normal = Normal::standard();
    let thresholds = (1..levels).map(|level| normal.inverse_cdf(level as f64 / levels as f64) as f32).collect();
    // Added to the deviation, so that noise in flat areas is not amplified: about one grey value of an 8-bit
    // image.
    let floor = (f64::from(LOCAL_SCALE) * span / 255.0).ceil().max(1.0) as i32;
    LevelRule::Local { window, floor, thresholds }
}

/// The conversion that is done on the CPU before a tile goes to the kernels.
#[derive(Clone, Debug)]
pub(crate) enum Preprocessor {
    /// The samples go as they are.
    Raw,
    /// Grey values are quantized by these thresholds.
    Quantized(Grey, Vec<f64>),
    /// Grey values are already levels, and are checked to be below this number. The image's name is for the error
    /// message.
    Given(Grey, usize, String),
    /// Grey values are replaced by their ranks, which is all that equalization needs.
    Ranked(Grey),
    /// Each of these becomes a band in fixed point.
    Fixed(Vec<(Grey, FixedPoint)>),
    /// The bands are reduced to these mixes of them.
    Projected(Projection),
}

impl Preprocessor {
    /// The preprocessor and the kernels' GLCM features for `texture` on `image`. Its grey levels must be fitted
    /// already.
    pub fn for_texture(texture: &Texture, image: &Info) -> Result<(Self, GlcmFeatures)> {
        let grey = Grey::of(image, texture.band)?;
        let count = texture.matrices.levels;
        let narrow = is_narrow(image.sample_type);
        let raw = grey.channel();
        let fixed = |channel: Channel, rule: LevelRule| GlcmLevels::Fixed(LevelPlane { channel, rule });
        let as_given = || fixed(Channel::band(0), LevelRule::Value { thresholds: (1..count as u32).collect() });
        let (preprocessor, levels) = match (texture.quantizer, texture.value_thresholds(), texture.range) {
            (quantizer @ (Quantizer::Window | Quantizer::Margin), ..) => {
                let margin = if quantizer == Quantizer::Margin { MARGIN } else { 0 };
                let (preprocessor, channel) =
                    if narrow { (Self::Raw, raw) } else { (Self::Ranked(grey), Channel::band(0)) };
                (preprocessor, GlcmLevels::Equalized { channel, margin })
            }
            (Quantizer::None, ..) => (Self::Given(grey, count, image.name.clone()), as_given()),
            (Quantizer::Local, _, Some(range)) => match FixedPoint::for_range(image.sample_type, range) {
                None => (Self::Raw, fixed(raw, local_rule(LOCAL_WINDOW, count, range[1] - range[0]))),
                Some(point) => {
                    let rule = local_rule(LOCAL_WINDOW, count, FixedPoint::USUAL_STEPS);
                    (Self::Fixed(vec![(grey, point)]), fixed(Channel::band(0), rule))
                }
            },
            (_, Some(thresholds), _) if narrow => {
                (Self::Raw, fixed(raw, LevelRule::Value { thresholds: whole_thresholds(&thresholds) }))
            }
            (_, Some(thresholds), _) => (Self::Quantized(grey, thresholds), as_given()),
            _ => return Err(Error::input("the levels need a histogram of the image")),
        };
        Ok((preprocessor, GlcmFeatures { levels, matrices: texture.matrices.clone(), set: texture.set.clone() }))
    }

    /// Whether each pixel is converted by itself, so that a tile can be converted in parts. Ranks compare all its pixels.
    pub fn is_per_pixel(&self) -> bool {
        !matches!(self, Self::Ranked(_))
    }

    /// The bytes that it holds for each pixel, beside the samples.
    pub fn pixel_bytes(&self) -> usize {
        match self {
            Self::Raw => 0,
            Self::Quantized(..) => 1,
            Self::Given(..) => 9,
            Self::Ranked(_) => 28,
            Self::Projected(projection) => 2 * projection.components(),
            Self::Fixed(bands) => 2 * bands.len() + 2,
        }
    }

    /// The tile of `pixels`, of which `halo` on every side are not its core.
    pub fn tile(&self, pixels: Pixels, halo: usize) -> Result<Tile> {
        let one_band = |plane: Array2<u8>| Bands::U8(plane.insert_axis(Axis(0)));
        let bands = match (self, &pixels.samples) {
            (Self::Raw, _) => match pixels.samples {
                Samples::U8(bands) => return Ok(Tile { bands: Bands::U8(bands), valid: pixels.valid, halo }),
                Samples::U16(bands) => return Ok(Tile { bands: Bands::U16(bands), valid: pixels.valid, halo }),
                _ => unreachable!("wide samples are always converted"),
            },
            (Self::Quantized(grey, thresholds), _) => {
                one_band(map_rows(grey, &pixels, |values, levels| quantize(thresholds, values, levels)))
            }
            (Self::Given(grey, count, name), _) => one_band(given_levels(grey, &pixels, *count, name)?),
            (Self::Ranked(grey), Samples::F32(_)) if grey.bands.len() == 1 => {
                Bands::Ranks(map(grey, &pixels, float_order))
            }
            (Self::Ranked(grey), _) => Bands::Ranks(ranks(&map(grey, &pixels, |value| value + 0.0))),
            (Self::Projected(projection), samples) => Bands::U16(projection.apply(samples)),
            (Self::Fixed(points), _) => {
                let (_, height, width) = pixels.samples.dim();
                let mut bands = Array3::zeros((points.len(), height, width));
                for ((grey, point), mut band) in points.iter().zip(bands.outer_iter_mut()) {
                    // Adding 2^52 leaves the rounded value in the low bits of the float, which vectorizes better than a
                    // cast.
                    band.assign(&map(grey, &pixels, |value| {
                        (point.apply(value) + (1_u64 << 52) as f64).to_bits() as u16
                    }));
                }
                Bands::U16(bands)
            }
        };
        pixels.samples.recycle();
        Ok(Tile { bands, valid: pixels.valid, halo })
    }
}

/// The thresholds for integer samples: each rounded up.
pub(crate) fn whole_thresholds(thresholds: &[f64]) -> Vec<u32> {
    thresholds.iter().map(|threshold| threshold.ceil() as u32).collect()
}

fn map_rows<T: Clone + Default>(grey: &Grey, pixels: &Pixels, mut convert: impl FnMut(&[f64], &mut [T])) -> Array2<T> {
    let (_, height, width) = pixels.samples.dim();
    let (mut out, mut values) = (Array2::from_elem((height, width), T::default()), vec![0.0; width]);
    for (row, out) in out.rows_mut().into_iter().enumerate() {
        grey.row(pixels, row, &mut values);
        convert(&values, out.into_slice().expect("a new array is contiguous"));
    }
    out
}

fn map<T: Clone + Default>(grey: &Grey, pixels: &Pixels, convert: impl Fn(f64) -> T) -> Array2<T> {
    map_rows(grey, pixels, |values, out| out.iter_mut().zip(values).for_each(|(out, &value)| *out = convert(value)))
}

/// Quantizes values by a branchless binary search of the thresholds, which vectorizes.
fn quantize(thresholds: &[f64], values: &[f64], levels: &mut [u8]) {
    let mut padded = [f64::INFINITY; 64];
    padded[..thresholds.len()].copy_from_slice(thresholds);
    for step in (0..=thresholds.len().ilog2()).rev().map(|power| 1_u8 << power) {
        for (level, &value) in levels.iter_mut().zip(values) {
            *level +=
                step * u8::from(padded[usize::from(*level + step - 1) % padded.len()] <= value && value.is_finite());
        }
    }
}

fn given_levels(grey: &Grey, pixels: &Pixels, count: usize, name: &str) -> Result<Array2<u8>> {
    let values = map(grey, pixels, |value| value);
    let is_valid = |place: (usize, usize)| pixels.valid.as_ref().is_none_or(|valid| valid[place] != 0);
    let is_level = |value: f64| f64::from(value as u8) == value && value < count as f64;
    match values.indexed_iter().find(|&(place, &value)| !is_level(value) && is_valid(place)) {
        None => Ok(values.mapv(|value| value as u8)),
        Some((_, value)) => Err(Error::in_file(
            name,
            message!(
                "with {} the values must be the levels 0 to {}, but one is {value}",
                option("quantize").set_to("none"),
                (count - 1).to_string()
            ),
        )),
    }
}

/// A whole number that sorts as this 32-bit float does.
fn float_order(value: f64) -> u32 {
    let bits = (value as f32 + 0.0).to_bits();
    if bits >> 31 == 0 { bits | 1 << 31 } else { !bits }
}

/// The dense rank of each value.
fn ranks(values: &Array2<f64>) -> Array2<u32> {
    let mut order: Vec<(f64, usize)> = values.iter().copied().zip(0..).collect();
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut ranks = Array2::zeros(values.dim());
    let flat = ranks.as_slice_mut().expect("a new array is contiguous");
    for (rank, equal) in (0..).zip(order.chunk_by(|a, b| a.0 == b.0)) {
        equal.iter().for_each(|&(_, index)| flat[index] = rank);
    }
    ranks
}
