//! The grey values of an image, at their full depth.

use ndarray::{Array3, s};

use crate::compute::Channel;
use crate::raster::{Info, Pixels, Samples};
use crate::{Error, Result};

/// Which bands make grey: the only one, a chosen one, or the mean of the first three.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grey {
    /// Counted from 0: one band or three.
    pub(crate) bands: std::ops::Range<usize>,
    /// Whether the samples are integers, so that their mean is rounded.
    is_integer: bool,
}

impl Grey {
    /// `band` is counted from 1.
    pub fn of(image: &Info, band: Option<usize>) -> Result<Self> {
        let bands = match band {
            Some(band) if band > image.bands => {
                return Err(Error::input(format!("{}: there is no band {band}; it has {}", image.name, image.bands)));
            }
            Some(band) => band - 1..band,
            None => 0..if image.bands < 3 { 1 } else { 3 },
        };
        Ok(Self { bands, is_integer: image.sample_type.is_integer() })
    }

    /// The same, as the kernels take it.
    pub(crate) fn channel(&self) -> Channel {
        if self.bands.len() == 1 { Channel::band(self.bands.start) } else { Channel::grey(3) }
    }

    /// Writes one row's values. Those of invalid pixels can be anything.
    pub fn row(&self, pixels: &Pixels, row: usize, values: &mut [f64]) {
        match &pixels.samples {
            Samples::U8(bands) => self.mix(bands, row, values),
            Samples::U16(bands) => self.mix(bands, row, values),
            Samples::F32(bands) => self.mix(bands, row, values),
            Samples::F64(bands) => self.mix(bands, row, values),
        }
    }

    fn mix<T: Copy + Into<f64>>(&self, bands: &Array3<T>, row: usize, values: &mut [f64]) {
        let line = |band: usize| bands.slice(s![band, row, ..]).to_slice().expect("samples are in standard layout");
        if self.bands.len() == 1 {
            return values.iter_mut().zip(line(self.bands.start)).for_each(|(value, &sample)| *value = sample.into());
        }
        // Adding and subtracting 1.5 * 2^52 rounds a float to the nearest integer. Unlike `round`, it vectorizes on
        // every instruction set.
        let rounder = if self.is_integer { 1.5 * (1_u64 << 52) as f64 } else { 0.0 };
        for (((value, &red), &green), &blue) in values.iter_mut().zip(line(0)).zip(line(1)).zip(line(2)) {
            *value = (red.into() + green.into() + blue.into()) / 3.0 + rounder - rounder;
        }
    }
}
