//! Reading and writing rasters.

mod adapters;
mod damage;
mod files;
mod gdal;
mod mosaics;
mod output;
mod reading;
mod stacks;
mod undeclared;
mod vrts;
mod writing;
