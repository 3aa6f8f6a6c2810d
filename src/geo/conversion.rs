//! A projection method with the values of its parameters, and the PROJ string that computes it.

use std::collections::BTreeMap;

use super::definition::Axes;
use super::method::Parameter::{self, *};
use super::method::{
    KROVAK, LAMBERT_ONE_PARALLEL, MERCATOR_ONE_PARALLEL, MERCATOR_TWO_PARALLELS, Method, POLAR_STEREOGRAPHIC,
    SOUTH_ORIENTATED,
};

/// What EPSG calls a conversion: a method and its parameters.
#[derive(Clone, Debug)]
pub(super) struct Conversion {
    /// The method, or the name of one that texseg does not know.
    pub method: Result<&'static Method, String>,
    /// In degrees and metres.
    pub parameters: BTreeMap<Parameter, f64>,
    /// The name of a parameter that texseg does not know. It may move places, so the conversion cannot be used.
    pub unknown_parameter: Option<String>,
}

impl Conversion {
    /// From a method's name and its parameters' names. `value` gives each in degrees or metres.
    pub fn named<'a, T>(
        method: &str,
        stated: impl IntoIterator<Item = (&'a str, T)>,
        value: impl Fn(Parameter, T) -> Option<f64>,
    ) -> Self {
        let (mut parameters, mut unknown_parameter) = (BTreeMap::new(), None);
        for (name, stated) in stated {
            match Parameter::named(name).and_then(|parameter| Some((parameter, value(parameter, stated)?))) {
                Some(known) => parameters.extend([known]),
                None => unknown_parameter = Some(name.to_owned()),
            }
        }
        let known = Method::named(method).ok_or_else(|| method.to_owned());
        Self { unknown_parameter, ..Self::new(known, parameters) }
    }

    /// Brings the variants of a method to one form, so that their parameters can be compared.
    pub fn new(mut method: Result<&'static Method, String>, mut parameters: BTreeMap<Parameter, f64>) -> Self {
        if let Some(false_origin) = parameters.remove(&FalseOriginLatitude)
            && let Some(natural_origin) = parameters.insert(Latitude, false_origin)
        {
            parameters.insert(FirstParallel, natural_origin);
        }
        let get = |parameter| parameters.get(&parameter).copied();
        let (latitude, parallel) = (get(Latitude), get(FirstParallel));
        let is_tangent = latitude == parallel && get(SecondParallel).is_none_or(|second| Some(second) == parallel);
        match method {
            Ok(POLAR_STEREOGRAPHIC) => {
                parameters.remove(&FirstParallel);
                parameters.extend(parallel.map(|parallel| (Latitude, parallel)));
            }
            // Older versions of GDAL wrote the standard parallel as the latitude of the origin.
            Ok(MERCATOR_ONE_PARALLEL) if parallel.or(latitude).is_some_and(|parallel| parallel != 0.0) => {
                parameters.retain(|parameter, _| ![Latitude, Scale].contains(parameter));
                parameters.extend(parallel.or(latitude).map(|parallel| (FirstParallel, parallel)));
                method = Ok(MERCATOR_TWO_PARALLELS);
            }
            Ok(cone) if cone.proj == "lcc" && is_tangent => {
                parameters.retain(|parameter, _| ![FirstParallel, SecondParallel].contains(parameter));
                method = Ok(LAMBERT_ONE_PARALLEL);
            }
            Ok(oblique) if oblique.proj.starts_with("omerc") => {
                parameters.extend(get(GridAngle).or(get(Azimuth)).map(|angle| (GridAngle, angle)));
            }
            _ => {}
        }
        Self { method, parameters, unknown_parameter: None }
    }

    fn get(&self, parameter: Parameter) -> Option<f64> {
        self.parameters.get(&parameter).copied()
    }

    /// Whether both could be one conversion in two dialects: of one family of methods, with the same parameters but for
    /// rounding. Where a method is unknown, only the parameters that both state can be compared.
    pub fn is_consistent_with(&self, other: &Self) -> bool {
        let families =
            [self, other].map(|it| it.method.as_ref().ok()?.proj.trim_start_matches("web").split(' ').next());
        let are_known = families.iter().all(Option::is_some);
        let agrees = |parameter: Parameter| {
            let is_optional = !are_known || matches!(parameter, GridAngle | XScale | YScale);
            let default = (!is_optional).then_some(if parameter == Scale { 1.0 } else { 0.0 });
            let values = self.get(parameter).or(default).zip(other.get(parameter).or(default));
            let difference = values.map_or(0.0, |(ours, theirs)| (ours - theirs).abs());
            match parameter {
                _ if parameter.is_angle() => difference.min((difference - 360.0).abs()) < 1e-7,
                Easting | Northing | Height => difference < 0.005,
                _ => difference < 1e-9,
            }
        };
        (!are_known || families[0] == families[1])
            && self.parameters.keys().chain(other.parameters.keys()).copied().all(agrees)
    }

    /// The axes that the method and its parameters imply, for a file that states none.
    pub fn implied_axes(&self) -> Axes {
        match self.method {
            Ok(SOUTH_ORIENTATED) => Axes::WEST_SOUTH,
            Ok(KROVAK) if self.get(XScale) == Some(1.0) => Axes::SOUTH_WEST,
            _ => Axes::EAST_NORTH,
        }
    }

    /// Esri turns a map by 180°, as South Africa's is, with a negative scale factor.
    pub fn is_turned(&self) -> bool {
        self.get(Scale).is_some_and(|scale| scale < 0.0)
    }

    /// The PROJ string, without an ellipsoid, that gives eastings and northings in metres. Where the map
    /// [is turned](Self::is_turned), they still have to be negated.
    pub fn proj_terms(&self) -> Result<String, String> {
        let method = self.method.clone().map_err(|name| format!("texseg does not know its method, {name:.60}"))?;
        if let Some(name) = self.unknown_parameter.as_deref().or_else(|| self.unsupported_value(method)) {
            return Err(format!("texseg does not understand its parameter {name:.60}"));
        }
        let (latitude, parallel) = (self.get(Latitude).unwrap_or(0.0), self.get(FirstParallel));
        let is_right_angle = |parameter| self.get(parameter).is_some_and(|angle| (angle - 90.0).abs() < 1e-4);
        let (mut proj, mut origin) = (method.proj, latitude);
        let particular = match method.proj.split(' ').next().unwrap_or_default() {
            "stere" if method == POLAR_STEREOGRAPHIC => {
                origin = 90f64.copysign(latitude);
                vec![("lat_ts", Some(latitude))]
            }
            // As in PROJ, the Swiss formulas stand in where the central line runs due east.
            "omerc" if is_right_angle(Azimuth) && is_right_angle(GridAngle) => {
                proj = "somerc";
                vec![]
            }
            "omerc" => {
                vec![("lonc", self.get(Longitude)), ("alpha", self.get(Azimuth)), ("gamma", self.get(GridAngle))]
            }
            "lcc" | "aea" | "eqdc" => {
                let first = parallel.or(Some(latitude));
                vec![("lat_1", first), ("lat_2", self.get(SecondParallel).or(first))]
            }
            "merc" | "eqc" | "cea" => vec![("lat_ts", parallel.filter(|&parallel| parallel != 0.0))],
            "labrd" => vec![("azi", self.get(Azimuth))],
            "ortho" => vec![("alpha", self.get(Azimuth))],
            "col_urban" => vec![("h_0", self.get(Height))],
            _ => vec![],
        };
        let sign = if self.is_turned() { -1.0 } else { 1.0 };
        let signed = [("k_0", Scale), ("x_0", Easting), ("y_0", Northing)];
        let signed = signed.map(|(name, parameter)| (name, self.get(parameter).map(|value| sign * value)));
        let terms =
            [("lat_0", Some(origin)), ("lon_0", self.get(Longitude))].into_iter().chain(particular).chain(signed);
        let terms: String = terms.filter_map(|(name, value)| Some(format!(" +{name}={}", value?))).collect();
        Ok(format!("+proj={proj}{terms}"))
    }

    /// The name of a parameter whose value the formulas take for granted, where the file states another.
    fn unsupported_value(&self, method: &Method) -> Option<&'static str> {
        let krovak_turn = if self.get(XScale) == Some(1.0) { (1.0, 0.0) } else { (-1.0, 90.0) };
        let fixed: &[(Parameter, f64)] = if method == KROVAK {
            &[
                (Azimuth, 30.28814),
                (FirstParallel, 78.5),
                (XScale, krovak_turn.0),
                (YScale, 1.0),
                (GridAngle, krovak_turn.1),
            ]
        } else {
            &[(XScale, 1.0), (YScale, 1.0), (SphereType, 0.0)]
        };
        let differs =
            |(parameter, fixed): &&(Parameter, f64)| (self.get(*parameter).unwrap_or(*fixed) - fixed).abs() > 1e-5;
        fixed.iter().find(differs).map(|(parameter, _)| parameter.name())
    }

    /// A zone of the Universal Transverse Mercator grid.
    pub fn utm(zone: f64, south: bool) -> Self {
        let northing = if south { 1e7 } else { 0.0 };
        let parameters =
            [(Latitude, 0.0), (Longitude, 6.0 * zone - 183.0), (Scale, 0.9996), (Easting, 5e5), (Northing, northing)];
        Self::new(Method::find(|method| method.proj == "tmerc").ok_or_else(String::new), parameters.into())
    }
}
