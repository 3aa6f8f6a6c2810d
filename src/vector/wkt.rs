//! Geometry as well-known text, the way CSV files carry it. The `wkt` crate parses and prints it.

use wkt::Wkt;
use wkt::types::{self, Coord, Dimension};

use super::Fault;
use super::geometry::{DEEPEST, Dimensions, Geometry, GeometryKind};

pub(super) fn read(text: &str) -> Result<Geometry, Fault> {
    check_brackets(text)?;
    let parsed: Result<Wkt, _> = text.parse().or_else(|cause| with_dimensions(text).parse().map_err(|_| cause));
    from_parsed(
        parsed
            .map_err(|cause| format!("\"{text:.20}\" is not a point, line or polygon in well-known text: {cause}"))?,
    )
}

/// The parser recurses without a limit, and ignores whatever follows the first geometry.
fn check_brackets(text: &str) -> Result<(), Fault> {
    let mut depth = 0usize;
    for (at, bracket) in text.match_indices(['(', ')']) {
        depth = if bracket == "(" { depth + 1 } else { depth.saturating_sub(1) };
        if depth > DEEPEST {
            return Err("its geometry is nested too deeply".into());
        }
        if depth == 0 && !text[at + 1..].trim().is_empty() {
            return Err("its well-known text goes on after the geometry ends".into());
        }
    }
    Ok(())
}

/// Adds the `Z` or `ZM` that older writers leave out, as in `POINT (1 2 3)`.
fn with_dimensions(text: &str) -> String {
    let first_vertex = text.split([',', ')']).next().and_then(|start| start.rsplit('(').next());
    let tag = if first_vertex.unwrap_or_default().split_whitespace().count() > 3 { " ZM " } else { " Z " };
    let tagged = |piece: &str| match piece.strip_suffix('(') {
        Some(word) if word.trim_end().ends_with(char::is_alphabetic) => format!("{word}{tag}("),
        _ => piece.to_owned(),
    };
    text.split_inclusive('(').map(tagged).collect()
}

fn from_parsed(parsed: Wkt) -> Result<Geometry, Fault> {
    fn group<T: Into<Wkt>>(kind: GeometryKind, (members, _): (Vec<T>, Dimension)) -> Result<Geometry, Fault> {
        Geometry::group(kind, members.into_iter().map(|member| from_parsed(member.into())).collect::<Result<_, _>>()?)
    }
    let dimension = parsed.dimension();
    let (z, m) =
        (matches!(dimension, Dimension::XYZ | Dimension::XYZM), matches!(dimension, Dimension::XYM | Dimension::XYZM));
    let path = |vertices: &[Coord]| {
        Vec::from_iter(vertices.iter().flat_map(|at| [at.x, at.y].into_iter().chain(at.z).chain(at.m)))
    };
    let (kind, paths) = match parsed {
        Wkt::Point(point) => (GeometryKind::Point, vec![path(point.into_inner().0.as_slice())]),
        Wkt::LineString(line) => (GeometryKind::LineString, vec![path(line.coords())]),
        Wkt::Polygon(polygon) => {
            (GeometryKind::Polygon, polygon.rings().iter().map(|ring| path(ring.coords())).collect())
        }
        Wkt::MultiPoint(many) => return group(GeometryKind::MultiPoint, many.into_inner()),
        Wkt::MultiLineString(many) => return group(GeometryKind::MultiLineString, many.into_inner()),
        Wkt::MultiPolygon(many) => return group(GeometryKind::MultiPolygon, many.into_inner()),
        Wkt::GeometryCollection(many) => return group(GeometryKind::GeometryCollection, many.into_inner()),
    };
    Geometry::simple(kind, Dimensions { z, m }, paths)
}

pub(super) fn write(geometry: &Geometry) -> String {
    to_printable(geometry).to_string()
}

fn to_printable(geometry: &Geometry) -> Wkt {
    let dimensions @ Dimensions { z, m } = geometry.dimensions();
    let dimension =
        [Dimension::XY, Dimension::XYZ, Dimension::XYM, Dimension::XYZM][usize::from(z) + 2 * usize::from(m)];
    let vertex = |at: &[f64]| Coord { x: at[0], y: at[1], z: z.then(|| at[2]), m: m.then(|| at[at.len() - 1]) };
    let vertices = |path: &[f64]| Vec::from_iter(path.chunks_exact(dimensions.stride()).map(vertex));
    let point = |one: &Geometry| types::Point::new(vertices(&one.paths().concat()).pop(), dimension);
    let line = |one: &Geometry| types::LineString::new(vertices(&one.paths().concat()), dimension);
    let ring = |path: &Vec<f64>| types::LineString::new(vertices(path), dimension);
    let polygon = |one: &Geometry| types::Polygon::new(one.paths().iter().map(ring).collect(), dimension);
    let members = geometry.members();
    // The crate prints an empty member of a multi-line or multipolygon as `()`, which nothing reads.
    let filled = members.iter().filter(|member| member.vertex_count() > 0);
    match geometry.kind() {
        GeometryKind::Point => point(geometry).into(),
        GeometryKind::LineString => line(geometry).into(),
        GeometryKind::Polygon => polygon(geometry).into(),
        GeometryKind::MultiPoint => types::MultiPoint::new(filled.map(point).collect(), dimension).into(),
        GeometryKind::MultiLineString => types::MultiLineString::new(filled.map(line).collect(), dimension).into(),
        GeometryKind::MultiPolygon => types::MultiPolygon::new(filled.map(polygon).collect(), dimension).into(),
        GeometryKind::GeometryCollection => {
            types::GeometryCollection::new(members.iter().map(to_printable).collect(), dimension).into()
        }
    }
}
