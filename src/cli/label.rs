//! `texseg label`.

use std::path::PathBuf;

use clap::ValueHint::FilePath;
use serde::Serialize;

use super::flags::{ReadingFlags, parse};
use super::session::Session;
use super::wildcards::expand;
use crate::Result;
use crate::labels::LabelOptions;
use crate::model::Resolution;
use crate::page::{Page, PageOptions};
use crate::raster::OpenOptions;
use crate::train::Reading;

/// Draw examples on an image in your browser, and watch the map change
#[derive(clap::Args)]
#[command(after_help = "Examples:
  texseg label ortho.tif
  texseg label ortho.tif heights.tif --stack --labels examples.gpkg --field cover
  texseg label ortho.tif --port 8765 --no-open

On a remote machine, run the last one there and `ssh -L 8765:127.0.0.1:8765 HOST` on your own. Then open its link.")]
pub struct Label {
    /// GeoTIFFs, PNGs, JPEGs or VRTs, as train takes them
    #[arg(required = true, value_name = "IMAGE", value_hint = FilePath)]
    images: Vec<PathBuf>,
    /// The GeoPackage to draw in, new or not; a layer of another format is copied into one [default: IMAGE-labels.gpkg, beside the image]
    #[arg(long, num_args = 1.., value_name = "FILE.gpkg", value_hint = FilePath)]
    labels: Vec<PathBuf>,
    /// The attribute that holds the class [default: the only one that fits, or a new one called class]
    #[arg(long, value_name = "NAME")]
    field: Option<String>,
    /// The layer to draw in, where a file holds several
    #[arg(long, value_name = "NAME")]
    layer: Option<String>,
    /// The pixel size to learn at; finer images are averaged down [default: the coarsest image's]
    #[arg(long, value_name = "METRES", value_parser = metres)]
    resolution: Option<Resolution>,
    /// The port to listen on, at 127.0.0.1 only [default: a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Print the link, and open no browser
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    reading: ReadingFlags,
}

/// One map is shown at one pixel size, so `native` is not offered.
fn metres(text: &str) -> Result<Resolution, String> {
    parse(text)
        .ok()
        .filter(|size| matches!(size, Resolution::Metres(_)))
        .ok_or_else(|| "give metres, such as 0.5".into())
}

#[derive(Serialize)]
struct Listening {
    url: String,
}

impl Label {
    pub fn run(self, session: &Session) -> Result<()> {
        let OpenOptions { nodata, keep_collar, stack, .. } = self.reading.into();
        let labels = LabelOptions { field: self.field, layer: self.layer, ..LabelOptions::default() };
        let resolution = self.resolution.unwrap_or_default();
        let options = PageOptions {
            images: expand(&self.images)?,
            labels: expand(&self.labels)?,
            reading: Reading { resolution, nodata, keep_collar, stack, labels, ..Reading::default() },
            port: self.port.unwrap_or(0),
        };
        let page = Page::open(&session.engine, options)?;
        let files = Vec::from_iter(page.label_files().iter().map(|path| path.display().to_string())).join(", ");
        session.print_line(&Listening { url: page.url() }, || {
            format!("Label in your browser at {}\nEvery stroke is saved to {files}. Press Ctrl-C to stop.", page.url())
        })?;
        if !self.no_open
            && let Err(error) = open::that_detached(page.launch_url())
        {
            session.engine.warn(format!("no browser could be opened ({error}); open the link yourself"));
        }
        page.serve()
    }
}
