//! The arithmetic of a coordinate system, whichever way its file spelled it.

use proj4rs::Proj;

use super::Point;

pub(super) const DEGREE: f64 = std::f64::consts::PI / 180.0;

/// What EPSG codes, well-known text and GeoTIFF keys all come down to.
#[derive(Clone, Debug)]
pub(super) struct Definition {
    /// A PROJ string.
    pub terms: String,
    /// The radians in a unit of longitude.
    pub angle: f64,
    /// The datum's name, as [`datum_name`](super::wkt::datum_name) spells it.
    pub datum: Option<String>,
}

impl Definition {
    /// The terms whose names are among `names`.
    pub fn only(&self, names: &[&str]) -> String {
        self.select(|name| names.contains(&name))
    }

    /// The terms whose names are not among `names`.
    pub fn without(&self, names: &[&str]) -> String {
        self.select(|name| !names.contains(&name))
    }

    fn select(&self, keep: impl Fn(&str) -> bool) -> String {
        let kept = |term: &&str| keep(term[1..].split('=').next().unwrap_or_default());
        self.terms.split_whitespace().filter(|term| term.starts_with('+')).filter(kept).collect::<Vec<_>>().join(" ")
    }
}

/// A definition that is ready to compute with.
#[derive(Clone, Debug)]
pub(super) struct Projection {
    proj: Proj,
    /// What turns a coordinate into `proj`'s: it takes angles in radians.
    unit: f64,
}

impl Projection {
    pub fn new(definition: &Definition) -> Result<Self, String> {
        let proj = Proj::from_proj_string(&definition.terms).map_err(|error| error.to_string())?;
        let (major, minor) = proj.ellipse_parameters();
        if proj.is_geocent() || !proj.has_inverse() || !(major.is_finite() && minor > 0.0) {
            return Err("it is not a map projection".into());
        }
        Ok(Self { unit: if proj.is_latlong() { definition.angle } else { 1.0 }, proj })
    }

    /// The span of x that goes once round the Earth, if x is longitude.
    pub fn full_turn(&self) -> Option<f64> {
        self.proj.is_latlong().then(|| std::f64::consts::TAU / self.unit)
    }

    /// Places where the projection is at home, each with the size of a millimetre.
    pub fn probes(&self) -> ([Point; 2], f64) {
        if self.proj.is_latlong() {
            return ([[10.0, 20.0], [-70.0, -40.0]], 1e-8);
        }
        let metre = 1.0 / self.proj.to_meter();
        let (x, y) = (self.proj.false_easting(), self.proj.false_northing());
        ([[(x + 1e5) * metre, (y + 2e5) * metre], [(x - 2e5) * metre, (y - 1e5) * metre]], 1e-3 * metre)
    }

    /// The same place in `other`. `None` where either does not reach.
    pub fn convert(&self, [x, y]: Point, other: &Self) -> Option<Point> {
        let mut point = (x * self.unit, y * self.unit, 0.0);
        if !(x.is_finite() && y.is_finite()) {
            return None;
        }
        proj4rs::transform::transform(&self.proj, &other.proj, &mut point).ok()?;
        (point.0.is_finite() && point.1.is_finite()).then(|| [point.0 / other.unit, point.1 / other.unit])
    }

    /// Longitude and latitude on the same ellipsoid. Naming no datum, it involves no shift.
    pub fn geographic(&self) -> Option<Self> {
        let (major, minor) = self.proj.ellipse_parameters();
        Some(Self { proj: Proj::from_proj_string(&format!("+proj=longlat +a={major} +b={minor}")).ok()?, unit: 1.0 })
    }

    /// The position in space, in metres, of a longitude and latitude in radians.
    pub fn in_space(&self, [longitude, latitude]: Point) -> [f64; 3] {
        let (major, minor) = self.proj.ellipse_parameters();
        let (sin, cos) = latitude.sin_cos();
        let reach = (major * cos).hypot(minor * sin);
        let from_axis = major * major * cos / reach;
        [from_axis * longitude.cos(), from_axis * longitude.sin(), minor * minor * sin / reach]
    }
}
