//! Coordinate reference systems, as files state them.

use std::fmt;

use super::definition::{Definition, is_same_unit, plain_name};
use super::projection::Projection;
use super::wkt::{self, Node};
use super::{GeoKeys, Reprojection, epsg, proj_string};
use crate::{Error, Result};

/// A coordinate reference system, as its file stated it. Easting or longitude always comes first.
#[derive(Clone, Debug, PartialEq)]
pub enum Crs {
    /// An EPSG code.
    Epsg(u32),
    /// Well-known text: version 1 in OGC's or Esri's dialect, or version 2.
    Wkt(String),
    /// GeoTIFF keys.
    GeoKeys(GeoKeys),
}

impl Crs {
    /// Longitude and latitude on WGS 84.
    pub const WGS84: Self = Self::Epsg(4326);

    /// Reads well-known text, a PROJ string, or a code such as `EPSG:2953`, `ESRI:102003`, `EPSG:2193+7839` or
    /// `urn:ogc:def:crs:EPSG::2953`. A system of heights is left out.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_matches(|c: char| c.is_whitespace() || ['\u{feff}', '\0', '\u{1a}'].contains(&c));
        let unknown = |cause: &str| {
            Error::input(format!("unknown projection \"{:.60}\": {cause}", text.escape_debug().to_string()))
        };
        if Node::parse(text).is_some() {
            return Ok(Self::Wkt(text.to_owned()));
        }
        if text.contains("+proj=") {
            let definition = proj_string::read(text).map_err(|cause| unknown(&cause))?;
            return Ok(Self::Wkt(wkt::write(&definition, None)));
        }
        let code =
            parse_code(text).ok_or_else(|| unknown("it is not an EPSG code, well-known text or a PROJ string"))?;
        // GeoTIFF keys and GeoPackages cannot name a system by Esri's code, so it becomes text.
        let of_esri = epsg::system(code).filter(|_| code > epsg::LAST_EPSG_CODE);
        Ok(of_esri.map_or(Self::Epsg(code), |definition| Self::Wkt(wkt::write(&definition, Some(code)))))
    }

    /// Reads the contents of a `.prj` file. `None` if it is empty.
    pub fn from_prj(contents: &[u8]) -> Result<Option<Self>> {
        let (text, ..) = encoding_rs::UTF_8.decode(contents);
        (!text.trim().is_empty()).then(|| Self::parse(&text)).transpose()
    }

    /// Its EPSG code, if it states one or has the name and the parameters of one.
    pub fn code(&self) -> Option<u32> {
        let of_text = |text: &str| {
            let tree = Node::parse(text)?;
            wkt::read(&tree).map_or_else(|_| tree.horizontal().code(), |(_, code)| code)
        };
        let code = match self {
            Self::Epsg(code) => return Some(epsg::horizontal(*code)),
            Self::Wkt(text) => of_text(text),
            Self::GeoKeys(keys) => keys.code().or_else(|| of_text(keys.text()?)),
        };
        code.map(epsg::horizontal).filter(|&code| code <= epsg::LAST_EPSG_CODE)
    }

    /// Its well-known text: the file's own, or else text made from its definition.
    pub fn text(&self) -> Option<String> {
        self.own_text().map(str::to_owned).or_else(|| Some(wkt::write(&self.definition().ok()?, self.code())))
    }

    fn own_text(&self) -> Option<&str> {
        match self {
            Self::Epsg(_) => None,
            Self::Wkt(text) => Some(text),
            Self::GeoKeys(keys) => keys.text().filter(|_| keys.code().is_none()),
        }
    }

    /// The keys that state it in a GeoTIFF: its code where that says everything, else its text.
    pub fn to_geokeys(&self) -> GeoKeys {
        if let Self::GeoKeys(keys) = self {
            return keys.clone();
        }
        let definition = self.definition().ok();
        let is_projected = definition.as_ref().is_none_or(|definition| definition.projected.is_some());
        let states_shift =
            definition.and_then(|it| it.geographic.datum.to_wgs84).is_some_and(|shift| shift != [0.0; 7]);
        let coded = self.code().filter(|_| !states_shift).and_then(|code| GeoKeys::of_code(code, is_projected));
        coded.or_else(|| self.text().as_deref().map(GeoKeys::of_text)).unwrap_or_default()
    }

    /// Whether the same coordinates mean the same place in both, to a few millimetres, however each is spelled.
    pub fn same_as(&self, other: &Self) -> bool {
        Reprojection::new(self, other).is_ok_and(|reprojection| reprojection.is_identity())
    }

    /// Whether it is known to be in longitude and latitude.
    pub(crate) fn is_geographic(&self) -> bool {
        self.definition().is_ok_and(|definition| definition.projected.is_none())
    }

    fn definition(&self) -> Result<Definition, String> {
        let of_text = |text: &str| Ok(wkt::read(&Node::parse(text).ok_or("its well-known text is damaged")?)?.0);
        match self {
            Self::Epsg(code) => epsg::system(*code).ok_or_else(|| "it is not in texseg's EPSG table".to_owned()),
            Self::Wkt(text) => of_text(text),
            Self::GeoKeys(keys) => self.own_text().map_or_else(|| keys.definition(), of_text),
        }
    }

    pub(super) fn projection(&self) -> Result<Projection> {
        let projection = self.definition().and_then(Projection::new);
        projection.map_err(|cause| Error::input(format!("unknown projection {self}: {cause}")))
    }

    /// For systems that texseg cannot compute: whether both files describe the same one. That holds for two local
    /// grids in one unit, for one unknown method with the same parameters, and where one file has only the other's name.
    pub(super) fn is_described_like(&self, other: &Self) -> bool {
        let same_name =
            self.name().zip(other.name()).is_some_and(|(ours, theirs)| plain_name(&ours) == plain_name(&theirs));
        match (self.definition(), other.definition()) {
            (Ok(ours), Ok(theirs)) => {
                let method =
                    |it: &Definition| Some(plain_name(it.projected.as_ref()?.conversion.method.as_ref().err()?));
                let [a, b] = [&ours, &theirs]
                    .map(|it| it.projected.as_ref().is_some_and(|it| it.conversion.unknown_parameter.is_none()));
                (same_name || (a && b && method(&ours) == method(&theirs)))
                    && ours.geographic.datum.is_same_as(&theirs.geographic.datum)
                    && ours.is_consistent_with(&theirs)
            }
            _ if self.is_local() && other.is_local() => {
                self.local_unit().zip(other.local_unit()).is_none_or(|(ours, theirs)| is_same_unit(ours, theirs))
            }
            _ => same_name,
        }
    }

    /// Whether it is a site's own grid, which is not tied to the Earth.
    fn is_local(&self) -> bool {
        match self.own_text() {
            Some(text) => Node::parse(text).is_some_and(|tree| tree.horizontal().is_local()),
            None => matches!(self, Self::GeoKeys(keys) if keys.is_local()),
        }
    }

    /// The metres in the unit of a local grid. `None` for any other system, where a unit on the map may be far from
    /// that length on the ground.
    pub(super) fn local_unit(&self) -> Option<f64> {
        match (self.own_text(), self) {
            _ if !self.is_local() => None,
            (Some(text), _) => Node::parse(text)?.horizontal().unit(),
            (None, Self::GeoKeys(keys)) => keys.linear_unit().ok()?,
            (None, _) => None,
        }
    }

    /// The name that its file gives it, unless that is only a placeholder.
    fn name(&self) -> Option<String> {
        let name = match (self.own_text(), self) {
            (Some(text), _) => Node::parse(text)?.horizontal().name(),
            (None, Self::GeoKeys(keys)) => keys.name()?,
            (None, _) => return None,
        };
        (!["", "unknown", "unnamed"].contains(&&*plain_name(name))).then(|| name.to_owned())
    }
}

/// The code of the horizontal system in `EPSG:2193+7839`, in a URN or in a URL.
fn parse_code(text: &str) -> Option<u32> {
    let text = text.to_ascii_uppercase();
    for (name, code) in [("CRS84", 4326), ("CRS84H", 4326), ("CRS:84", 4326), ("CRS83", 4269), ("CRS27", 4267)] {
        if text.ends_with(name) {
            return Some(code);
        }
    }
    let (_, rest) = text.split_once("EPSG").or(text.split_once("ESRI"))?;
    let horizontal = rest.split(['+', ',', '&', ' ']).find(|part| part.contains(|c: char| c.is_ascii_digit()))?;
    horizontal.rsplit([':', '/', '#']).next()?.parse().ok().map(epsg::horizontal)
}

impl fmt::Display for Crs {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.code() {
            Some(code) => write!(f, "EPSG:{code}"),
            None => write!(f, "\"{:.80}\"", self.name().as_deref().unwrap_or("unnamed")),
        }
    }
}
