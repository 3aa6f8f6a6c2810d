//! Segments large aerial mosaics by texture.

pub mod bench;
pub mod class;
pub mod cli;
pub mod compute;
pub mod demo;
mod engine;
mod error;
pub mod evaluate;
pub mod geo;
pub mod labels;
pub mod learn;
pub mod limits;
pub mod model;
pub mod output;
pub mod raster;
mod rect;
pub mod report;
pub mod segment;
pub mod stands;
pub mod texture;
pub mod train;
pub mod vector;
mod workers;

pub use engine::{Device, Engine, Observer, Resources};
pub use error::{Error, Result};
pub use model::Model;
pub use rect::Rect;
