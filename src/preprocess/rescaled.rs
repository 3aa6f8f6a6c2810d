//! An image whose bands each pass through a straight line, for a change of units or a contrast stretch.

use ndarray::{Array3, Zip};
use serde::{Deserialize, Serialize};

use crate::raster::{Info, Pixels, SampleType, Samples, Source};
use crate::{Rect, Result};

/// The straight line `value * gain + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Linear {
    gain: f64,
    offset: f64,
}

impl Linear {
    pub(crate) const IDENTITY: Self = Self { gain: 1.0, offset: 0.0 };

    /// Takes the ends of one range to those of another. A range of one value goes to the middle of the other.
    pub(crate) fn between_ranges(from: [f64; 2], to: [f64; 2]) -> Self {
        let gain = if from[1] > from[0] { (to[1] - to[0]) / (from[1] - from[0]) } else { 1.0 };
        Self { gain, offset: to[0].midpoint(to[1]) - gain * from[0].midpoint(from[1]) }
    }

    /// Converts values that are stored under one scale and offset to those that mean the same under another.
    pub(crate) fn between_scalings(from: (f64, f64), to: (f64, f64)) -> Self {
        Self { gain: from.0 / to.0, offset: (from.1 - to.1) / to.0 }
    }
}

/// `image` with one line applied to each band, as samples of `sample_type`. Integers are rounded and saturate.
pub(crate) fn rescaled<'a>(image: impl Source + 'a, lines: &[Linear], sample_type: SampleType) -> Box<dyn Source + 'a> {
    if sample_type == image.info().sample_type && lines.iter().all(|&line| line == Linear::IDENTITY) {
        return Box::new(image);
    }
    let info = Info { sample_type, ..image.info().clone() };
    Box::new(Rescaled { image, info, lines: lines.to_vec() })
}

struct Rescaled<S> {
    image: S,
    info: Info,
    lines: Vec<Linear>,
}

impl<S: Source> Rescaled<S> {
    fn convert<T: Copy + Into<f64>>(&self, bands: &Array3<T>) -> Samples {
        let whole = |least: f64, most: f64| move |value: f64| value.round().clamp(least, most);
        match self.info.sample_type {
            SampleType::U8 => Samples::U8(self.map(bands, |value| (value + 0.5) as u8)),
            SampleType::U16 => Samples::U16(self.map(bands, |value| (value + 0.5) as u16)),
            SampleType::I8 => Samples::F32(self.map(bands, |value| whole(-128.0, 127.0)(value) as f32)),
            SampleType::I16 => Samples::F32(self.map(bands, |value| whole(-32_768.0, 32_767.0)(value) as f32)),
            SampleType::F32 => {
                Samples::F32(self.map(bands, |value| value.clamp(f32::MIN.into(), f32::MAX.into()) as f32))
            }
            SampleType::F64 => Samples::F64(self.map(bands, |value| value.clamp(f64::MIN, f64::MAX))),
            _ => Samples::F64(self.map(bands, whole(f64::MIN, f64::MAX))),
        }
    }

    fn map<T: Copy + Into<f64>, U: Clone + Default>(&self, bands: &Array3<T>, store: impl Fn(f64) -> U) -> Array3<U> {
        let mut converted = Array3::from_elem(bands.dim(), U::default());
        for ((out, band), line) in converted.outer_iter_mut().zip(bands.outer_iter()).zip(&self.lines) {
            Zip::from(out).and(band).for_each(|out, &value| *out = store(value.into() * line.gain + line.offset));
        }
        converted
    }
}

impl<S: Source> Source for Rescaled<S> {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&self, rect: Rect) -> Result<Pixels> {
        let Pixels { samples, valid } = self.image.read(rect)?;
        let samples = match &samples {
            Samples::U8(bands) => self.convert(bands),
            Samples::U16(bands) => self.convert(bands),
            Samples::F32(bands) => self.convert(bands),
            Samples::F64(bands) => self.convert(bands),
        };
        Ok(Pixels { samples, valid })
    }

    fn set_cache(&self, bytes: usize) {
        self.image.set_cache(bytes);
    }

    fn least_cache(&self, rows: usize) -> usize {
        self.image.least_cache(rows)
    }
}
