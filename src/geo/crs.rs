//! Coordinate reference systems, and moving points between them.

use std::fmt;

use super::projection::{Definition, Projection};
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
                Err(Error::Input(format!("unknown projection: {text:.60} is neither an EPSG code nor well-known text")))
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

    fn definition(&self) -> Result<Definition> {
        let definition = match self {
            Self::Epsg(code) => epsg::from_code(*code).ok_or_else(|| "texseg has no definition of it".to_owned()),
            Self::Wkt(text) => epsg::from_text(text),
            Self::GeoKeys(keys) => keys.definition(),
        };
        definition.map_err(|cause| self.unknown(&cause))
    }

    fn compile(&self, definition: &Definition) -> Result<Projection> {
        Projection::new(definition).map_err(|cause| self.unknown(&cause))
    }

    pub(super) fn projection(&self) -> Result<Projection> {
        self.compile(&self.definition()?)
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

    fn unknown(&self, cause: &str) -> Error {
        Error::Input(format!("unknown projection {self}: {cause}"))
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

/// Moves points from one system to another. Datums are shifted by their Helmert parameters, with no grids.
#[derive(Clone, Debug)]
pub struct Reprojection(Option<Box<(Projection, Projection)>>);

impl Reprojection {
    /// Moves nothing.
    pub const IDENTITY: Self = Self(None);

    /// Fails if either system is unknown, unless both state the same one.
    pub fn new(from: &Crs, to: &Crs) -> Result<Self> {
        if from == to || from.code().is_some_and(|code| to.code() == Some(code)) {
            return Ok(Self::IDENTITY);
        }
        let (mut source, mut target) = (from.definition()?, to.definition()?);
        // Two files may give one datum different shifts to WGS 84, and neither shift applies between them.
        if source.datum.as_ref().is_some_and(|name| !name.contains("unknown")) && source.datum == target.datum {
            source.terms = source.without(&["towgs84"]);
            target.terms = target.without(&["towgs84"]);
        }
        let (source, target) = (from.compile(&source)?, to.compile(&target)?);
        let (probes, millimetre) = source.probes();
        let stays = |&probe: &Point| {
            source.convert(probe, &target).is_some_and(|[x, y]| (x - probe[0]).hypot(y - probe[1]) < millimetre)
        };
        Ok(Self((!probes.iter().all(stays)).then(|| Box::new((source, target)))))
    }

    /// Whether it leaves every point as it is.
    pub fn is_identity(&self) -> bool {
        self.0.is_none()
    }

    /// The same place in the other system. `None` where either does not reach.
    pub fn apply(&self, point: Point) -> Option<Point> {
        self.0.as_deref().map_or(Some(point), |(source, target)| source.convert(point, target))
    }
}
