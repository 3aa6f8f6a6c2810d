//! The flags that say how a class map becomes polygons.

use super::parse;
use crate::polygons::{Area, PolygonOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Polygons")]
pub struct PolygonFlags {
    /// Merge each smaller patch into the neighbour with the longest shared border: 0.5ha, 200m2 or 50px
    #[arg(long, value_name = "AREA", value_parser = parse::<Area>, allow_hyphen_values = true)]
    min_area: Option<Area>,
    /// Let borders stray this far from the pixels' edges, with no gaps or overlaps
    #[arg(long, value_name = "METRES", allow_negative_numbers = true)]
    simplify: Option<f64>,
}

impl From<PolygonFlags> for PolygonOptions {
    fn from(PolygonFlags { min_area, simplify }: PolygonFlags) -> Self {
        Self { min_area, simplify }
    }
}
