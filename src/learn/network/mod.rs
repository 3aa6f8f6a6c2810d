//! Training the RPROP network.

mod fit;
mod scaler;
mod schedule;

pub use fit::{Hidden, NetworkOptions, fit};
pub use scaler::StandardScaler;
pub use schedule::{Curve, Schedule, Trained};
