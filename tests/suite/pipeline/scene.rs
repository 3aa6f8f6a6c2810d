//! A generated image of three textures that are equally bright, and a folder to work on it in.

use std::path::PathBuf;

use ndarray::{Array2, Array3, Axis};
use serde_json::Value;
use texseg::NO_CLASS;
use texseg::Output;
use texseg::geo::{Affine, Crs, Georef};
use texseg::labels::{ClassRaster, LabelSource};
use texseg::raster::{ArraySource, Image, OpenOptions, Sample, Source, write_picture};
use texseg::segment::{Layers, SegmentOptions, Segmentation};
use texseg::train::{Labelling, Reading, TrainOptions, TrainingSet, train};
use texseg::{Device, Engine, Model, Resources};

/// Classes 0 to 2 in squares of 96 pixels.
pub fn squares(height: usize, width: usize) -> Array2<u8> {
    Array2::from_shape_fn((height, width), |(row, col)| ((row / 96 + col / 96) % 3) as u8)
}

/// Class 0 has narrow stripes across, 1 has wide stripes down, and 2 is noise.
pub fn paint(classes: &Array2<u8>, seed: u64) -> Array3<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let grey = Array2::from_shape_fn(classes.dim(), |(row, col)| match classes[(row, col)] {
        0 => 60 + 80 * (row / 2 % 2) as u8 + random.u8(..60),
        1 => 60 + 80 * (col / 4 % 2) as u8 + random.u8(..60),
        _ => 60 + random.u8(..140),
    });
    grey.insert_axis(Axis(0))
}

pub fn engine(threads: usize, memory: usize) -> Engine {
    Engine::new(Resources { device: Device::Cpu, threads: Some(threads), memory: memory << 20 }).unwrap()
}

pub fn source<T: Sample>(image: &Array3<T>) -> ArraySource<'_, T> {
    ArraySource::new("image", image.view()).unwrap()
}

/// Options from text that is written like the command's flags, such as `--window 7 --average`.
pub fn flags<T: serde::de::DeserializeOwned>(flags: &str) -> T {
    let entries = flags.split("--").skip(1).map(|flag| {
        let (name, value) = flag.trim().split_once([' ', '=']).unwrap_or((flag.trim(), "true"));
        (name.replace('-', "_"), serde_json::from_str(value).unwrap_or(serde_json::Value::from(value)))
    });
    serde_json::from_value(entries.collect()).unwrap()
}

/// Trains on class indices, with `NO_CLASS` where there is no label.
pub fn learn_on<T: Sample>(engine: &Engine, image: &Array3<T>, classes: &Array2<u8>, options: &str) -> Model {
    let codes = classes.mapv(|class| if class == NO_CLASS { 0 } else { class + 1 }).insert_axis(Axis(0));
    let labels = ClassRaster::new(std::sync::Arc::new(ArraySource::new("labels", codes).unwrap()));
    let labelling = Labelling::Sources(vec![LabelSource::Raster(labels)]);
    let set = TrainingSet::new(engine, vec![source(image)], labelling, &Reading::default()).unwrap();
    train(engine, &set, &flags::<TrainOptions>(options)).unwrap()
}

pub fn learn<T: Sample>(image: &Array3<T>, classes: &Array2<u8>, options: &str) -> Model {
    learn_on(&engine(2, 512), image, classes, options)
}

pub fn classify(model: &Model, image: impl Source) -> Array2<u8> {
    let engine = engine(2, 512);
    let segmentation = Segmentation::new(&engine, model, image, SegmentOptions::default()).unwrap();
    segmentation.to_arrays(Layers::default()).unwrap().classes
}

/// The share of each class's pixels that `map` gets right, for the class that fares worst.
pub fn worst_recall(map: &Array2<u8>, truth: &Array2<u8>) -> f64 {
    let recall = |class: u8| {
        let own = Vec::from_iter(map.iter().zip(truth).filter(|(_, truth)| **truth == class));
        own.iter().filter(|(given, truth)| given == truth).count() as f64 / own.len() as f64
    };
    (0..=*truth.iter().max().unwrap()).map(recall).fold(1.0, f64::min)
}

pub fn georef(crs: &str, [x, y]: [f64; 2], pixel: f64) -> Georef {
    let transform = Some(Affine([x, pixel, 0.0, y, 0.0, -pixel]));
    Georef { transform, crs: Some(Crs::parse(crs).unwrap()), control_points: Vec::new() }
}

/// Pixels of this many metres, at the central meridian of a UTM zone.
pub fn utm(pixel: f64) -> Georef {
    georef("EPSG:32633", [500_000.0, 5_000_000.0], pixel)
}

/// A folder that holds `image.tif` and `labels.tif`, and runs the command.
pub struct Desk(pub tempfile::TempDir);

impl Desk {
    pub fn new() -> Self {
        let (desk, classes) = (Self(tempfile::tempdir().unwrap()), squares(200, 300));
        desk.put("image.tif", &paint(&classes, 1), &utm(0.5));
        desk.put("labels.tif", &(classes + 1).insert_axis(Axis(0)), &utm(0.5));
        desk
    }

    /// With `model.json` too.
    pub fn trained(flags: &str) -> Self {
        let desk = Self::new();
        desk.run(&format!("train image.tif --labels labels.tif -o model.json {flags}"));
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put(&self, name: &str, picture: &Array3<u8>, georef: &Georef) {
        write_picture(Output::claim(self.path(name), true, &[]).unwrap(), picture.view(), georef).unwrap();
    }

    pub fn command(&self, line: &str) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_texseg"));
        command.current_dir(self.0.path()).args(line.split_whitespace());
        command
    }

    /// The JSON of a command that succeeds.
    pub fn run(&self, line: &str) -> Value {
        let output = self.command(line).arg("--json").output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// Checks that a command ends with this status, says all these things, and leaves nothing behind.
    pub fn refuses(&self, line: &str, status: i32, words: &[&str]) {
        let before = self.names();
        let output = self.command(line).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{line}: {message}");
        assert!(words.iter().all(|word| message.contains(word)), "{line}: {message}");
        assert_eq!(self.names(), before, "{line}");
    }

    pub fn names(&self) -> std::collections::BTreeSet<std::ffi::OsString> {
        self.0.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect()
    }

    pub fn open(&self, name: &str) -> Image {
        Image::open(&[self.path(name)], &OpenOptions { stored: true, ..OpenOptions::default() }).unwrap()
    }

    /// A raster's stored values.
    pub fn values(&self, name: &str) -> Array3<f64> {
        let image = self.open(name);
        image.read(image.info().rect()).unwrap().samples.to_f64()
    }
}
