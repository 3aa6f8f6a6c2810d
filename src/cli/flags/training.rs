//! The arguments that name labelled images.

use std::path::PathBuf;

use super::image::ReadingFlags;
use super::{ColourFlags, LabelFlags, parse};
use crate::cli::wildcards::expand;
use crate::model::Resolution;
use crate::raster::OpenOptions;
use crate::train::{Reading, TrainingSet};
use crate::{Engine, Result};

#[derive(clap::Args)]
pub struct TrainingFlags {
    /// Images, or one folder with an image or a subfolder for each class
    #[arg(required = true, value_name = "IMAGE", value_hint = clap::ValueHint::AnyPath)]
    images: Vec<PathBuf>,
    /// One label raster or vector layer for each image, paired by name or else by order, or one layer for all
    #[arg(long, num_args = 1.., value_name = "LABELS", value_hint = clap::ValueHint::FilePath, help_heading = "Labels")]
    labels: Vec<PathBuf>,
    /// The pixel size to learn at; finer images are averaged down [default: the coarsest image's]
    #[arg(long, value_name = "METRES|native", value_parser = parse::<Resolution>)]
    resolution: Option<Resolution>,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    label_flags: LabelFlags,
    /// Learn all unlabelled ground as one more class, of this name
    #[arg(long, value_name = "NAME")]
    pub background: Option<String>,
    /// Learn only from this box, in the image's coordinates, or the polygons of this layer. With --background, it
    /// is where everything was outlined
    #[arg(long, value_name = "XMIN,YMIN,XMAX,YMAX|LAYER", allow_hyphen_values = true)]
    region: Option<String>,
    /// The layer of --region, where its file holds several
    #[arg(long, value_name = "NAME", requires = "region")]
    region_layer: Option<String>,
    #[command(flatten)]
    colours: ColourFlags,
}

impl TrainingFlags {
    pub fn open(&self, engine: &Engine) -> Result<TrainingSet<'static>> {
        let OpenOptions { nodata, keep_collar, stack, .. } = self.reading.into();
        let reading = Reading {
            resolution: self.resolution.unwrap_or_default(),
            nodata,
            keep_collar,
            stack,
            labels: self.label_flags.clone().into(),
            background: self.background.clone(),
            region: self.region.clone(),
            region_layer: self.region_layer.clone(),
            colours: self.colours.clone().into(),
        };
        TrainingSet::open(engine, &expand(&self.images)?, &expand(&self.labels)?, &reading)
    }
}
