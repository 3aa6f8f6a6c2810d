//! Between a system's coordinates and longitude and latitude. `proj4rs` does the arithmetic.

use std::f64::consts::{FRAC_PI_2, TAU};

use proj4rs::Proj;

use super::Point;
use super::definition::{Axes, Datum, Definition};

/// Converts between a system's x and y and "angles": longitude from Greenwich and latitude, in radians, on the system's
/// own datum.
#[derive(Clone, Debug)]
pub(super) struct Projection {
    /// `None` for a geographic system.
    map: Option<Box<MapProjection>>,
    /// The metres or radians in the unit of x and y. It is negative where the map is turned by 180°.
    unit: f64,
    pub datum: Datum,
}

#[derive(Clone, Debug)]
struct MapProjection {
    /// Neither of these two names a datum, so `proj4rs` shifts nothing between them.
    projected: Proj,
    geographic: Proj,
    axes: Axes,
}

impl Projection {
    pub fn new(definition: Definition) -> Result<Self, String> {
        let datum = definition.geographic.datum;
        if !(datum.ellipsoid.major.is_finite() && (1.0..=datum.ellipsoid.major).contains(&datum.ellipsoid.minor())) {
            return Err("its ellipsoid has no valid size".into());
        }
        let Some(projected) = definition.projected else {
            return Ok(Self { map: None, unit: definition.geographic.unit, datum });
        };
        let compile = |terms: &str| {
            Proj::from_proj_string(&format!("{terms} {}", datum.ellipsoid.proj_terms()))
                .map_err(|error| error.to_string())
        };
        let map = MapProjection {
            projected: compile(&projected.conversion.proj_terms()?)?,
            geographic: compile("+proj=longlat")?,
            axes: projected.axes,
        };
        let unit = if projected.conversion.is_turned() { -projected.unit } else { projected.unit };
        Ok(Self { map: Some(Box::new(map)), unit, datum })
    }

    /// The span of x that goes once round the Earth, if x is longitude.
    pub fn full_turn(&self) -> Option<f64> {
        self.map.is_none().then(|| TAU / self.unit)
    }

    /// Whether both give the same x and y for the same angles, to 5 mm. It compares them at a few points near the origin.
    pub fn is_equivalent_to(&self, other: &Self) -> bool {
        let (probes, tolerance) = match &self.map {
            None => (vec![[10.0, 20.0], [-70.0, -40.0]], 5e-8),
            Some(map) => {
                let origin = [map.projected.false_easting(), map.projected.false_northing()];
                let offsets = [[1e5, 2e5], [-2e5, -1e5], [1e5, -3e5], [-3e5, 1e5]];
                let probe = |[east, north]: Point| map.axes.orient([origin[0] + east, origin[1] + north]);
                (offsets.map(|offset| probe(offset).map(|metres| metres / self.unit)).into(), 5e-3 / self.unit.abs())
            }
        };
        let on_both = |probe: Point| {
            let angles = self.to_angles(probe)?;
            Some((self.to_map(angles)?, other.to_map(angles)))
        };
        let agree =
            |(ours, theirs): &(Point, Option<Point>)| theirs.is_some_and(|theirs| distance(*ours, theirs) < tolerance);
        let compared = Vec::from_iter(probes.into_iter().filter_map(on_both));
        !compared.is_empty() && compared.iter().all(agree)
    }

    /// `None` off the Earth.
    pub fn to_angles(&self, point: Point) -> Option<Point> {
        let point = point.map(|value| value * self.unit);
        let [longitude, latitude] = match &self.map {
            Some(map) => transform(&map.projected, &map.geographic, map.axes.to_east_north(point))?,
            None => point,
        };
        (longitude.is_finite() && latitude.abs() <= FRAC_PI_2 + 1e-9)
            .then_some([longitude + self.datum.meridian.to_radians(), latitude])
    }

    /// `None` where the projection does not reach.
    pub fn to_map(&self, [longitude, latitude]: Point) -> Option<Point> {
        let angles = [longitude - self.datum.meridian.to_radians(), latitude];
        let point = match &self.map {
            Some(map) => map.axes.orient(transform(&map.geographic, &map.projected, angles)?),
            None => angles,
        };
        Some(point.map(|value| value / self.unit))
    }

    /// The Earth-centred position, in metres, of a point on the map. `None` if it is off the Earth, as the corners of a
    /// world map can be. Formulas give angles for some such points, but those angles do not project back to the point.
    pub fn geocentric(&self, point: Point) -> Option<[f64; 3]> {
        let angles @ [longitude, latitude] = self.to_angles(point)?;
        // A raster may go on past 180°, and then only its y comes back.
        let [_, y] = self.to_map(angles)?;
        if ((y - point[1]) * self.unit).abs() > 1000.0 {
            return None;
        }
        let (major, minor) = (self.datum.ellipsoid.major, self.datum.ellipsoid.minor());
        let (sin, cos) = latitude.sin_cos();
        let radius = (major * cos).hypot(minor * sin);
        let from_axis = major * major * cos / radius;
        Some([from_axis * longitude.cos(), from_axis * longitude.sin(), minor * minor * sin / radius])
    }
}

fn distance(a: Point, b: Point) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

/// `None` unless the point is finite before and after.
pub(super) fn transform(from: &Proj, to: &Proj, point: Point) -> Option<Point> {
    let is_finite = |point: &Point| point.iter().all(|value| value.is_finite());
    let mut point = Some(point).filter(is_finite).map(|[x, y]| (x, y, 0.0))?;
    proj4rs::transform::transform(from, to, &mut point).ok()?;
    Some([point.0, point.1]).filter(is_finite)
}
