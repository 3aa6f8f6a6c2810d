//! The rules that make a pixel invalid.

use ndarray::{Array2, Array3, s};

use super::sample::{Held, flat, flat_mut, with_array};
use super::source::{Pixels, SampleType, Samples};
use crate::Rect;

impl Pixels {
    /// The window `rect` of an image that covers `extent`.
    pub(super) fn bounded(samples: Samples, rect: Rect, extent: Rect) -> Self {
        let mut pixels = Self { samples, valid: None };
        pixels.keep_inside(rect, extent);
        pixels
    }

    /// For a window at `rect`: invalidates what lies outside `extent`.
    pub(super) fn keep_inside(&mut self, rect: Rect, extent: Rect) {
        let inside = rect.intersect(&extent);
        if inside != Some(rect) {
            let mut keep = Array2::zeros((rect.height, rect.width));
            if let Some(inside) = inside.map(|inside| inside.within(&rect)) {
                keep.slice_mut(s![inside.rows(), inside.cols()]).fill(1);
            }
            self.keep(keep);
        }
    }

    /// Invalidates the pixels where `keep`, which holds 0 and 1, is 0.
    pub(super) fn keep(&mut self, keep: Array2<u8>) {
        match &mut self.valid {
            Some(valid) => *valid &= &keep,
            None => self.valid = flat(&keep).contains(&0).then_some(keep),
        }
    }

    /// Invalidates the pixels whose bands all equal `nodata`: one value for all bands, or one for each.
    pub(super) fn drop_nodata(&mut self, nodata: &[f64], sample_type: SampleType) {
        if let Some(keep) = with_array!(&self.samples, array => differing(array, nodata, sample_type)) {
            self.keep(keep);
        }
    }

    /// Invalidates the pixels that have a NaN or an infinity in any band.
    pub(super) fn drop_non_finite(&mut self) {
        let keep = match &self.samples {
            Samples::F32(array) => in_every_band(array, f32::is_finite),
            Samples::F64(array) => in_every_band(array, f64::is_finite),
            Samples::U8(_) | Samples::U16(_) => None,
        };
        if let Some(keep) = keep {
            self.keep(keep);
        }
    }

    /// Invalidates the pixels where band `alpha` is 0.
    pub(super) fn apply_alpha(&mut self, alpha: usize) {
        self.keep(with_array!(&self.samples, array => band_non_zero(array, alpha)));
    }

    /// Removes band `alpha`, and invalidates the pixels where it was 0.
    pub(super) fn take_alpha(&mut self, alpha: usize) {
        let keep = with_array!(&mut self.samples, array => take_band(array, alpha));
        self.keep(keep);
    }
}

/// 1 where any band is not 0, as in a mask.
pub(super) fn non_zero(samples: &Samples) -> Array2<u8> {
    with_array!(samples, array => differing(array, &[0.0], SampleType::U8)).expect("every type holds 0")
}

fn bands<T>(array: &Array3<T>) -> impl Iterator<Item = &[T]> {
    let (_, height, width) = array.dim();
    flat(array).chunks((height * width).max(1))
}

/// 1 where some band differs from its nodata. `None` if no pixel of this type can equal it.
fn differing<T: Held>(array: &Array3<T>, nodata: &[f64], sample_type: SampleType) -> Option<Array2<u8>> {
    // A float's nodata is written in decimal, so it stands for the nearest value. An integer's must be exact.
    let possible =
        |&value: &f64| if sample_type.is_integer() { T::cast(value).into() == value } else { value.is_finite() };
    if nodata.is_empty() || !nodata.iter().all(possible) {
        return None;
    }
    let mut keep = Array2::zeros((array.dim().1, array.dim().2));
    for (band, nodata) in bands(array).zip(nodata.iter().cycle().map(|&value| T::cast(value))) {
        flat_mut(&mut keep).iter_mut().zip(band).for_each(|(keep, &value)| *keep |= u8::from(value != nodata));
    }
    Some(keep)
}

/// 1 where every band passes. `None` if all pixels do.
fn in_every_band<T: Held>(array: &Array3<T>, holds: impl Fn(T) -> bool) -> Option<Array2<u8>> {
    let mut keep = None;
    // Not `all`, which is not vectorized because it stops early.
    for band in bands(array).filter(|band| band.iter().fold(false, |fails, &value| fails | !holds(value))) {
        let keep = keep.get_or_insert_with(|| Array2::ones((array.dim().1, array.dim().2)));
        flat_mut(keep).iter_mut().zip(band).for_each(|(keep, &value)| *keep &= u8::from(holds(value)));
    }
    keep
}

fn band_non_zero<T: Held>(array: &Array3<T>, band: usize) -> Array2<u8> {
    array.slice(s![band, .., ..]).mapv(|value| u8::from(value != T::default()))
}

/// Removes a band in place, and returns 1 where it was not 0.
fn take_band<T: Held>(array: &mut Array3<T>, band: usize) -> Array2<u8> {
    let (bands, height, width) = array.dim();
    let keep = band_non_zero(array, band);
    let (mut values, _) = std::mem::take(array).into_raw_vec_and_offset();
    values.drain(band * height * width..(band + 1) * height * width);
    *array = Array3::from_shape_vec((bands - 1, height, width), values).expect("one whole band was removed");
    keep
}
