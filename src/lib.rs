//! Segments large aerial mosaics by texture.
//!
//! An [`Engine`] holds the threads, memory and device. [`train::train`] turns a [`train::TrainingSet`] into a [`Model`],
//! and a [`segment::Segmentation`] runs that on any [`raster::Source`]: files or an array.
//!
//! ```
//! use texseg::labels::ImageClasses;
//! use texseg::raster::ArraySource;
//! use texseg::segment::{Layers, SegmentOptions, Segmentation};
//! use texseg::train::{Labelling, Reading, TrainOptions, TrainingSet, train};
//! use texseg::{Engine, Resources};
//!
//! let across = ndarray::Array3::from_shape_fn((1, 64, 64), |(_, row, _)| (row % 4 * 60) as u8);
//! let down = across.view().permuted_axes([0, 2, 1]);
//!
//! let engine = Engine::new(Resources::default())?;
//! let images = vec![ArraySource::new("across", across.view())?, ArraySource::new("down", down)?];
//! let labelling = Labelling::Images(ImageClasses::new(&["furrows", "vines"])?);
//! let set = TrainingSet::new(&engine, images, labelling, &Reading::default())?;
//! let model = train(&engine, &set, &TrainOptions::default())?;
//!
//! let image = ArraySource::new("new", down)?;
//! let map = Segmentation::new(&engine, &model, image, SegmentOptions::default())?.to_arrays(Layers::default())?;
//! assert_eq!(model.classes()[usize::from(map.classes[(32, 32)])].name, "vines");
//! # Ok::<(), texseg::Error>(())
//! ```

#[doc(hidden)]
pub mod bench;
pub mod class;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod compare;
#[doc(hidden)]
pub mod compute;
mod confusion;
#[doc(hidden)]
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
mod packing;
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
