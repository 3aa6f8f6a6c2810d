//! Counts an image's grey values, piece by piece and in any order.

use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use super::grey::Grey;
use crate::raster::{Pixels, SampleType, Samples};
use crate::texture::Histogram;

/// The most values that are kept of a type wider than 16 bits. They serve as that many quantile bins.
const KEPT: usize = 1 << 21;

/// Accumulates a histogram from parts of an image. It is exact for types of up to 16 bits, and for up to two million
/// pixels of any type.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum HistogramAccumulator {
    /// A count for each whole number.
    Counts {
        /// The value of the first.
        least: i32,
        /// The counts.
        counts: Vec<u64>,
    },
    /// A subsample of the values. Pixels are chosen by their position alone, so the sample does not depend on the
    /// tiles.
    Sample {
        /// One pixel in two to this power is kept.
        thinning: u8,
        /// Each with the greatest thinning that keeps it.
        values: Vec<(f64, u8)>,
        /// The least and the greatest of all the pixels.
        range: Option<[f64; 2]>,
    },
}

impl HistogramAccumulator {
    /// An empty one.
    pub fn new(sample_type: SampleType) -> Self {
        let counts = |least: i32, bits: u32| Self::Counts { least, counts: vec![0; 1 << bits] };
        match sample_type {
            SampleType::U8 => counts(0, 8),
            SampleType::I8 => counts(i8::MIN.into(), 8),
            SampleType::U16 => counts(0, 16),
            SampleType::I16 => counts(i16::MIN.into(), 16),
            _ => Self::Sample { thinning: 0, values: Vec::new(), range: None },
        }
    }

    /// Counts the valid pixels that `mask` does not make 0. `corner` is the first pixel's place in its image.
    pub fn add(&mut self, grey: &Grey, pixels: &Pixels, mask: Option<ArrayView2<u8>>, corner: (isize, isize)) {
        let (_, height, width) = pixels.samples.dim();
        if let (Self::Counts { counts, .. }, Samples::U8(bands), 1, None, None) =
            (&mut *self, &pixels.samples, grey.bands.len(), &pixels.valid, mask)
        {
            let band = bands.index_axis(ndarray::Axis(0), grey.bands.start);
            return band.for_each(|&value| counts[usize::from(value)] += 1);
        }
        let (mut line, mut wanted) = (vec![0.0; width], ndarray::Array1::ones(width));
        for row in 0..height {
            grey.row(pixels, row, &mut line);
            wanted.fill(1);
            for plane in [pixels.valid.as_ref().map(|valid| valid.row(row)), mask.as_ref().map(|mask| mask.row(row))] {
                plane.inspect(|plane| wanted.zip_mut_with(plane, |wanted, &flag| *wanted &= u8::from(flag != 0)));
            }
            let wanted = wanted.as_slice().expect("a new array is contiguous");
            let counted =
                (corner.1..).zip(&line).zip(wanted).filter(|(_, wanted)| **wanted != 0).map(|(pixel, _)| pixel);
            match self {
                Self::Counts { least, counts } => {
                    counted.for_each(|(_, &value)| counts[(value as i32 - *least) as usize] += 1)
                }
                Self::Sample { thinning, values, range } => {
                    for (col, &value) in counted {
                        let [low, high] = range.get_or_insert([value; 2]);
                        (*low, *high) = (low.min(value), high.max(value));
                        let greatest_thinning = greatest_thinning(corner.0 + row as isize, col);
                        if greatest_thinning >= *thinning {
                            values.push((value, greatest_thinning));
                        }
                    }
                }
            }
            self.thin();
        }
    }

    /// Adds the count of other pixels of the same type.
    pub fn merge(&mut self, other: Self) {
        match (&mut *self, other) {
            (Self::Counts { counts, .. }, Self::Counts { counts: more, .. }) => {
                counts.iter_mut().zip(more).for_each(|(count, more)| *count += more);
            }
            (
                Self::Sample { thinning, values, range },
                Self::Sample { thinning: theirs, values: more, range: wider },
            ) => {
                if theirs > *thinning {
                    *thinning = theirs;
                    values.retain(|value| value.1 >= theirs);
                }
                values.extend(more.into_iter().filter(|value| value.1 >= *thinning));
                *range = range.iter().copied().chain(wider).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
            }
            _ => unreachable!("an image has one sample type"),
        }
        self.thin();
    }

    /// The count of all these pixels together.
    pub fn merged(sample_type: SampleType, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Self::new(sample_type);
        parts.into_iter().for_each(|part| all.merge(part));
        all
    }

    fn thin(&mut self) {
        while let Self::Sample { thinning, values, .. } = self
            && values.len() > KEPT
        {
            *thinning += 1;
            values.retain(|value| value.1 >= *thinning);
        }
    }

    /// The finished histogram.
    pub fn histogram(self) -> Histogram {
        match self {
            Self::Counts { least, counts } => {
                Histogram::new((least..).map(f64::from).zip(counts).filter(|bin| bin.1 > 0))
            }
            Self::Sample { values, range, .. } => {
                let ends = range.into_iter().flatten().map(|end| (end, 0));
                Histogram::new(values.into_iter().map(|(value, _)| (value, 1)).chain(ends))
            }
        }
    }
}

/// The greatest thinning that keeps the pixel at this position: at least 1 for half of all positions, at least 2 for a
/// quarter, and so on. It comes from the R2 low-discrepancy sequence, so each subsample is evenly spread.
fn greatest_thinning(row: isize, col: isize) -> u8 {
    let phase =
        (row as u64).wrapping_mul(0x91e1_0da5_c79e_7b1d).wrapping_add((col as u64).wrapping_mul(0xc13f_a9a9_02a6_328f));
    phase.leading_zeros() as u8
}
