//! The arguments that name labelled images.

use std::path::PathBuf;

use super::label_flags::LabelFlags;
use super::session::Session;
use crate::Result;
use crate::model::Resolution;
use crate::train::{Reading, TrainingSet};

#[derive(clap::Args)]
pub struct TrainingFlags {
    /// Images, or one folder with an image or a subfolder for each class
    #[arg(required = true, value_name = "IMAGE", value_hint = clap::ValueHint::AnyPath)]
    images: Vec<PathBuf>,
    /// The pixel size to learn at; finer images are averaged down [default: the coarsest image's]
    #[arg(long, value_name = "METRES|native", default_value = "auto", hide_default_value = true)]
    resolution: Resolution,
    /// Pixels with this value in every band are no part of the image
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true)]
    nodata: Option<f64>,
    #[command(flatten)]
    labels: LabelFlags,
    /// Learn all unlabelled ground as one more class, of this name
    #[arg(long, value_name = "NAME", requires = "labels")]
    background: Option<String>,
}

impl TrainingFlags {
    pub fn open(&self, session: &Session) -> Result<TrainingSet<'static>> {
        let Self { resolution, nodata, .. } = *self;
        let reading =
            Reading { labels: self.labels.options(), nodata, resolution, background: self.background.clone() };
        TrainingSet::open(&session.engine, &self.images, &self.labels.labels, &reading)
    }
}
