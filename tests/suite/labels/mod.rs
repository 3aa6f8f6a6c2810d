//! Labels of every kind.

pub mod desk;
mod files;
mod gdal;
mod layers;
mod rasters;
