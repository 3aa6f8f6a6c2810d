//! Where pixels lie on the ground.

/// From pixel corners to map coordinates, in GDAL's order:
/// `x = a[0] + col * a[1] + row * a[2]` and `y = a[3] + col * a[4] + row * a[5]`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Affine(pub [f64; 6]);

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

/// A coordinate reference system, as its file stated it.
#[derive(Clone, Debug, PartialEq)]
pub enum Crs {
    /// An EPSG code.
    Epsg(u32),
    /// Well-known text, in OGC's or ESRI's dialect.
    Wkt(String),
    /// GeoTIFF keys.
    GeoKeys(GeoKeys),
}

/// All that a raster says about its place.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Georef {
    /// The pixel grid.
    pub transform: Option<Affine>,
    /// The system that `transform` and `control_points` are in.
    pub crs: Option<Crs>,
    /// Ground control points, each as column, row, 0, x, y, z.
    pub control_points: Vec<[f64; 6]>,
}
