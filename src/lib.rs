//! Segments large aerial mosaics by texture, with grey-level co-occurrence matrix (GLCM) features.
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
//! let stripes = |period: usize| ndarray::Array3::from_shape_fn((1, 64, 64), |(_, row, _)| (row % period * 30) as u8);
//! let (narrow, wide) = (stripes(3), stripes(8));
//!
//! let engine = Engine::new(Resources::default())?;
//! let images = vec![ArraySource::new("narrow", narrow.view())?, ArraySource::new("wide", wide.view())?];
//! let labelling = Labelling::Images(ImageClasses::new(&["furrows", "vines"])?);
//! let set = TrainingSet::new(&engine, images, labelling, &Reading::default())?;
//! let model = train(&engine, &set, &TrainOptions::default())?;
//!
//! let image = ArraySource::new("new", wide.view())?;
//! let map = Segmentation::new(&engine, &model, image, SegmentOptions::default())?.to_arrays(Layers::default())?;
//! assert_eq!(model.classes()[usize::from(map.classes[(32, 32)])].name, "vines");
//! # Ok::<(), texseg::Error>(())
//! ```
//!
//! From file to file, with a score:
//!
//! ```
//! use texseg::evaluate::evaluate;
//! use texseg::labels::{ClassRaster, Labels};
//! use texseg::raster::{Image, OpenOptions};
//! use texseg::segment::{Outputs, Provenance, SegmentOptions, Segmentation};
//! use texseg::train::{Reading, TrainOptions, TrainingSet, train};
//! use texseg::{Engine, Model, Output, Resources};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # std::env::set_current_dir(&folder).unwrap();
//! # for name in ["ortho.tif", "labels.tif"] {
//! #     let value = |row: usize, col: usize| if name == "labels.tif" { 1 + col / 96 } else { row % [3, 8][col / 96] * 30 };
//! #     let picture = ndarray::Array3::from_shape_fn((1, 96, 192), |(_, row, col)| value(row, col) as u8);
//! #     texseg::raster::write_picture(Output::claim(name, false, &[])?, picture.view(), &Default::default())?;
//! # }
//! let engine = Engine::new(Resources::default())?;
//! let set = TrainingSet::open(&engine, &["ortho.tif".into()], &["labels.tif".into()], &Reading::default())?;
//! train(&engine, &set, &TrainOptions::default())?.save(Output::claim("model.json", false, set.files())?)?;
//!
//! let (model, image) = (Model::load("model.json")?, Image::open(&["ortho.tif".into()], &OpenOptions::default())?);
//! let outputs = Outputs::classes(Output::claim("classes.tif", false, image.files())?);
//! Segmentation::new(&engine, &model, image, SegmentOptions::default())?.to_files(outputs, &Provenance::default())?;
//!
//! let map = ClassRaster::open("classes.tif".as_ref())?;
//! let labels = Labels::open(&engine, &["labels.tif"], &[map.info()], &Default::default())?;
//! assert!(evaluate(&engine, &[map], &labels)?.accuracy > Some(0.9));
//! # Ok::<(), texseg::Error>(())
//! ```
//!
//! [`suggest::suggest`] says where to label next,
//! [`segment::FeatureRun`] exports texture features, [`polygons::polygons`] turns a map into polygons, and
//! [`stands::stands`] classifies polygons that you already have. Options are plain structs whose defaults suit most
//! jobs. An [`Error`] has fields to match on. The default cargo feature `cli` adds the command; a program that only
//! calls the library can turn it off.

#![deny(missing_docs)]

pub mod bench;
mod buffers;
mod class;
#[cfg(feature = "cli")]
pub mod cli;
pub mod compare;
pub mod compute;
mod confusion;
pub mod demo;
mod engine;
mod error;
pub mod evaluate;
pub mod features;
pub mod geo;
mod kernels;
pub mod labels;
pub mod learn;
mod lenient;
pub mod limits;
mod memory;
mod message;
pub mod model;
pub mod network;
mod output;
mod packing;
#[cfg(feature = "page")]
pub mod page;
pub mod polygons;
pub mod preprocess;
pub mod raster;
mod rect;
pub mod report;
mod resources;
pub mod segment;
pub mod stands;
mod streaming;
mod style;
pub mod suggest;
pub mod texture;
pub mod train;
pub mod vector;
mod workers;

pub use class::{Class, Colours, NO_CLASS};
pub use engine::{Engine, Observer};
pub use error::{Error, Result};
pub use message::{Mention, Message, Setting};
pub use model::Model;
pub use output::{Output, OutputFormat};
pub use rect::Rect;
pub use resources::{Device, Resources};
