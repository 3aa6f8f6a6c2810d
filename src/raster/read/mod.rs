//! Readers for the raster file formats. Each decodes its pixels in blocks, which are kept in a shared cache.

pub mod blocks;
mod byte_kernels;
pub mod cache;
pub mod description;
pub mod file;
pub mod format;
pub mod jpeg;
mod jpeg_mask;
mod packing;
pub mod picture;
pub mod png;
pub mod sidecars;
#[cfg(test)]
mod tests;
pub mod tiff;
pub mod xml;

/// A raster file whose headers have been read.
pub struct Opened {
    /// The blocks of each page, which hold its bands. Only a TIFF can have more than one page.
    pub pages: Vec<blocks::Blocks>,
    pub description: description::Description,
    /// A validity mask inside the file.
    pub mask: Option<blocks::Blocks>,
}
