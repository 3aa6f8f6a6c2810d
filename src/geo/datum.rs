//! Datums, and the shifts between them that PROJ would choose if it had no grids.

use proj4rs::Proj;

use super::Point;

/// A line for each datum. Its first lines say what the columns are.
const TABLE: &str = include_str!("datums.txt");

/// Helmert parameters to WGS 84, for one area.
#[derive(Clone, Debug)]
struct Shift {
    /// West, south, east and north, in degrees.
    area: [f64; 4],
    parameters: Vec<f64>,
}

/// What longitudes and latitudes are measured from. The default is unknown, and is never shifted.
#[derive(Clone, Debug, Default)]
pub(super) struct Datum {
    /// Its names, if it is in the table.
    names: Option<&'static str>,
    /// The best first.
    shifts: Vec<Shift>,
}

impl Datum {
    /// The datum of the geographic system with this `code`, or else the one with this `name` in any dialect.
    pub fn find(code: Option<u32>, name: Option<&str>) -> Option<Self> {
        let (code, name) = (code.map(|code| code.to_string()), name.map(plain_name));
        let rows = || TABLE.lines().filter(|line| !line.starts_with('#')).map(|line| line.split('\t'));
        let is_named = |names: &str| names.split('|').any(|known| Some(plain_name(known)) == name);
        let coded = rows().find(|row| row.clone().next() == code.as_deref());
        let mut row = coded.or_else(|| rows().find(|row| row.clone().nth(1).is_some_and(is_named)))?.skip(1);
        let shift = |cell: &str| {
            let numbers: Vec<f64> = cell.split(',').map(|number| number.parse().ok()).collect::<Option<_>>()?;
            numbers.split_first_chunk().map(|(&area, parameters)| Shift { area, parameters: parameters.to_vec() })
        };
        Some(Self { names: row.next(), shifts: row.filter_map(shift).collect() })
    }

    /// A datum of which a file states only the shift, if even that.
    pub fn stated(parameters: &[f64]) -> Self {
        let shift = Shift { area: [-180.0, -90.0, 180.0, 90.0], parameters: parameters.to_vec() };
        Self { names: None, shifts: [3, 7].contains(&parameters.len()).then_some(shift).into_iter().collect() }
    }

    /// Whether a shift between the two is both known and more than nothing.
    pub fn differs_from(&self, other: &Self) -> bool {
        let both_known = !self.shifts.is_empty() && !other.shifts.is_empty();
        let moves =
            self.shifts.iter().chain(&other.shifts).flat_map(|shift| &shift.parameters).any(|&value| value != 0.0);
        both_known && moves && (self.names.is_none() || self.names != other.names)
    }

    /// Its shifts, ready to compute with on the ellipsoid that has these semi-axes.
    pub fn on(&self, (major, minor): (f64, f64)) -> Option<Shifts> {
        let compile = |shift: &Shift| {
            let parameters: Vec<String> = shift.parameters.iter().map(f64::to_string).collect();
            let terms = format!("+proj=longlat +a={major} +b={minor} +towgs84={}", parameters.join(","));
            Some((shift.area, Proj::from_proj_string(&terms).ok()?))
        };
        self.shifts.iter().map(compile).collect::<Option<_>>().map(Shifts)
    }
}

/// One spelling for OGC's `North_American_Datum_1927` and ESRI's `D_North_American_1927`.
fn plain_name(name: &str) -> String {
    let name = name.strip_prefix("D_").unwrap_or(name).to_ascii_lowercase();
    name.replace("datum", "").replace(|c: char| !c.is_ascii_alphanumeric() && c != '+', "")
}

/// A datum's shifts, each with its area.
#[derive(Clone, Debug)]
pub(super) struct Shifts(Vec<([f64; 4], Proj)>);

impl Shifts {
    /// The best whose area holds a place, or else the one whose area is nearest.
    fn at(&self, angles: Point) -> Option<&Proj> {
        let [longitude, latitude] = angles.map(f64::to_degrees);
        let distance = |&[west, south, east, north]: &[f64; 4]| {
            // An area may cross 180°.
            let (span, along) =
                (if east < west { east - west + 360.0 } else { east - west }, (longitude - west).rem_euclid(360.0));
            (along - span).min(360.0 - along).max(south - latitude).max(latitude - north).max(0.0)
        };
        self.0.iter().min_by(|a, b| distance(&a.0).total_cmp(&distance(&b.0))).map(|(_, proj)| proj)
    }

    /// The longitude and latitude on `other` of those on this datum, in radians.
    pub fn convert(&self, angles: Point, other: &Self) -> Option<Point> {
        let mut point = (angles[0], angles[1], 0.0);
        proj4rs::transform::transform(self.at(angles)?, other.at(angles)?, &mut point).ok()?;
        Some([point.0, point.1])
    }
}
