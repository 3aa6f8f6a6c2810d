//! The arguments that name labelled images.

use std::path::PathBuf;

use super::session::Session;
use crate::Result;
use crate::train::{Reading, TrainingSet};

#[derive(clap::Args)]
pub struct TrainingFlags {
    /// Images, or one folder with an image or a subfolder for each class
    #[arg(required = true, value_name = "IMAGE", value_hint = clap::ValueHint::AnyPath)]
    images: Vec<PathBuf>,
    /// One label raster or vector layer for each image, in order, or one layer for all
    #[arg(long, num_args = 1.., value_name = "LABELS", value_hint = clap::ValueHint::FilePath, help_heading = "Labels")]
    labels: Vec<PathBuf>,
    #[command(flatten)]
    pub reading: Reading,
}

impl TrainingFlags {
    pub fn open(&self, session: &Session) -> Result<TrainingSet<'static>> {
        TrainingSet::open(&session.engine, &self.images, &self.labels, &self.reading)
    }
}
