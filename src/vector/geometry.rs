//! A feature's geometry: a `geo` geometry, with the heights and measures that `geo` does not hold.

use geo::{BoundingRect, Coord, CoordsIter, LineString, Polygon};
use serde::Serialize;

use super::Fault;
use crate::geo::Point;

/// How deep collections may nest. Reading them recurses.
pub(super) const DEEPEST: usize = 16;

/// Whether a feature is made of points, lines or polygons. A collection takes the highest dimension among its members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    /// One or more points.
    Point,
    /// One or more lines.
    Line,
    /// One or more polygons.
    Polygon,
}

/// OGC's simple feature types, with their numbers in well-known binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum GeometryKind {
    Point = 1,
    LineString,
    Polygon,
    MultiPoint,
    MultiLineString,
    MultiPolygon,
    GeometryCollection,
}

impl GeometryKind {
    pub const ALL: [Self; 7] = [
        Self::Point,
        Self::LineString,
        Self::Polygon,
        Self::MultiPoint,
        Self::MultiLineString,
        Self::MultiPolygon,
        Self::GeometryCollection,
    ];

    pub fn name(self) -> String {
        format!("{self:?}")
    }

    pub fn named(name: &str) -> Result<Self, Fault> {
        let kind = Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name));
        Ok(kind.ok_or_else(|| format!("\"{name:.40}\" is not a type of geometry that texseg reads"))?)
    }

    /// The type of the members of a multipoint, multi-line or multipolygon.
    pub fn member(self) -> Option<Self> {
        matches!(self, Self::MultiPoint | Self::MultiLineString | Self::MultiPolygon)
            .then(|| Self::ALL[self as usize - 4])
    }

    pub fn has_members(self) -> bool {
        self as u8 >= Self::MultiPoint as u8
    }
}

/// Whether a height (z) and a measure (m) follow each x and y.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Dimensions {
    pub z: bool,
    pub m: bool,
}

impl Dimensions {
    /// The numbers in a vertex.
    pub fn stride(self) -> usize {
        2 + usize::from(self.z) + usize::from(self.m)
    }
}

/// The geometry of one feature.
///
/// The readers and writers of files exchange "paths" with it. A path is the vertices of one point, line or ring as a
/// flat list of numbers: x, y, then z and m if the geometry has them.
#[derive(Clone, Debug, PartialEq)]
pub struct Geometry {
    planar: geo::Geometry,
    /// One for each vertex of `planar`, in order, or none.
    heights: Vec<f64>,
    /// Likewise.
    measures: Vec<f64>,
}

impl Geometry {
    /// A point or a line from its one path, or a polygon from its rings, the outer first.
    pub(super) fn simple(kind: GeometryKind, dimensions: Dimensions, mut paths: Vec<Vec<f64>>) -> Result<Self, Fault> {
        let stride = dimensions.stride();
        // Well-known binary spells an empty point with NaNs.
        paths.retain(|path| path.first().is_some_and(|x| kind != GeometryKind::Point || !x.is_nan()));
        // `geo` would close an open ring, but without a height for the new vertex.
        for ring in paths
            .iter_mut()
            .filter(|path| kind == GeometryKind::Polygon && path[..2] != path[path.len() - stride..][..2])
        {
            ring.extend_from_within(..stride);
        }
        let vertices = || paths.iter().flat_map(|path| path.chunks_exact(stride));
        if vertices().any(|vertex| !(vertex[0].is_finite() && vertex[1].is_finite())) {
            return Err("a coordinate is not a finite number".into());
        }
        let column = |is_present: bool, index: usize| {
            if is_present { vertices().map(|vertex| vertex[index]).collect() } else { Vec::new() }
        };
        let (heights, measures) = (column(dimensions.z, 2), column(dimensions.m, stride - 1));
        let mut lines = paths.iter().map(|path| line_string(path, dimensions));
        let first = lines.next().unwrap_or_else(LineString::empty);
        let planar = match (kind, first.points().next()) {
            (GeometryKind::Point, Some(point)) => point.into(),
            // A point in `geo` cannot be empty.
            (GeometryKind::Point, None) => geo::MultiPoint::empty().into(),
            (GeometryKind::Polygon, _) => Polygon::new(first.clone(), lines.collect()).into(),
            _ => first.clone().into(),
        };
        Ok(Self { planar, heights, measures })
    }

    /// A multipoint, multi-line, multipolygon or collection. Where only some members have heights or measures, the
    /// others get zeros.
    pub(super) fn group(kind: GeometryKind, mut members: Vec<Self>) -> Result<Self, Fault> {
        members.retain(|member| kind != GeometryKind::MultiPoint || member.vertex_count() > 0);
        if let Some(stray) = members.iter().find(|member| kind.member().is_some_and(|kind| kind != member.kind())) {
            return Err(format!("a {} holds a {}", kind.name(), stray.kind().name()).into());
        }
        let joined = |column: fn(&Self) -> &Vec<f64>| {
            let padded = |member: &Self| {
                Vec::from_iter(column(member).iter().copied().chain(std::iter::repeat(0.0)).take(member.vertex_count()))
            };
            let is_present = members.iter().any(|member| !column(member).is_empty());
            members.iter().filter(|_| is_present).flat_map(padded).collect()
        };
        let (heights, measures) = (joined(|member| &member.heights), joined(|member| &member.measures));
        let members = members.into_iter().map(|member| member.planar);
        let planar = match kind {
            GeometryKind::MultiPoint => geo::MultiPoint(members.flat_map(TryFrom::try_from).collect()).into(),
            GeometryKind::MultiLineString => geo::MultiLineString(members.flat_map(TryFrom::try_from).collect()).into(),
            GeometryKind::MultiPolygon => geo::MultiPolygon(members.flat_map(TryFrom::try_from).collect()).into(),
            _ => geo::Geometry::GeometryCollection(geo::GeometryCollection(members.collect())),
        };
        Ok(Self { planar, heights, measures })
    }

    /// One with no heights or measures. It must be none of `geo`'s lines, rectangles and triangles.
    pub(crate) fn flat(planar: impl Into<geo::Geometry>) -> Self {
        Self { planar: planar.into(), heights: Vec::new(), measures: Vec::new() }
    }

    /// Its x and y alone.
    pub fn into_planar(self) -> geo::Geometry {
        self.planar
    }

    pub(crate) fn point(at: Point) -> Self {
        Self::flat(geo::Point::from(at))
    }

    /// The polygon with these corners.
    pub(crate) fn rectangle(low: Point, high: Point) -> Self {
        Self::flat(geo::Rect::new(low, high).to_polygon())
    }

    pub(super) fn kind(&self) -> GeometryKind {
        match self.planar {
            geo::Geometry::Point(_) => GeometryKind::Point,
            geo::Geometry::LineString(_) | geo::Geometry::Line(_) => GeometryKind::LineString,
            geo::Geometry::Polygon(_) | geo::Geometry::Rect(_) | geo::Geometry::Triangle(_) => GeometryKind::Polygon,
            geo::Geometry::MultiPoint(_) => GeometryKind::MultiPoint,
            geo::Geometry::MultiLineString(_) => GeometryKind::MultiLineString,
            geo::Geometry::MultiPolygon(_) => GeometryKind::MultiPolygon,
            geo::Geometry::GeometryCollection(_) => GeometryKind::GeometryCollection,
        }
    }

    pub(super) fn dimensions(&self) -> Dimensions {
        Dimensions { z: !self.heights.is_empty(), m: !self.measures.is_empty() }
    }

    /// The paths of a point, a line or a polygon. A geometry with members has none of its own.
    pub(super) fn paths(&self) -> Vec<Vec<f64>> {
        let (mut heights, mut measures) = (self.heights.iter().copied(), self.measures.iter().copied());
        let mut vertex = |&Coord { x, y }: &Coord| [x, y].into_iter().chain(heights.next()).chain(measures.next());
        let lines = self.parts().into_iter().filter(|_| !self.kind().has_members()).flat_map(|(_, lines)| lines);
        lines.map(|line| line.iter().flat_map(&mut vertex).collect()).collect()
    }

    /// The members of a multipoint, multi-line, multipolygon or collection.
    pub(super) fn members(&self) -> Vec<Self> {
        let members: Vec<geo::Geometry> = match &self.planar {
            geo::Geometry::MultiPoint(points) => points.iter().copied().map(Into::into).collect(),
            geo::Geometry::MultiLineString(lines) => lines.iter().cloned().map(Into::into).collect(),
            geo::Geometry::MultiPolygon(polygons) => polygons.iter().cloned().map(Into::into).collect(),
            geo::Geometry::GeometryCollection(collection) => collection.0.clone(),
            _ => Vec::new(),
        };
        let (mut heights, mut measures) = (self.heights.iter().copied(), self.measures.iter().copied());
        let with_its_share = |planar: geo::Geometry| {
            let count = planar.coords_count();
            Self {
                planar,
                heights: heights.by_ref().take(count).collect(),
                measures: measures.by_ref().take(count).collect(),
            }
        };
        members.into_iter().map(with_its_share).collect()
    }

    /// Whether it is made of points, lines or polygons. `None` if it is empty.
    pub fn shape(&self) -> Option<Shape> {
        self.parts().into_iter().map(|(shape, _)| shape).max()
    }

    /// Each single point, line and polygon in it, with its vertices: one list, or one for each ring.
    pub(super) fn parts(&self) -> Vec<Part<'_>> {
        parts(&self.planar)
    }

    pub(super) fn vertex_count(&self) -> usize {
        self.planar.coords_count()
    }

    /// The x and y of every vertex.
    pub(super) fn vertices(&self) -> impl Iterator<Item = Point> + '_ {
        self.planar.coords_iter().map(Point::from)
    }
}

type Part<'a> = (Shape, Vec<&'a [Coord]>);

/// See [`Geometry::parts`].
pub(crate) fn parts(geometry: &geo::Geometry) -> Vec<Part<'_>> {
    fn point(point: &geo::Point) -> Part<'_> {
        (Shape::Point, vec![std::slice::from_ref(&point.0)])
    }
    fn line(line: &LineString) -> Part<'_> {
        (Shape::Line, vec![&line.0])
    }
    fn polygon(polygon: &Polygon) -> Part<'_> {
        (Shape::Polygon, [polygon.exterior()].into_iter().chain(polygon.interiors()).map(|ring| &*ring.0).collect())
    }
    let mut all = match geometry {
        geo::Geometry::Point(one) => vec![point(one)],
        geo::Geometry::LineString(one) => vec![line(one)],
        geo::Geometry::Polygon(one) => vec![polygon(one)],
        geo::Geometry::MultiPoint(many) => many.iter().map(point).collect(),
        geo::Geometry::MultiLineString(many) => many.iter().map(line).collect(),
        geo::Geometry::MultiPolygon(many) => many.iter().map(polygon).collect(),
        geo::Geometry::GeometryCollection(many) => many.iter().flat_map(parts).collect(),
        // No constructor makes these.
        geo::Geometry::Line(_) | geo::Geometry::Rect(_) | geo::Geometry::Triangle(_) => Vec::new(),
    };
    all.retain(|(_, lines)| !lines[0].is_empty());
    all
}

/// The x and y of a path.
pub(super) fn line_string(path: &[f64], dimensions: Dimensions) -> LineString {
    path.chunks_exact(dimensions.stride()).map(|vertex| [vertex[0], vertex[1]]).collect()
}

/// Whether a ring runs clockwise where y points up. The sign of its area decides, which suits rings that touch or
/// cross themselves too.
pub(super) fn is_clockwise(ring: LineString) -> bool {
    geo::Area::signed_area(&Polygon::new(ring, Vec::new())) < 0.0
}

/// The least and the greatest x and y.
pub(crate) fn envelope(points: impl IntoIterator<Item = Point>) -> Option<[Point; 2]> {
    LineString::from_iter(points).bounding_rect().map(|rect| [rect.min().into(), rect.max().into()])
}
