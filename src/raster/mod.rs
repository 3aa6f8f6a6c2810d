//! Windowed reading and writing of rasters.

mod source;

pub use source::{Info, Pixels, SampleType, Samples, Source};
