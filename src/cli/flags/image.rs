//! The arguments that name the image that a command reads.

use std::path::{Path, PathBuf};

use crate::cli::wildcards::expand;
use crate::raster::{Image, OpenOptions, Source};
use crate::segment::Provenance;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct ImageFlags {
    /// A GeoTIFF, PNG, JPEG or VRT; several aligned files are one mosaic
    #[arg(required = true, value_name = "IMAGE", value_hint = clap::ValueHint::FilePath)]
    pieces: Vec<PathBuf>,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl ImageFlags {
    pub fn open(&self, resume: bool) -> Result<(Image, Provenance)> {
        self.open_as(self.reading.into(), resume)
    }

    /// Opens it without looking for a collar, so that every pixel that the file calls valid is measured.
    pub fn open_with_collar(&self, resume: bool) -> Result<(Image, Provenance)> {
        self.open_as(OpenOptions { keep_collar: true, ..self.reading.into() }, resume)
    }

    /// The files, for a job that takes each as an image of its own.
    pub fn separate_files(&self) -> Result<Vec<PathBuf>> {
        if self.reading.stack {
            return Err(Error::usage("--stack makes one image of all the files, so the output's name takes no {}"));
        }
        expand(&self.pieces)
    }

    /// Whether there are several files, and the first has no georeferencing to place it among the others.
    pub fn are_photographs(&self) -> bool {
        let is_unplaced =
            |path: &Path| self.with_file(path).open(false).is_ok_and(|(image, _)| !image.info().georef.is_placed());
        self.separate_files().is_ok_and(|files| files.len() > 1 && is_unplaced(&files[0]))
    }

    /// The same flags for just one file.
    pub fn with_file(&self, path: &Path) -> Self {
        Self { pieces: vec![path.to_owned()], reading: self.reading }
    }

    fn open_as(&self, options: OpenOptions, resume: bool) -> Result<(Image, Provenance)> {
        let image = Image::open(&expand(&self.pieces)?, &options)?;
        let (files, settings) = (image.files().to_vec(), format!("{options:?}"));
        Ok((image, Provenance { resume, ..Provenance::of_files(files, settings) }))
    }
}

/// The flags that say how image files are read.
#[derive(Clone, Copy, clap::Args)]
pub struct ReadingFlags {
    /// The files are the bands of one image, on the first one's grid
    #[arg(long, display_order = 50)]
    stack: bool,
    /// A value that marks pixels with no data, besides what the file declares; none keeps a black or white collar as data
    #[arg(long, value_name = "VALUE|none", value_parser = nodata, allow_negative_numbers = true, display_order = 50)]
    nodata: Option<Nodata>,
}

#[derive(Clone, Copy, PartialEq)]
enum Nodata {
    Value(f64),
    None,
}

fn nodata(text: &str) -> Result<Nodata, &'static str> {
    match text.parse() {
        Ok(value) => Ok(Nodata::Value(value)),
        Err(_) if text.eq_ignore_ascii_case("none") => Ok(Nodata::None),
        Err(_) => Err("give a number, or none"),
    }
}

impl From<ReadingFlags> for OpenOptions {
    fn from(ReadingFlags { stack, nodata }: ReadingFlags) -> Self {
        let value = if let Some(Nodata::Value(value)) = nodata { Some(value) } else { None };
        Self { nodata: value, keep_collar: nodata == Some(Nodata::None), stack, stored: false }
    }
}
