//! `texseg features`.

use std::path::PathBuf;

use super::flags::{ImageFlags, TextureFlags};
use super::session::Session;
use crate::Result;
use crate::raster::Info;
use crate::segment::{FeatureOptions, FeatureRun};

/// Write every pixel's texture features as a float32 GeoTIFF
#[derive(clap::Args)]
#[command(after_help = "Without --preset, features start from classic with --quantize image --set csf.

Examples:
  texseg features ortho.tif -o texture.tif
  texseg features ortho.tif -o texture.tif --set haralick --average --window 7 --levels 16
  texseg features ortho.tif -o texture.tif --set contrast,entropy --distances 1,4 --step 8")]
pub struct Features {
    #[command(flatten)]
    image: ImageFlags,
    /// The GeoTIFF to write, with one named band for each feature
    #[arg(long, short, value_name = "FEATURES.tif", value_hint = clap::ValueHint::FilePath)]
    output: PathBuf,
    /// Compress it, which is slow and saves little
    #[arg(long)]
    compress: bool,
    /// Stop if the saved progress is of other files or options [default: start again; the same job always goes on]
    #[arg(long)]
    resume: bool,
    /// Give each feature's mean over the four angles, as GRASS does
    #[arg(long)]
    average: bool,
    /// Compute only every Nth row and column, from the first
    #[arg(long, value_name = "N")]
    step: Option<usize>,
    #[command(flatten)]
    texture: TextureFlags,
}

impl Features {
    pub fn run(self, session: &Session) -> Result<()> {
        let (image, provenance) = self.image.open_with_collar(self.resume)?;
        let options = FeatureOptions { average: self.average, step: self.step, texture: self.texture.into() };
        let run = FeatureRun::new(&session.engine, &image, &options)?;
        run.to_file(session.claim(&self.output, &provenance.files)?, self.compress, &provenance)?;
        let (Info { width, height, .. }, bands) = (run.grid(), run.names());
        session.print(&serde_json::json!({ "width": width, "height": height, "bands": bands }), || {
            format!("Wrote {}, {width} x {height} pixels in {} bands", self.output.display(), bands.len())
        })
    }
}
