//! Windowed reading and writing of rasters.

mod array;
mod averaged;
mod bands;
mod cropped;
mod image;
mod positioned;
mod preview;
mod pyramid;
mod read;
mod sample;
mod selected;
mod source;
mod survey;
mod tags;
mod validity;
mod write;

pub use array::ArraySource;
pub use averaged::Averaged;
pub use bands::{BandMetadata, BandOrigin};
pub use cropped::Cropped;
pub use image::{External, Image, ImagePart, OpenOptions, ReadWindow};
pub use preview::write_preview;
pub use pyramid::Pyramid;
pub use sample::Sample;
pub use selected::SelectedBands;
pub use source::{Info, Pixels, SampleType, Samples, Source};
pub use survey::find_collars;
pub(crate) use write::SIDECARS;
pub(crate) use write::write_jpeg_mosaic;
pub use write::{CodeTable, Content, Resume, Reuse, Sealed, WriteOptions, Writer, Written, write_picture, write_vrt};
