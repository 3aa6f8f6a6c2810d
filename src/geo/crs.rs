//! Coordinate reference systems, and moving points between them.

use std::fmt;

use super::datum::Shifts;
use super::projection::Projection;
use super::wkt::Node;
use super::{GeoKeys, Point, epsg};
use crate::{Error, Result};

/// A coordinate reference system, as its file stated it. Easting or longitude always comes first.
#[derive(Clone, Debug, PartialEq)]
pub enum Crs {
    /// An EPSG code.
    Epsg(u32),
    /// Well-known text, in OGC's or ESRI's dialect.
    Wkt(String),
    /// GeoTIFF keys.
    GeoKeys(GeoKeys),
}

impl Crs {
    /// Longitude and latitude on WGS 84.
    pub const WGS84: Self = Self::Epsg(4326);

    /// Reads well-known text, or a code such as `EPSG:2953` or `urn:ogc:def:crs:EPSG::2953`.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == '\0');
        if Node::parse(text).is_some() {
            return Ok(Self::Wkt(text.to_owned()));
        }
        let upper = text.to_ascii_uppercase();
        let last = upper.rsplit([':', '/']).next().unwrap_or_default();
        match last.parse() {
            Ok(code) if upper.contains("EPSG") => Ok(Self::Epsg(code)),
            _ if last == "CRS84" => Ok(Self::WGS84),
            _ => {
                Err(Error::input(format!("unknown projection: {text:.60} is neither an EPSG code nor well-known text")))
            }
        }
    }

    /// Its EPSG code, if it states one.
    pub fn code(&self) -> Option<u32> {
        match self {
            Self::Epsg(code) => Some(*code),
            Self::Wkt(text) => Node::parse(text)?.horizontal().code(),
            Self::GeoKeys(keys) => keys.code(),
        }
    }

    /// Its well-known text, if it has any or its code does.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Wkt(text) => Some(text),
            Self::Epsg(code) => epsg::text(*code),
            Self::GeoKeys(keys) => keys.code().and_then(epsg::text).or_else(|| keys.text()),
        }
    }

    /// The keys that state it in a GeoTIFF: its code where it has one, else its text.
    pub fn to_geokeys(&self) -> GeoKeys {
        if let Self::GeoKeys(keys) = self {
            return keys.clone();
        }
        let tree = self.text().and_then(Node::parse);
        let projected = tree.is_none_or(|tree| tree.is_projected());
        let coded = self.code().and_then(|code| GeoKeys::of_code(code, projected));
        coded.or_else(|| self.text().map(GeoKeys::of_text)).unwrap_or_default()
    }

    /// Whether the same coordinates mean the same place in both, to a millimetre, however each is spelled.
    pub fn same_as(&self, other: &Self) -> bool {
        Reprojection::new(self, other).is_ok_and(|reprojection| reprojection.is_identity())
    }

    /// Whether it is known to be in longitude and latitude.
    pub(crate) fn is_geographic(&self) -> bool {
        self.projection().is_ok_and(|projection| projection.full_turn().is_some())
    }

    pub(super) fn projection(&self) -> Result<Projection> {
        let definition = match self {
            Self::Epsg(code) => epsg::from_code(*code).ok_or_else(|| "texseg has no definition of it".to_owned()),
            Self::Wkt(text) => epsg::from_text(text),
            Self::GeoKeys(keys) => keys.definition(),
        };
        definition
            .and_then(Projection::new)
            .map_err(|cause| Error::input(format!("unknown projection {self}: {cause}")))
    }

    /// The metres in its unit, which a site's own grid states though it is tied to no place.
    pub(super) fn metres(&self) -> Option<f64> {
        match self {
            Self::Epsg(_) => None,
            Self::GeoKeys(keys) if keys.text().is_none() => keys.metres(),
            _ => {
                let tree = Node::parse(self.text()?)?;
                (tree.is_projected() || tree.geographic().is_none()).then(|| tree.horizontal().unit())?
            }
        }
    }
}

impl fmt::Display for Crs {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(code) = self.code() {
            return write!(f, "EPSG:{code}");
        }
        let cited = if let Self::GeoKeys(keys) = self { keys.name() } else { None };
        let name = self.text().and_then(Node::parse).map(|tree| tree.name()).or(cited);
        write!(f, "\"{:.80}\"", name.unwrap_or("unnamed"))
    }
}

/// Moves points from one system to another. A datum is shifted by the best Helmert parameters for each place.
#[derive(Clone, Debug)]
pub struct Reprojection(Option<Box<Route>>);

#[derive(Clone, Debug)]
struct Route {
    source: Projection,
    target: Projection,
    shifts: Option<(Shifts, Shifts)>,
}

impl Route {
    fn apply(&self, point: Point) -> Option<Point> {
        let angles = self.source.to_angles(point)?;
        self.target.to_map(self.shifts.as_ref().map_or(Some(angles), |(from, to)| from.convert(angles, to))?)
    }
}

impl Reprojection {
    /// Moves nothing.
    pub const IDENTITY: Self = Self(None);

    /// Fails if either system is unknown, unless both state the same one.
    pub fn new(from: &Crs, to: &Crs) -> Result<Self> {
        if from == to || from.code().is_some_and(|code| to.code() == Some(code)) {
            return Ok(Self::IDENTITY);
        }
        let (source, target) = (from.projection()?, to.projection()?);
        let shifts = source
            .datum
            .differs_from(&target.datum)
            .then(|| source.datum.on(source.axes()).zip(target.datum.on(target.axes())));
        let (probes, millimetre) = source.probes();
        let route = Route { source, target, shifts: shifts.flatten() };
        let stays =
            |&[x, y]: &Point| route.apply([x, y]).is_some_and(|moved| (moved[0] - x).hypot(moved[1] - y) < millimetre);
        let moves = route.shifts.is_some() || probes.is_empty() || !probes.iter().all(stays);
        Ok(Self(moves.then(|| Box::new(route))))
    }

    /// Whether it leaves every point as it is.
    pub fn is_identity(&self) -> bool {
        self.0.is_none()
    }

    /// The same place in the other system. `None` where either does not reach.
    pub fn apply(&self, point: Point) -> Option<Point> {
        self.0.as_deref().map_or(Some(point), |route| route.apply(point))
    }
}
