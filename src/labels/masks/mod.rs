//! Labels from rasters of codes or colours.

mod classes;
mod lossy;
mod survey;

use std::collections::BTreeMap;

use ndarray::{Array2, ArrayViewMut2, Axis, Zip, s};
use rayon::prelude::*;

use self::classes::Classes;
use self::survey::{Survey, bit};
use super::resample::Resampler;
use super::{ClassRaster, LabelOptions, Labels, LeftOut, Placed, Zero};
use crate::class::NO_CLASS;
use crate::geo::Grid;
use crate::message::{message, option};
use crate::raster::Info;
use crate::vector::image_extent;
use crate::{Engine, Rect, Result};

/// The most pixels that are read at once from a mask that is finer than its image.
const WINDOW_PIXELS: usize = 4 << 20;

/// A label raster laid on an image.
pub(super) struct Mask {
    pub raster: ClassRaster,
    survey: Survey,
    resampler: Resampler,
    /// The index of the class of each labelled value.
    indices: BTreeMap<i64, u8>,
    /// The survey's bits for the labelled values.
    labelled: u64,
    /// The survey's bit for 0, if that is unlabelled only by default.
    default_zero: Option<u64>,
}

pub(super) fn labels(
    rasters: Vec<ClassRaster>,
    images: &[&Info],
    options: &LabelOptions,
    engine: &Engine,
) -> Result<Labels> {
    let placed = rasters.iter().zip(images).enumerate();
    let resamplers =
        placed.map(|(i, (raster, image))| resampler(raster, image, options.native.get(i).unwrap_or(image)));
    let resamplers: Vec<Resampler> = resamplers.collect::<Result<_>>()?;
    let files = rasters.iter().flat_map(ClassRaster::files).cloned().collect();
    engine.observer().begin("Reading labels", rasters.iter().map(|raster| raster.info().rect().area() as u64).sum());
    let cache = engine.memory_shares().small_cache();
    let survey = |raster: ClassRaster| {
        raster.set_cache(cache / images.len().min(engine.threads()));
        let survey = Survey::of(&raster, engine)?;
        raster.set_cache(cache / images.len());
        Ok((raster, survey))
    };
    let surveyed: Vec<Result<_>> = engine.install(|| rasters.into_par_iter().map(survey).collect());
    let surveyed = surveyed.into_iter().collect::<Result<Vec<_>>>()?;
    let Classes { list, naming, zero, indices } = Classes::of(&surveyed, options.unlabelled.as_ref(), engine)?;
    if let Some((raster, _)) = surveyed.first().filter(|_| list.is_empty()) {
        return Err(raster.fault(message!(
            "every pixel is unlabelled. If that value is a class, pass {}",
            option("unlabelled").set_to("none")
        )));
    }
    let mut left_out = LeftOut::default();
    let masks = surveyed.into_iter().zip(resamplers).zip(indices).map(|(((raster, survey), resampler), indices)| {
        let values = survey.values.iter().enumerate().filter(|(_, count)| indices.contains_key(&count.value));
        let labelled = values.fold(0, |bits, (position, _)| bits | bit(position));
        let drops_zero = matches!(zero, Zero::Unlabelled(_)) && raster.legend.nodata.is_none();
        let zero_position = survey.values.iter().position(|count| drops_zero && count.value == 0);
        left_out.zero_pixels += zero_position.map_or(0, |position| survey.values[position].pixels);
        Placed::Mask(Box::new(Mask {
            raster,
            survey,
            resampler,
            indices,
            labelled,
            default_zero: zero_position.map(bit),
        }))
    });
    let images = images.iter().map(|image| image.rect()).zip(masks).collect();
    Ok(Labels { classes: list, images, files, naming, zero, left_out })
}

/// Lays a mask on an image by their georeferencing, or else pixel for pixel on the image's `native` grid.
fn resampler(raster: &ClassRaster, image: &Info, native: &Info) -> Result<Resampler> {
    raster.check_bands()?;
    let mask = raster.info();
    let placed = [mask, image].iter().all(|info| Grid::of(&info.georef).is_some());
    if !placed && mask.rect() != native.rect() {
        let (size, wanted) =
            (format!("{} x {}", mask.width, mask.height), format!("{} x {}", native.width, native.height));
        let rule = "Labels of another size need georeferencing in both files";
        return Err(raster.fault(format!("it is {size} pixels, but {} is {wanted}. {rule}", image.name)));
    }
    let found = Resampler::new(image, mask.rect(), if placed { &mask.georef } else { &native.georef });
    let found = found.map_err(|error| raster.fault(format!("cannot lay it on {}: {error}", image.name)))?;
    let resampler = found.unwrap_or_else(|| Resampler::stretched(image.rect(), mask.rect()));
    if resampler.window(image.rect()).and_then(|window| window.intersect(&mask.rect())).is_none() {
        let spans = format!("The labels span {}, and the image {}", image_extent(mask), image_extent(image));
        return Err(raster.fault(format!("it does not overlap {}. {spans}", image.name)));
    }
    Ok(resampler)
}

impl Mask {
    /// The pixels under `rect` of the image, if any of them may be labelled.
    fn labelled_window(&self, rect: Rect, zero_class: u8) -> Option<Rect> {
        let window = self.resampler.window(rect)?.intersect(&self.raster.info().rect())?;
        let zero = self.default_zero.filter(|_| zero_class != NO_CLASS);
        self.survey.holds(window, self.labelled | zero.unwrap_or(0)).then_some(window)
    }

    pub fn touches(&self, rect: Rect, zero_class: u8) -> bool {
        self.labelled_window(rect, zero_class).is_some()
    }

    /// Writes the classes of `rect` of the image to `out`, which starts as [`NO_CLASS`]. Where 0 is unlabelled only by
    /// default, it is read as `zero_class`.
    pub fn read(&self, rect: Rect, zero_class: u8, mut out: ArrayViewMut2<u8>) -> Result<()> {
        let Some(window) = self.labelled_window(rect, zero_class) else { return Ok(()) };
        if let Resampler::Shifted(rows, cols) = self.resampler {
            let part = window.within(&Rect::new(rect.top + rows, rect.left + cols, 0, 0));
            out.slice_mut(s![part.rows(), part.cols()]).assign(&self.classes(window, zero_class)?);
        } else if window.area() <= WINDOW_PIXELS || rect.area() == 1 {
            self.resampler.copy(&self.classes(window, zero_class)?, window, out, rect);
        } else {
            let (axis, height, width) = match rect.height > rect.width {
                true => (Axis(0), rect.height.div_ceil(2), rect.width),
                false => (Axis(1), rect.height, rect.width.div_ceil(2)),
            };
            let halves = out.axis_chunks_iter_mut(axis, [height, width][axis.index()]);
            rect.tiles(height, width).zip(halves).try_for_each(|(half, out)| self.read(half, zero_class, out))?;
        }
        Ok(())
    }

    /// The classes of a window of the mask's own pixels.
    fn classes(&self, window: Rect, zero_class: u8) -> Result<Array2<u8>> {
        let mut pixels = self.raster.read(window)?;
        let class = |byte| match pixels.values.get(byte) {
            Some(0) if self.default_zero.is_some() => zero_class,
            value => value.and_then(|value| self.indices.get(value)).copied().unwrap_or(NO_CLASS),
        };
        let table: [u8; 256] = std::array::from_fn(class);
        pixels.bytes.mapv_inplace(|byte| table[usize::from(byte)]);
        if let Some(valid) = &pixels.valid {
            Zip::from(&mut pixels.bytes)
                .and(valid)
                .for_each(|class, &valid| *class = if valid == 0 { NO_CLASS } else { *class });
        }
        Ok(pixels.bytes)
    }
}
