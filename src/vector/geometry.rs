//! Points, lines and polygons, with their heights and measures.

use serde::Serialize;

use super::Fault;
use crate::geo::Point;

/// How deep collections may nest. Reading them recurses.
pub(super) const DEEPEST: usize = 16;

/// What a feature covers. A collection counts as its widest member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Shape {
    Point,
    Line,
    Polygon,
}

/// The types of simple features, with their numbers in well-known binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Point = 1,
    LineString,
    Polygon,
    MultiPoint,
    MultiLineString,
    MultiPolygon,
    GeometryCollection,
}

impl Kind {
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

    /// What every member of a multiple geometry is.
    pub fn member(self) -> Option<Self> {
        matches!(self, Self::MultiPoint | Self::MultiLineString | Self::MultiPolygon)
            .then(|| Self::ALL[self as usize - 4])
    }

    pub fn has_members(self) -> bool {
        self as u8 >= Self::MultiPoint as u8
    }
}

/// Which of a height and a measure follow each x and y.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Extras {
    pub z: bool,
    pub m: bool,
}

impl Extras {
    /// The numbers in a vertex.
    pub fn stride(self) -> usize {
        2 + usize::from(self.z) + usize::from(self.m)
    }
}

/// The geometry of one feature.
#[derive(Clone, Debug, PartialEq)]
pub struct Geometry {
    pub(super) kind: Kind,
    pub(super) extras: Extras,
    /// A point's or line's one run of vertices, or a polygon's rings, the outer first. None is empty.
    pub(super) paths: Vec<Vec<f64>>,
    pub(super) members: Vec<Geometry>,
}

impl Geometry {
    /// A point, a line or a polygon.
    pub(super) fn simple(kind: Kind, extras: Extras, mut paths: Vec<Vec<f64>>) -> Result<Self, Fault> {
        // Well-known binary spells an empty point with NaNs.
        paths.retain(|path| path.first().is_some_and(|x| kind != Kind::Point || !x.is_nan()));
        if paths.iter().flat_map(|path| points(path, extras)).flatten().any(|value| !value.is_finite()) {
            return Err("a coordinate is not a finite number".into());
        }
        Ok(Self { kind, extras, paths, members: Vec::new() })
    }

    /// A multiple geometry or a collection.
    pub(super) fn group(kind: Kind, members: Vec<Self>) -> Result<Self, Fault> {
        if let Some(stray) = members.iter().find(|member| kind.member().is_some_and(|kind| kind != member.kind)) {
            return Err(format!("a {} holds a {}", kind.name(), stray.kind.name()).into());
        }
        let extras = members.first().map(|member| member.extras).unwrap_or_default();
        Ok(Self { kind, extras, paths: Vec::new(), members })
    }

    /// The polygon with these corners.
    pub(crate) fn rectangle([left, bottom]: Point, [right, top]: Point) -> Self {
        let ring = vec![left, bottom, right, bottom, right, top, left, top, left, bottom];
        Self { kind: Kind::Polygon, extras: Extras::default(), paths: vec![ring], members: Vec::new() }
    }

    /// What it covers. `None` if it is empty.
    pub fn shape(&self) -> Option<Shape> {
        self.parts().into_iter().map(|(shape, _)| shape).max()
    }

    /// The points, lines and polygons that it is made of.
    pub(super) fn parts(&self) -> Vec<(Shape, &Self)> {
        match self.kind {
            _ if self.paths.is_empty() => self.members.iter().flat_map(Self::parts).collect(),
            Kind::Point => vec![(Shape::Point, self)],
            Kind::LineString => vec![(Shape::Line, self)],
            _ => vec![(Shape::Polygon, self)],
        }
    }

    /// The x and y of every vertex.
    pub(super) fn vertices(&self) -> impl Iterator<Item = Point> + '_ {
        self.parts().into_iter().flat_map(|(_, part)| part.paths.iter().flat_map(|path| points(path, part.extras)))
    }
}

/// The x and y of each vertex in a path.
pub(super) fn points(path: &[f64], extras: Extras) -> impl Iterator<Item = Point> + Clone + '_ {
    path.chunks_exact(extras.stride()).map(|vertex| [vertex[0], vertex[1]])
}

/// Whether a ring runs clockwise where y points up.
pub(super) fn is_clockwise(ring: impl Iterator<Item = Point> + Clone) -> bool {
    let Some([x, y]) = ring.clone().next() else { return false };
    // Measured from the first vertex, which keeps the digits that large coordinates would lose.
    let twice_area = |(a, b): (Point, Point)| (a[0] - x) * (b[1] - y) - (b[0] - x) * (a[1] - y);
    ring.clone().zip(ring.skip(1)).map(twice_area).sum::<f64>() < 0.0
}

/// The least and the greatest x and y.
pub(crate) fn envelope(points: impl IntoIterator<Item = Point>) -> Option<[Point; 2]> {
    let widen = |[low, high]: [Point; 2], [a, b]: [Point; 2]| {
        [[low[0].min(a[0]), low[1].min(a[1])], [high[0].max(b[0]), high[1].max(b[1])]]
    };
    points.into_iter().map(|point| [point; 2]).reduce(widen)
}
