//! Tests on a small sample of pixels for what a file does not declare: a collar (the black or white fill round an
//! orthomosaic), data in a band that is tagged as alpha, and bands that hold only nodata.

use ndarray::{Axis, s};

use super::source::{Pixels, SampleType, Source};
use super::validity::any_band_differs;
use crate::message::{Message, message, option};
use crate::{Rect, Result};

/// The side of the windows that are sampled.
const WINDOW: usize = 128;
/// A collar is made of runs of at least this many equal pixels along the border...
const COLLAR_RUN: usize = 32;
/// ...which together make at least this share of it.
const COLLAR_SHARE: f64 = 0.1;
/// An image with at most this many values in a band is a drawing, not a photograph.
const DRAWING_VALUES: usize = 4;
/// A border that crosses more blocks than this is probed first, and only read in full if a probe finds a run.
const FEW_BLOCKS: usize = 48;

/// Up to `count` by `count` windows that are spread over `image`, from the top. None straddles two tiles of a file.
pub fn windows(image: Rect, count: usize) -> Vec<Rect> {
    let starts = |length: usize| {
        let mut starts = Vec::from_iter((0..count).map(|step| (2 * step + 1) * length / (2 * count) / WINDOW * WINDOW));
        starts.dedup();
        starts
    };
    let lefts = starts(image.width);
    let row = |top: usize| lefts.iter().map(move |&left| Rect::new(top as isize, left as isize, WINDOW, WINDOW));
    starts(image.height).into_iter().flat_map(row).filter_map(|window| window.intersect(&image)).collect()
}

/// The values that make a flat collar round `image`. Pixels that are invalid already do not count.
///
/// An image that `is_streamed` is decoded from the top whatever part is read, so probing it would save nothing.
pub fn collars(image: &dyn Source, is_streamed: bool) -> Result<Vec<f64>> {
    let (whole, block) = (image.info().rect(), image.info().block);
    let blocks = 2 * (whole.height.div_ceil(block.0.max(256)) + whole.width.div_ceil(block.1.max(256)));
    let mut border = Border::new(image);
    // Probes would lie too far apart on a single row, which is how Dask hands over the border of its array.
    if blocks > FEW_BLOCKS && !is_streamed && whole.height > 1 {
        for probe in probes(whole, block) {
            let mut runs = vec![0; border.values.len()];
            border.add(probe, &mut runs)?;
        }
        if border.lengths.iter().all(|&length| length == 0) {
            return Ok(Vec::new());
        }
        border = Border::new(image);
    }
    // The two sides go down together, a few rows at a time, so that a file in strips is decoded only once.
    let [mut top, mut left, mut right, mut bottom] = [(); 4].map(|()| vec![0; border.values.len()]);
    let row = |top: isize| Rect::new(top, 0, 1, whole.width).tiles(1, 1 << 16);
    row(0).try_for_each(|part| border.add(part, &mut top))?;
    for rows in Rect::of_size(whole.height, 1).tiles(if block.0 > 1 { block.0 } else { 16 }, 1) {
        border.add(rows, &mut left)?;
        border.add(Rect { left: whole.right() - 1, ..rows }, &mut right)?;
    }
    row(whole.bottom() - 1).try_for_each(|part| border.add(part, &mut bottom))?;
    let least = COLLAR_SHARE * 2.0 * (whole.height + whole.width) as f64;
    let mut found = border.values;
    let mut lengths = border.lengths.into_iter();
    found.retain(|_| lengths.next().is_some_and(|length| length as f64 >= least));
    Ok(if found.is_empty() || is_drawing(image, &found)? { Vec::new() } else { found })
}

/// The values that make a flat black or white collar round `image`, by the test that [`Image::open`] applies to files.
///
/// [`Image::open`]: super::Image::open
pub fn find_collars(image: &dyn Source) -> Result<Vec<f64>> {
    collars(image, false)
}

/// Whether `image` is a drawing or a binary image, whose flat black and white are data. A photograph shows more values
/// than those within a few pixels, so this seldom reads more than one window.
fn is_drawing(image: &dyn Source, collars: &[f64]) -> Result<bool> {
    let info = image.info();
    let band = info.band_metadata.iter().position(|band| !band.is_empty).unwrap_or(0);
    let (mut values, mut inner_pixels) = (Vec::new(), 0);
    for window in windows(info.rect(), 3) {
        for value in image.read(window)?.samples.band_to_f64(band).into_iter().filter(|value| value.is_finite()) {
            inner_pixels += usize::from(value != collars[0]);
            if !values.contains(&value) {
                values.push(value);
            }
            if values.len() > DRAWING_VALUES {
                return Ok(false);
            }
        }
    }
    // A sample that fell almost wholly on the collar shows nothing about the rest.
    Ok(inner_pixels >= 2 * WINDOW)
}

pub fn collar_warning(name: &str, value: f64) -> Message {
    let value = value as f32;
    let value = if value.abs() < 1e9 { value.to_string() } else { format!("{value:e}") };
    message!(
        "{name}: it has a flat collar of value {value}, so pixels with that value in every band are taken as nodata; {} keeps them",
        option("nodata").set_to("none")
    )
}

/// Short stretches of the border, at the corners and at three places along each side. They are a sixteenth of the
/// border apart on a square image, so any one stretch of collar that is long enough to count crosses one of them.
fn probes(whole: Rect, block: (usize, usize)) -> Vec<Rect> {
    let stretches = |length: usize, block: usize| {
        let size = block.clamp(2 * COLLAR_RUN, 512).min(length);
        let gaps = (8 * length).div_ceil(whole.height + whole.width);
        (0..=gaps).map(move |step| (((length - size) * step / gaps / size * size) as isize, size))
    };
    let row = |top| stretches(whole.width, block.1).map(move |(left, width)| Rect::new(top, left, 1, width));
    let sides = stretches(whole.height, block.0)
        .flat_map(|(top, height)| [0, whole.right() - 1].map(|left| Rect::new(top, left, height, 1)));
    row(0).chain(sides).chain(row(whole.bottom() - 1)).collect()
}

/// Measures the long runs of black and of white along an image's border.
struct Border<'a> {
    image: &'a dyn Source,
    /// What black and white can be in the image's type.
    values: Vec<f64>,
    /// For each value, the pixels in long runs so far.
    lengths: Vec<usize>,
}

impl<'a> Border<'a> {
    fn new(image: &'a dyn Source) -> Self {
        let values = match image.info().sample_type {
            SampleType::U8 => vec![0.0, 255.0],
            SampleType::I8 => vec![0.0, -128.0, 127.0],
            SampleType::U16 => vec![0.0, 65535.0],
            SampleType::I16 => vec![0.0, -9999.0, -32768.0, 32767.0],
            // Pictures that were converted to a wider type keep their white.
            _ => vec![0.0, 255.0, 65535.0, -9999.0, f32::MIN.into()],
        };
        Self { image, lengths: vec![0; values.len()], values }
    }

    /// Adds a row or a column. `runs` holds the length of the run of each value that leads up to it.
    fn add(&mut self, line: Rect, runs: &mut [usize]) -> Result<()> {
        let (Pixels { samples, valid }, info) = (self.image.read(line)?, self.image.info());
        for ((&value, length), run) in self.values.iter().zip(&mut self.lengths).zip(runs) {
            let bands = (0..info.bands).filter(|&band| !info.band_metadata[band].is_empty).map(|band| (band, value));
            let Some(differs) = any_band_differs(&samples, bands, info.sample_type) else { continue };
            for (place, &differs) in differs.indexed_iter() {
                let is_flat = differs == 0 && valid.as_ref().is_none_or(|valid| valid[place] == 1);
                *run = if is_flat { *run + 1 } else { 0 };
                *length += if *run == COLLAR_RUN { COLLAR_RUN } else { usize::from(*run > COLLAR_RUN) };
            }
        }
        Ok(())
    }
}

/// The values of a band that is tagged as alpha, from which to tell a mask from data.
#[derive(Default)]
pub struct AlphaSample {
    /// Those that are not 0, each with whether it is above or below both of its neighbours.
    values: Vec<(f64, bool)>,
}

impl AlphaSample {
    /// Samples one more image, whose stored bands `read` gives.
    pub fn add(&mut self, image: Rect, alpha: usize, read: impl Fn(Rect) -> Result<Pixels>) -> Result<()> {
        let before = self.values.len();
        // A finer grid is needed only where the first falls mostly on a transparent collar.
        for count in [2, 5] {
            for window in windows(image, count) {
                let band = read(window)?.samples.band_to_f64(alpha);
                for row in band.slice(s![..;4, ..]).axis_iter(Axis(0)) {
                    let row = row.to_vec();
                    let triples = row.array_windows().filter(|&&[_, value, _]| value > 0.0);
                    self.values.extend(triples.map(|&[left, at, right]| (at, (at - left) * (at - right) > 0.0)));
                }
            }
            if self.values.len() - before >= (WINDOW * WINDOW / 2).min(image.area() / 16) {
                break;
            }
        }
        Ok(())
    }

    /// Whether the band is plainly no mask. A mask is opaque over wide areas, and where it is feathered it changes
    /// smoothly. Data has texture at middling values, or hardly ever reaches the top of its range.
    pub fn is_data(&self) -> bool {
        let top = self.values.iter().fold(0.0, |top: f64, &(value, _)| top.max(value));
        let share = |holds: &dyn Fn(f64, bool) -> bool| {
            self.values.iter().filter(|&&(value, is_extremum)| holds(value, is_extremum)).count() as f64
                / self.values.len() as f64
        };
        let at_top = share(&|value, _| value == top);
        // Lossy compression adds noise to a mask, but only near its two ends.
        let textured = share(&|value, is_extremum| is_extremum && (top / 16.0..top * 15.0 / 16.0).contains(&value));
        let is_full_scale = [1.0, 100.0, 255.0, 1023.0, 2047.0, 4095.0, 16383.0, 32767.0, 65535.0].contains(&top);
        self.values.len() >= 256 && at_top < 0.9 && (textured > 0.03 || at_top < 0.02 || !is_full_scale)
    }
}

pub fn empty_warning(name: &str, empty: &[usize]) -> Option<Message> {
    let bands = Vec::from_iter(empty.iter().map(|band| (band + 1).to_string())).join(", ");
    (!empty.is_empty()).then(|| format!("{name}: these bands hold only nodata, and are left out: {bands}").into())
}

/// Which bands have shown any data so far.
pub struct BandCoverage(Vec<bool>);

impl BandCoverage {
    pub fn new(bands: usize) -> Self {
        Self(vec![false; bands])
    }

    /// Samples one more image, until all bands have shown data. `bands` lists the band of `read` that each one is,
    /// with the nodata values that apply to it.
    pub fn add(
        &mut self,
        image: Rect,
        sample_type: SampleType,
        bands: &[(usize, Vec<f64>)],
        read: impl Fn(Rect) -> Result<Pixels>,
    ) -> Result<()> {
        for window in [1, 9].into_iter().flat_map(|count| windows(image, count)) {
            if !self.0.contains(&false) {
                break;
            }
            let Pixels { samples, valid } = read(window)?;
            for (has_data, (band, nodata)) in self.0.iter_mut().zip(bands).filter(|(has_data, _)| !**has_data) {
                let mut measured = samples.band_to_f64(*band).mapv(|value| u8::from(value.is_finite()));
                let differing = nodata.iter().map(|&value| any_band_differs(&samples, [(*band, value)], sample_type));
                differing.chain([valid.clone()]).flatten().for_each(|mask| measured &= &mask);
                *has_data = measured.iter().any(|&measured| measured == 1);
            }
        }
        Ok(())
    }

    /// The bands that showed no data, provided that some band did.
    pub fn empty(&self) -> Vec<usize> {
        (0..self.0.len()).filter(|&band| !self.0[band] && self.0.contains(&true)).collect()
    }
}
