//! Laying a layer on an image.

use rayon::prelude::*;

use super::{Feature, Layer, Outline};
use crate::geo::{Affine, Crs, Grid, Point, ToPixels};
use crate::raster::Info;
use crate::{Engine, Error, Result};

/// A layer's features on one image.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    /// Each feature that reaches the image, with its index in the layer, in order.
    pub outlines: Vec<(usize, Outline)>,
    /// The system that the layer's coordinates were taken to be in: its own, or else the one assumed.
    pub crs: Option<Crs>,
    /// What had to be assumed.
    assumption: Option<&'static str>,
}

impl Layer {
    /// Lays the features on each image, and fails if none reaches any. On an image with no place on the ground,
    /// coordinates are columns and rows.
    pub fn place(&self, images: &[&Info], engine: &Engine) -> Result<Vec<Placement>> {
        let placed: Vec<_> =
            engine.install(|| images.iter().map(|image| self.place_on(image)).collect::<Result<_>>())?;
        if let Some(image) = images.first().filter(|_| placed.iter().all(|on| on.outlines.is_empty())) {
            return Err(self.fault(self.no_overlap(image, images.len())));
        }
        let assumption = placed.iter().find_map(|on| on.assumption.filter(|_| !on.outlines.is_empty()));
        for warning in self.warnings.iter().map(String::as_str).chain(assumption) {
            engine.warn(format!("{}: {warning}", self.name));
        }
        Ok(placed)
    }

    pub(crate) fn fault(&self, cause: impl Into<crate::Message>) -> Error {
        Error::in_file(&self.name, cause)
    }

    fn place_on(&self, image: &Info) -> Result<Placement> {
        let Some(to_pixels) = self.route(self.crs.as_ref(), image)? else { return self.place_by_pixels(image) };
        let assumption = match (&self.crs, &image.georef.crs) {
            (None, Some(_)) => Some("it states no projection, so the image's is assumed"),
            (Some(crs), None) if *crs != Crs::WGS84 => {
                Some("the image states no projection, so this layer's is assumed")
            }
            _ => None,
        };
        let outlines = self.outlines(&to_pixels, image);
        if outlines.is_empty()
            && self.crs.is_none()
            && self.fits_degrees()
            && let Ok(Some(to_pixels)) = self.route(Some(&Crs::WGS84), image)
        {
            let assumption = Some("it states no projection, so WGS 84 longitude and latitude are assumed");
            return Ok(Placement { outlines: self.outlines(&to_pixels, image), crs: Some(Crs::WGS84), assumption });
        }
        Ok(Placement { outlines, crs: self.crs.clone().or_else(|| image.georef.crs.clone()), assumption })
    }

    fn route(&self, crs: Option<&Crs>, image: &Info) -> Result<Option<ToPixels>> {
        ToPixels::new(crs, &image.georef, image.rect())
            .map_err(|error| self.fault(format!("cannot lay it on {}: {error}", image.name)))
    }

    fn place_by_pixels(&self, image: &Info) -> Result<Placement> {
        let [[left, bottom], [right, top]] = self.envelope().unwrap_or_default();
        // Read as pixels, a site in degrees would shrink to a speck.
        if self.crs.is_some() && self.features.len() > 1 && (right - left).max(top - bottom) < 1.0 {
            return Err(self.fault(format!("it is in map coordinates, but {} has no georeferencing", image.name)));
        }
        // QGIS shows such an image below the x axis.
        let down = if top + bottom < 0.0 { -1.0 } else { 1.0 };
        let outlines = self.outlines(&ToPixels::affine(Affine::IDENTITY.scaled(1.0, down)), image);
        let stated = self.crs.as_ref().filter(|&crs| *crs != Crs::WGS84);
        let assumption = stated.map(|_| "the image has no georeferencing, so its coordinates are taken as pixels");
        Ok(Placement { outlines, crs: None, assumption })
    }

    fn outlines(&self, to_pixels: &ToPixels, image: &Info) -> Vec<(usize, Outline)> {
        let outline = |feature: &Feature| Outline::new(feature.geometry.as_ref()?, to_pixels, image.rect());
        self.features.par_iter().enumerate().filter_map(|(index, feature)| Some((index, outline(feature)?))).collect()
    }

    fn no_overlap(&self, image: &Info, images: usize) -> String {
        let Some(envelope) = self.envelope() else { return "it has no feature with a geometry".to_owned() };
        let others = if images > 1 { " or any other image" } else { "" };
        let layer = extent(envelope, self.crs.as_ref());
        format!(
            "it does not overlap {}{others}. The layer spans {layer}, and the image {}",
            image.name,
            image_extent(image)
        )
    }
}

/// Where an image lies, in words.
pub(crate) fn image_extent(image: &Info) -> String {
    let (width, height) = (image.width as f64, image.height as f64);
    let Some(grid) = Grid::of(&image.georef) else {
        return format!("{width} x {height} pixels with no georeferencing");
    };
    let corners = [[0.0, 0.0], [width, 0.0], [0.0, height], [width, height]].map(|corner| grid.to_map(corner));
    extent(super::geometry::envelope(corners).unwrap_or_default(), image.georef.crs.as_ref())
}

fn extent([[left, bottom], [right, top]]: [Point; 2], crs: Option<&Crs>) -> String {
    let [left, bottom, right, top] = [left, bottom, right, top].map(|value| value as f32);
    let system = crs.map_or("no stated projection".to_owned(), Crs::to_string);
    format!("x {left} to {right}, y {bottom} to {top} in {system}")
}
