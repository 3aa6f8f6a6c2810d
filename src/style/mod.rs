//! QGIS styles (QML): the colours of a label layer, and the legends of maps and polygons.

mod read;
mod sidecar;
mod write;

pub(crate) use self::sidecar::{Renderer, read_beside, sidecar};
use crate::class::Class;

/// A categorized style, which colours a vector layer by the values of one field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Style {
    pub field: String,
    pub categories: Vec<Category>,
}

/// One entry of a legend.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Category {
    /// The field's value, as text. In a style that is written, an empty one takes in all other values.
    pub value: String,
    /// What the legend calls it.
    pub label: String,
    pub colour: [u8; 3],
}

/// The kind of symbol that draws a layer's geometry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Symbol {
    Fill,
    Line,
    Marker,
}

impl Style {
    /// For a field that holds the codes of these classes.
    pub fn by_code(field: &str, classes: &[Class]) -> Self {
        let category =
            |class: &Class| Category { value: class.code.to_string(), label: class.name.clone(), colour: class.colour };
        Self { field: field.to_owned(), categories: classes.iter().map(category).collect() }
    }
}
