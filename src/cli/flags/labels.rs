//! The flags that say how to read labels.

use crate::labels::{LabelOptions, Unlabelled};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Labels")]
pub struct LabelFlags {
    /// The attribute that holds the class [default: the only one that fits]
    #[arg(long, value_name = "NAME")]
    field: Option<String>,
    /// The layer to read, where a file holds several
    #[arg(long, value_name = "NAME")]
    layer: Option<String>,
    /// What means no class; separate several with commas [default: a label raster's nodata, or else 0 unless a scored map has a class 0]
    #[arg(long, alias = "unlabeled", value_name = "VALUE|#RRGGBB|none", allow_negative_numbers = true)]
    unlabelled: Option<Unlabelled>,
}

impl From<LabelFlags> for LabelOptions {
    fn from(LabelFlags { field, layer, unlabelled }: LabelFlags) -> Self {
        Self { field, layer, unlabelled, ..Self::default() }
    }
}
