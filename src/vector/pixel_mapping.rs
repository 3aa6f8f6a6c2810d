//! Between a layer's coordinates and an image's pixels, in both directions, for drawing on the image.

use super::Layer;
use super::place::bare_grid;
use crate::geo::{Georef, Grid, Point, Reprojection, ToPixels};
use crate::raster::Info;
use crate::{Engine, Rect, Result};

/// Maps points as [`Layer::place`] does, and back.
pub(crate) struct PixelMapping {
    /// The image's pixels.
    pub image: Rect,
    to_pixels: ToPixels,
    grid: Grid,
    to_layer: Reprojection,
}

impl Layer {
    /// The mapping for each image. It fails if the layer's coordinates cannot be related to the images'.
    /// The layer takes on the system that its coordinates were found or assumed to be in.
    pub(crate) fn pixel_mappings(&mut self, images: &[&Info], engine: &Engine) -> Result<Vec<PixelMapping>> {
        match self.place(images, engine) {
            Ok(placements) => self.adopt_crs(&placements[0]),
            // Where both state their systems, the features may simply lie on other images.
            Err(_) if self.crs.is_some() && images.iter().all(|image| image.georef.crs.is_some()) => {}
            Err(_) if self.envelope().is_none() => {}
            Err(error) => return Err(error),
        }
        let mapping = |image: &&Info| {
            // A layer with no feature yet gets the negative rows that QGIS would give it.
            let bare = bare_grid(self.envelope().unwrap_or([[0.0, -1.0]; 2]));
            let bare = Grid::of(&Georef { transform: Some(bare), ..Georef::default() });
            let grid = Grid::of(&image.georef).or(bare).expect("a bare grid has an inverse");
            let (own, target) = (self.crs.as_ref(), image.georef.crs.as_ref());
            let to_pixels = ToPixels::on_grid(Reprojection::between(own, target)?, &grid, target, image.rect());
            Ok(PixelMapping { image: image.rect(), to_pixels, grid, to_layer: Reprojection::between(target, own)? })
        };
        images.iter().map(mapping).collect()
    }
}

impl PixelMapping {
    /// The column and row of a point of the layer. `None` where a projection does not reach.
    pub fn to_pixel(&self, point: Point) -> Option<Point> {
        self.to_pixels.apply(point)
    }

    /// The point of the layer at a column and row.
    pub fn to_layer(&self, pixel: Point) -> Option<Point> {
        self.to_layer.apply(self.grid.to_map(pixel))
    }
}
