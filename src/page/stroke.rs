//! The ground that a brush stroke or a drawn polygon covers, and what is left of a shape under it.

use geo::{BooleanOps, Buffer, Geometry, Intersects, LineString, MapCoords, MultiLineString, MultiPoint, MultiPolygon};
use geo::{Polygon, Simplify};
use serde::Deserialize;

use crate::geo::Point;
use crate::limits::{self, within};
use crate::vector::{PixelMapping, Shape, parts};
use crate::{Error, Result};

/// The most points in one stroke: minutes of drawing without a break.
const POINTS: usize = 20_000;
/// A brush's path is simplified by this share of its radius, which spares most of its vertices.
const TOLERANCE: f64 = 0.05;

/// A gesture on an image, in its columns and rows.
#[derive(Deserialize)]
pub struct Stroke {
    pub image: usize,
    points: Vec<Point>,
    /// The brush's radius. With none, the points are a polygon's corners.
    radius: Option<f64>,
}

impl Stroke {
    /// The part of the image that it covers, as valid polygons in the layer's coordinates.
    pub fn area(&self, mapping: &PixelMapping) -> Result<MultiPolygon> {
        within("the number of points in a stroke", self.points.len(), 1..=POINTS)?;
        let is_sane = |value: &f64| value.abs() <= 16.0 * limits::IMAGE_SIDE as f64;
        if !self.points.iter().flatten().chain(&self.radius).all(is_sane) || self.radius.is_some_and(|it| it <= 0.0) {
            return Err(Error::usage("that stroke's coordinates or radius make no sense"));
        }
        let image = mapping.image;
        let path = LineString::from(self.points.clone());
        let covered = match self.radius {
            // A path that is much shorter than the brush is wide is a dab.
            Some(radius)
                if self.points.iter().all(|&[x, y]| (x - path[0].x).hypot(y - path[0].y) < TOLERANCE * radius) =>
            {
                geo::Point::from(path[0]).buffer(radius)
            }
            Some(radius) => path.simplify(TOLERANCE * radius).buffer(radius).simplify(TOLERANCE * radius / 2.0),
            None => Polygon::new(path, Vec::new()).into(),
        };
        // Clipping also turns a polygon that crosses itself into valid ones.
        let clipped =
            covered.intersection(&geo::Rect::new([0.0; 2], [image.width as f64, image.height as f64]).to_polygon());
        let area = clipped.try_map_coords(|pixel| mapping.to_layer(pixel.into()).map(Into::into).ok_or(()));
        match area {
            Ok(area) if area.0.is_empty() => Err(Error::input("that stroke covers none of the image")),
            area => area.map_err(|()| Error::input("that stroke lies where the layer's projection does not reach")),
        }
    }
}

/// What is left of `shape` outside `area`, if anything is.
pub fn subtract(shape: &Geometry, area: &MultiPolygon) -> Option<Geometry> {
    let (mut points, mut lines, mut polygons) = (MultiPoint::empty(), MultiLineString::empty(), MultiPolygon::empty());
    for (kind, paths) in parts(shape) {
        let mut paths = paths.into_iter().map(|path| LineString::new(path.to_vec()));
        let first = paths.next()?;
        match kind {
            Shape::Point => points.0.extend(first.points().filter(|point| !area.intersects(point))),
            Shape::Line => lines.0.extend(area.clip(&first.into(), true)),
            Shape::Polygon => polygons.0.extend(Polygon::new(first, paths.collect()).difference(area)),
        }
    }
    let kinds = [(points.0.len(), points.into()), (lines.0.len(), lines.into()), (polygons.0.len(), polygons.into())];
    let mut left = Vec::from_iter(kinds.into_iter().filter(|(count, _)| *count > 0).map(|(_, geometry)| geometry));
    if left.len() > 1 { Some(Geometry::GeometryCollection(geo::GeometryCollection(left))) } else { left.pop() }
}
