//! The file formats, and the blocks, cache and mosaics behind them.

pub mod blocks;
pub mod cache;
pub mod description;
pub mod format;
pub mod input;
pub mod jpeg;
pub mod mosaic;
mod packing;
pub mod png;
#[cfg(test)]
mod tests;
pub mod tiff;
pub mod vrt;
