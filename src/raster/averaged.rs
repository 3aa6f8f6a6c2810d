//! Downsampling by area-weighted average, like GDAL's `average` resampling, done as the image is read.

use ndarray::{Array2, Array3, ArrayViewMut2, ArrayViewMut3, s};

use super::sample::{Held, flat, vectorized, with_array};
use super::source::{Info, Pixels, Samples, Source};
use crate::{Error, Rect, Result, limits};

/// The source is read in windows of about this many rows and samples per row, which bounds the memory used.
const STEP: (usize, usize) = (256, 8192);

/// A [`Source`] averaged down by area over its valid pixels. A pixel that covers no valid pixel is invalid.
pub struct Averaged<S> {
    source: S,
    info: Info,
    down: Axis,
    across: Axis,
}

/// The scale factor and the source's length along one axis.
#[derive(Clone, Copy)]
struct Axis {
    factor: f64,
    length: usize,
}

impl Axis {
    /// Where pixel `index` starts in the source. It is rounded to 1/4096 pixel, so that floating-point error cannot
    /// make a pixel overlap a neighbour that it only touches.
    fn edge(self, index: usize) -> f64 {
        ((index as f64 * self.factor * 4096.0).round() / 4096.0).min(self.length as f64)
    }

    fn reduced_length(self) -> usize {
        let length = (self.length as f64 / self.factor).ceil() as usize;
        length - usize::from(self.edge(length - 1) == self.length as f64)
    }

    /// The first source pixel under `pixels`, and how many there are.
    fn under(self, pixels: std::ops::Range<usize>) -> (usize, usize) {
        let first = self.edge(pixels.start) as usize;
        (first, self.edge(pixels.end).ceil() as usize - first)
    }

    /// The source pixels under one pixel, counted from `origin`, with the fraction of each that it covers.
    fn shares(self, index: usize, origin: usize) -> Vec<(usize, f64)> {
        let (start, end) = (self.edge(index), self.edge(index + 1));
        let share = |at: usize| (at - origin, end.min(at as f64 + 1.0) - start.max(at as f64));
        (start as usize..end.ceil() as usize).map(share).collect()
    }
}

impl<S: Source> Averaged<S> {
    /// Each pixel covers `rows` by `columns` of the source's, both at least 1. The last ones may cover fewer.
    pub fn new(source: S, rows: f64, columns: f64) -> Result<Self> {
        let mut info = source.info().clone();
        if let Some(factor) = [rows, columns].into_iter().find(|factor| !(1.0..=limits::AVERAGING).contains(factor)) {
            let (name, most) = (&info.name, limits::AVERAGING);
            return Err(Error::usage(format!(
                "{name}: cannot be averaged down {factor} times, only 1 to {most} times"
            )));
        }
        let (down, across) = (Axis { factor: rows, length: info.height }, Axis { factor: columns, length: info.width });
        (info.height, info.width) = (down.reduced_length(), across.reduced_length());
        info.block = ((info.block.0 as f64 / rows).ceil() as usize, (info.block.1 as f64 / columns).ceil() as usize);
        info.georef = info.georef.regridded([0.0; 2], [columns, rows]);
        Ok(Self { source, info, down, across })
    }

    fn fill<T: Held>(&self, rect: Rect, samples: &mut Array3<T>, valid: &mut Array2<u8>) -> Result<()> {
        let rows = (STEP.0 as f64 / self.down.factor).ceil() as usize;
        let columns = ((STEP.1 / self.info.bands) as f64 / self.across.factor).ceil() as usize;
        for part in rect.intersect(&self.info.rect()).into_iter().flat_map(|inside| inside.tiles(rows, columns)) {
            let to = part.within(&rect);
            self.average(
                part,
                samples.slice_mut(s![.., to.rows(), to.cols()]),
                valid.slice_mut(s![to.rows(), to.cols()]),
            )?;
        }
        Ok(())
    }

    /// A separable box filter. Each pixel adds the same terms in the same order, so the result does not depend on `part`.
    fn average<T: Held>(&self, part: Rect, mut samples: ArrayViewMut3<T>, mut valid: ArrayViewMut2<u8>) -> Result<()> {
        let ((top, height), (left, width)) = (self.down.under(part.rows()), self.across.under(part.cols()));
        let mut fine = self.source.read(Rect::new(top as isize, left as isize, height, width))?;
        if let Some(valid) = &fine.valid {
            with_array!(&mut fine.samples, array => clear_invalid(array, valid));
        }
        let values = flat(T::inside(&fine.samples).expect("a source keeps its sample type"));
        let across: Vec<_> = part.cols().map(|column| self.across.shares(column, left)).collect();
        let whole = self.info.sample_type.is_integer();
        let (mut line, mut areas) = (vec![0.0; width], vec![0.0; part.width]);
        for (row, down) in part.rows().map(|row| self.down.shares(row, top)).enumerate() {
            match &fine.valid {
                Some(valid) => sum_down(flat(valid), &down, &mut line),
                None => line.fill(down.iter().map(|(_, share)| share).sum()),
            }
            for ((area, valid), shares) in areas.iter_mut().zip(valid.row_mut(row)).zip(&across) {
                *area = sum_across(&line, shares);
                *valid = u8::from(*area > 0.0);
            }
            for (band, values) in values.chunks(height * width).enumerate() {
                sum_down(values, &down, &mut line);
                for ((sample, shares), area) in samples.slice_mut(s![band, row, ..]).iter_mut().zip(&across).zip(&areas)
                {
                    let mean = sum_across(&line, shares) / area;
                    *sample = T::cast(if whole { mean.round() } else { mean });
                }
            }
        }
        Ok(())
    }
}

fn clear_invalid<T: Held>(array: &mut Array3<T>, valid: &Array2<u8>) {
    for mut band in array.outer_iter_mut() {
        band.zip_mut_with(valid, |value, &valid| *value = if valid == 0 { T::default() } else { *value });
    }
}

fn sum_down<T: Held>(plane: &[T], shares: &[(usize, f64)], line: &mut [f64]) {
    line.fill(0.0);
    vectorized(
        #[inline(always)]
        || {
            for &(row, share) in shares {
                let values = &plane[row * line.len()..];
                line.iter_mut().zip(values).for_each(|(sum, &value)| *sum += share * value.into());
            }
        },
    );
}

fn sum_across(line: &[f64], shares: &[(usize, f64)]) -> f64 {
    shares.iter().map(|&(column, share)| share * line[column]).sum()
}

impl<S: Source> Source for Averaged<S> {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&self, rect: Rect) -> Result<Pixels> {
        let samples = Samples::zeros(self.info.sample_type, (self.info.bands, rect.height, rect.width));
        let (mut pixels, mut valid) = (Pixels { samples, valid: None }, Array2::zeros((rect.height, rect.width)));
        with_array!(&mut pixels.samples, array => self.fill(rect, array, &mut valid))?;
        pixels.keep(valid);
        Ok(pixels)
    }

    fn set_cache(&self, bytes: usize) {
        self.source.set_cache(bytes);
    }

    fn least_cache(&self, rows: usize) -> usize {
        self.source.least_cache((rows as f64 * self.down.factor).ceil() as usize + 1)
    }
}
