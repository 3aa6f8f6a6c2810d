//! Vector layers: reading them, rasterizing their features on an image's grid, and writing them back.

mod bytes;
mod code_page;
mod csv;
mod dbase;
#[cfg(feature = "page")]
pub(crate) mod edit;
mod geojson;
mod geometry;
mod geopackage;
mod layer;
mod layer_styles;
mod open;
mod outline;
#[cfg(feature = "page")]
mod pixel_mapping;
mod place;
mod shapefile;
#[cfg(test)]
mod tests;
mod wkb;
mod wkt;
mod write;

pub(crate) use geometry::envelope;
pub use geometry::{Geometry, Shape};
pub use layer::{Feature, Field, Layer, Value};
pub(crate) use layer_styles::{read_style, write_style};
pub use outline::Outline;
pub(crate) use outline::{OutlineIndex, Span};
pub use place::Placement;
pub(crate) use place::image_extent;
pub(crate) use write::{PolygonFormat, PolygonLayer, commit_layer};
#[cfg(feature = "page")]
pub(crate) use {geometry::parts, pixel_mapping::PixelMapping};

/// What is wrong with a file. The caller adds its name.
type Fault = Box<dyn std::error::Error + Send + Sync>;
