//! Labels of every kind.

pub mod desk;
mod files;
mod gdal;
mod layers;
mod left_out;
mod names;
mod rasters;
mod systems;
