//! A small systematic sample of an image's pixels, for percentiles that cost far less than a pass over the image.

use ndarray::Array3;

use crate::raster::{Info, Pixels, Samples, Source};
use crate::texture::Histogram;
use crate::{Engine, Rect, Result, workers};

/// The side of a patch that is read.
pub(crate) const PATCH: usize = 128;
/// The most pixels in a sample, and the most values in all its bands.
const PIXELS: usize = 1 << 15;
const VALUES: usize = 1 << 20;
/// A quick sample decodes about one of the file's blocks in this many, but no fewer or more than [`QUICK_PATCHES`].
const QUICK_SHARE: usize = 48;
const QUICK_PATCHES: [usize; 2] = [4, 16];

/// The valid values of each band at the same pixels.
#[derive(Clone, Debug)]
pub(crate) struct ValueSample {
    pub bands: Vec<Vec<f64>>,
}

impl ValueSample {
    /// A few patches. A file that can only be decoded from its start, such as a JPEG, gives them from its first rows.
    pub fn quick(engine: &Engine, image: &dyn Source) -> Result<Self> {
        let (info, [least, most]) = (image.info(), QUICK_PATCHES);
        let blocks = info.height.div_ceil(info.block.0.max(PATCH)) * info.width.div_ceil(info.block.1.max(PATCH));
        let side = (blocks / QUICK_SHARE).clamp(least, most).isqrt();
        let patches = if image.least_cache(PATCH) > 0 {
            spread(info, PATCH / 4, (1, most))
        } else {
            spread(info, info.height, (side, side))
        };
        Self::of_patches(engine, image, &patches, PIXELS / 8)
    }

    /// Up to `side` by `side` patches from all over the image. If the samples of several `images` are to be pooled,
    /// each is that many times smaller.
    pub fn grid(engine: &Engine, image: &dyn Source, side: usize, images: usize) -> Result<Self> {
        let (info, side) = (image.info(), (side * side).div_ceil(images).isqrt().max(4));
        let pixels = PIXELS.min(VALUES / info.bands) / images;
        Self::of_patches(engine, image, &spread(info, info.height, (side, side)), pixels)
    }

    /// About `pixels` pixels from `patches`, which are in reading order.
    ///
    /// A patch that cannot be read is left out. The job reports it if it needs those pixels, and keeps its progress.
    fn of_patches(engine: &Engine, image: &dyn Source, patches: &[Rect], pixels: usize) -> Result<Self> {
        let (info, least, budget) = (image.info(), image.least_cache(PATCH), engine.memory_shares().small_cache());
        engine.check_memory(&info.name, least)?;
        let row_of_blocks = (PATCH + info.block.0) * info.width * info.pixel_bytes();
        image.set_cache(least.max((2 * row_of_blocks).min(budget)));
        let read_bytes = 2 * info.block.0.max(PATCH) * info.block.1.max(PATCH) * info.pixel_bytes();
        let workers = if least > 0 { 1 } else { engine.threads().min(budget / read_bytes).max(1) };
        let area: usize = patches.iter().map(Rect::area).sum();
        let parts = workers::map(workers, patches, |&patch| {
            engine.advance(0)?;
            Ok(image.read(patch).ok().map(|read| Self::of_pixels(&read, area / pixels.max(1))))
        })?;
        Ok(Self::pooled(info.bands, parts.into_iter().flatten()))
    }

    /// About one in `step` of the valid `pixels`.
    pub fn of_pixels(pixels: &Pixels, step: usize) -> Self {
        let (_, height, width) = pixels.samples.dim();
        // An odd step does not keep to a few columns of a patch whose width is a power of two.
        let places = (0..height * width).step_by(step | 1).map(|index| (index / width, index % width));
        let is_valid = |&place: &(usize, usize)| pixels.valid.as_ref().is_none_or(|valid| valid[place] != 0);
        let places = Vec::from_iter(places.filter(is_valid));
        match &pixels.samples {
            Samples::U8(bands) => Self::pick(bands, &places),
            Samples::U16(bands) => Self::pick(bands, &places),
            Samples::F32(bands) => Self::pick(bands, &places),
            Samples::F64(bands) => Self::pick(bands, &places),
        }
    }

    fn pick<T: Copy + Into<f64>>(bands: &Array3<T>, places: &[(usize, usize)]) -> Self {
        let values = bands.outer_iter().map(|band| places.iter().map(|&place| band[place].into()).collect());
        Self { bands: values.collect() }
    }

    /// The pixels of all the `samples`, which have this many `bands`.
    pub fn pooled(bands: usize, samples: impl IntoIterator<Item = Self>) -> Self {
        let mut bands = vec![Vec::new(); bands];
        for sample in samples {
            bands.iter_mut().zip(sample.bands).for_each(|(values, more)| values.extend(more));
        }
        Self { bands }
    }

    /// The number of pixels.
    pub fn len(&self) -> usize {
        self.bands[0].len()
    }

    /// Each band's range with the share `tail` of its values left out at each end. `None` if there is no pixel.
    pub fn ranges(&self, tail: f64) -> Option<Vec<[f64; 2]>> {
        self.bands.iter().map(|values| trimmed_range(values.clone(), tail)).collect()
    }

    /// The same [`ranges`](Self::ranges), [without a fill value](Self::without_fill).
    pub fn ranges_without_fill(&self, tail: f64) -> Option<Vec<[f64; 2]>> {
        Some(self.without_fill(&self.ranges(tail)?, tail))
    }

    /// Takes an undeclared fill value, such as -9999, out of the [`ranges`](Self::ranges) for this `tail`. It would
    /// decide a stretch.
    pub fn without_fill(&self, ranges: &[[f64; 2]], tail: f64) -> Vec<[f64; 2]> {
        let narrowed = |values: &[f64], range: [f64; 2]| {
            let [low, high] = Histogram::of(values.iter().copied()).range_apart_from_fill(range)?;
            let near = low - (high - low)..=high + (high - low);
            let others = values.iter().copied().filter(|value| near.contains(value));
            trimmed_range(others.collect(), tail).filter(|[low, high]| low < high)
        };
        self.bands.iter().zip(ranges).map(|(values, &range)| narrowed(values, range).unwrap_or(range)).collect()
    }
}

/// The range of `values` with the share `tail` left out at each end. `None` if there are none.
fn trimmed_range(mut values: Vec<f64>, tail: f64) -> Option<[f64; 2]> {
    let last = values.len().checked_sub(1)?;
    let skipped = (tail * last as f64) as usize;
    Some([skipped, last - skipped].map(|rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1))
}

/// Up to `down` by `across` patches, evenly spread over the first `rows` of an image. Each starts at a multiple of its
/// size, so that it lies in as few of the file's blocks as it can.
fn spread(info: &Info, rows: usize, (down, across): (usize, usize)) -> Vec<Rect> {
    let starts = |length: usize, most: usize| {
        let (places, count) = (length.div_ceil(PATCH), length.div_ceil(PATCH).min(most));
        (0..count).map(move |index| (2 * index + 1) * places / (2 * count) * PATCH)
    };
    let rows = rows.min(info.height);
    let patch = |top: usize, left: usize| {
        Rect::new(top as isize, left as isize, PATCH.min(rows - top), PATCH.min(info.width - left))
    };
    starts(rows, down).flat_map(|top| starts(info.width, across).map(move |left| patch(top, left))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fill_values_at_either_end_or_both_leave_the_range_of_the_rest() {
        let data = Vec::from_iter((0..2000).map(|step| f64::from(step % 200)));
        let with = |fills: &[f64]| data.iter().copied().chain(fills.repeat(500)).collect();
        let sample =
            ValueSample { bands: vec![with(&[]), with(&[-9999.0]), with(&[3e38]), with(&[-9999.0, 65_535.0])] };
        let ranges = sample.ranges(0.01).unwrap();
        assert_eq!(ranges[3], [-9999.0, 65_535.0]);
        assert_eq!(sample.without_fill(&ranges, 0.01), [ranges[0]; 4]);
    }
}
