//! The projection methods and parameters that texseg knows, with their names in each format.

use super::definition::plain_name;

/// The formulas of a projection.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Method {
    /// How its PROJ string starts.
    pub proj: &'static str,
    /// Its value of `ProjCoordTransGeoKey`, or 0.
    pub geotiff: u16,
    /// Its name in OGC's well-known text, then those that EPSG and Esri use.
    names: &'static [&'static str],
}

const fn method(proj: &'static str, geotiff: u16, names: &'static [&'static str]) -> Method {
    Method { proj, geotiff, names }
}

pub(super) const SOUTH_ORIENTATED: &Method = &method("tmerc", 27, &["Transverse_Mercator_South_Orientated"]);
pub(super) const LAMBERT_ONE_PARALLEL: &Method =
    &method("lcc", 9, &["Lambert_Conformal_Conic_1SP", "Lambert Conic Conformal (1SP)"]);
pub(super) const MERCATOR_ONE_PARALLEL: &Method = &method("merc", 7, &["Mercator_1SP", "Mercator (variant A)"]);
pub(super) const MERCATOR_TWO_PARALLELS: &Method =
    &method("merc", 0, &["Mercator_2SP", "Mercator (variant B)", "Mercator"]);
pub(super) const WEB_MERCATOR: &Method =
    &method("webmerc", 0, &["Mercator_Auxiliary_Sphere", "Popular Visualisation Pseudo Mercator"]);
pub(super) const KROVAK: &Method = &method("krovak", 0, &["Krovak", "Krovak (North Orientated)"]);
#[rustfmt::skip]
pub(super) const POLAR_STEREOGRAPHIC: &Method = &method("stere", 15, &[
    "Polar_Stereographic", "Polar Stereographic (variant A)", "Polar Stereographic (variant B)",
    "Stereographic_North_Pole", "Stereographic_South_Pole",
]);

#[rustfmt::skip]
const METHODS: &[&Method] = &[
    &method("tmerc", 1, &["Transverse_Mercator", "Gauss_Kruger", "Transverse Mercator 3D", "Transverse_Mercator_Complex"]),
    SOUTH_ORIENTATED,
    &method("lcc", 8, &[
        "Lambert_Conformal_Conic_2SP", "Lambert_Conformal_Conic", "Lambert Conic Conformal (2SP)",
        "Lambert Conic Conformal (1SP variant B)", "Lambert Conic Conformal (2SP Michigan)",
    ]),
    LAMBERT_ONE_PARALLEL,
    &method("aea", 11, &["Albers_Conic_Equal_Area", "Albers Equal Area", "Albers"]),
    MERCATOR_ONE_PARALLEL,
    MERCATOR_TWO_PARALLELS,
    WEB_MERCATOR,
    &method("omerc", 9815, &[
        "Hotine_Oblique_Mercator_Azimuth_Center", "Hotine Oblique Mercator (variant B)", "Oblique_Mercator",
        "Rectified_Skew_Orthomorphic_Center",
    ]),
    &method("omerc +no_uoff", 3, &[
        "Hotine_Oblique_Mercator", "Hotine Oblique Mercator (variant A)",
        "Hotine_Oblique_Mercator_Azimuth_Natural_Origin", "Rectified_Skew_Orthomorphic_Natural_Origin",
    ]),
    &method("somerc", 0, &["Swiss_Oblique_Cylindrical"]),
    &method("labrd", 4, &["Laborde_Oblique_Mercator"]),
    &method("stere", 14, &["Stereographic"]),
    POLAR_STEREOGRAPHIC,
    &method("sterea", 16, &["Oblique_Stereographic", "Double_Stereographic"]),
    &method("laea", 10, &["Lambert_Azimuthal_Equal_Area"]),
    &method("laea +R_A", 0, &["Lambert Azimuthal Equal Area (Spherical)"]),
    &method("aeqd", 12, &["Azimuthal_Equidistant", "Modified Azimuthal Equidistant"]),
    &method("aeqd +guam", 0, &["Guam Projection"]),
    &method("cass", 18, &["Cassini_Soldner", "Cassini"]),
    &method("cass +hyperbolic", 0, &["Hyperbolic Cassini-Soldner"]),
    &method("cea", 28, &["Cylindrical_Equal_Area", "Lambert Cylindrical Equal Area", "Behrmann"]),
    &method("cea +R_A", 0, &["Lambert Cylindrical Equal Area (Spherical)"]),
    &method("col_urban", 0, &["IGAC_Plano_Cartesiano", "Colombia Urban"]),
    &method("eqc", 17, &[
        "Equirectangular", "Equidistant Cylindrical", "Equidistant Cylindrical (Spherical)", "Plate_Carree",
    ]),
    &method("eqdc", 13, &["Equidistant_Conic"]),
    &method("eqearth", 0, &["Equal_Earth"]),
    &method("gnom", 19, &["Gnomonic"]),
    KROVAK,
    // As in PROJ, Miller's sphere has the ellipsoid's surface area, unless a PROJ string leaves out `+R_A`.
    &method("mill +R_A", 20, &["Miller_Cylindrical"]),
    &method("mill", 0, &["PROJ mill"]),
    &method("moll", 0, &["Mollweide"]),
    &method("nzmg", 26, &["New_Zealand_Map_Grid"]),
    &method("ortho", 21, &["Orthographic", "Local Orthographic", "Local"]),
    &method("poly", 22, &["Polyconic", "American Polyconic"]),
    &method("robin", 23, &["Robinson"]),
    &method("sinu", 24, &["Sinusoidal"]),
];

impl Method {
    pub fn named(name: &str) -> Option<&'static Self> {
        METHODS.iter().copied().find(|method| has_name(method.names, name))
    }

    /// The first that passes a test.
    pub fn find(test: impl Fn(&Self) -> bool) -> Option<&'static Self> {
        METHODS.iter().copied().find(|method| test(method))
    }

    /// Its name in OGC's well-known text.
    pub fn name(&self) -> &'static str {
        self.names[0]
    }
}

/// A parameter of a projection. Methods give the same role many names, such as natural origin and centre.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Parameter {
    Latitude,
    /// Only one method has this as well as a natural origin. The others' becomes [`Self::Latitude`].
    FalseOriginLatitude,
    Longitude,
    FirstParallel,
    SecondParallel,
    Azimuth,
    GridAngle,
    Scale,
    Easting,
    Northing,
    Height,
    /// Esri states the axes of a Krovak projection with these two and [`Self::GridAngle`].
    XScale,
    YScale,
    /// Esri's choice of sphere for Web Mercator.
    SphereType,
}

/// Each parameter's name in OGC's well-known text, then its EPSG codes and its other names.
#[rustfmt::skip]
const PARAMETERS: &[(Parameter, &[&str])] = &[
    (Parameter::Latitude, &[
        "latitude_of_origin", "8801", "8811", "latitude_of_center", "Central_Parallel", "Latitude of natural origin",
        "Latitude of projection centre",
    ]),
    (Parameter::FalseOriginLatitude, &["Latitude of false origin", "8821"]),
    (Parameter::Longitude, &[
        "central_meridian", "8802", "8812", "8822", "8833", "longitude_of_center", "Longitude of origin",
        "Longitude of natural origin", "Longitude of projection centre", "Longitude of false origin",
    ]),
    (Parameter::FirstParallel, &[
        "standard_parallel_1", "8823", "8832", "8818", "pseudo_standard_parallel_1", "Latitude of 1st standard parallel",
        "Latitude of standard parallel", "Latitude of pseudo standard parallel",
    ]),
    (Parameter::SecondParallel, &["standard_parallel_2", "8824", "Latitude of 2nd standard parallel"]),
    (Parameter::Azimuth, &[
        "azimuth", "8813", "1036", "Azimuth of initial line", "Azimuth at projection centre", "Co-latitude of cone axis",
    ]),
    (Parameter::GridAngle, &["rectified_grid_angle", "8814", "XY_Plane_Rotation", "Angle from Rectified to Skew Grid"]),
    (Parameter::Scale, &[
        "scale_factor", "8805", "8815", "8819", "1038", "Scale factor at natural origin", "Scale factor on initial line",
        "Scale factor at projection centre", "Scale factor on pseudo standard parallel", "Ellipsoid scaling factor",
    ]),
    (Parameter::Easting, &["false_easting", "8806", "8816", "8826", "Easting at projection centre", "Easting at false origin"]),
    (Parameter::Northing, &[
        "false_northing", "8807", "8817", "8827", "Northing at projection centre", "Northing at false origin",
    ]),
    (Parameter::Height, &["Height", "1039", "Projection plane origin height"]),
    (Parameter::XScale, &["X_Scale"]),
    (Parameter::YScale, &["Y_Scale"]),
    (Parameter::SphereType, &["Auxiliary_Sphere_Type"]),
];

impl Parameter {
    /// From a name or an EPSG code.
    pub fn named(name: &str) -> Option<Self> {
        let exact = PARAMETERS.iter().find(|(_, names)| names.contains(&name));
        exact.or_else(|| PARAMETERS.iter().find(|(_, names)| has_name(names, name))).map(|(parameter, _)| *parameter)
    }

    /// Its name in OGC's well-known text.
    pub fn name(self) -> &'static str {
        PARAMETERS.iter().find(|(parameter, _)| *parameter == self).map_or("", |(_, names)| names[0])
    }

    pub fn is_angle(self) -> bool {
        self <= Self::GridAngle
    }

    /// Whether files state it in the unit of x and y.
    pub fn is_false_origin(self) -> bool {
        matches!(self, Self::Easting | Self::Northing)
    }
}

fn has_name(names: &[&str], name: &str) -> bool {
    let name = plain_name(name);
    names.iter().any(|known| plain_name(known) == name)
}
