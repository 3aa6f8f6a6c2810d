//! What the jobs that stream an image share: tiles and scattered reads within the memory budget, a
//! histogram pass, and resumable outputs.

mod histogram;
mod provenance;
mod rasters;
mod tiling;
mod visit;

pub(crate) use histogram::{accumulate_histogram, fitted, histogram};
pub use provenance::Provenance;
pub(crate) use rasters::Rasters;
pub(crate) use tiling::{Demand, Tiling, pieces};
pub(crate) use visit::{TASK_BYTES, decoded_bytes, visit};
