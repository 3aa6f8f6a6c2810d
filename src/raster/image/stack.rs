//! Files as the bands of one image, on the first file's grid.

use ndarray::{Array2, Axis};

use super::band_names::band_names;
use super::dataset::Rules;
use super::pieces::widest_block;
use crate::geo::Affine;
use crate::raster::averaged::Averaged;
use crate::raster::sample::with_array;
use crate::raster::source::{Info, Pixels, Samples, Source, check_size};
use crate::{Error, Rect, Result};

/// A pixel is valid only where it is in every file. The samples have a type that holds those of all the files.
pub struct Stack {
    info: Info,
    layers: Vec<Layer>,
    /// For nodata that no file declares, which applies to all the bands together.
    pub rules: Rules,
}

/// One file, resampled to the stack's grid by nearest neighbour.
struct Layer {
    image: Box<dyn Source>,
    /// From the stack's columns and rows to the file's. It has no rotation.
    to_own: Affine,
}

impl Stack {
    pub fn new(images: Vec<Box<dyn Source>>) -> Result<Self> {
        let mut info = images[0].info().clone();
        info.georef.crs = images.iter().find_map(|image| image.info().georef.crs.clone());
        let layers = images.into_iter().map(|image| Layer::new(image, &info)).collect::<Result<Vec<_>>>()?;
        let infos = || layers.iter().map(|layer| layer.image.info());
        info.band_metadata = infos().flat_map(|info| info.band_metadata.clone()).collect();
        let names = band_names(&Vec::from_iter(infos()));
        for (band, name) in info.band_metadata.iter_mut().zip(names) {
            band.name = name;
        }
        info.sample_type = infos().fold(info.sample_type, |common, info| common.holding(info.sample_type));
        (info.bands, info.block) = (info.band_metadata.len(), widest_block(infos()));
        info.name = format!("{} and {} more", info.name, layers.len() - 1);
        check_size(info.height, info.width, info.bands).map_err(|cause| Error::in_file(&info.name, cause))?;
        let empty = info.empty_bands();
        Ok(Self { info, layers, rules: Rules { empty, ..Rules::default() } })
    }
}

impl Layer {
    fn new(image: Box<dyn Source>, first: &Info) -> Result<Self> {
        let own = image.info();
        let refuse =
            |cause: &str| Err(Error::in_file(&own.name, format!("cannot be stacked on {}: {cause}", first.name)));
        let warp = |cause: &str| refuse(&format!("{cause}; bring it to that grid first with gdalwarp"));
        let (Some(to_map), Some(to_pixels)) =
            (first.georef.transform, own.georef.transform.and_then(|grid| grid.inverse()))
        else {
            if own.rect() != first.rect() {
                return refuse("their sizes differ, and they are not both georeferenced");
            }
            return Ok(Self { image, to_own: Affine::IDENTITY });
        };
        if own.georef.crs.as_ref().zip(first.georef.crs.as_ref()).is_some_and(|(own, first)| !own.same_as(first)) {
            return warp("their projections differ");
        }
        let place = |column: usize, row: usize| {
            let (x, y) = to_map.apply(column as f64, row as f64);
            to_pixels.apply(x, y)
        };
        let (corner, right, bottom) = (place(0, 0), place(first.width, 0), place(0, first.height));
        if (right.1 - corner.1).abs().max((bottom.0 - corner.0).abs()) > 0.05 {
            return warp("their grids are turned differently");
        }
        let overlaps = |from: f64, to: f64, length: usize| from.max(to) > 0.0 && from.min(to) < length as f64;
        if !overlaps(corner.0, right.0, own.width) || !overlaps(corner.1, bottom.1, own.height) {
            return refuse("they do not overlap");
        }
        let (across, down) = ((right.0 - corner.0) / first.width as f64, (bottom.1 - corner.1) / first.height as f64);
        // A finer file is averaged down first, since picking single pixels from it would alias its texture.
        let [columns, rows] = [across, down].map(|step| if step.abs() > 1.01 { step.abs() } else { 1.0 });
        let to_own = Affine([corner.0 / columns, across / columns, 0.0, corner.1 / rows, 0.0, down / rows]);
        let image = if columns * rows > 1.0 { Box::new(Averaged::new(image, rows, columns)?) } else { image };
        Ok(Self { image, to_own })
    }

    fn read(&self, rect: Rect) -> Result<Pixels> {
        let [left, across, _, top, _, down] = self.to_own.0;
        let (top, height, rows) = nearest(rect.top..rect.bottom(), top, down);
        let (left, width, columns) = nearest(rect.left..rect.right(), left, across);
        let mut pixels = self.image.read(Rect::new(top, left, height, width))?;
        if !rows.iter().copied().eq(0..height) || !columns.iter().copied().eq(0..width) {
            with_array!(&mut pixels.samples, array => {
                *array = array.select(Axis(1), &rows).select(Axis(2), &columns).as_standard_layout().into_owned();
            });
            let pick = |valid: Array2<u8>| {
                Array2::from_shape_fn((rect.height, rect.width), |(row, column)| valid[[rows[row], columns[column]]])
            };
            pixels.valid = pixels.valid.map(pick);
        }
        Ok(pixels)
    }
}

/// The file's pixels under the centres of some of the stack's, along one axis: the first, how many they span, and each
/// one counted from the first.
fn nearest(pixels: std::ops::Range<isize>, origin: f64, step: f64) -> (isize, usize, Vec<usize>) {
    let own = Vec::from_iter(pixels.map(|pixel| (origin + (pixel as f64 + 0.5) * step).floor() as isize));
    let first = own.iter().copied().min().unwrap_or(0);
    let own = Vec::from_iter(own.iter().map(|pixel| pixel.abs_diff(first)));
    (first, own.iter().max().map_or(0, |last| last + 1), own)
}

impl Source for Stack {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&self, rect: Rect) -> Result<Pixels> {
        let (mut bands, mut masks) = (Vec::new(), Vec::new());
        for layer in &self.layers {
            let Pixels { samples, valid } = layer.read(rect)?;
            bands.push(samples.converted(self.info.sample_type));
            masks.push(valid);
        }
        let mut pixels = Pixels::bounded(Samples::concatenate(bands), rect, self.info.rect());
        masks.into_iter().for_each(|mask| pixels.keep(mask));
        self.rules.drop_undeclared(&mut pixels, self.info.sample_type);
        Ok(pixels)
    }

    fn least_cache(&self, rows: usize) -> usize {
        self.layers.iter().map(|layer| layer.image.least_cache(rows)).sum()
    }
}
