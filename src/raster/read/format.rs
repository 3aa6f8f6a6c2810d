//! What kind of file an input is, by its first bytes.

use std::io::Read;

use image::ImageFormat;

use super::file::RasterFile;
use crate::{Error, Result};

pub enum Format {
    Tiff,
    Png,
    Jpeg,
    Picture(ImageFormat),
    Vrt,
}

/// Rasters that GDAL reads and we do not, by their extensions.
const OTHERS: [(&[&str], &str); 9] = [
    (&["jp2", "j2k", "jpx"], "JPEG 2000"),
    (&["ecw"], "ECW"),
    (&["sid"], "MrSID"),
    (&["img"], "Erdas Imagine files"),
    (&["gpkg", "mbtiles"], "tiles in a database"),
    (&["nc", "hdf", "h5", "he5"], "netCDF or HDF"),
    (&["ntf", "nitf"], "NITF"),
    (&["asc", "adf", "bil", "bip", "bsq", "dat", "ers", "grd", "sdat", "rst", "pix", "kea"], "this grid format"),
    (&["gif", "jxl", "avif", "heic"], "this picture format"),
];

impl Format {
    pub fn of(input: &RasterFile) -> Result<Self> {
        let mut start = Vec::with_capacity(1024);
        input.open().and_then(|file| file.take(1024).read_to_end(&mut start)).map_err(Error::io(&input.path))?;
        match start[..] {
            [] => Err(input.fault("the file is empty")),
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Ok(Self::Tiff),
            [0x89, b'P', b'N', b'G', ..] => Ok(Self::Png),
            [0xFF, 0xD8, ..] => Ok(Self::Jpeg),
            [b'B', b'M', _, _, _, _, 0, 0, 0, 0, ..] => Ok(Self::Picture(ImageFormat::Bmp)),
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Ok(Self::Picture(ImageFormat::WebP)),
            [b'P', b'1'..=b'6', b' ' | b'\r' | b'\n', ..] => Ok(Self::Picture(ImageFormat::Pnm)),
            _ if String::from_utf8_lossy(&start).contains("<VRTDataset") => Ok(Self::Vrt),
            _ => {
                let extension = input.path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
                let other = OTHERS.iter().find(|(extensions, _)| extensions.contains(&extension.as_str()));
                Err(other.map_or_else(
                    || input.fault("not an image: it is no TIFF, PNG, JPEG, WebP, BMP, PNM or VRT"),
                    |(_, name)| input.unsupported(name),
                ))
            }
        }
    }
}
