//! The flags that say where labels are and how to read them.

use std::path::PathBuf;

use crate::labels::{LabelOptions, Unlabelled};

#[derive(clap::Args)]
#[command(next_help_heading = "Labels")]
pub struct LabelFlags {
    /// One label raster or vector layer for each image, in order, or one layer for all
    #[arg(long, num_args = 1.., value_name = "LABELS", value_hint = clap::ValueHint::FilePath)]
    pub labels: Vec<PathBuf>,
    /// The attribute that holds the class [default: the only one that fits]
    #[arg(long, value_name = "NAME", requires = "labels")]
    field: Option<String>,
    /// The layer to read, where a file holds several
    #[arg(long, value_name = "NAME", requires = "labels")]
    layer: Option<String>,
    /// What means no class; separate several with commas [default: a label raster's nodata, or else 0]
    #[arg(
        long,
        alias = "unlabeled",
        value_name = "VALUE|#RRGGBB|none",
        requires = "labels",
        allow_negative_numbers = true
    )]
    unlabelled: Option<Unlabelled>,
}

impl LabelFlags {
    pub fn options(&self) -> LabelOptions {
        let (field, layer, unlabelled) = (self.field.clone(), self.layer.clone(), self.unlabelled.clone());
        LabelOptions { field, layer, unlabelled, native: Vec::new() }
    }
}
