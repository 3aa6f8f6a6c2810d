//! The arguments that name the image that a command reads.

use std::path::PathBuf;

use crate::Result;
use crate::cli::wildcards::expand;
use crate::raster::{Image, OpenOptions};
use crate::segment::Provenance;

#[derive(clap::Args)]
pub struct ImageFlags {
    /// A GeoTIFF, PNG, JPEG or VRT; several aligned files are one mosaic
    #[arg(required = true, value_name = "IMAGE", value_hint = clap::ValueHint::FilePath)]
    pieces: Vec<PathBuf>,
    /// Pixels with this value in every band are no part of the image
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true, display_order = 50)]
    nodata: Option<f64>,
}

impl ImageFlags {
    pub fn open(&self, resume: bool) -> Result<(Image, Provenance)> {
        let image = Image::open(&expand(&self.pieces)?, &OpenOptions { nodata: self.nodata, stored: false })?;
        let (files, settings) = (image.files().to_vec(), format!("{:?}", self.nodata));
        Ok((image, Provenance { resume, ..Provenance::of_files(files, settings) }))
    }
}
