//! Well-known text (WKT) of coordinate systems: OGC's version 1, Esri's dialect of it, and version 2.

mod read;
mod tree;
mod write;

pub(super) use read::read;
pub(super) use tree::Node;
pub(super) use write::write;
