//! Geometry as well-known binary, in ISO's and PostGIS's dialects.

use std::f64::consts::TAU;

use super::Fault;
use super::bytes::Bytes;
use super::geometry::{DEEPEST, Extras, Geometry, Kind};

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
    let (code, extras) = read_header(bytes)?;
    if depth > DEEPEST {
        return Err("its geometry is nested too deeply".into());
    }
    let path = |bytes: &mut Bytes| bytes.count().and_then(|count| bytes.doubles(count, extras.stride()));
    let members = |bytes: &mut Bytes| (0..bytes.count()?).map(|_| read_at(bytes, depth + 1)).collect::<Result<_, _>>();
    let curves = |bytes: &mut Bytes| {
        let curves = Geometry::group(Kind::MultiLineString, members(bytes)?)?.members;
        let alike = curves.iter().all(|curve| curve.extras == extras);
        let paths = curves.into_iter().flat_map(|curve| curve.paths).collect::<Vec<_>>();
        alike.then_some(paths).ok_or_else(|| Fault::from("the pieces of a curve differ in their dimensions"))
    };
    let (kind, paths) = match code {
        1 => (Kind::Point, vec![bytes.doubles(1, extras.stride())?]),
        2 => (Kind::LineString, vec![path(bytes)?]),
        3 => (Kind::Polygon, (0..bytes.count()?).map(|_| path(bytes)).collect::<Result<_, _>>()?),
        4..=7 => return Geometry::group(Kind::ALL[code - 1], members(bytes)?),
        CIRCULAR_STRING => (Kind::LineString, vec![straightened(&path(bytes)?, extras.stride())?]),
        COMPOUND_CURVE => (Kind::LineString, vec![curves(bytes)?.concat()]),
        CURVE_POLYGON => (Kind::Polygon, curves(bytes)?),
        MULTI_CURVE => return Geometry::group(Kind::MultiLineString, members(bytes)?),
        MULTI_SURFACE => return Geometry::group(Kind::MultiPolygon, members(bytes)?),
        _ => return Err(format!("geometry type {code} is not one that texseg reads").into()),
    };
    Geometry::simple(kind, extras, paths)
}

fn read_header(bytes: &mut Bytes) -> Result<(usize, Extras), Fault> {
    bytes.big_endian = bytes.byte()? == 0;
    let word = bytes.count()?;
    let flag = |bit: u32| word >> bit & 1 == 1;
    let (thousands, code) = ((word & 0x1FFF_FFFF) / 1000, (word & 0x1FFF_FFFF) % 1000);
    if flag(29) {
        // PostGIS's number for the coordinate system.
        bytes.count()?;
    }
    Ok((code, Extras { z: flag(31) || thousands & 1 == 1, m: flag(30) || thousands & 2 == 2 }))
}

/// The line that follows a chain of arcs, each through three vertices.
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

/// The steps between the ends of an arc.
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

/// Appends ISO's dialect, little-endian.
pub(super) fn write(geometry: &Geometry, out: &mut Vec<u8>) {
    let stride = geometry.extras.stride();
    let count = |count: usize, out: &mut Vec<u8>| out.extend((count as u32).to_le_bytes());
    let doubles = |values: &[f64], out: &mut Vec<u8>| out.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    write_header(geometry.kind, geometry.extras, out);
    match (geometry.kind, geometry.paths.first()) {
        (Kind::Point, point) => return doubles(point.map_or(&[f64::NAN; 4][..stride], Vec::as_slice), out),
        (Kind::LineString, Some(_)) => {}
        _ => count(geometry.paths.len() + geometry.members.len(), out),
    }
    for path in &geometry.paths {
        count(path.len() / stride, out);
        doubles(path, out);
    }
    geometry.members.iter().for_each(|member| write(member, out));
}

pub(super) fn write_header(kind: Kind, extras: Extras, out: &mut Vec<u8>) {
    out.push(1);
    out.extend((kind as u32 + 1000 * u32::from(extras.z) + 2000 * u32::from(extras.m)).to_le_bytes());
}
