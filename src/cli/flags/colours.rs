//! The flag that sets classes' colours.

use super::parse;
use crate::Colours;

#[derive(Clone, clap::Args)]
pub struct ColourFlags {
    /// Colours for some classes, by name or code, as in water=#3366FF,forest=darkgreen
    #[arg(long, aliases = ["colors", "colour", "color"], value_name = "CLASS=COLOUR,...", value_parser = parse::<Colours>)]
    colours: Vec<Colours>,
}

impl From<ColourFlags> for Colours {
    fn from(flags: ColourFlags) -> Self {
        Self(flags.colours.into_iter().flat_map(|colours| colours.0).collect())
    }
}
