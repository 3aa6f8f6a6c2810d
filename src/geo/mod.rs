//! Where pixels lie on the ground.

mod affine;
mod crs;
mod datum;
mod epsg;
mod geokeys;
mod grid;
mod ground;
mod projection;
#[cfg(test)]
mod tests;
mod wkt;

pub use affine::Affine;
pub use crs::Crs;
pub use crs::Reprojection;
pub use geokeys::GeoKeys;
pub use grid::Georef;
pub(crate) use grid::{Grid, ToPixels};
pub use ground::Ground;

/// An x and a y: easting and northing, longitude and latitude, or column and row.
pub type Point = [f64; 2];
