//! Placing a layer's features on the pixel grids of images.

use rayon::prelude::*;
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use super::{Layer, Outline, envelope};
use crate::geo::{Affine, Crs, Grid, Point, Reprojection, ToPixels};
use crate::raster::Info;
use crate::{Engine, Error, Result};

/// A layer's features on one image.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    /// Each feature that reaches the image, with its index in the layer, in order.
    pub outlines: Vec<(usize, Outline)>,
    /// The system that the layer's coordinates were taken to be in: its own, or else the one assumed.
    pub crs: Option<Crs>,
    /// Whether the layer's coordinates were taken as columns and rows.
    in_pixels: bool,
    /// What had to be assumed.
    warning: Option<String>,
}

/// An R-tree of the features' bounding boxes in one system, so that each image visits only the features near it.
struct FeatureIndex {
    crs: Option<Crs>,
    reprojection: Reprojection,
    boxes: RTree<GeomWithData<Rectangle<Point>, usize>>,
}

impl Layer {
    /// Places the features on each image, and fails if none reaches any. On an image with no georeferencing,
    /// coordinates are columns and rows.
    pub fn place(&self, images: &[&Info], engine: &Engine) -> Result<Vec<Placement>> {
        let misses = |placed: &[Placement]| placed.iter().all(|on| on.outlines.is_empty());
        let mut placed = engine.install(|| self.place_as(self.crs.as_ref(), images))?;
        if misses(&placed)
            && self.crs.is_none()
            && self.fits_degrees()
            && let Ok(as_degrees) = engine.install(|| self.place_as(Some(&Crs::WGS84), images))
        {
            let warning = Some("it states no projection, so WGS 84 longitude and latitude are assumed".to_owned());
            placed = as_degrees.into_iter().map(|on| Placement { warning: warning.clone(), ..on }).collect();
        }
        if let Some(image) = images.first().filter(|_| misses(&placed)) {
            return Err(self.fault(self.no_overlap(image, images.len())));
        }
        let assumed = placed.iter().filter(|on| !on.outlines.is_empty()).find_map(|on| on.warning.as_ref());
        for warning in self.warnings.iter().chain(assumed) {
            engine.warn(format!("{}: {warning}", self.name));
        }
        Ok(placed)
    }

    /// Takes on the system that its coordinates were found or assumed to be in, so that it is written with that system.
    pub(crate) fn adopt_crs(&mut self, placement: &Placement) {
        self.set_crs(placement.crs.clone(), placement.in_pixels);
    }

    /// States the system of its coordinates. Without one, they are either columns and rows, or on a map that is unknown.
    pub(crate) fn set_crs(&mut self, crs: Option<Crs>, in_pixels: bool) {
        self.is_on_unknown_map = crs.is_none() && !in_pixels && !self.fits_degrees();
        self.crs = crs;
    }

    pub(crate) fn fault(&self, cause: impl Into<crate::Message>) -> Error {
        Error::in_file(&self.name, cause)
    }

    /// Places the features with their coordinates taken to be in `crs`, or in each image's own system if that is `None`.
    fn place_as(&self, crs: Option<&Crs>, images: &[&Info]) -> Result<Vec<Placement>> {
        let (extent, mut indexes) = (self.envelope().unwrap_or_default(), Vec::<FeatureIndex>::new());
        let place_on = |image: &&Info| {
            let Some(grid) = Grid::of(&image.georef) else { return self.place_by_pixels(extent, image) };
            let known = indexes.iter().position(|index| index.crs == image.georef.crs).unwrap_or(indexes.len());
            if known == indexes.len() {
                let index = FeatureIndex::new(self, crs, image.georef.crs.as_ref());
                indexes.push(index.map_err(|error| self.fault(format!("cannot place it on {}: {error}", image.name)))?);
            }
            let index = &indexes[known];
            let to_pixels =
                ToPixels::on_grid(index.reprojection.clone(), &grid, image.georef.crs.as_ref(), image.rect());
            let covered = envelope(grid.surroundings(image.rect())).unwrap_or_default();
            let extents = to_pixels.x_offsets().map(|offset| covered.map(|[x, y]| [x + offset, y]));
            let outlines = self.outlines(index.near(extents), &to_pixels, image);
            let warning = match (crs, &image.georef.crs) {
                (None, Some(_)) => Some("it states no projection, so the image's is assumed".into()),
                (Some(crs), None) if *crs != Crs::WGS84 => {
                    Some("the image states no projection, so this layer's is assumed".into())
                }
                _ => outlines.first().and_then(|(first, _)| {
                    index.reprojection.warning(self.features[*first].geometry.as_ref()?.vertices().next()?)
                }),
            };
            Ok(Placement { outlines, crs: crs.or(image.georef.crs.as_ref()).cloned(), in_pixels: false, warning })
        };
        images.iter().map(place_on).collect()
    }

    fn place_by_pixels(&self, extent: [Point; 2], image: &Info) -> Result<Placement> {
        let [[left, bottom], [right, top]] = extent;
        // Features that all lie within one pixel are surely in degrees, not in columns and rows.
        if self.crs.is_some() && self.features.len() > 1 && (right - left).max(top - bottom) < 1.0 {
            return Err(self.fault(format!("it is in map coordinates, but {} has no georeferencing", image.name)));
        }
        let to_pixels = ToPixels::affine(bare_grid(extent));
        let outlines = self.outlines((0..self.features.len()).collect(), &to_pixels, image);
        let stated = self.crs.as_ref().filter(|&crs| *crs != Crs::WGS84);
        let warning = stated.map(|_| "the image has no georeferencing, so its coordinates are taken as pixels".into());
        Ok(Placement { outlines, crs: None, in_pixels: true, warning })
    }

    /// The outlines of those among `candidates` that reach the image.
    fn outlines(&self, candidates: Vec<usize>, to_pixels: &ToPixels, image: &Info) -> Vec<(usize, Outline)> {
        let outline = |index: usize| Outline::new(self.features[index].geometry.as_ref()?, to_pixels, image.rect());
        candidates.into_par_iter().filter_map(|index| Some((index, outline(index)?))).collect()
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

impl FeatureIndex {
    fn new(layer: &Layer, from: Option<&Crs>, to: Option<&Crs>) -> Result<Self> {
        let reprojection = Reprojection::between(from, to)?;
        let entry = |index: usize| {
            let vertices = layer.features[index].geometry.as_ref()?.vertices();
            let [low, high] = envelope(vertices.filter_map(|vertex| reprojection.apply(vertex)))?.map(finite_for_rtree);
            Some(GeomWithData::new(Rectangle::from_corners(low, high), index))
        };
        let boxes = RTree::bulk_load((0..layer.features.len()).into_par_iter().filter_map(entry).collect());
        Ok(Self { crs: to.cloned(), reprojection, boxes })
    }

    /// The features whose bounding boxes meet any of `extents`, in order.
    fn near(&self, extents: impl Iterator<Item = [Point; 2]>) -> Vec<usize> {
        let boxes = extents.map(|extent| extent.map(finite_for_rtree)).map(|[low, high]| AABB::from_corners(low, high));
        let mut near =
            Vec::from_iter(boxes.flat_map(|it| self.boxes.locate_in_envelope_intersecting(it)).map(|entry| entry.data));
        near.sort_unstable();
        near.dedup();
        near
    }
}

/// The grid of an image with no georeferencing, under a layer of this extent. It is its own inverse.
///
/// QGIS shows such an image below the x axis, so features drawn there have negative rows.
pub(super) fn bare_grid([[_, bottom], [_, top]]: [Point; 2]) -> Affine {
    Affine::IDENTITY.scaled(1.0, if top + bottom < 0.0 { -1.0 } else { 1.0 })
}

/// An R-tree multiplies lengths, and the products must stay finite.
pub(super) fn finite_for_rtree(point: Point) -> Point {
    point.map(|value| value.clamp(-1e100, 1e100))
}

/// Where an image lies, in words.
pub(crate) fn image_extent(image: &Info) -> String {
    let (width, height) = (image.width as f64, image.height as f64);
    let Some(grid) = Grid::of(&image.georef) else {
        return format!("{width} x {height} pixels with no georeferencing");
    };
    let corners = [[0.0, 0.0], [width, 0.0], [0.0, height], [width, height]].map(|corner| grid.to_map(corner));
    extent(envelope(corners).unwrap_or_default(), image.georef.crs.as_ref())
}

fn extent([[left, bottom], [right, top]]: [Point; 2], crs: Option<&Crs>) -> String {
    let [left, bottom, right, top] = [left, bottom, right, top].map(|value| value as f32);
    let system = crs.map_or("no stated projection".to_owned(), Crs::to_string);
    format!("x {left} to {right}, y {bottom} to {top} in {system}")
}
