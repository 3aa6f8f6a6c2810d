//! Classes as users know them. Inside the engine a class is its index in a list sorted by code.

use serde::{Deserialize, Serialize};

/// The index of a pixel that has no class: unlabelled, invalid or left unclassified.
pub const NO_CLASS: u8 = u8::MAX;

/// One class of a model or of a set of labels.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Class {
    /// Its value in a class raster.
    pub code: i64,
    /// Its name. A class known only by its code has the code as its name, and one from a colour mask `#RRGGBB`.
    pub name: String,
    /// Its colour in maps.
    pub colour: [u8; 3],
}
