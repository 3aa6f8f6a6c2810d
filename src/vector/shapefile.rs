//! Shapefiles.

use geo::coordinate_position::{CoordPos, coord_pos_relative_to_ring};
use geo::{Area, Polygon};
use rstar::RTree;
use rstar::primitives::{GeomWithData, Rectangle};

use super::bytes::Bytes;
use super::geometry::{Dimensions, Geometry, GeometryKind, envelope, line_string};
use super::place::finite_for_rtree;
use super::{Fault, Feature, Layer, Value, dbase};
use crate::geo::{Crs, Point};

const HEADER: usize = 100;
const MAGIC: [u8; 4] = 9994u32.to_be_bytes();
/// A measure below this is missing.
const NO_MEASURE: f64 = -1e38;

/// Reads the shapefile whose files `part` supplies. It takes an extension, and returns that file's contents.
pub(super) fn read(mut part: impl FnMut(&str) -> Result<Option<Vec<u8>>, Fault>) -> Result<Layer, Fault> {
    let mut layer = Layer::default();
    let shapes = part("shp")?.ok_or("its .shp file is missing")?;
    let records = records(&shapes, part("shx")?.as_deref())?;
    layer.crs = part("prj")?.map(|text| projection(&text)).transpose()?.flatten();
    let code_page = part("cpg")?.map(|text| String::from_utf8_lossy(&text).into_owned());
    let table = part("dbf")?.ok_or("its .dbf file, which holds the attributes, is missing")?;
    let rows = dbase::read(&table, code_page.as_deref(), &mut layer)?;
    if rows.len() != records.len() {
        return Err(format!("it has {} shapes, but its .dbf has {} rows", records.len(), rows.len()).into());
    }
    for (index, (record, values)) in records.into_iter().zip(rows).enumerate() {
        let Some(values) = values else { continue };
        let geometry = geometry(Bytes::new(record)).map_err(|cause| format!("shape {}: {cause}", index + 1))?;
        layer.push(Feature { id: Value::Null, geometry, values })?;
    }
    Ok(layer)
}

/// The system in a `.prj` file, which may be empty.
pub(super) fn projection(file: &[u8]) -> Result<Option<Crs>, Fault> {
    Crs::from_prj(file).map_err(|cause| format!("its .prj file has an {cause}").into())
}

/// The contents of each record. Editing can leave gaps between records, which only the index (`.shx`) shows.
fn records<'a>(shapes: &'a [u8], index: Option<&[u8]>) -> Result<Vec<&'a [u8]>, Fault> {
    if shapes.len() < HEADER || !shapes.starts_with(&MAGIC) {
        return Err("it is not a shapefile".into());
    }
    // Offsets and lengths count pairs of bytes, and are big-endian.
    let size = |bytes: &mut Bytes| {
        bytes.big_endian = true;
        bytes.count().map(|words| words.saturating_mul(2))
    };
    let record = |offset: usize| {
        let mut bytes = Bytes::new(shapes);
        bytes.take(1, offset.saturating_add(4))?;
        size(&mut bytes).and_then(|length| bytes.take(1, length))
    };
    let (mut records, mut used) = (Vec::new(), HEADER);
    let mut entries = index.map(|index| index.get(HEADER..).unwrap_or_default().chunks_exact(8).map(Bytes::new));
    loop {
        let offset = match entries.as_mut().map(Iterator::next) {
            Some(Some(mut entry)) => size(&mut entry)?,
            None if used < shapes.len() => used,
            _ => return Ok(records),
        };
        let contents = record(offset)?;
        used += 8 + contents.len();
        if used > shapes.len() {
            return Err("its .shx is damaged: it lists more than the .shp holds".into());
        }
        records.push(contents);
    }
}

fn geometry(mut bytes: Bytes) -> Result<Option<Geometry>, Fault> {
    let code = bytes.count()?;
    let (family, has_z) = (code % 10, code / 10 == 1);
    match code {
        0 => return Ok(None),
        _ if code < 30 && [1, 3, 5, 8].contains(&family) => {}
        _ => return Err(format!("shape type {code} is not one that texseg reads").into()),
    }
    // Except in a point, a bounding box comes first, and the heights and the measures each follow their range.
    let range = if family == 1 { 0 } else { 16 };
    bytes.take(2, range)?;
    let parts = if [3, 5].contains(&family) { bytes.count()? } else { 0 };
    let count = if family == 1 { 1 } else { bytes.count()? };
    let mut starts = Bytes::new(bytes.take(parts, 4)?);
    let plane = bytes.doubles(count, 2)?;
    let mut more = || bytes.take(1, range).and_then(|_| bytes.doubles(count, 1));
    let heights = has_z.then(&mut more).transpose()?;
    let measures = (code > 10).then(more).and_then(Result::ok).filter(|all| all.iter().any(|&m| m > NO_MEASURE));
    let dimensions = Dimensions { z: has_z, m: measures.is_some() };
    let path = |vertices: std::ops::Range<usize>| {
        let vertex =
            |i: usize| plane[2 * i..][..2].iter().chain(heights.iter().chain(&measures).map(move |all| &all[i]));
        vertices.flat_map(vertex).copied().collect::<Vec<f64>>()
    };
    let starts: Vec<usize> = (0..parts).map(|_| starts.count()).chain([Ok(count)]).collect::<Result<_, _>>()?;
    if !starts.is_sorted() {
        return Err("its parts are out of order".into());
    }
    let paths = starts.windows(2).map(|ends| path(ends[0]..ends[1]));
    let (multiple, members): (_, Vec<_>) = match family {
        3 => (GeometryKind::MultiLineString, paths.map(|line| vec![line]).collect()),
        5 => (
            GeometryKind::MultiPolygon,
            polygons(Geometry::simple(GeometryKind::Polygon, dimensions, paths.collect())?.paths(), dimensions),
        ),
        _ => (GeometryKind::MultiPoint, (0..count).map(|i| vec![path(i..i + 1)]).collect()),
    };
    let kind = multiple.member().unwrap_or(multiple);
    let mut members: Vec<_> =
        members.into_iter().map(|paths| Geometry::simple(kind, dimensions, paths)).collect::<Result<_, _>>()?;
    Ok(if members.len() == 1 && family != 8 { members.pop() } else { Some(Geometry::group(multiple, members)?) })
}

/// Sorts rings into polygons. Outer rings run clockwise, and each other ring is a hole in the smallest that holds it.
/// Some programs wind every ring the other way, which shows in the largest ring, since that cannot be a hole.
fn polygons(paths: Vec<Vec<f64>>, dimensions: Dimensions) -> Vec<Vec<Vec<f64>>> {
    let rings = Vec::from_iter(paths.iter().map(|path| Polygon::new(line_string(path, dimensions), Vec::new())));
    let areas = Vec::from_iter(rings.iter().map(Area::signed_area));
    let largest = areas.iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0);
    let (outer, holes): (Vec<usize>, Vec<usize>) =
        (0..rings.len()).partition(|&ring| (areas[ring] < 0.0) == (largest < 0.0));
    let bounds = |ring: usize| {
        let corners = envelope(rings[ring].exterior().coords().map(|&vertex| vertex.into())).unwrap_or_default();
        corners.map(finite_for_rtree)
    };
    let entry = |&ring: &usize| GeomWithData::new(Rectangle::from_corners(bounds(ring)[0], bounds(ring)[1]), ring);
    let tree = RTree::bulk_load(outer.iter().map(entry).collect());
    let mut polygons = Vec::from_iter(paths.into_iter().map(|path| vec![path]));
    for hole in holes {
        let [low, high] = bounds(hole);
        let spans_hole = |outline: &Rectangle<Point>| (0..2).all(|axis| high[axis] <= outline.upper()[axis]);
        let around = tree.locate_all_at_point(low).filter(|entry| spans_hole(entry.geom())).map(|entry| entry.data);
        // A hole may touch its outer ring, so the first of its vertices that is off that ring decides.
        let holds_hole = |&ring: &usize| {
            let mut positions =
                rings[hole].exterior().coords().map(|&at| coord_pos_relative_to_ring(at, rings[ring].exterior()));
            outer.len() == 1 || positions.find(|position| *position != CoordPos::OnBoundary) != Some(CoordPos::Outside)
        };
        let mut around = Vec::from_iter(around);
        around.sort_by(|&a, &b| areas[a].abs().total_cmp(&areas[b].abs()).then(a.cmp(&b)));
        if let Some(ring) = around.into_iter().find(holds_hole) {
            let path = std::mem::take(&mut polygons[hole]);
            polygons[ring].extend(path);
        }
    }
    polygons.retain(|rings| !rings.is_empty());
    polygons
}
