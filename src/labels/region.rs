//! The part of an image that a run is limited to.

use std::path::{Path, PathBuf};

use ndarray::Array2;

use crate::geo::{Affine, ToPixels};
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
        Ok(Self::parse_each(text, layer, &[image], engine)?.remove(0))
    }

    /// As [`parse`](Self::parse), with a region for each image, some of which may be empty. A box is in the first
    /// image's coordinates.
    pub(crate) fn parse_each(text: &str, layer: Option<&str>, images: &[&Info], engine: &Engine) -> Result<Vec<Self>> {
        if Layer::is_vector(Path::new(text)) {
            return Self::on_each(&Layer::open(Path::new(text), layer)?, images, engine);
        }
        let numbers: Option<Vec<f64>> =
            text.split(',').map(|part| part.trim().parse().ok().filter(|x: &f64| x.is_finite())).collect();
        match numbers.as_deref() {
            Some(&[left, bottom, right, top]) if left < right && bottom < top => {
                let feature =
                    Feature { geometry: Some(Geometry::rectangle([left, bottom], [right, top])), ..Feature::default() };
                let layer = Layer::new(&format!("the region {text}"), images[0].georef.crs.clone(), &[], [feature])?;
                Self::on_each(&layer, images, engine)
            }
            _ => Err(Error::usage(message!(
                "{}: expected xmin,ymin,xmax,ymax, least first, or a polygon layer",
                option("region").set_to(text)
            ))),
        }
    }

    /// The union of a layer's polygons.
    pub fn of_layer(layer: &Layer, image: &Info, engine: &Engine) -> Result<Self> {
        Ok(Self::on_each(layer, &[image], engine)?.remove(0))
    }

    fn on_each(layer: &Layer, images: &[&Info], engine: &Engine) -> Result<Vec<Self>> {
        let polygon = |(index, outline): (usize, Outline)| {
            (layer.features()[index].shape() == Some(Shape::Polygon)).then_some(outline)
        };
        let placements = layer.place(images, engine)?.into_iter();
        let regions = Vec::from_iter(
            placements.map(|own| Self::new(own.outlines.into_iter().filter_map(polygon), layer.files())),
        );
        if regions.iter().all(|region| region.outlines.is_empty()) {
            let target = if let [image] = images { &image.name } else { "any image" };
            return Err(layer.fault(format!("no polygon holds a pixel of {target}")));
        }
        Ok(regions)
    }

    /// The union of some rectangles, on an image that covers `image`.
    pub(crate) fn of_rects(rects: &[Rect], image: Rect) -> Self {
        let outline = |rect: &Rect| {
            let [low, high] =
                [[rect.left, rect.top], [rect.right(), rect.bottom()]].map(|corner| corner.map(|at| at as f64));
            Outline::new(&Geometry::rectangle(low, high), &ToPixels::affine(Affine::IDENTITY), image)
        };
        Self::new(rects.iter().filter_map(outline), &[])
    }

    fn new(outlines: impl Iterator<Item = Outline>, files: &[PathBuf]) -> Self {
        let outlines = Vec::from_iter(outlines.filter(|outline| outline.pixels() > 0));
        let bounds = outlines.iter().map(Outline::bounds).reduce(|a, b| a.union(&b)).unwrap_or_default();
        Self { index: OutlineIndex::new(&outlines), outlines, bounds, files: files.to_vec() }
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
