//! Datum shifts, chosen as PROJ chooses them when it has no grids.
//!
//! Where EPSG lists transformations between the two datums, each place takes the most accurate one whose area holds it.
//! Otherwise it takes the best pair of transformations by way of a third datum.

use proj4rs::Proj;

use super::Point;
use super::definition::{DEGREE, Datum, Ellipsoid};
use super::epsg::{self, TRANSFORMATIONS, Transformation};

const WGS84_DATUM: u32 = 6326;
/// How many degrees past its area a transformation is still used, so that labels across a border or a coast do not jump.
const MARGIN: f64 = 0.25;
const WHOLE_EARTH: [f64; 4] = [-180.0, -90.0, 180.0, 90.0];

/// Moves longitudes and latitudes from one datum to another.
#[derive(Clone, Debug)]
pub(super) struct DatumShift {
    /// The best first.
    routes: Vec<Route>,
}

/// Steps that lead from one datum to the other, where the areas of them all overlap.
#[derive(Clone, Debug)]
struct Route {
    areas: Vec<[f64; 4]>,
    steps: Vec<Step>,
}

#[derive(Clone, Debug)]
enum Step {
    /// A Helmert transformation from the first system to the second.
    Helmert(Box<[Proj; 2]>),
    /// Radians to add to longitude and latitude.
    Offset(Point),
}

/// A transformation in one of its two directions.
#[derive(Clone, Copy)]
struct Leg {
    transformation: &'static Transformation,
    is_forward: bool,
}

impl DatumShift {
    /// `None` if no shift between the two datums is known.
    pub fn new(from: &Datum, to: &Datum) -> Option<Self> {
        if from.is_same_as(to) {
            return Some(Self { routes: Vec::new() });
        }
        // A shift that a file states replaces the table's, and leads to WGS 84.
        let (first, last) = (stated_shift(from), stated_shift(to));
        let [start, end] =
            [(from, first), (to, last)].map(|(datum, stated)| stated.map(|_| WGS84_DATUM).or(datum.code));
        let wgs84 = ellipsoid_of(WGS84_DATUM)?;
        let route = |legs: Vec<Leg>| {
            let mut steps = first
                .map_or(Some(None), |stated| Step::new(stated, [from.ellipsoid, wgs84], true))
                .map(Vec::from_iter)?;
            for Leg { transformation, is_forward } in &legs {
                let ellipsoids = [ellipsoid_of(transformation.source)?, ellipsoid_of(transformation.target)?];
                steps.extend(Step::new(&transformation.parameters, ellipsoids, *is_forward)?);
            }
            steps.extend(last.map_or(Some(None), |stated| Step::new(stated, [to.ellipsoid, wgs84], false))?);
            Some(Route { areas: legs.iter().map(|leg| leg.transformation.area).chain([WHOLE_EARTH]).collect(), steps })
        };
        let routes: Vec<Route> = paths(start?, end?).into_iter().filter_map(route).collect();
        (!routes.is_empty()).then_some(Self { routes })
    }

    /// Whether it moves nothing, as between WGS 84 and ETRS89.
    pub fn is_null(&self) -> bool {
        self.routes.iter().all(|route| route.steps.is_empty())
    }

    /// The best route whose area holds a place, or else the nearest within [`MARGIN`].
    fn route_at(&self, angles: Point) -> Option<&Route> {
        let degrees = angles.map(f64::to_degrees);
        let distance = |route: &&Route| route.areas.iter().map(|area| distance(area, degrees)).fold(0.0, f64::max);
        let nearest = || self.routes.iter().min_by(|a, b| distance(a).total_cmp(&distance(b)));
        self.routes
            .iter()
            .find(|route| distance(route) == 0.0)
            .or_else(|| nearest().filter(|it| distance(it) <= MARGIN))
    }

    /// Whether a shift is known at a place, in radians.
    pub fn reaches(&self, angles: Point) -> bool {
        self.route_at(angles).is_some()
    }

    /// The longitude and latitude on the second datum of those on the first, in radians. As in PROJ, a place for which
    /// no shift is known stays where it is.
    pub fn apply(&self, angles: Point) -> Option<Point> {
        self.route_at(angles).iter().flat_map(|route| &route.steps).try_fold(angles, |angles, step| step.apply(angles))
    }
}

/// The shift to WGS 84 that a file states. Older versions of GDAL wrote zeros for every datum close to WGS 84, such as
/// GDA94. Those zeros are passed over, as GDAL now passes them over, so that they do not hide a better transformation.
fn stated_shift(datum: &Datum) -> Option<&[f64]> {
    let is_zero = |parameters: &[f64]| parameters.iter().all(|&parameter| parameter == 0.0);
    let table_has_zeros =
        |code| legs_from(code).any(|leg| leg.end() == WGS84_DATUM && is_zero(&leg.transformation.parameters));
    datum.to_wgs84.as_deref().filter(|stated| !(is_zero(stated) && datum.code.is_some_and(table_has_zeros)))
}

fn ellipsoid_of(datum: u32) -> Option<Ellipsoid> {
    Some(epsg::datum(datum)?.ellipsoid)
}

fn legs_from(datum: u32) -> impl Iterator<Item = Leg> {
    let touching = TRANSFORMATIONS.iter().filter(move |it| it.source == datum || it.target == datum);
    touching.map(move |transformation| Leg { transformation, is_forward: transformation.source == datum })
}

impl Leg {
    fn end(self) -> u32 {
        if self.is_forward { self.transformation.target } else { self.transformation.source }
    }

    fn reversed(self) -> Self {
        Self { is_forward: !self.is_forward, ..self }
    }
}

/// The ways from one datum to another, the best first.
fn paths(from: u32, to: u32) -> Vec<Vec<Leg>> {
    if from == to {
        return vec![Vec::new()];
    }
    let direct = Vec::from_iter(legs_from(from).filter(|leg| leg.end() == to).map(|leg| vec![leg]));
    if !direct.is_empty() {
        return direct;
    }
    let last_legs = Vec::from_iter(legs_from(to));
    let mut pairs = Vec::new();
    for first in legs_from(from) {
        let joins =
            |last: &&Leg| last.end() == first.end() && overlap(&first.transformation.area, &last.transformation.area);
        pairs.extend(last_legs.iter().filter(joins).map(|last| vec![first, last.reversed()]));
    }
    let accuracy = |legs: &[Leg]| legs.iter().map(|leg| leg.transformation.accuracy).sum::<f64>();
    pairs.sort_by(|a, b| accuracy(a).total_cmp(&accuracy(b)));
    pairs
}

/// How many degrees a place lies outside an area, which may cross 180°.
fn distance(&[west, south, east, north]: &[f64; 4], [longitude, latitude]: Point) -> f64 {
    let width = if east < west { east - west + 360.0 } else { east - west };
    let along = (longitude - west).rem_euclid(360.0);
    (along - width).min(360.0 - along).max(south - latitude).max(latitude - north).max(0.0)
}

/// Two areas overlap if one holds the other's western edge at a latitude that they share.
fn overlap(a: &[f64; 4], b: &[f64; 4]) -> bool {
    let latitude = a[1].max(b[1]);
    [a[0], b[0]].into_iter().any(|west| distance(a, [west, latitude]) + distance(b, [west, latitude]) == 0.0)
}

impl Step {
    /// `Some(None)` if it moves nothing, and `None` if its parameters cannot be used.
    fn new(parameters: &[f64], [source, target]: [Ellipsoid; 2], is_forward: bool) -> Option<Option<Self>> {
        if let &[east, north] = parameters {
            let radians = if is_forward { DEGREE } else { -DEGREE } / 3600.0;
            return Some(Some(Self::Offset([east * radians, north * radians])));
        }
        if source.is_like(target) && parameters.iter().all(|&parameter| parameter == 0.0) {
            return Some(None);
        }
        // `proj4rs` knows only shifts to WGS 84, so the target datum takes that role.
        let system = |ellipsoid: Ellipsoid, parameters: &[f64]| {
            let parameters = Vec::from_iter(parameters.iter().map(f64::to_string)).join(",");
            Proj::from_proj_string(&format!("+proj=longlat {} +towgs84={parameters}", ellipsoid.proj_terms())).ok()
        };
        let (source, target) = (system(source, parameters)?, system(target, &[0.0; 3])?);
        Some(Some(Self::Helmert(Box::new(if is_forward { [source, target] } else { [target, source] }))))
    }

    fn apply(&self, [longitude, latitude]: Point) -> Option<Point> {
        match self {
            Self::Offset([east, north]) => Some([longitude + east, latitude + north]),
            Self::Helmert(systems) => super::projection::transform(&systems[0], &systems[1], [longitude, latitude]),
        }
    }
}
