//! Reading and writing rasters.

mod adapters;
mod damage;
mod files;
mod gdal;
mod mosaics;
mod output;
mod reading;
mod writing;
