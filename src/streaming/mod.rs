//! What the jobs that stream an image share: tiling within the memory budget, a histogram pass, and resumable outputs.

mod histogram;
mod provenance;
mod rasters;
mod tiling;

pub(crate) use histogram::{accumulate_histogram, fitted, histogram};
pub use provenance::Provenance;
pub(crate) use rasters::Rasters;
pub(crate) use tiling::{Demand, Tiling};
