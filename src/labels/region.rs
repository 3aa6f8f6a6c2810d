//! The part of an image that a run is limited to.

use std::path::{Path, PathBuf};

use ndarray::Array2;

use crate::message::{message, option};
use crate::raster::Info;
use crate::vector::{Feature, Geometry, Layer, Outline, OutlineIndex, Shape};
use crate::{Engine, Error, Rect, Result};

/// The pixels of an image whose centres lie in a box or in any polygon of a layer.
#[derive(Debug)]
pub struct Region {
    outlines: Vec<Outline>,
    index: OutlineIndex,
    bounds: Rect,
    files: Vec<PathBuf>,
}

impl Region {
    /// Reads `xmin,ymin,xmax,ymax`, in the image's map coordinates or in its pixels if it has none, or else the path
    /// of a polygon layer. `layer` picks among several in that file.
    pub fn parse(text: &str, layer: Option<&str>, image: &Info, engine: &Engine) -> Result<Self> {
        if Layer::is_vector(Path::new(text)) {
            return Self::of_layer(&Layer::open(Path::new(text), layer)?, image, engine);
        }
        let numbers: Option<Vec<f64>> =
            text.split(',').map(|part| part.trim().parse().ok().filter(|x: &f64| x.is_finite())).collect();
        match numbers.as_deref() {
            Some(&[left, bottom, right, top]) if left < right && bottom < top => {
                let feature =
                    Feature { geometry: Some(Geometry::rectangle([left, bottom], [right, top])), ..Feature::default() };
                let layer = Layer::new(&format!("the region {text}"), image.georef.crs.clone(), &[], [feature])?;
                Self::of_layer(&layer, image, engine)
            }
            _ => Err(Error::usage(message!(
                "{}: expected xmin,ymin,xmax,ymax, least first, or a polygon layer",
                option("region").set_to(text)
            ))),
        }
    }

    /// The union of a layer's polygons.
    pub fn of_layer(layer: &Layer, image: &Info, engine: &Engine) -> Result<Self> {
        let is_polygon = |index: usize| layer.features()[index].shape() == Some(Shape::Polygon);
        let placed = layer.place(&[image], engine)?.into_iter().flat_map(|placement| placement.outlines);
        let outlines: Vec<Outline> = placed
            .filter(|(index, outline)| is_polygon(*index) && outline.pixels() > 0)
            .map(|(_, outline)| outline)
            .collect();
        let bounds = outlines.iter().map(Outline::bounds).reduce(|a, b| a.union(&b));
        let bounds = bounds.ok_or_else(|| layer.fault(format!("no polygon holds a pixel of {}", image.name)))?;
        Ok(Self { index: OutlineIndex::new(&outlines), outlines, bounds, files: layer.files().to_vec() })
    }

    /// The least rectangle of the image that holds it.
    pub fn bounds(&self) -> Rect {
        self.bounds
    }

    /// Every file that it was read from.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Whether any pixel of `rect` is in it.
    pub fn touches(&self, rect: Rect) -> bool {
        self.index.near(rect).any(|index| !self.outlines[index].spans(rect).is_empty())
    }

    /// 1 for the pixels of `rect` that are in it, and 0 for the rest. `rect` counts from the image's corner.
    pub fn mask(&self, rect: Rect) -> Array2<u8> {
        let mut mask = Array2::zeros((rect.height, rect.width));
        let spans = self.index.near(rect).flat_map(|index| self.outlines[index].spans(rect));
        spans.for_each(|span| span.cells(&mut mask, rect).fill(1));
        mask
    }
}
