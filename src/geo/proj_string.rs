//! From a PROJ string, such as `+proj=utm +zone=33 +datum=WGS84`, to a definition.

use std::collections::BTreeMap;

use proj4rs::Proj;

use super::conversion::Conversion;
use super::definition::{Axes, DEGREE, Datum, Definition, Ellipsoid, Geographic, Projected, seven_parameters};
use super::epsg;
use super::method::Parameter::{self, *};
use super::method::{Method, POLAR_STEREOGRAPHIC, WEB_MERCATOR};

const PARAMETERS: &[(&str, Parameter)] = &[
    ("lat_0", Latitude),
    ("lon_0", Longitude),
    ("lonc", Longitude),
    ("lat_1", FirstParallel),
    ("lat_ts", FirstParallel),
    ("lat_2", SecondParallel),
    ("alpha", Azimuth),
    ("azi", Azimuth),
    ("gamma", GridAngle),
    ("k", Scale),
    ("k_0", Scale),
    ("x_0", Easting),
    ("y_0", Northing),
    ("h_0", Height),
];
/// The terms that give the ellipsoid, the prime meridian and the unit. `proj4rs` knows their names and values.
const SIZES: &[&str] = &["ellps", "a", "b", "rf", "f", "R", "pm", "units", "to_meter"];
/// The terms that choose a variant of a method.
const VARIANTS: &[&str] = &["no_uoff", "R_A"];
/// The terms that are read on their own, and those that move nothing.
const OTHERS: &[&str] = &[
    "proj",
    "datum",
    "towgs84",
    "nadgrids",
    "zone",
    "south",
    "axis",
    "no_defs",
    "wktext",
    "type",
    "vunits",
    "geoidgrids",
];

pub(super) fn read(text: &str) -> Result<Definition, String> {
    let term = |term| Some(str::trim_start_matches(term, '+')).map(|term| term.split_once('=').unwrap_or((term, "")));
    let terms: BTreeMap<&str, &str> = text.split_whitespace().filter_map(term).collect();
    let unknown = |name: &str| format!("texseg does not understand its term +{name:.40}");
    let is_known =
        |name: &str| [SIZES, VARIANTS, OTHERS].concat().contains(&name) || PARAMETERS.iter().any(|it| it.0 == name);
    if let Some(name) = terms.keys().find(|name| !is_known(name)) {
        return Err(unknown(name));
    }
    let sizes: String = SIZES.iter().filter_map(|&name| Some(format!(" +{name}={}", terms.get(name)?))).collect();
    let sizes = Proj::from_proj_string(&format!("+proj=merc{sizes}")).map_err(|error| error.to_string())?;
    let method = terms.get("proj").copied().unwrap_or_default();
    // This is how Web Mercator was spelled before it had a method of its own.
    let is_web_mercator = method == "merc"
        && terms.get("nadgrids") == Some(&"@null")
        && sizes.ellipse_parameters() == (6_378_137.0, 6_378_137.0);
    let datum = if is_web_mercator { epsg::datum(6326) } else { datum(&terms, &sizes) };
    let datum = datum.ok_or("texseg does not understand its datum")?;
    let geographic = Geographic { name: datum.name.clone(), datum, unit: DEGREE };
    if ["longlat", "latlong", "lonlat", "latlon"].contains(&method) {
        return Ok(Definition { name: "unnamed".into(), geographic, projected: None });
    }
    let number = |name: &str| terms.get(name).map(|value| value.parse::<f64>().map_err(|_| unknown(name))).transpose();
    let mut parameters = BTreeMap::new();
    for &(name, parameter) in PARAMETERS {
        parameters.extend(number(name)?.map(|value| (parameter, value)));
    }
    let variant: String =
        VARIANTS.iter().filter(|&name| terms.contains_key(name)).map(|name| format!(" +{name}")).collect();
    let proj = format!("{method}{variant}");
    let conversion = match method {
        "utm" if variant.is_empty() => {
            Conversion::utm(number("zone")?.ok_or("it names no UTM zone")?, terms.contains_key("south"))
        }
        "stere" if variant.is_empty() && number("lat_0")?.is_some_and(|latitude| latitude.abs() == 90.0) => {
            Conversion::new(Ok(POLAR_STEREOGRAPHIC), parameters)
        }
        _ if is_web_mercator => Conversion::new(Ok(WEB_MERCATOR), parameters),
        _ => Conversion::new(Method::find(|known| known.proj == proj).ok_or(proj), parameters),
    };
    let axes = terms.get("axis").map_or(Some(Axes::EAST_NORTH), |axes| Axes::of_initials(axes.get(..2)?));
    let projected = Projected { conversion, unit: sizes.to_meter(), axes: axes.ok_or_else(|| unknown("axis"))? };
    Ok(Definition { name: "unnamed".into(), geographic, projected: Some(projected) })
}

fn datum(terms: &BTreeMap<&str, &str>, sizes: &Proj) -> Option<Datum> {
    let (major, minor) = sizes.ellipse_parameters();
    let meridian = sizes.from_greenwich().to_degrees();
    let unnamed = Datum {
        name: "unknown".into(),
        code: None,
        ellipsoid: Ellipsoid::of_axes(major, minor),
        meridian,
        to_wgs84: None,
    };
    let named = match terms.get("datum").copied() {
        Some("WGS84") => epsg::datum(6326)?,
        Some("NAD83") => epsg::datum(6269)?,
        Some("NAD27") => epsg::datum(6267)?,
        Some("OSGB36") => epsg::datum(6277)?,
        Some("potsdam") => epsg::datum(6314)?,
        Some("nzgd49") => epsg::datum(6272)?,
        None if terms.get("nadgrids").is_none_or(|&grids| grids == "@null") => unnamed,
        _ => return None,
    };
    let Some(shift) = terms.get("towgs84") else { return Some(Datum { meridian, ..named }) };
    let shift: Vec<f64> = shift.split(',').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    Some(Datum { meridian, to_wgs84: Some(seven_parameters(&shift).ok()?), ..named })
}
