//! Coordinate systems as GeoTIFF keys state them, read as GDAL reads them.

use super::conversion::Conversion;
use super::definition::{
    DEGREE, Datum, Definition, Ellipsoid, Geographic, PARIS_MERIDIAN, Projected, is_same_unit, seven_parameters,
};
use super::epsg;
use super::method::{Method, Parameter};
use super::wkt::Node;

const MODEL: u16 = 1024;
const RASTER_TYPE: u16 = 1025;
const CITATION: u16 = 1026;
const GEOGRAPHIC_CODE: u16 = 2048;
const GEOGRAPHIC_CITATION: u16 = 2049;
const DATUM_CODE: u16 = 2050;
const MERIDIAN_CODE: u16 = 2051;
const ELLIPSOID_UNIT: u16 = 2052;
const ANGULAR_UNIT: u16 = 2054;
const ELLIPSOID_CODE: u16 = 2056;
const SEMI_MAJOR_AXIS: u16 = 2057;
const SEMI_MINOR_AXIS: u16 = 2058;
const INVERSE_FLATTENING: u16 = 2059;
const MERIDIAN: u16 = 2061;
const TO_WGS84: u16 = 2062;
const PROJECTED_CODE: u16 = 3072;
const PROJECTED_CITATION: u16 = 3073;
const CONVERSION_CODE: u16 = 3074;
const METHOD: u16 = 3075;
const LINEAR_UNIT: u16 = 3076;

/// The keys that may hold each parameter. Writers differ in which of the false origin, the natural origin and the
/// centre they use.
const PARAMETERS: &[(Parameter, &[u16])] = &[
    (Parameter::FirstParallel, &[3078]),
    (Parameter::SecondParallel, &[3079]),
    (Parameter::Longitude, &[3084, 3080, 3088, 3095]),
    (Parameter::Latitude, &[3085, 3081, 3089]),
    (Parameter::Easting, &[3086, 3082, 3090]),
    (Parameter::Northing, &[3087, 3083, 3091]),
    (Parameter::Scale, &[3092, 3093]),
    (Parameter::Azimuth, &[3094]),
    (Parameter::GridAngle, &[3096]),
];

const PROJECTED: u16 = 1;
const GEOGRAPHIC: u16 = 2;
const GEOCENTRIC: u16 = 3;
const USER_DEFINED: u16 = 32767;
const DOUBLES_TAG: u16 = 34736;
const ASCII_TAG: u16 = 34737;
/// How GDAL and ArcGIS put well-known text in a citation.
const TEXT_PREFIX: &str = "ESRI PE String = ";

/// A GeoTIFF's three projection tags, as stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GeoKeys {
    /// `GeoKeyDirectoryTag`.
    pub directory: Vec<u16>,
    /// `GeoDoubleParamsTag`.
    pub doubles: Vec<f64>,
    /// `GeoAsciiParamsTag`.
    pub ascii: String,
}

impl GeoKeys {
    /// Keys that name a system by its code, if they can hold it.
    pub(super) fn of_code(code: u32, projected: bool) -> Option<Self> {
        let code = u16::try_from(code).ok().filter(|&code| code < USER_DEFINED)?;
        let (model, key) = if projected { (PROJECTED, PROJECTED_CODE) } else { (GEOGRAPHIC, GEOGRAPHIC_CODE) };
        Some(Self::of_entry(model, [key, 0, 1, code], String::new()))
    }

    /// Keys that carry well-known text.
    pub(super) fn of_text(text: &str) -> Self {
        // The tag is ASCII, and a bar would end the citation.
        let line = text.lines().map(str::trim).collect::<String>().replace(|c: char| !c.is_ascii() || c == '|', "_");
        let ascii = format!("{TEXT_PREFIX}{line}|");
        let length = u16::try_from(ascii.len()).unwrap_or(u16::MAX);
        Self::of_entry(USER_DEFINED, [PROJECTED_CITATION, ASCII_TAG, length, 0], ascii)
    }

    fn of_entry(model: u16, entry: [u16; 4], ascii: String) -> Self {
        let directory = [[1, 1, 0, 3], [MODEL, 0, 1, model], [RASTER_TYPE, 0, 1, 1], entry].concat();
        Self { directory, doubles: Vec::new(), ascii }
    }

    /// Where in `tag` a key's values lie.
    fn entry(&self, key: u16, tag: u16) -> Option<std::ops::Range<usize>> {
        let entry = self.directory.chunks_exact(4).skip(1).find(|entry| entry[..2] == [key, tag])?;
        Some(usize::from(entry[3])..usize::from(entry[3]) + usize::from(entry[2]))
    }

    /// The code that a key holds, unless it says undefined or user-defined.
    fn code_in(&self, key: u16) -> Option<u32> {
        Some(self.entry(key, 0)?.start as u32).filter(|value| ![0, USER_DEFINED.into()].contains(value))
    }

    fn numbers(&self, key: u16) -> Option<&[f64]> {
        self.doubles.get(self.entry(key, DOUBLES_TAG)?)
    }

    fn number(&self, keys: &[u16]) -> Option<f64> {
        keys.iter().find_map(|&key| self.numbers(key)?.first().copied())
    }

    /// The parts of a citation. Each ends with a bar.
    fn citations(&self, key: u16) -> impl Iterator<Item = &str> {
        let text = self.entry(key, ASCII_TAG).and_then(|at| self.ascii.get(at.start..at.end.min(self.ascii.len())));
        text.into_iter().flat_map(|text| text.split(['|', '\0']))
    }

    /// The name that the keys give the system.
    pub(super) fn name(&self) -> Option<&str> {
        let name = self.citations(CITATION).chain(self.citations(PROJECTED_CITATION)).next()?;
        Some(name.strip_prefix("PCS Name = ").unwrap_or(name))
    }

    /// The well-known text that the keys carry.
    pub(super) fn text(&self) -> Option<&str> {
        self.citations(PROJECTED_CITATION).next()?.strip_prefix(TEXT_PREFIX)
    }

    fn has_any(&self, keys: &[u16]) -> bool {
        keys.iter().any(|&key| self.code_in(key).is_some())
    }

    fn is_geographic(&self) -> bool {
        // For a method that keys cannot state, GDAL writes its text and the code of its longitudes and latitudes.
        let in_text = || self.text().and_then(Node::parse).is_some_and(|tree| tree.horizontal().is_projected());
        let has_projection = || self.has_any(&[PROJECTED_CODE, CONVERSION_CODE, METHOD]) || in_text();
        self.code_in(MODEL).map_or_else(|| !has_projection(), |model| model == u32::from(GEOGRAPHIC))
    }

    /// Whether the keys give at most a name and a unit, as for a site's own grid.
    pub(super) fn is_local(&self) -> bool {
        let ties = [PROJECTED_CODE, CONVERSION_CODE, METHOD, GEOGRAPHIC_CODE, DATUM_CODE, ELLIPSOID_CODE];
        !self.has_any(&ties)
            && self.number(&[SEMI_MAJOR_AXIS]).is_none()
            && self.code_in(MODEL) != Some(GEOGRAPHIC.into())
    }

    fn stated_code(&self) -> Option<u32> {
        self.code_in(if self.is_geographic() { GEOGRAPHIC_CODE } else { PROJECTED_CODE })
    }

    /// The EPSG code that says all that the keys do. Some files give a code and then change its datum or its unit.
    pub(super) fn code(&self) -> Option<u32> {
        let code = self.stated_code()?;
        let Some(known) = epsg::system(code) else { return Some(code) };
        let stated = self.definition().ok()?;
        (stated.is_consistent_with(&known) && stated.geographic.datum.code == known.geographic.datum.code)
            .then_some(code)
    }

    /// The metres or radians in a unit. The key after the unit's code holds the size of a user-defined one.
    fn unit(&self, key: u16) -> Result<Option<f64>, String> {
        let size = self.number(&[key + 1]).filter(|&size| size > 0.0);
        match self.code_in(key) {
            Some(code) => epsg::unit(code).or(size).map(Some).ok_or_else(|| format!("its unit, {code}, is unknown")),
            None => Ok(size),
        }
    }

    /// The metres in the unit of x and y, if the keys state it.
    pub(super) fn linear_unit(&self) -> Result<Option<f64>, String> {
        self.unit(LINEAR_UNIT)
    }

    /// The system of the keys' code, with each part that other keys state in its place.
    pub(super) fn definition(&self) -> Result<Definition, String> {
        if self.is_local() || self.code_in(MODEL) == Some(GEOCENTRIC.into()) {
            return Err("its keys give neither a geographic nor a projected system".into());
        }
        let coded = self.stated_code().and_then(epsg::system);
        if self.is_geographic() {
            let geographic = self.geographic(None)?;
            return Ok(Definition { name: geographic.name.clone(), geographic, projected: None });
        }
        let name = coded.as_ref().map(|coded| &*coded.name).or(self.name()).unwrap_or("unnamed").to_owned();
        let (base, coded) = coded.and_then(|coded| Some((coded.geographic, coded.projected?))).unzip();
        if coded.is_none() && !self.has_any(&[CONVERSION_CODE, METHOD]) {
            return Err("it is not in texseg's EPSG table".into());
        }
        let geographic = self.geographic(base)?;
        let coded_unit = coded.as_ref().map(|coded| coded.unit);
        let stated_unit = self.linear_unit()?.filter(|&unit| coded_unit.is_none_or(|coded| !is_same_unit(unit, coded)));
        let unit = stated_unit.or(coded_unit).unwrap_or(1.0);
        let projected = match (self.conversion(unit, geographic.unit)?, coded) {
            (Some(stated), Some(coded)) if stated.is_consistent_with(&coded.conversion) => Projected { unit, ..coded },
            (Some(conversion), _) => Projected { axes: conversion.implied_axes(), conversion, unit },
            (None, coded) => Projected { unit, ..coded.ok_or("it names no projection method")? },
        };
        Ok(Definition { name, geographic, projected: Some(projected) })
    }

    /// The longitudes and latitudes that the system rests on. `base` is that of the projected system's code.
    fn geographic(&self, base: Option<Geographic>) -> Result<Geographic, String> {
        // GDAL ignores a stated shift where a code gives the datum.
        if let Some(known) = self.code_in(GEOGRAPHIC_CODE).and_then(epsg::geographic) {
            return Ok(known);
        }
        let cited = |label| self.citations(GEOGRAPHIC_CITATION).find_map(|part| part.strip_prefix(label));
        let unit = self.unit(ANGULAR_UNIT)?.filter(|unit| (unit / DEGREE - 1.0).abs() > 1e-5).unwrap_or(DEGREE);
        let coded = self.code_in(DATUM_CODE).and_then(epsg::datum);
        let datum = match (coded, base) {
            (Some(datum), _) => datum,
            (None, Some(base)) => return Ok(base),
            (None, None) => {
                let ellipsoid = self.ellipsoid()?.ok_or("its datum is not in texseg's EPSG table")?;
                let name = cited("Datum = ").unwrap_or("unknown").to_owned();
                let code = epsg::datum_named(&name, ellipsoid).and_then(|known| known.code);
                let to_wgs84 = self.numbers(TO_WGS84).filter(|_| code.is_none()).map(seven_parameters).transpose()?;
                Datum { name, code, ellipsoid, meridian: 0.0, to_wgs84 }
            }
        };
        let meridian = match self.code_in(MERIDIAN_CODE) {
            Some(code) => epsg::meridian(code).ok_or_else(|| format!("its prime meridian, {code}, is unknown"))?,
            // GDAL has written Paris in the wrong unit, so its datum or its name counts first.
            None if datum.meridian != 0.0 => datum.meridian,
            None if cited("Primem = ") == Some("Paris") => PARIS_MERIDIAN,
            None => self.number(&[MERIDIAN]).map_or(datum.meridian, |meridian| meridian * unit / DEGREE),
        };
        Ok(Geographic {
            name: cited("GCS Name = ").unwrap_or(&datum.name).to_owned(),
            datum: Datum { meridian, ..datum },
            unit,
        })
    }

    fn ellipsoid(&self) -> Result<Option<Ellipsoid>, String> {
        let Some(major) = self.number(&[SEMI_MAJOR_AXIS]) else {
            return Ok(self.code_in(ELLIPSOID_CODE).and_then(epsg::ellipsoid));
        };
        let by_axes = Ellipsoid::of_axes(major, self.number(&[SEMI_MINOR_AXIS]).unwrap_or(major));
        let inverse_flattening = self.number(&[INVERSE_FLATTENING]).unwrap_or(by_axes.inverse_flattening);
        Ok(Some(Ellipsoid { major: major * self.unit(ELLIPSOID_UNIT)?.unwrap_or(1.0), inverse_flattening }))
    }

    /// The conversion that the keys state by its code or by its parameters, if they do.
    fn conversion(&self, metres: f64, radians: f64) -> Result<Option<Conversion>, String> {
        let Some(code) = self.code_in(METHOD) else {
            let known = |code| epsg::conversion(code).ok_or_else(|| format!("its projection, {code}, is unknown"));
            return self.code_in(CONVERSION_CODE).map(known).transpose();
        };
        let parameter = |&(parameter, keys): &(Parameter, &[u16])| {
            let unit = match parameter {
                _ if parameter.is_angle() => radians / DEGREE,
                _ if parameter.is_false_origin() => metres,
                _ => 1.0,
            };
            Some((parameter, self.number(keys)? * unit))
        };
        let method = Method::find(|method| code == u32::from(method.geotiff)).ok_or_else(|| format!("number {code}"));
        Ok(Some(Conversion::new(method, PARAMETERS.iter().filter_map(parameter).collect())))
    }
}
