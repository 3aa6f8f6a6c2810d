//! Runs the model on a sample of the images, and sums up its output at sites on a regular grid.

use ndarray::{Array1, Array2, Axis, s};

use super::squares::{Square, spread, stratified};
use crate::class::NO_CLASS;
use crate::compute::cpu::{Cpu, histogram_terms};
use crate::compute::{ALIGNMENT, Classify};
use crate::labels::Labels;
use crate::model::Features;
use crate::preprocess::sampling::fill_gaps;
use crate::segment::{Layers, Map, Segmentation};
use crate::streaming::{TASK_BYTES, visit};
use crate::{Engine, Model, Rect, Result};

/// Images of up to this many pixels are read whole, in tiles of at most this side.
const WHOLE_PIXELS: usize = 4 << 20;
const TILE: usize = 512;
/// Larger ones are sampled in this many squares of this side.
const SQUARES: usize = 144;
const SQUARE: usize = 128;
/// Where most squares fall on nodata, a second sample takes up to this many times as many.
const OVERDRAW: usize = 32;
/// They also get up to this many squares on labelled shapes, which the even sample would mostly miss.
const LABELLED_SQUARES: usize = 64;
/// About the most sites, and the least distance between them in pixels.
const SITES: usize = 4096;
const LEAST_STEP: usize = 4;
/// The most features that are kept for each site. Of more, an even share is kept.
const FEATURES: usize = 512;

/// A small block of pixels with a valid one in its middle.
pub struct Site {
    pub image: usize,
    /// The middle pixel, on the model's grid.
    pub row: usize,
    pub col: usize,
    /// Each class's mean probability over the block.
    pub probabilities: Array1<f32>,
    /// The mean over the block of 1 minus the margin between a pixel's two likeliest classes.
    pub doubt: f32,
    /// The probability that it is unlike every training example.
    pub novelty: f32,
    /// Whether the block holds a label.
    pub is_labelled: bool,
    /// The share of the block that is valid.
    pub valid_share: f32,
    /// What the ground looks like to the model.
    pub features: Vec<f32>,
}

/// Sites that are spread evenly over the valid ground, and on a large image some more that are labelled.
pub struct Sample {
    pub sites: Vec<Site>,
    /// About the number of valid pixels in all the images.
    pub valid_pixels: f64,
}

/// Measures the sites of all the images, or of a sample if they are large.
pub fn sample(engine: &Engine, model: &Model, maps: &[Segmentation], labels: Option<&Labels>) -> Result<Sample> {
    let images = Vec::from_iter(maps.iter().map(Segmentation::image));
    let rects = Vec::from_iter(maps.iter().map(Segmentation::area));
    let pixels: usize = rects.iter().map(Rect::area).sum();
    let area = |squares: &[Square]| squares.iter().map(|square| square.rect.area()).sum::<usize>() as f64;
    let valid_pixels = |squares: &[Square]| {
        let count = |&Square { image, rect }: &Square| {
            let valid = images[image].read(rect)?.valid;
            Ok(valid.map_or(rect.area(), |valid| valid.iter().filter(|&&valid| valid != 0).count()))
        };
        visit(engine, &images, "Finding valid ground", squares, |square| square.image, count)
    };

    // Samples are held twice, and probabilities both for each cell and for each pixel.
    let pixel_bytes = 2 * maps[0].grid().pixel_bytes() + 16 * model.classes().len() + 32;
    let affordable = (TASK_BYTES / pixel_bytes).isqrt().saturating_sub(2 * maps[0].reach()?);
    let (side, count) = if pixels <= WHOLE_PIXELS { (TILE, WHOLE_PIXELS) } else { (SQUARE, SQUARES) };
    let side = side.min(affordable).max(4 * ALIGNMENT) / ALIGNMENT * ALIGNMENT;
    let on_ground = |count: usize| -> Result<_> {
        let squares = spread(&rects, side, count);
        let valid = valid_pixels(&squares)?;
        let valid_share = valid.iter().sum::<usize>() as f64 / area(&squares);
        let is_all = squares.len() < count;
        Ok((Vec::from_iter(squares.into_iter().zip(valid).filter(|(_, valid)| *valid > 0)), valid_share, is_all))
    };
    let (squares, valid_share, _) = match on_ground(count)? {
        (squares, _, false) if squares.len() < count / 2 => {
            on_ground((count * count / 2 / squares.len().max(1)).clamp(2 * count, OVERDRAW * count))?
        }
        found => found,
    };
    let (squares, valid): (Vec<_>, Vec<_>) = stratified(squares.len(), count).map(|index| squares[index]).unzip();
    let (sampled, valid_pixels) = (valid.iter().sum::<usize>(), pixels as f64 * valid_share);

    let step = (sampled / SITES).isqrt().max(LEAST_STEP);
    let measure = |&square: &Square| measure(model, &maps[square.image], labels, square, step);
    let sites = visit(engine, &images, "Measuring doubt", &squares, |square| square.image, measure)?;
    let on_shapes = labels.filter(|_| pixels > WHOLE_PIXELS).map_or(Vec::new(), |it| on_shapes(it, &rects, side));
    let labelled = visit(engine, &images, "Measuring the labels", &on_shapes, |square| square.image, measure)?;
    let labelled = labelled.into_iter().flatten().filter(|site| site.is_labelled);
    Ok(Sample { sites: sites.into_iter().flatten().chain(labelled).collect(), valid_pixels })
}

/// Squares of this `side` around the middles of some of a vector layer's shapes.
fn on_shapes(labels: &Labels, images: &[Rect], side: usize) -> Vec<Square> {
    let of_image = |image: usize| labels.objects(image).iter().map(move |object| (image, object.bounds));
    let shapes = Vec::from_iter((0..images.len()).flat_map(of_image));
    let around = |(image, bounds): (usize, Rect)| {
        Some(Square { image, rect: bounds.middle_square(side, ALIGNMENT).intersect(&images[image])? })
    };
    stratified(shapes.len(), LABELLED_SQUARES).filter_map(|index| around(shapes[index])).collect()
}

/// The sites of one square, which lie about `step` pixels apart.
fn measure(
    model: &Model,
    segmentation: &Segmentation,
    labels: Option<&Labels>,
    Square { image, rect }: Square,
    step: usize,
) -> Result<Vec<Site>> {
    let map = segmentation.predictor(Layers { probabilities: true, ..Layers::default() })?.predict_tile(rect)?;
    let labels = labels.map(|labels| labels.read(image, rect)).transpose()?;
    let [height, width] = [rect.height, rect.width].map(|side| side.div_ceil((side / step).max(1)));
    let mut sites = Vec::new();
    for block in Rect::of_size(rect.height, rect.width).tiles(height, width) {
        let (row, col) = (block.rows().start + block.height / 2, block.cols().start + block.width / 2);
        if map.classes[(row, col)] == NO_CLASS {
            continue;
        }
        let part = s![block.rows(), block.cols()];
        let (probabilities, doubt, valid_share) = means(&map, block);
        sites.push(Site {
            image,
            row: rect.rows().start + row,
            col: rect.cols().start + col,
            features: probabilities.to_vec(),
            probabilities,
            doubt,
            novelty: 0.0,
            is_labelled: labels.iter().flat_map(|labels| labels.classes.slice(part)).any(|&class| class != NO_CLASS),
            valid_share,
        });
    }
    describe(model, segmentation, rect, &mut sites)?;
    Ok(sites)
}

/// The mean probabilities and the mean doubt of a block's valid pixels, and their share of the block.
fn means(map: &Map, block: Rect) -> (Array1<f32>, f32, f32) {
    let all = map.probabilities.as_ref().expect("probabilities were asked for");
    let planes = all.slice(s![.., block.rows(), block.cols()]);
    // The two highest probabilities of each pixel. `max` passes over NaN, so those of an invalid pixel stay 0.
    let mut leaders = Array2::from_elem((block.height, block.width), [0.0_f32; 2]);
    let sums = Array1::from_iter(planes.outer_iter().map(|plane| {
        let mut sum = 0.0;
        leaders.zip_mut_with(&plane, |[first, second], &probability| {
            let probability = probability.max(0.0);
            (*first, *second) = (first.max(probability), second.max(first.min(probability)));
            sum += probability;
        });
        sum
    }));
    let valid = map.classes.slice(s![block.rows(), block.cols()]).iter().filter(|&&class| class != NO_CLASS).count();
    let margin = leaders.iter().map(|[first, second]| first - second).sum::<f32>() / valid as f32;
    (sums / valid as f32, 1.0 - margin, valid as f32 / block.area() as f32)
}

/// Gives the sites of `rect` their novelty and the default model's features of the widest window. Under other models
/// the sites keep their probabilities as features.
fn describe(model: &Model, segmentation: &Segmentation, rect: Rect, sites: &mut [Site]) -> Result<()> {
    let (Features::FeatureSpec(spec), false) = (model.features(), sites.is_empty()) else { return Ok(()) };
    let (terms, rect) = (spec.widest().histogram_terms(), rect.aligned(ALIGNMENT));
    let pixels = segmentation.image().read(rect.grown(terms.reach()))?;
    let tile = spec.preprocessor(segmentation.grid())?.tile(pixels, terms.reach())?;
    let cell = |site: &Site| ((site.row - rect.rows().start) / spec.cell, (site.col - rect.cols().start) / spec.cell);
    let instruction_set = Cpu::best().instruction_set();
    let mut features = histogram_terms::sample(instruction_set, &terms, &tile, &Vec::from_iter(sites.iter().map(cell)));
    fill_gaps(&mut features, &model.means()[model.means().len() - terms.features..]);
    let mut novelty = vec![0.0; 2 * sites.len()];
    if let Some(detector) = model.novelty_detector() {
        detector.predict_probabilities(instruction_set, features.view(), &mut vec![0; sites.len()], &mut novelty);
    }
    for ((site, features), novelty) in sites.iter_mut().zip(features.axis_iter(Axis(0))).zip(novelty.chunks(2)) {
        // The features are histograms, and the distance between their square roots is the Hellinger distance.
        site.features = features.iter().step_by(terms.features.div_ceil(FEATURES)).map(|share| share.sqrt()).collect();
        site.novelty = novelty[1];
    }
    Ok(())
}
