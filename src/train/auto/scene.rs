//! A sample of the whole training scene, labelled or not. Thresholds, principal components, the smoothing's guide and
//! the class priors come from it, so that they do not depend on where someone happened to draw.

use ndarray::{Array2, Array3, ArrayView2, Axis, s};

use super::patches::pieces;
use super::tuning::SCENE_SITES;
use crate::compute::Channel;
use crate::raster::{Pixels, Samples};
use crate::texture::Histogram;
use crate::train::{TrainingSet, hash};
use crate::{Engine, Rect, Result};

/// The side of the squares that are read, and the most of them: 3 megapixels.
const SQUARE: usize = 128;
const SQUARES: usize = 192;
/// The most pixels, and the most band values, that are sampled.
const PIXELS: usize = 4 * SCENE_SITES;
const VALUES: usize = 1 << 19;
/// This many times as many places are tried, since some are nodata.
const OVERDRAW: usize = 4;
/// The distance in pixels at which the usual difference between neighbours is measured.
const GAP: usize = 8;

/// A square of an image, with the rows and columns in the image of some valid pixels in it.
#[derive(Clone)]
pub struct Square {
    pub image: usize,
    pub rect: Rect,
    pub places: Vec<(isize, isize)>,
}

/// Places that are spread evenly over the valid pixels. They do not depend on the seed.
#[derive(Clone)]
pub struct SceneSample {
    pub squares: Vec<Square>,
    /// About the number of valid pixels in all the images.
    pub valid_pixels: f64,
    /// Whether the places were found with the labels' help, so that other labels would give others.
    pub follows_labels: bool,
}

/// Band values at a scene's places. Each array is places by bands.
pub struct BandValues {
    pub values: Array2<f64>,
    /// The sum of the eight neighbours' differences from the pixel.
    pub contrasts: Array2<f64>,
    /// The difference between two cells of 2 x 2 pixels that lie [`GAP`] pixels apart.
    pub gaps: Array2<f64>,
}

impl SceneSample {
    pub fn sample(engine: &Engine, set: &TrainingSet) -> Result<Self> {
        let grid = |image: usize| [set.info(image).height, set.info(image).width].map(|side| side.div_ceil(SQUARE));
        let total: usize = (0..set.images.len()).map(|image| grid(image).iter().product::<usize>()).sum();
        let (mut squares, mut before) = (Vec::new(), 0);
        // One square from each of equal stretches of the rows of squares, at a place that the golden ratio varies.
        let stretch = (total as f64 / SQUARES as f64).max(1.0);
        let pick = |index: usize| ((index as f64 + (index as f64 * 0.618_034).fract()) * stretch) as usize;
        let mut picks = (0..total.min(SQUARES)).map(pick).peekable();
        for image in 0..set.images.len() {
            let [rows, cols] = grid(image);
            while let Some(index) = picks.next_if(|&index| index < before + rows * cols).map(|index| index - before) {
                let rect =
                    Rect::new((index / cols * SQUARE) as isize, (index % cols * SQUARE) as isize, SQUARE, SQUARE);
                squares.extend(rect.intersect(&set.info(image).rect()).map(|rect| (image, rect)));
            }
            before += rows * cols;
        }
        squares.dedup();
        let wanted = PIXELS.min(VALUES / set.input.bands);
        let mut squares = draw(engine, set, &squares, OVERDRAW * wanted)?;
        let all: usize = (0..set.images.len()).map(|image| set.info(image).rect().area()).sum();
        let valid_pixels = all as f64 * count(&squares) as f64 / (OVERDRAW * wanted) as f64;
        let follows_labels = count(&squares) < wanted / 8;
        if follows_labels {
            // The images are nearly all nodata, but the labels show where some valid pixels are.
            let blocks = set.blocks.iter().step_by(set.blocks.len().div_ceil(SQUARES));
            squares = draw(engine, set, &Vec::from_iter(blocks.map(|block| (block.image, block.bounds))), wanted)?;
        }
        Ok(Self { squares: thinned(&squares, wanted), valid_pixels, follows_labels })
    }

    /// The squares with about [`SCENE_SITES`] of their places.
    pub fn sites(&self) -> Vec<Square> {
        thinned(&self.squares, SCENE_SITES)
    }

    /// The values at its places, after `convert` has turned the pixels of an image into `bands` bands.
    pub fn band_values(
        &self,
        engine: &Engine,
        set: &TrainingSet,
        bands: usize,
        convert: impl Fn(usize, Pixels) -> Result<Pixels> + Sync,
    ) -> Result<BandValues> {
        let rows = set.visit(
            engine,
            "Sampling the scene",
            &self.squares,
            |square| square.image,
            |square| {
                let rect = square.rect.grown(GAP + 1);
                let Pixels { samples, valid } = convert(square.image, set.images[square.image].read(rect)?)?;
                let places = square.places.iter().map(|(row, col)| (row.abs_diff(rect.top), col.abs_diff(rect.left)));
                Ok(match &samples {
                    Samples::U8(samples) => measure(samples, valid.as_ref(), places),
                    Samples::U16(samples) => measure(samples, valid.as_ref(), places),
                    Samples::F32(samples) => measure(samples, valid.as_ref(), places),
                    Samples::F64(samples) => measure(samples, valid.as_ref(), places),
                })
            },
        )?;
        let rows = rows.concat();
        let all = Array3::from_shape_vec((rows.len() / (3 * bands), bands, 3), rows).expect("rows are whole");
        let [values, contrasts, gaps] = [0, 1, 2].map(|part| all.slice(s![.., .., part]).to_owned());
        Ok(BandValues { values, contrasts, gaps })
    }
}

/// The valid ones among about `count` random places in some rectangles, which are cut into pieces that fit in memory.
fn draw(engine: &Engine, set: &TrainingSet, rects: &[(usize, Rect)], count: usize) -> Result<Vec<Square>> {
    let density = count as f64 / rects.iter().map(|(_, rect)| rect.area()).sum::<usize>() as f64;
    let cut = |&(image, rect): &(usize, Rect)| pieces(set, rect, 2 * GAP, 0).map(move |piece| (image, piece));
    set.visit(
        engine,
        "Sampling the scene",
        &Vec::from_iter(rects.iter().flat_map(cut)),
        |task| task.0,
        |&(image, rect)| {
            let valid = set.images[image].read(rect)?.valid;
            let mut random = fastrand::Rng::with_seed(hash([image as u64, rect.top as u64, rect.left as u64, 0]));
            let draws = (rect.area() as f64 * density + random.f64()) as usize;
            let places = (0..draws).map(|_| (random.usize(..rect.height), random.usize(..rect.width)));
            let places = places.filter(|&at| valid.as_ref().is_none_or(|valid| valid[at] != 0));
            let places = places.map(|(row, col)| (rect.top + row as isize, rect.left + col as isize)).collect();
            Ok(Square { image, rect, places })
        },
    )
}

fn count(squares: &[Square]) -> usize {
    squares.iter().map(|square| square.places.len()).sum()
}

/// An even share of the places, of which there are then at most `most`.
fn thinned(squares: &[Square], most: usize) -> Vec<Square> {
    let (total, mut seen) = (count(squares), 0);
    let mut is_kept = || {
        seen += 1;
        seen * most / total > (seen - 1) * most / total
    };
    let thinned = squares
        .iter()
        .map(|square| Square { places: square.places.iter().copied().filter(|_| is_kept()).collect(), ..*square });
    thinned.filter(|square| !square.places.is_empty()).collect()
}

/// The value, the contrast and the gap of each band at each place. An invalid neighbour counts as the pixel itself.
fn measure<T: Copy + Into<f64>>(
    samples: &Array3<T>,
    valid: Option<&Array2<u8>>,
    places: impl Iterator<Item = (usize, usize)>,
) -> Vec<f64> {
    let mut rows = Vec::new();
    for (index, (row, col)) in places.enumerate() {
        let far = if index % 2 == 0 { (row + GAP, col) } else { (row, col + GAP) };
        for band in samples.outer_iter() {
            let own: f64 = band[(row, col)].into();
            let sum = |(top, left): (usize, usize), side: usize| -> f64 {
                let square = (0..side * side).map(|at| (top + at / side, left + at % side));
                square.filter(|&at| valid.is_none_or(|valid| valid[at] != 0)).map(|at| band[at].into() - own).sum()
            };
            rows.extend([own, sum((row - 1, col - 1), 3), (sum(far, 2) - sum((row, col), 2)) / 4.0]);
        }
    }
    rows
}

impl BandValues {
    /// Whether the bands ever differ. A grey picture is often saved as three equal ones.
    pub fn has_colour(&self) -> bool {
        self.values.rows().into_iter().any(|pixel| pixel.iter().any(|&value| value != pixel[0]))
    }

    /// A channel's value at each place.
    pub fn channel(&self, channel: &Channel) -> Vec<f64> {
        mixed(self.values.view(), channel, channel.offset).map(f64::floor).collect()
    }

    /// The size of a channel's contrast at each place.
    pub fn contrast(&self, channel: &Channel) -> Vec<f64> {
        mixed(self.contrasts.view(), channel, 0).map(|sum| sum.abs().round()).collect()
    }

    /// Each band's range, without outliers and fill values.
    pub fn usual_ranges(&self) -> Vec<[f64; 2]> {
        self.values.axis_iter(Axis(1)).map(|band| Histogram::of(band.iter().copied()).usual_range()).collect()
    }
}

fn mixed<'a>(rows: ArrayView2<'a, f64>, channel: &'a Channel, offset: i32) -> impl Iterator<Item = f64> + 'a {
    (0..rows.nrows()).map(move |row| {
        let sum: f64 = channel.weights.iter().map(|&(band, weight)| f64::from(weight) * rows[(row, band)]).sum();
        (sum + f64::from(offset)) / f64::from(channel.divisor)
    })
}
