//! The rules that make a pixel invalid.

use ndarray::{Array2, Array3, Axis, s};

use super::sample::{Held, flat, flat_mut, with_array};
use super::source::{Pixels, SampleType, Samples};
use crate::Rect;

impl Pixels {
    /// The pixels of the window `rect`, with those outside the image's `extent` marked invalid.
    pub(super) fn bounded(samples: Samples, rect: Rect, extent: Rect) -> Self {
        let mut pixels = Self { samples, valid: None };
        pixels.keep_inside(rect, extent);
        pixels
    }

    /// Invalidates the pixels that lie outside `extent`, given that this is the window `rect`.
    pub(super) fn keep_inside(&mut self, rect: Rect, extent: Rect) {
        let inside = rect.intersect(&extent);
        if inside != Some(rect) {
            let mut keep = crate::buffers::filled((rect.height, rect.width), 0);
            if let Some(inside) = inside.map(|inside| inside.within(&rect)) {
                keep.slice_mut(s![inside.rows(), inside.cols()]).fill(1);
            }
            self.keep(keep);
        }
    }

    /// Invalidates the pixels where `keep`, which holds 0 and 1, is 0. `None` keeps all.
    pub(super) fn keep(&mut self, keep: impl Into<Option<Array2<u8>>>) {
        match (&mut self.valid, keep.into()) {
            (_, None) => {}
            (Some(valid), Some(keep)) => *valid &= &keep,
            (None, Some(keep)) => self.valid = flat(&keep).contains(&0).then_some(keep),
        }
    }

    /// Invalidates the pixels whose bands all equal `value`. The `empty` bands are ignored.
    pub(super) fn drop_value(&mut self, value: f64, sample_type: SampleType, empty: &[usize]) {
        let bands = (0..self.samples.dim().0).filter(|band| !empty.contains(band)).map(|band| (band, value));
        self.keep(any_band_differs(&self.samples, bands, sample_type));
    }

    /// Invalidates the pixels that hold nodata, given each band's value. The `empty` bands are ignored.
    ///
    /// In 8-bit data, or where nodata is 0, a real pixel can have that value in one band, as in a dark shadow. So all
    /// bands must hold it. Any other nodata, such as -9999, cannot be a measurement, so one band is enough.
    pub(super) fn drop_nodata(&mut self, nodata: &[Option<f64>], sample_type: SampleType, empty: &[usize]) {
        let bands = || (0..).zip(nodata).filter(|(band, _)| !empty.contains(band));
        let declared = || bands().filter_map(|(band, value)| Some((band, (*value)?)));
        let (decisive, joint): (Vec<_>, Vec<_>) = declared().partition(|&(_, value)| is_decisive(value, sample_type));
        // Three such bands are the colours of a photograph, even where they are stacked with a height model.
        if joint.len() == bands().count() || (joint.len() >= 3 && !decisive.is_empty()) {
            self.keep(any_band_differs(&self.samples, joint, sample_type));
        }
        for band in decisive {
            self.keep(any_band_differs(&self.samples, [band], sample_type));
        }
    }

    /// Invalidates the pixels that have a NaN or an infinity in any band. In the `empty` bands these become 0 instead.
    pub(super) fn drop_non_finite(&mut self, empty: &[usize]) {
        let keep = match &mut self.samples {
            Samples::F32(array) => finite(array, empty, f32::is_finite),
            Samples::F64(array) => finite(array, empty, f64::is_finite),
            Samples::U8(_) | Samples::U16(_) => None,
        };
        self.keep(keep);
    }

    /// Invalidates the pixels where band `alpha` is 0.
    pub(super) fn apply_alpha(&mut self, alpha: usize) {
        self.keep(any_band_differs(&self.samples, [(alpha, 0.0)], SampleType::U8));
    }

    /// Applies band `alpha`, and removes it.
    pub(super) fn take_alpha(&mut self, alpha: usize) {
        self.apply_alpha(alpha);
        with_array!(&mut self.samples, array => remove_band(array, alpha));
    }
}

/// Whether this nodata value in a single band makes a pixel invalid.
pub(super) fn is_decisive(nodata: f64, sample_type: SampleType) -> bool {
    sample_type.bytes() > 1 && nodata != 0.0
}

/// Combines GDAL mask bands into one mask, which is 1 where any of them is not 0.
pub(super) fn non_zero(samples: &Samples) -> Option<Array2<u8>> {
    any_band_differs(samples, (0..samples.dim().0).map(|band| (band, 0.0)), SampleType::U8)
}

/// 1 where at least one of the listed bands differs from its value. `None` if no pixel can equal all the values.
pub(super) fn any_band_differs(
    samples: &Samples,
    values: impl IntoIterator<Item = (usize, f64)>,
    sample_type: SampleType,
) -> Option<Array2<u8>> {
    fn compare<T: Held>(array: &Array3<T>, values: &[(usize, f64)], sample_type: SampleType) -> Option<Array2<u8>> {
        let ranges = values.iter().map(|&(band, value)| Some((band, matching_range::<T>(value, sample_type)?)));
        let ranges = ranges.collect::<Option<Vec<_>>>().filter(|ranges| !ranges.is_empty())?;
        let mut keep = Array2::zeros((array.dim().1, array.dim().2));
        for (band, (low, high)) in ranges {
            let pixels = flat_mut(&mut keep).iter_mut().zip(plane(array, band));
            pixels.for_each(|(keep, &value)| *keep |= u8::from(!((value >= low) & (value <= high))));
        }
        Some(keep)
    }
    let values = Vec::from_iter(values);
    with_array!(samples, array => compare(array, &values, sample_type))
}

/// The least and the greatest sample that count as `nodata`, if any sample can.
///
/// An integer must match exactly. A float's nodata is written in decimal and often rounded, so like GDAL we allow a few
/// units of the last place of a 32-bit float. The largest floats are rounded further still, such as to -3.4e38.
fn matching_range<T: Held>(nodata: f64, sample_type: SampleType) -> Option<(T, T)> {
    let slack = 4.0 * f64::from(f32::EPSILON) * nodata.abs();
    let (low, high) = match nodata {
        _ if sample_type.is_integer() => (T::cast(nodata).into() == nodata).then_some((nodata, nodata))?,
        _ if !nodata.is_finite() => return None,
        ..-1e38 => (f64::NEG_INFINITY, -1e37),
        1e38.. => (1e37, f64::INFINITY),
        _ => (nodata - slack, nodata + slack),
    };
    Some((T::cast(low), T::cast(high)))
}

fn plane<T>(array: &Array3<T>, band: usize) -> &[T] {
    let area = array.dim().1 * array.dim().2;
    &flat(array)[band * area..][..area]
}

/// 1 where every band is finite, or `None` if all pixels are.
fn finite<T: Held>(array: &mut Array3<T>, empty: &[usize], is_finite: impl Fn(T) -> bool) -> Option<Array2<u8>> {
    for &band in empty {
        array.index_axis_mut(Axis(0), band).mapv_inplace(|value| if is_finite(value) { value } else { T::default() });
    }
    let ((bands, height, width), mut keep) = (array.dim(), None);
    // `any` would stop early, which keeps the compiler from vectorizing it.
    let has_gaps = |band: &&[T]| band.iter().fold(false, |found, &value| found | !is_finite(value));
    for band in (0..bands).map(|band| plane(array, band)).filter(has_gaps) {
        let keep = keep.get_or_insert_with(|| Array2::ones((height, width)));
        flat_mut(keep).iter_mut().zip(band).for_each(|(keep, &value)| *keep &= u8::from(is_finite(value)));
    }
    keep
}

fn remove_band<T: Held>(array: &mut Array3<T>, band: usize) {
    let (bands, height, width) = array.dim();
    let (mut values, _) = std::mem::take(array).into_raw_vec_and_offset();
    values.drain(band * height * width..(band + 1) * height * width);
    *array = Array3::from_shape_vec((bands - 1, height, width), values).expect("one whole band was removed");
}

impl Samples {
    /// 1 where `band` is not `nodata`, which may be NaN.
    pub(super) fn differs_from(&self, band: usize, nodata: f64, sample_type: SampleType) -> Option<Array2<u8>> {
        if nodata.is_nan() {
            return Some(self.band_to_f64(band).mapv(|value| u8::from(!value.is_nan())));
        }
        any_band_differs(self, [(band, nodata)], sample_type)
    }
}
