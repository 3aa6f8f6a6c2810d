//! Look-ups in the EPSG dataset. `tools/epsg.py` writes the tables beside this file, and their first lines name their
//! columns.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use super::conversion::Conversion;
use super::definition::{Axes, DEGREE, Datum, Definition, Ellipsoid, Geographic, Projected, plain_name};

/// Larger codes are Esri's.
pub(super) const LAST_EPSG_CODE: u32 = 32767;

static UNITS: Table = Table::new(include_str!("units.tsv"));
static MERIDIANS: Table = Table::new(include_str!("meridians.tsv"));
static ELLIPSOIDS: Table = Table::new(include_str!("ellipsoids.tsv"));
static DATUMS: Table = Table::new(include_str!("datums.tsv"));
static GEOGRAPHIC: Table = Table::new(include_str!("geographic.tsv"));
static CONVERSIONS: Table = Table::new(include_str!("conversions.tsv"));
static PROJECTED: Table = Table::new(include_str!("projected.tsv"));
static COMPOUND: Table = Table::new(include_str!("compound.tsv"));

/// Tab-separated rows, sorted by the code in the first column. The second column may hold names, with bars between.
struct Table {
    text: &'static str,
    rows: OnceLock<Vec<&'static str>>,
    codes_by_name: OnceLock<HashMap<String, Vec<u32>>>,
}

impl Table {
    const fn new(text: &'static str) -> Self {
        Self { text, rows: OnceLock::new(), codes_by_name: OnceLock::new() }
    }

    fn rows(&self) -> &[&'static str] {
        self.rows.get_or_init(|| self.text.lines().skip(1).collect())
    }

    /// The cells that follow a code.
    fn get<const N: usize>(&self, code: u32) -> Option<[&'static str; N]> {
        let index = self.rows().binary_search_by_key(&Some(code), |row| code_of(row)).ok()?;
        Vec::from_iter(self.rows()[index].split('\t').skip(1)).try_into().ok()
    }

    /// The codes that have this name in any spelling: first those whose main name it is.
    fn named(&self, name: &str) -> &[u32] {
        let index = self.codes_by_name.get_or_init(|| {
            let names = self.rows().iter().filter_map(|row| code_of(row).zip(row.split('\t').nth(1)));
            let mut entries = Vec::from_iter(names.flat_map(|(code, names)| {
                names.split('|').enumerate().map(move |(position, name)| (position > 0, code, name))
            }));
            entries.sort_by_key(|&(is_alias, code, _)| (code > LAST_EPSG_CODE, is_alias));
            let mut index: HashMap<_, Vec<_>> = HashMap::with_capacity(entries.len());
            entries.into_iter().for_each(|(_, code, name)| index.entry(plain_name(name)).or_default().push(code));
            index
        });
        index.get(&plain_name(name)).map_or(&[], Vec::as_slice)
    }
}

fn code_of(row: &str) -> Option<u32> {
    row.split('\t').next()?.parse().ok()
}

fn main_name(names: &str) -> String {
    names.split('|').next().unwrap_or_default().to_owned()
}

/// The metres or radians in a unit.
pub(super) fn unit(code: u32) -> Option<f64> {
    // These are ways to write degrees, such as with minutes and seconds. Files hold plain degrees for all of them.
    let is_degrees = matches!(code, 9102 | 9107 | 9108 | 9110 | 9111 | 9115..=9122);
    if is_degrees { Some(DEGREE) } else { UNITS.get::<1>(code)?[0].parse().ok() }
}

/// A prime meridian, in degrees east of Greenwich.
pub(super) fn meridian(code: u32) -> Option<f64> {
    MERIDIANS.get::<1>(code)?[0].parse().ok()
}

pub(super) fn ellipsoid(code: u32) -> Option<Ellipsoid> {
    let [major, inverse_flattening] = ELLIPSOIDS.get(code)?.map(|cell| cell.parse().ok());
    Some(Ellipsoid { major: major?, inverse_flattening: inverse_flattening? })
}

pub(super) fn datum(code: u32) -> Option<Datum> {
    let [names, ellipsoid_code, meridian_code, shift_code] = DATUMS.get(code)?;
    Some(Datum {
        name: main_name(names),
        code: shift_code.parse().ok(),
        ellipsoid: ellipsoid(ellipsoid_code.parse().ok()?)?,
        meridian: meridian(meridian_code.parse().ok()?)?,
        to_wgs84: None,
    })
}

/// The datum that has this name and this ellipsoid.
pub(super) fn datum_named(name: &str, ellipsoid: Ellipsoid) -> Option<Datum> {
    // Files round the axes of old ellipsoids differently.
    let fits = |datum: &Datum| (datum.ellipsoid.minor() - ellipsoid.minor()).abs() < 1.0;
    DATUMS.named(name).iter().filter_map(|&code| datum(code)).find(fits)
}

pub(super) fn geographic(code: u32) -> Option<Geographic> {
    let [name, datum_code, unit_code] = GEOGRAPHIC.get(code)?;
    Some(Geographic {
        name: name.to_owned(),
        datum: datum(datum_code.parse().ok()?)?,
        unit: unit(unit_code.parse().ok()?)?,
    })
}

pub(super) fn conversion(code: u32) -> Option<Conversion> {
    let [method, parameters] = CONVERSIONS.get(code)?;
    let parameters = parameters.split(' ').filter_map(|parameter| parameter.split_once('='));
    Some(Conversion::named(method, parameters, |_, value| value.parse().ok()))
}

/// The code of a system without its heights.
pub(super) fn horizontal(code: u32) -> u32 {
    match code {
        // Esri's older codes for Web Mercator, and Google's.
        102_100 | 102_113 | 900_913 => 3857,
        _ => COMPOUND.get(code).and_then(|[horizontal]| horizontal.parse().ok()).unwrap_or(code),
    }
}

/// A geographic, projected or compound system.
pub(super) fn system(code: u32) -> Option<Definition> {
    let code = horizontal(code);
    let Some([names, base, conversion_code, unit, axes]) = PROJECTED.get(code) else {
        return geographic(code).map(|geographic| Definition {
            name: geographic.name.clone(),
            geographic,
            projected: None,
        });
    };
    let conversion = conversion(conversion_code.parse().ok()?)?;
    let projected = Projected { conversion, unit: unit.parse().ok()?, axes: Axes::of_initials(axes)? };
    Some(Definition { name: main_name(names), geographic: geographic(base.parse().ok()?)?, projected: Some(projected) })
}

/// The codes of the projected systems that have this name in EPSG's or Esri's spelling.
pub(super) fn projected_named(name: &str) -> &'static [u32] {
    PROJECTED.named(name)
}

/// A transformation between two datums that needs no grid.
#[derive(Debug)]
pub(super) struct Transformation {
    pub source: u32,
    pub target: u32,
    /// In metres.
    pub accuracy: f64,
    /// West, south, east and north, in degrees.
    pub area: [f64; 4],
    /// Three or seven Helmert parameters as in `TOWGS84`, or two offsets of longitude and latitude in arc-seconds.
    pub parameters: Vec<f64>,
}

/// In the order in which PROJ prefers them.
pub(super) static TRANSFORMATIONS: LazyLock<Vec<Transformation>> = LazyLock::new(|| {
    let transformation = |row: &str| {
        let numbers: Vec<f64> = row.split(['\t', ' ']).map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let (&[source, target, accuracy, ref area @ ..], parameters) = numbers.split_first_chunk::<7>()?;
        let (source, target) = (source as u32, target as u32);
        Some(Transformation { source, target, accuracy, area: *area, parameters: parameters.to_vec() })
    };
    include_str!("shifts.tsv").lines().filter_map(transformation).collect()
});
