//! Training the RPROP network.

mod fit;
mod schedule;
mod standard;

pub use fit::{Hidden, NetworkOptions, fit};
pub use schedule::{Curve, Schedule, Trained};
pub use standard::Standard;

pub use crate::compute::{Activation, Block, Dense, Network, Shape};
