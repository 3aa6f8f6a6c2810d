//! Georeferencing: pixel grids, coordinate reference systems, and the true size of pixels on the ground.

mod affine;
mod conversion;
mod crs;
mod definition;
mod epsg;
mod geokeys;
mod grid;
mod ground;
mod method;
mod proj_string;
mod projection;
mod reprojection;
mod shift;
#[cfg(test)]
mod tests;
mod wkt;

pub use affine::Affine;
pub use crs::Crs;
pub use geokeys::GeoKeys;
pub use grid::Georef;
pub(crate) use grid::{Grid, ToPixels, lattice};
pub use ground::Ground;
pub use reprojection::Reprojection;

/// An x and a y: easting and northing, longitude and latitude, or column and row.
pub type Point = [f64; 2];
