//! CSV files of points, or of any geometry as well-known text.

use ::csv::{ReaderBuilder, StringRecord};

use super::geometry::{Dimensions, Geometry, GeometryKind};
use super::{Fault, Feature, Layer, Value, wkt};
use crate::geo::Crs;

/// A title or notes may stand above the header, in at most this many lines.
const PREAMBLE: usize = 30;
const TEXT: &[&str] = &["wkt", "geometry", "geom", "thegeom", "wktgeom"];
const X: &[&str] = &["x", "easting", "east", "xcoord", "pointx"];
const Y: &[&str] = &["y", "northing", "north", "ycoord", "pointy"];
const LONGITUDE: &[&str] = &["longitude", "lon", "long", "lng"];
const LATITUDE: &[&str] = &["latitude", "lat"];

/// The columns that hold the geometry.
#[derive(Clone, Copy)]
enum GeometryColumns {
    Text(usize),
    Map(usize, usize),
    Degrees(usize, usize),
}

impl GeometryColumns {
    fn find(header: &StringRecord) -> Option<Self> {
        // `X (m)` and `Point_X` count too.
        let plain =
            |name: &str| name.split(['(', '[']).next().unwrap_or(name).replace(|c: char| !c.is_alphanumeric(), "");
        let column = |names: &[&str]| header.iter().position(|name| names.contains(&&*plain(name).to_lowercase()));
        let degrees = || column(LONGITUDE).zip(column(LATITUDE)).map(|(x, y)| Self::Degrees(x, y));
        let map = || column(X).zip(column(Y)).map(|(x, y)| Self::Map(x, y));
        column(TEXT).map(Self::Text).or_else(degrees).or_else(map)
    }

    fn geometry(self, row: &StringRecord) -> Result<Option<Geometry>, Fault> {
        let cell = |column| row.get(column).unwrap_or_default().trim();
        match self {
            Self::Text(column) => (!cell(column).is_empty()).then(|| wkt::read(cell(column))).transpose(),
            Self::Map(x, y) | Self::Degrees(x, y) if cell(x).is_empty() && cell(y).is_empty() => Ok(None),
            Self::Map(x, y) | Self::Degrees(x, y) => {
                let point = vec![coordinate(cell(x))?, coordinate(cell(y))?];
                Geometry::simple(GeometryKind::Point, Dimensions::default(), vec![point]).map(Some)
            }
        }
    }
}

fn coordinate(text: &str) -> Result<f64, Fault> {
    // Spreadsheets group thousands with no-break spaces. A plain space is refused, as it could separate degrees from minutes.
    let plain = text.replace(['\u{a0}', '\u{202f}'], "").replacen(',', ".", 1);
    let number = plain.parse().ok().filter(|number: &f64| number.is_finite());
    Ok(number.ok_or_else(|| format!("\"{text:.40}\" is not a coordinate: write a plain number, such as 1234.5"))?)
}

/// Whether the comma in a number such as `670,655` could separate thousands.
fn may_group_thousands(number: &str) -> bool {
    let groups = number.trim().trim_start_matches('-').split_once(',');
    groups.is_some_and(|(whole, rest)| whole.len() <= 3 && !whole.starts_with('0') && rest.len() == 3)
}

fn rows(text: &str, delimiter: u8) -> ::csv::StringRecordsIntoIter<&[u8]> {
    ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes())
        .into_records()
}

/// Finds the first row that names coordinate columns. Returns the delimiter, the row's index, the row and those columns.
fn find_header(text: &str) -> Option<(u8, usize, StringRecord, GeometryColumns)> {
    let headers = b",;\t|".iter().filter_map(|&delimiter| {
        let mut early = rows(text, delimiter).map_while(Result::ok).take(PREAMBLE).enumerate();
        early.find_map(|(index, row)| GeometryColumns::find(&row).map(|columns| (delimiter, index, row, columns)))
    });
    headers.min_by_key(|(_, index, header, _)| (*index, std::cmp::Reverse(header.len())))
}

pub(super) fn read(text: &str) -> Result<Layer, Fault> {
    let (delimiter, header_row, header, columns) =
        find_header(text).ok_or("it has no header that names coordinates: x and y, longitude and latitude, or WKT")?;
    let mut layer = Layer::default();
    layer.crs = matches!(columns, GeometryColumns::Degrees(..)).then_some(Crs::WGS84);
    let kept: Vec<usize> =
        (0..header.len()).filter(|&column| !matches!(columns, GeometryColumns::Text(text) if text == column)).collect();
    for &column in &kept {
        let field = layer.add_field(header[column].trim(), None)?;
        layer.fields[field].is_coordinate =
            matches!(columns, GeometryColumns::Map(x, y) | GeometryColumns::Degrees(x, y) if [x, y].contains(&column));
    }
    for row in rows(text, delimiter).skip(header_row + 1) {
        let row = row?;
        let is_blank = |cell: &str| cell.trim().is_empty();
        if row.iter().all(is_blank) || row == header || (row.len() == 1 && row[0].starts_with('#')) {
            continue;
        }
        let at_line = |cause: Fault| format!("line {}: {cause}", row.position().map_or(0, ::csv::Position::line));
        if !row.iter().skip(header.len()).all(is_blank) {
            return Err(at_line(format!("it has {} values, and the header {}", row.len(), header.len()).into()).into());
        }
        check_commas(&row, columns, delimiter).map_err(at_line)?;
        let value = |cell: &str| if cell.is_empty() { Value::Null } else { Value::Text(cell.to_owned()) };
        let values = kept.iter().map_while(|&column| row.get(column)).map(value).collect();
        layer.push(Feature { id: Value::Null, geometry: columns.geometry(&row).map_err(at_line)?, values })?;
    }
    Ok(layer)
}

/// Refuses coordinates such as `670,655`, whose comma is ambiguous. In a file with semicolons it is a decimal mark.
fn check_commas(row: &StringRecord, columns: GeometryColumns, delimiter: u8) -> Result<(), Fault> {
    if let GeometryColumns::Map(x, y) = columns
        && delimiter != b';'
        && [x, y].iter().all(|&column| row.get(column).is_some_and(may_group_thousands))
    {
        return Err(
            format!("the comma in \"{}\" may mark decimals or thousands: write a point or nothing", &row[x]).into()
        );
    }
    Ok(())
}
