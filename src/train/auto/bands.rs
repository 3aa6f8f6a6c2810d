//! What the kernels get as bands, and which mixes of them guide the smoothing.

use ndarray::{Array1, Array2, Axis, s};

use super::scene::{BandValues, SceneSample};
use super::tuning::{COMPONENTS, NOISE_FLOOR, PLAIN_BANDS};
use crate::compute::{Bands, Channel, GUIDE_CHANNELS, GuideBand};
use crate::learn::principal;
use crate::model::feature_spec::FeatureSpec;
use crate::preprocess::FixedPoint;
use crate::preprocess::Grey;
use crate::preprocess::Projection;
use crate::raster::{Pixels, SampleType, Samples};
use crate::texture::Histogram;
use crate::train::TrainingSet;
use crate::{Engine, Result};

/// The standard deviation of the first principal component in 16-bit fixed point, which leaves room for 16 each way.
const COMPONENT_DEVIATION: f64 = 2048.0;

/// The scene's bands as the kernels see them.
pub struct KernelBands {
    /// A feature specification that says how they are made, and measures nothing yet.
    pub empty: FeatureSpec,
    /// The channel that stands for brightness.
    pub grey: Channel,
    /// The largest value that a band can have.
    pub greatest: i32,
    pub sample: BandValues,
}

impl KernelBands {
    /// Wide samples become fixed point. With `reduce`, many bands become principal components.
    pub fn new(
        engine: &Engine,
        set: &TrainingSet,
        scene: &SceneSample,
        band: Option<usize>,
        reduce: bool,
    ) -> Result<Self> {
        let (grey, bands, sample_type) = (Grey::of(set.info(0), band)?, set.input.bands, set.input.sample_type);
        let raw = scene.band_values(engine, set, bands, |_, pixels| Ok(pixels))?;
        let mut empty = FeatureSpec::default();
        if reduce && band.is_none() && bands > PLAIN_BANDS {
            empty.projection = Some(principal_components(&raw));
        } else {
            // The bands that make grey share one scale, so that their mean and their differences keep their meaning.
            let range = |bands| Histogram::of(raw.values.slice(s![.., bands]).iter().copied()).usual_range();
            let own = |band: usize| if grey.bands.contains(&band) { grey.bands.clone() } else { band..band + 1 };
            empty.fixed_point = (0..bands).map(|band| FixedPoint::for_range(sample_type, range(own(band)))).collect();
        }
        if empty.projection.is_none() && empty.fixed_point.is_none() {
            let greatest = if sample_type == SampleType::U8 { u8::MAX.into() } else { u16::MAX.into() };
            return Ok(Self { empty, grey: grey.channel(), greatest, sample: raw });
        }
        let count = empty.projection.as_ref().map_or(bands, Projection::components);
        let sample = scene.band_values(engine, set, count, |image, pixels| {
            let tile = empty.preprocessor(set.info(image))?.tile(pixels, 0)?;
            let Bands::U16(bands) = tile.bands else { unreachable!("converted bands have 16 bits") };
            Ok(Pixels { samples: Samples::U16(bands), valid: tile.valid })
        })?;
        let grey = if empty.projection.is_some() { Channel::band(0) } else { grey.channel() };
        Ok(Self { empty, grey, greatest: u16::MAX.into(), sample })
    }

    pub fn count(&self) -> usize {
        self.sample.values.ncols()
    }

    /// The guide of edge-aware smoothing: up to three principal components, each scaled halfway towards the variance of
    /// the first. Then all are scaled so that nearby cells usually lie about 1 apart.
    pub fn guide(&self, band: Option<usize>) -> Vec<GuideBand> {
        let mut values = clamped(&self.sample);
        for (index, mut column) in values.columns_mut().into_iter().enumerate() {
            if band.is_some_and(|band| band != index + 1) {
                column.fill(0.0);
            }
        }
        let (mut axes, deviations) = principal_axes(&values, GUIDE_CHANNELS);
        for (mut axis, deviation) in axes.rows_mut().into_iter().zip(&deviations) {
            axis /= (deviation * deviations[0]).sqrt().max(1.0);
        }
        let mut gaps = self.sample.gaps.dot(&axes.t()).map_axis(Axis(1), |gap| gap.dot(&gap)).to_vec();
        gaps.sort_unstable_by(f64::total_cmp);
        // The small constant stands in for noise where most of a scene is flat.
        axes /= ((2.0 * gaps[gaps.len() / 2] + 0.02) / 3.0).sqrt();
        let centres = values.mean_axis(Axis(0)).expect("the scene has a valid pixel");
        let band = |(weights, centre): (ndarray::ArrayView1<f64>, f64)| GuideBand {
            weights: std::array::from_fn(|axis| weights.get(axis).map_or(0.0, |&weight| weight as f32)),
            centre: centre as f32,
        };
        axes.columns().into_iter().zip(centres).map(band).collect()
    }
}

/// The values, with outliers and fill values pulled in so that they do not decide the principal axes.
fn clamped(sample: &BandValues) -> Array2<f64> {
    let mut values = sample.values.clone();
    for (mut band, [low, high]) in values.columns_mut().into_iter().zip(sample.usual_ranges()) {
        band.mapv_inplace(|value| value.clamp(low - (high - low), high + (high - low)));
    }
    values
}

/// At most `count` principal axes as rows, with the standard deviation along each. All but the first have some.
fn principal_axes(values: &Array2<f64>, count: usize) -> (Array2<f64>, Array1<f64>) {
    let centred = values - &values.mean_axis(Axis(0)).expect("the scene has a valid pixel");
    let axes = principal(centred.mapv(|value| value as f32).view(), count.min(values.ncols())).1.mapv(f64::from);
    let deviations = centred.dot(&axes.t()).std_axis(Axis(0), 0.0);
    let kept = Vec::from_iter((0..axes.nrows()).filter(|&axis| axis == 0 || deviations[axis] > 1e-4 * deviations[0]));
    (axes.select(Axis(0), &kept), deviations.select(Axis(0), &kept))
}

/// Noise-adjusted principal components: each band is first divided by its local contrast. So a band's unit does not
/// matter, and one that shows the ground counts for more than one that is mostly noise.
fn principal_components(sample: &BandValues) -> Projection {
    let values = clamped(sample);
    let noise = |(contrasts, deviation): (ndarray::ArrayView1<f64>, f64)| {
        let median = Histogram::of(contrasts.iter().map(|sum| sum.abs() / 8.0)).equal_thresholds(2)[0];
        let noise = median.min(deviation).max(deviation * NOISE_FLOOR);
        if deviation > 0.0 { 1.0 / noise } else { 0.0 }
    };
    let scales =
        Array1::from_iter(sample.contrasts.columns().into_iter().zip(values.std_axis(Axis(0), 0.0)).map(noise));
    let (axes, deviations) = principal_axes(&(&values * &scales), COMPONENTS);
    let weights = axes * &scales * (COMPONENT_DEVIATION / deviations[0].max(1e-9));
    let means = values.mean_axis(Axis(0)).expect("the scene has a valid pixel").to_vec();
    Projection { means, weights: weights.rows().into_iter().map(|row| row.to_vec()).collect() }
}
