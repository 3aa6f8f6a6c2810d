//! Coordinate systems as GeoTIFF keys state them.

use super::datum::Datum;
use super::epsg;
use super::projection::{DEGREE, Definition};
use super::wkt::Node;

/// A PROJ parameter, and the keys that may hold its value.
type Parameter = (&'static str, &'static [u16]);

const MODEL: u16 = 1024;
const RASTER_TYPE: u16 = 1025;
const CITATION: u16 = 1026;
const GEOGRAPHIC_CODE: u16 = 2048;
const GEOGRAPHIC_CITATION: u16 = 2049;
const DATUM_CODE: u16 = 2050;
const ANGULAR_UNIT: u16 = 2054;
const SEMI_MAJOR_AXIS: u16 = 2057;
const SEMI_MINOR_AXIS: u16 = 2058;
const INVERSE_FLATTENING: u16 = 2059;
const PRIME_MERIDIAN: u16 = 2061;
const TO_WGS84: u16 = 2062;
const PROJECTED_CODE: u16 = 3072;
const PROJECTED_CITATION: u16 = 3073;
const CONVERSION_CODE: u16 = 3074;
const METHOD: u16 = 3075;
const LINEAR_UNIT: u16 = 3076;
const LINEAR_UNIT_SIZE: u16 = 3077;
const FIRST_PARALLEL: &[u16] = &[3078];
const SECOND_PARALLEL: &[u16] = &[3079];
const AZIMUTH: &[u16] = &[3094];
const GRID_ANGLE: &[u16] = &[3096];
// Writers differ in which of the natural origin, the false origin and the centre they use.
const LONGITUDE: &[u16] = &[3084, 3080, 3088, 3095];
const LATITUDE: &[u16] = &[3085, 3081, 3089];
const EASTING: &[u16] = &[3086, 3082, 3090];
const NORTHING: &[u16] = &[3087, 3083, 3091];
const SCALE: &[u16] = &[3092, 3093];

const PROJECTED: u16 = 1;
const GEOGRAPHIC: u16 = 2;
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
        let ascii = format!("{TEXT_PREFIX}{}|", text.lines().map(str::trim).collect::<String>());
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

    fn short(&self, key: u16) -> Option<u16> {
        Some(self.entry(key, 0)?.start as u16).filter(|value| ![0, USER_DEFINED].contains(value))
    }

    fn numbers(&self, key: u16) -> Option<&[f64]> {
        self.doubles.get(self.entry(key, DOUBLES_TAG)?)
    }

    fn number(&self, keys: &[u16]) -> Option<f64> {
        keys.iter().find_map(|&key| self.numbers(key)?.first().copied())
    }

    /// The parts of a citation, which bars end.
    fn citations(&self, key: u16) -> impl Iterator<Item = &str> {
        let text = self.entry(key, ASCII_TAG).and_then(|at| self.ascii.get(at.start..at.end.min(self.ascii.len())));
        text.into_iter().flat_map(|text| text.split(['|', '\0']))
    }

    /// The name that the keys give the system.
    pub(super) fn name(&self) -> Option<&str> {
        self.citations(CITATION).chain(self.citations(PROJECTED_CITATION)).next()
    }

    /// The well-known text that the keys carry.
    pub(super) fn text(&self) -> Option<&str> {
        self.citations(PROJECTED_CITATION).next()?.strip_prefix(TEXT_PREFIX)
    }

    fn is_geographic(&self) -> bool {
        let projection = [PROJECTED_CODE, CONVERSION_CODE, METHOD].iter().find_map(|&key| self.short(key));
        // For a method that keys cannot state, GDAL writes its text and the code of its longitudes and latitudes.
        let in_text = || self.text().and_then(Node::parse).is_some_and(|tree| tree.is_projected());
        self.short(MODEL).map_or_else(|| projection.is_none() && !in_text(), |model| model == GEOGRAPHIC)
    }

    fn stated_code(&self) -> Option<u32> {
        self.short(if self.is_geographic() { GEOGRAPHIC_CODE } else { PROJECTED_CODE }).map(u32::from)
    }

    /// The EPSG code that says all that the keys do. Some files take a code's projection and change its unit.
    pub(super) fn code(&self) -> Option<u32> {
        let code = self.stated_code()?;
        let own_unit = epsg::text(code).and_then(Node::parse).and_then(|tree| tree.horizontal().unit());
        let changed = self.metres().zip(own_unit).is_some_and(|(stated, own)| (stated / own - 1.0).abs() > 1e-9);
        (self.is_geographic() || !changed).then_some(code)
    }

    /// The metres in the unit that the keys state.
    pub(super) fn metres(&self) -> Option<f64> {
        match self.short(LINEAR_UNIT) {
            Some(9001) => Some(1.0),
            Some(9002) => Some(0.3048),
            Some(9003) => Some(1200.0 / 3937.0),
            Some(9036) => Some(1000.0),
            _ => self.number(&[LINEAR_UNIT_SIZE]).filter(|&size| size > 0.0),
        }
    }

    pub(super) fn definition(&self) -> Result<Definition, String> {
        if let Some(definition) = self.code().and_then(epsg::from_code) {
            return Ok(definition);
        }
        if let Some(text) = self.text() {
            return epsg::from_text(text);
        }
        let metres = self.metres().or(self.short(LINEAR_UNIT).is_none().then_some(1.0)).ok_or("its unit is unknown")?;
        if let Some(known) = self.stated_code().and_then(epsg::from_code) {
            let terms = format!("{} +to_meter={metres}", known.without(&["units", "to_meter"]));
            return Ok(Definition { terms, ..known });
        }
        let earth = self.earth().ok_or("texseg has no definition of it")?;
        if self.is_geographic() {
            return Ok(earth);
        }
        let projection = self.projection(metres, earth.angle).ok_or("its method is not one that texseg knows")?;
        Ok(Definition { terms: format!("{projection} +to_meter={metres} {}", earth.without(&["proj"])), ..earth })
    }

    /// The longitudes and latitudes that the system rests on.
    fn earth(&self) -> Option<Definition> {
        // EPSG numbers a datum 2000 above its longitude and latitude system.
        let codes = [self.short(GEOGRAPHIC_CODE), self.short(DATUM_CODE).and_then(|datum| datum.checked_sub(2000))];
        if let Some(known) = codes.into_iter().flatten().find_map(|code| epsg::from_code(code.into())) {
            return Some(known);
        }
        let major = self.number(&[SEMI_MAJOR_AXIS])?;
        let flattened = self.number(&[INVERSE_FLATTENING]).filter(|&f| f != 0.0).map(|f| major - major / f);
        let minor = flattened.or(self.number(&[SEMI_MINOR_AXIS])).unwrap_or(major);
        let angle = if self.short(ANGULAR_UNIT) == Some(9105) { 0.9 * DEGREE } else { DEGREE };
        let meridian = self.number(&[PRIME_MERIDIAN]).unwrap_or(0.0) * angle / DEGREE;
        let terms = format!("+proj=longlat +a={major} +b={minor} +pm={meridian}");
        let cited = self.citations(GEOGRAPHIC_CITATION).find_map(|part| part.strip_prefix("Datum = "));
        let stated = || Datum::stated(self.numbers(TO_WGS84).unwrap_or_default());
        Some(Definition {
            terms,
            angle,
            datum: Datum::find(self.short(GEOGRAPHIC_CODE).map(u32::from), cited).unwrap_or_else(stated),
        })
    }

    fn projection(&self, metres: f64, angle: f64) -> Option<String> {
        match self.short(CONVERSION_CODE) {
            Some(code @ 16001..=16060) => return Some(format!("+proj=utm +zone={}", code - 16000)),
            Some(code @ 16101..=16160) => return Some(format!("+proj=utm +zone={} +south", code - 16100)),
            _ => {}
        }
        let (method, particular) = self.method()?;
        let degrees = angle / DEGREE;
        let angles = particular.iter().chain(&[("lat_0", LATITUDE), ("lon_0", LONGITUDE)]);
        let others = [("k_0", SCALE, 1.0), ("x_0", EASTING, metres), ("y_0", NORTHING, metres)];
        let parameters = angles.map(|&(name, keys)| (name, keys, degrees)).chain(others);
        // Of two terms with one name, the first counts.
        let terms = parameters.filter_map(|(name, keys, unit)| Some(format!(" +{name}={}", self.number(keys)? * unit)));
        Some(format!("+proj={method}{}", terms.collect::<String>()))
    }

    /// PROJ's name for the method, and the angles that it takes beside an origin.
    fn method(&self) -> Option<(&'static str, &'static [Parameter])> {
        const CONE: &[(&str, &[u16])] = &[("lat_1", FIRST_PARALLEL), ("lat_2", SECOND_PARALLEL)];
        const CYLINDER: &[(&str, &[u16])] = &[("lat_ts", FIRST_PARALLEL)];
        const OBLIQUE: &[(&str, &[u16])] = &[("lonc", LONGITUDE), ("alpha", AZIMUTH), ("gamma", GRID_ANGLE)];
        Some(match self.short(METHOD)? {
            1 => ("tmerc", &[]),
            3 => ("omerc +no_uoff", OBLIQUE),
            7 => ("merc", CYLINDER),
            8 => ("lcc", CONE),
            9 => ("lcc", &[("lat_1", LATITUDE)]),
            10 => ("laea", &[]),
            11 => ("aea", CONE),
            12 => ("aeqd", &[]),
            13 => ("eqdc", CONE),
            14 => ("stere", &[]),
            15 if self.number(LATITUDE)? < 0.0 => ("stere +lat_0=-90", &[("lat_ts", LATITUDE)]),
            15 => ("stere +lat_0=90", &[("lat_ts", LATITUDE)]),
            16 => ("sterea", &[]),
            17 => ("eqc", CYLINDER),
            18 => ("cass", &[]),
            21 => ("ortho", &[]),
            22 => ("poly", &[]),
            23 => ("robin", &[]),
            24 => ("sinu", &[]),
            26 => ("nzmg", &[]),
            27 => ("tmerc +axis=wsu", &[]),
            28 => ("cea", CYLINDER),
            9815 => ("omerc", OBLIQUE),
            _ => return None,
        })
    }
}
