//! Shapefiles.

use rstar::RTree;
use rstar::primitives::{GeomWithData, Rectangle};

use super::bytes::Bytes;
use super::geometry::{Extras, Geometry, Kind, envelope, is_clockwise, points};
use super::{Fault, Feature, Layer, Value, dbase};
use crate::geo::{Crs, Point};

const HEADER: usize = 100;
const MAGIC: [u8; 4] = 9994u32.to_be_bytes();
/// A measure below this is missing.
const NO_MEASURE: f64 = -1e38;

/// Reads the shapefile whose parts `part` gives by their extensions.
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
    let text = String::from_utf8_lossy(file);
    let stated = (!text.trim().is_empty()).then(|| Crs::parse(&text)).transpose();
    stated.map_err(|cause| format!("its .prj file has an {cause}").into())
}

/// The contents of each record. Editors leave gaps between them, which only the index shows.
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
    // All but a point have a box, and a range before their heights and measures.
    let range = if family == 1 { 0 } else { 16 };
    bytes.take(2, range)?;
    let parts = if [3, 5].contains(&family) { bytes.count()? } else { 0 };
    let count = if family == 1 { 1 } else { bytes.count()? };
    let mut starts = Bytes::new(bytes.take(parts, 4)?);
    let plane = bytes.doubles(count, 2)?;
    let mut more = || bytes.take(1, range).and_then(|_| bytes.doubles(count, 1));
    let heights = has_z.then(&mut more).transpose()?;
    let measures = (code > 10).then(more).and_then(Result::ok).filter(|all| all.iter().any(|&m| m > NO_MEASURE));
    let extras = Extras { z: has_z, m: measures.is_some() };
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
        3 => (Kind::MultiLineString, paths.map(|line| vec![line]).collect()),
        5 => (Kind::MultiPolygon, polygons(Geometry::simple(Kind::Polygon, extras, paths.collect())?)),
        _ => (Kind::MultiPoint, (0..count).map(|i| vec![path(i..i + 1)]).collect()),
    };
    let kind = multiple.member().unwrap_or(multiple);
    let mut members: Vec<_> =
        members.into_iter().map(|paths| Geometry::simple(kind, extras, paths)).collect::<Result<_, _>>()?;
    Ok(if members.len() == 1 && family != 8 { members.pop() } else { Some(Geometry::group(multiple, members)?) })
}

/// Sorts rings into polygons. Clockwise rings are outer, and each other is a hole in the smallest that holds it.
fn polygons(rings: Geometry) -> Vec<Vec<Vec<f64>>> {
    let extras = rings.extras;
    let (outer, holes): (Vec<_>, Vec<_>) = rings.paths.into_iter().partition(|ring| is_clockwise(points(ring, extras)));
    let corners = |ring: &[f64]| envelope(points(ring, extras)).unwrap_or_default();
    // The tree multiplies lengths, which must stay finite.
    let bounds = |ring: &[f64]| corners(ring).map(|corner| corner.map(|value| value.clamp(-1e100, 1e100)));
    let boxes = outer.iter().map(|ring| bounds(ring)).enumerate();
    let tree = RTree::bulk_load(boxes.map(|(i, [a, b])| GeomWithData::new(Rectangle::from_corners(a, b), i)).collect());
    let mut polygons: Vec<_> = outer.into_iter().map(|ring| vec![ring]).collect();
    for hole in holes {
        let [low, high] = bounds(&hole);
        let holds = |outline: &Rectangle<Point>| (0..2).all(|axis| high[axis] <= outline.upper()[axis]);
        let mut around: Vec<_> = tree.locate_all_at_point(low).filter(|outer| holds(outer.geom())).collect();
        let width = |outline: &Rectangle<Point>| outline.upper()[0] - outline.lower()[0];
        around.sort_by(|a, b| width(a.geom()).total_cmp(&width(b.geom())).then(a.data.cmp(&b.data)));
        // A hole may touch its outer ring at a vertex, so two are tried.
        let inside = |outer: usize| points(&hole, extras).take(2).any(|at| encloses(&polygons[outer][0], extras, at));
        match around.iter().map(|outer| outer.data).find(|&outer| polygons.len() == 1 || inside(outer)) {
            Some(outer) => polygons[outer].push(hole),
            None => polygons.push(vec![hole]),
        }
    }
    polygons
}

fn encloses(ring: &[f64], extras: Extras, [x, y]: Point) -> bool {
    let crosses =
        |(a, b): &(Point, Point)| (a[1] > y) != (b[1] > y) && x < a[0] + (y - a[1]) * (b[0] - a[0]) / (b[1] - a[1]);
    points(ring, extras).zip(points(ring, extras).cycle().skip(1)).filter(crosses).count() % 2 == 1
}
