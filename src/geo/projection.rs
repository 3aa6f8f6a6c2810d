//! The arithmetic of a coordinate system, whichever way its file spelled it.

use proj4rs::Proj;

use super::Point;
use super::datum::Datum;

pub(super) const DEGREE: f64 = std::f64::consts::PI / 180.0;

/// What EPSG codes, well-known text and GeoTIFF keys all come down to.
#[derive(Clone, Debug)]
pub(super) struct Definition {
    /// A PROJ string. Any datum shift in it goes unused.
    pub terms: String,
    /// The radians in a unit of longitude.
    pub angle: f64,
    pub datum: Datum,
}

impl Definition {
    /// The terms whose names are not among `names`.
    pub fn without(&self, names: &[&str]) -> String {
        let is_named = |term: &str| names.contains(&term.trim_start_matches('+').split('=').next().unwrap_or(term));
        self.terms.split_whitespace().filter(|term| !is_named(term)).collect::<Vec<_>>().join(" ")
    }
}

/// Between a map's coordinates and angles: longitude from Greenwich and latitude, in radians, on the map's own datum.
#[derive(Clone, Debug)]
pub(super) struct Projection {
    map: Proj,
    /// It names no datum, so nothing is shifted on the way to it or from it.
    angles: Proj,
    /// What turns a coordinate into one of `map`, which takes any angles in radians.
    unit: f64,
    pub datum: Datum,
}

impl Projection {
    pub fn new(definition: Definition) -> Result<Self, String> {
        let compile = |terms: &str| Proj::from_proj_string(terms).map_err(|error| error.to_string());
        let map = compile(&definition.without(&["towgs84", "nadgrids"]))?;
        let (major, minor) = map.ellipse_parameters();
        if map.is_geocent() || !map.has_inverse() || !(major.is_finite() && minor > 0.0) {
            return Err("it is not a map projection".into());
        }
        let unit = if map.is_latlong() { definition.angle } else { 1.0 };
        Ok(Self {
            angles: compile(&format!("+proj=longlat +a={major} +b={minor}"))?,
            map,
            unit,
            datum: definition.datum,
        })
    }

    /// The ellipsoid's major and minor semi-axes.
    pub fn axes(&self) -> (f64, f64) {
        self.map.ellipse_parameters()
    }

    /// The span of x that goes once round the Earth, if x is longitude.
    pub fn full_turn(&self) -> Option<f64> {
        self.map.is_latlong().then(|| std::f64::consts::TAU / self.unit)
    }

    /// Places where the projection is at home, and the size of a millimetre there.
    pub fn probes(&self) -> (Vec<Point>, f64) {
        if self.map.is_latlong() {
            return (vec![[10.0, 20.0], [-70.0, -40.0]], 1e-8);
        }
        let (metre, x, y) = (1.0 / self.map.to_meter(), self.map.false_easting(), self.map.false_northing());
        let around = [[1e5, 2e5], [-2e5, -1e5], [1e5, -3e5], [-3e5, 1e5]];
        // An origin at the tip of a cone has a gap beside it.
        let is_on_map = |&point: &Point| {
            let back = self.to_angles(point).and_then(|angles| self.to_map(angles));
            back.is_some_and(|back| (back[0] - point[0]).hypot(back[1] - point[1]) < metre)
        };
        let probes = around.into_iter().map(|[east, north]| [(x + east) * metre, (y + north) * metre]);
        (probes.filter(is_on_map).collect(), 1e-3 * metre)
    }

    /// `None` off the Earth.
    pub fn to_angles(&self, point: Point) -> Option<Point> {
        let angles = convert(&self.map, &self.angles, point.map(|value| value * self.unit));
        angles.filter(|[_, latitude]| latitude.abs() <= std::f64::consts::FRAC_PI_2 + 1e-9)
    }

    /// `None` where the projection does not reach.
    pub fn to_map(&self, angles: Point) -> Option<Point> {
        convert(&self.angles, &self.map, angles).map(|point| point.map(|value| value / self.unit))
    }

    /// The position in space, in metres, of a place on the map.
    pub fn in_space(&self, point: Point) -> Option<[f64; 3]> {
        let ([longitude, latitude], (major, minor)) = (self.to_angles(point)?, self.axes());
        let (sin, cos) = latitude.sin_cos();
        let reach = (major * cos).hypot(minor * sin);
        let from_axis = major * major * cos / reach;
        Some([from_axis * longitude.cos(), from_axis * longitude.sin(), minor * minor * sin / reach])
    }
}

fn convert(from: &Proj, to: &Proj, point: Point) -> Option<Point> {
    let finite = |point: &Point| point.iter().all(|value| value.is_finite());
    let mut point = Some(point).filter(finite).map(|[x, y]| (x, y, 0.0))?;
    proj4rs::transform::transform(from, to, &mut point).ok()?;
    Some([point.0, point.1]).filter(finite)
}
