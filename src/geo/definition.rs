//! The definition of a coordinate system: the one form that EPSG codes, well-known text, GeoTIFF keys and PROJ strings
//! are all read into.

use super::Point;
use super::conversion::Conversion;

/// The radians in a degree.
pub(super) const DEGREE: f64 = std::f64::consts::PI / 180.0;

/// In degrees east of Greenwich.
pub(super) const PARIS_MERIDIAN: f64 = 2.337_229_17;

/// A geographic or a projected coordinate system. Heights are left out.
#[derive(Clone, Debug)]
pub(super) struct Definition {
    pub name: String,
    pub geographic: Geographic,
    /// `None` where the coordinates are longitude and latitude.
    pub projected: Option<Projected>,
}

/// The longitudes and latitudes that a system rests on.
#[derive(Clone, Debug)]
pub(super) struct Geographic {
    pub name: String,
    pub datum: Datum,
    /// The radians in the unit of longitude and latitude.
    pub unit: f64,
}

/// A geodetic datum.
#[derive(Clone, Debug)]
pub(super) struct Datum {
    pub name: String,
    /// Its code in the table of shifts, where datums that differ only in their prime meridian have one code.
    pub code: Option<u32>,
    pub ellipsoid: Ellipsoid,
    /// The prime meridian, in degrees east of Greenwich.
    pub meridian: f64,
    /// The three or seven Helmert parameters to WGS 84 that the file states, if it does.
    pub to_wgs84: Option<Vec<f64>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Ellipsoid {
    /// The semi-major axis, in metres.
    pub major: f64,
    /// 0 for a sphere.
    pub inverse_flattening: f64,
}

/// How a projected system turns longitude and latitude into x and y.
#[derive(Clone, Debug)]
pub(super) struct Projected {
    pub conversion: Conversion,
    /// The metres in the unit of x and y.
    pub unit: f64,
    pub axes: Axes,
}

/// The directions of x and y, in the order in which GIS files store coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Axes(pub [Direction; 2]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Direction {
    East,
    North,
    West,
    South,
}

impl Definition {
    /// Whether `known`, the table's entry for the code or name that a file gives, contradicts nothing that the file
    /// states. It does when a user has edited the parameters and left the old name.
    pub fn is_consistent_with(&self, known: &Self) -> bool {
        let (ours, theirs) = (&self.geographic.datum, &known.geographic.datum);
        let same_projection = match (&self.projected, &known.projected) {
            (Some(ours), Some(theirs)) => {
                is_same_unit(ours.unit, theirs.unit) && ours.conversion.is_consistent_with(&theirs.conversion)
            }
            (None, None) => is_same_unit(self.geographic.unit, known.geographic.unit),
            _ => false,
        };
        same_projection && ours.ellipsoid.is_like(theirs.ellipsoid) && (ours.meridian - theirs.meridian).abs() < 1e-6
    }
}

/// Whether two sizes of a unit differ only by rounding. The two kinds of foot differ by two parts in a million.
pub(super) fn is_same_unit(a: f64, b: f64) -> bool {
    (a / b - 1.0).abs() < 1e-7
}

impl Datum {
    /// Whether both are one datum, whatever shift to WGS 84 each file states.
    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self.code, other.code) {
            (Some(ours), Some(theirs)) => ours == theirs,
            (None, None) => {
                self.ellipsoid.is_like(other.ellipsoid)
                    && (self.to_wgs84.is_none() || other.to_wgs84.is_none() || self.to_wgs84 == other.to_wgs84)
                    && plain_name(&self.name) == plain_name(&other.name)
            }
            _ => false,
        }
    }
}

impl Ellipsoid {
    pub fn of_axes(major: f64, minor: f64) -> Self {
        Self { major, inverse_flattening: if minor < major { major / (major - minor) } else { 0.0 } }
    }

    /// The semi-minor axis, in metres.
    pub fn minor(self) -> f64 {
        if self.inverse_flattening == 0.0 { self.major } else { self.major - self.major / self.inverse_flattening }
    }

    /// Whether the axes agree to a centimetre, as those of GRS 80 and WGS 84 do.
    pub fn is_like(self, other: Self) -> bool {
        (self.major - other.major).abs() < 0.01 && (self.minor() - other.minor()).abs() < 0.01
    }

    /// The ellipsoid as part of a PROJ string.
    pub fn proj_terms(self) -> String {
        format!("+a={} +b={}", self.major, self.minor())
    }
}

impl Axes {
    pub const EAST_NORTH: Self = Self([Direction::East, Direction::North]);
    pub const WEST_SOUTH: Self = Self([Direction::West, Direction::South]);
    pub const SOUTH_WEST: Self = Self([Direction::South, Direction::West]);

    /// From the first letters of two directions, such as `ws`. Northing then easting is read as easting then northing,
    /// as GDAL reads it. So are the axes of polar systems, which both run north or both south.
    pub fn of_initials(initials: &str) -> Option<Self> {
        use Direction::{East, North, South, West};
        Some(Self(match &*initials.to_ascii_lowercase() {
            "en" | "ne" | "nn" | "ss" => [East, North],
            "ws" => [West, South],
            "sw" => [South, West],
            "wn" => [West, North],
            "nw" => [North, West],
            "es" => [East, South],
            _ => return None,
        }))
    }

    /// The x and y of an easting and a northing.
    pub fn orient(self, [east, north]: Point) -> Point {
        self.0.map(|direction| match direction {
            Direction::East => east,
            Direction::North => north,
            Direction::West => -east,
            Direction::South => -north,
        })
    }

    /// The easting and northing of an x and a y.
    pub fn to_east_north(self, [x, y]: Point) -> Point {
        [[1.0, 0.0], [0.0, 1.0]].map(|unit_step| self.orient(unit_step)).map(|[a, b]| a * x + b * y)
    }
}

/// A name in the form in which it is compared: lower case letters, digits and `+`, without Esri's prefixes.
pub(super) fn plain_name(name: &str) -> String {
    let name = name.strip_prefix("D_").or(name.strip_prefix("GCS_")).unwrap_or(name);
    let name = name.strip_suffix(" ensemble").unwrap_or(name);
    name.chars().filter(|&c| c.is_ascii_alphanumeric() || c == '+').map(|c| c.to_ascii_lowercase()).collect()
}

/// A stated shift of three or seven Helmert parameters, as seven.
pub(super) fn seven_parameters(stated: &[f64]) -> Result<Vec<f64>, String> {
    match stated.len() {
        3 | 7 => Ok(stated.iter().copied().chain([0.0; 4]).take(7).collect()),
        _ => Err("texseg does not understand its datum shift".into()),
    }
}
