//! A texture's levels and features on parts of an image, as training and stands need them.

use ndarray::Array2;

use super::Preprocessor;
use super::{Grey, HistogramAccumulator};
use crate::compute::cpu::{Cpu, glcm};
use crate::raster::{Info, Source};
use crate::texture::Texture;
use crate::{Rect, Result};

/// The most bytes of samples that are read at a time, without their halo.
const PIECE_BYTES: usize = 4 << 20;

/// The rows and columns of `image` that are read at a time. An image of many bands gets smaller pieces.
pub fn piece_size(image: &Info) -> (usize, usize) {
    let pixels = (PIECE_BYTES / image.pixel_bytes()).max(1);
    let rows = (1 << pixels.isqrt().ilog2()).min(256);
    (rows, (pixels / rows / rows * rows).min(1024))
}

/// `texture` with the levels of one shape. `mask` gives 1 for the shape's pixels in a rectangle of `bounds`.
pub fn fitted_within(
    texture: &Texture,
    image: &dyn Source,
    bounds: Rect,
    mask: impl Fn(Rect) -> Result<Array2<u8>>,
) -> Result<Texture> {
    let (grey, mut accumulator) =
        (Grey::of(image.info(), texture.band)?, HistogramAccumulator::new(image.info().sample_type));
    let (rows, columns) = piece_size(image.info());
    for rect in bounds.tiles(rows, columns) {
        let mask = mask(rect)?;
        if mask.iter().any(|&inside| inside != 0) {
            accumulator.add(&grey, &image.read(rect)?, Some(mask.view()), (rect.top, rect.left));
        }
    }
    Ok(texture.fitted(&accumulator.histogram()))
}

/// The grid cell that a pixel lies in. The pixels of one cell are read together.
pub fn neighbourhood(image: &Info, (row, col): (isize, isize)) -> (isize, isize) {
    let (rows, columns) = piece_size(image);
    (row / rows as isize, col / columns as isize)
}

/// The features at some pixels of one [`neighbourhood`], as pixels by features. A row is NaN where its pixel is
/// invalid, and so are the features of a matrix with no pair.
pub fn features_at(texture: &Texture, image: &dyn Source, pixels: &[(isize, isize)]) -> Result<Array2<f32>> {
    let (preprocessor, glcm) = Preprocessor::for_texture(texture, image.info())?;
    let hull = pixels.iter().map(|&(row, col)| Rect::new(row, col, 1, 1)).reduce(|a, b| a.union(&b));
    let rect = hull.unwrap_or_default().grown(glcm.reach());
    let places = Vec::from_iter(pixels.iter().map(|(row, col)| (row.abs_diff(rect.top), col.abs_diff(rect.left))));
    Ok(glcm::features_at(
        Cpu::best().instruction_set(),
        &glcm,
        &preprocessor.tile(image.read(rect)?, glcm.reach())?,
        &places,
    ))
}

/// The rows of `features` whose pixel is valid and has a pair.
pub fn measured_rows(features: &Array2<f32>) -> Vec<usize> {
    (0..features.nrows()).filter(|&row| features.row(row).iter().any(|value| !value.is_nan())).collect()
}

/// Mean imputation: puts each feature's mean in place of NaN.
pub fn fill_gaps(features: &mut Array2<f32>, means: &[f32]) {
    features.zip_mut_with(&ndarray::aview1(means), |value, &mean| *value = if value.is_nan() { mean } else { *value });
}
