//! Geometry as well-known binary, in ISO's and PostGIS's dialects.

use std::f64::consts::TAU;

use super::Fault;
use super::bytes::Bytes;
use super::geometry::{DEEPEST, Dimensions, Geometry, GeometryKind};

const CIRCULAR_STRING: usize = 8;
const COMPOUND_CURVE: usize = 9;
const CURVE_POLYGON: usize = 10;
const MULTI_CURVE: usize = 11;
const MULTI_SURFACE: usize = 12;
/// Arcs become straight steps of at most four degrees, as in GDAL.
const ARC_STEP: f64 = TAU / 90.0;

pub(super) fn read(bytes: &[u8]) -> Result<Geometry, Fault> {
    read_at(&mut Bytes::new(bytes), 0)
}

fn read_at(bytes: &mut Bytes, depth: usize) -> Result<Geometry, Fault> {
    let (code, dimensions) = read_header(bytes)?;
    if depth > DEEPEST {
        return Err("its geometry is nested too deeply".into());
    }
    let path = |bytes: &mut Bytes| bytes.count().and_then(|count| bytes.doubles(count, dimensions.stride()));
    let members = |bytes: &mut Bytes| (0..bytes.count()?).map(|_| read_at(bytes, depth + 1)).collect::<Result<_, _>>();
    let curves = |bytes: &mut Bytes| {
        let curves: Vec<Geometry> = members(bytes)?;
        let fits = |curve: &Geometry| curve.vertex_count() == 0 || curve.dimensions() == dimensions;
        let alike = curves.iter().all(|curve| curve.kind() == GeometryKind::LineString && fits(curve));
        let paths = Vec::from_iter(curves.iter().flat_map(Geometry::paths));
        alike
            .then_some(paths)
            .ok_or_else(|| Fault::from("the pieces of a curve are not lines with the same dimensions"))
    };
    let (kind, paths) = match code {
        1 => (GeometryKind::Point, vec![bytes.doubles(1, dimensions.stride())?]),
        2 => (GeometryKind::LineString, vec![path(bytes)?]),
        3 => (GeometryKind::Polygon, (0..bytes.count()?).map(|_| path(bytes)).collect::<Result<_, _>>()?),
        4..=7 => return Geometry::group(GeometryKind::ALL[code - 1], members(bytes)?),
        CIRCULAR_STRING => (GeometryKind::LineString, vec![straightened(&path(bytes)?, dimensions.stride())?]),
        COMPOUND_CURVE => (GeometryKind::LineString, vec![curves(bytes)?.concat()]),
        CURVE_POLYGON => (GeometryKind::Polygon, curves(bytes)?),
        MULTI_CURVE => return Geometry::group(GeometryKind::MultiLineString, members(bytes)?),
        MULTI_SURFACE => return Geometry::group(GeometryKind::MultiPolygon, members(bytes)?),
        _ => return Err(format!("geometry type {code} is not one that texseg reads").into()),
    };
    Geometry::simple(kind, dimensions, paths)
}

fn read_header(bytes: &mut Bytes) -> Result<(usize, Dimensions), Fault> {
    bytes.big_endian = bytes.byte()? == 0;
    let word = bytes.count()?;
    let flag = |bit: u32| word >> bit & 1 == 1;
    let (thousands, code) = ((word & 0x1FFF_FFFF) / 1000, (word & 0x1FFF_FFFF) % 1000);
    if flag(29) {
        // PostGIS's number for the coordinate system.
        bytes.count()?;
    }
    Ok((code, Dimensions { z: flag(31) || thousands & 1 == 1, m: flag(30) || thousands & 2 == 2 }))
}

/// Approximates a chain of circular arcs with straight segments. Each arc is given by three vertices on it.
fn straightened(arcs: &[f64], stride: usize) -> Result<Vec<f64>, Fault> {
    let vertices: Vec<&[f64]> = arcs.chunks_exact(stride).collect();
    let mut line = arcs[..stride.min(arcs.len())].to_vec();
    for arc in vertices.windows(3).step_by(2) {
        for point in inside_arc(arc[0], arc[1], arc[2]) {
            line.extend(point.iter().chain(&arc[1][2..]));
        }
        line.extend(arc[2]);
        super::layer::check_vertices(line.len() / stride)?;
    }
    Ok(line)
}

/// Evenly spaced points on an arc, without its two ends.
fn inside_arc(start: &[f64], middle: &[f64], end: &[f64]) -> Vec<[f64; 2]> {
    let [(mx, my), (ex, ey)] = [middle, end].map(|vertex| (vertex[0] - start[0], vertex[1] - start[1]));
    let (turn, m, e) = (2.0 * (mx * ey - my * ex), mx * mx + my * my, ex * ex + ey * ey);
    if e > 0.0 && turn.abs() <= 1e-9 * (m + e) {
        return vec![[middle[0], middle[1]]];
    }
    // An arc that ends where it starts is a whole circle, with its middle vertex opposite.
    let (cx, cy) = if e > 0.0 { ((ey * m - my * e) / turn, (mx * e - ex * m) / turn) } else { (mx / 2.0, my / 2.0) };
    let (first, way) = ((-cy).atan2(-cx), turn.signum());
    let sweep = if e > 0.0 { (way * ((ey - cy).atan2(ex - cx) - first)).rem_euclid(TAU) } else { TAU };
    let steps = (sweep / ARC_STEP).ceil().max(2.0);
    let at = |step: u32| (first + way * sweep * f64::from(step) / steps).sin_cos();
    let radius = cx.hypot(cy);
    (1..steps as u32).map(at).map(|(sin, cos)| [start[0] + cx + radius * cos, start[1] + cy + radius * sin]).collect()
}

/// Appends the geometry to `out`, in ISO's dialect and little-endian.
pub(super) fn write(geometry: &Geometry, out: &mut Vec<u8>) {
    let (stride, paths, members) = (geometry.dimensions().stride(), geometry.paths(), geometry.members());
    let count = |count: usize, out: &mut Vec<u8>| out.extend((count as u32).to_le_bytes());
    let doubles = |values: &[f64], out: &mut Vec<u8>| out.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    write_header(geometry.kind(), geometry.dimensions(), out);
    match (geometry.kind(), paths.first()) {
        (GeometryKind::Point, Some(point)) => return doubles(point, out),
        (GeometryKind::LineString, Some(_)) => {}
        _ => count(paths.len() + members.len(), out),
    }
    for path in &paths {
        count(path.len() / stride, out);
        doubles(path, out);
    }
    members.iter().for_each(|member| write(member, out));
}

pub(super) fn write_header(kind: GeometryKind, dimensions: Dimensions, out: &mut Vec<u8>) {
    out.push(1);
    out.extend((kind as u32 + 1000 * u32::from(dimensions.z) + 2000 * u32::from(dimensions.m)).to_le_bytes());
}
