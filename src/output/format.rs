//! Keeps an output from taking a name that promises another format.

use std::path::Path;

use crate::{Error, Result};

/// Extensions that other programs take to mean a format. Any other name, such as `map.v2`, promises nothing.
const KNOWN: &str = "asc avif bag bil bin bip bmp bsq bz2 cog csv dat dbf docx dt2 dxf ecw envi ers fgb flt gdb geojson \
    geotiff gif gml gpkg gpx grb grd grib gsb gtif gtiff gz h5 hdf hdf5 hdr heic htm html ige img j2k jp2 jpeg jpg json \
    jxl kea kml kmz las laz mat mbtiles md mif mrf nc nc4 nitf npy npz ntf onnx parquet pbm pdf pgm pix pmtiles png pnm \
    ppm prj qgs qgz qml raw rst sdat shp shx sid sqlite svg tab tar tga tif tiff tsv txt vrt webp xls xlsx xml xyz zarr zip";

/// A format that texseg writes whatever the output's name is. Layers are written in the format that their name says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutputFormat {
    /// A class map as a raster. Named as a layer, it would be written as polygons.
    Map,
    /// Any other raster, such as features or probabilities.
    GeoTiff,
    /// A preview.
    Png,
    /// A report.
    Html,
    /// A model, which is JSON.
    Model,
}

impl OutputFormat {
    /// Refuses a name whose extension is that of another format.
    pub fn check(self, path: &Path) -> Result<()> {
        let (name, own): (_, &[_]) = match self {
            Self::Map | Self::GeoTiff => ("a GeoTIFF", &["tif", "tiff", "gtif", "gtiff", "geotiff", "cog"]),
            Self::Png => ("a PNG", &["png"]),
            Self::Html => ("an HTML page", &["html", "htm"]),
            Self::Model => ("a JSON file", &["json", "txt", "dat", "bin"]),
        };
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if own.contains(&&*extension) || !KNOWN.split_whitespace().any(|known| known == extension) {
            return Ok(());
        }
        let advice = format!("{}{}", own[0], if self == Self::Map { ", or for polygons in .gpkg" } else { "" });
        Err(Error::in_file(path, format!("this output is {name}, not a .{extension} file; end its name in .{advice}")))
    }
}
