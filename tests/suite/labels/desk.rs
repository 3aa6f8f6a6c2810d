//! What the tests of labels share.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ndarray::Array2;
use texseg::NO_CLASS;
use texseg::geo::{Affine, Crs, Georef};
use texseg::labels::{LabelOptions, Labels};
use texseg::raster::{Info, SampleType};
use texseg::{Engine, Observer, Resources};

#[derive(Default)]
pub struct Warnings(Mutex<String>);

impl Observer for Warnings {
    fn warn(&self, message: &str) {
        *self.0.lock().unwrap() += &format!("{message}\n");
    }
}

impl Warnings {
    pub fn take(&self) -> String {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// A folder to write in, and an engine whose warnings are kept.
pub struct Desk {
    folder: tempfile::TempDir,
    pub engine: Engine,
    pub warnings: Arc<Warnings>,
}

impl Desk {
    pub fn new() -> Self {
        let warnings = Arc::new(Warnings::default());
        let engine = Engine::new(Resources { threads: Some(2), ..Resources::default() }).unwrap();
        Self { folder: tempfile::tempdir().unwrap(), engine: engine.observed_by(warnings.clone()), warnings }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    /// A PNG of one row, grey or in colour.
    pub fn png<const BANDS: usize>(&self, name: &str, row: &[[u8; BANDS]]) -> PathBuf {
        let kind = if BANDS == 3 { image::ColorType::Rgb8 } else { image::ColorType::L8 };
        image::save_buffer(self.path(name), row.as_flattened(), row.len() as u32, 1, kind).unwrap();
        self.path(name)
    }

    pub fn open(&self, path: &Path, image: &Info, field: Option<&str>) -> texseg::Result<Labels> {
        let options = LabelOptions { field: field.map(String::from), ..LabelOptions::default() };
        Labels::open(&self.engine, &[path], &[image], &options)
    }

    /// Runs a script in the folder, and gives what it prints. `None` if there is no Python to run it.
    pub fn python(&self, script: &str, arguments: &[&Path]) -> Option<String> {
        let mut python = crate::support::python()?;
        let output = python.current_dir(&self.folder).arg("-c").arg(script).args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Some(String::from_utf8(output.stdout).unwrap())
    }
}

/// An image with no place on the ground.
pub fn plain(height: usize, width: usize) -> Info {
    let (name, georef) = ("scene.tif".to_owned(), Georef::default());
    Info {
        warnings: Vec::new(),
        name,
        height,
        width,
        bands: 1,
        band_metadata: vec![Default::default()],
        sample_type: SampleType::U8,
        georef,
        block: (256, 256),
    }
}

/// An image in UTM zone 33 north whose corner is at 500,000 east and 6,000,000 north: 15° east, 54.1481° north.
pub fn placed(height: usize, width: usize, metres: f64) -> Info {
    let transform = Some(Affine([5e5, metres, 0.0, 6e6, 0.0, -metres]));
    Info { georef: Georef { transform, crs: Some(Crs::Epsg(32633)), ..Georef::default() }, ..plain(height, width) }
}

/// A GeoJSON collection of geometries, each with its properties. `extra` is more members, each with its comma.
pub fn collection(extra: &str, features: &[(&str, &str)]) -> String {
    let feature = |(properties, geometry): &(&str, &str)| {
        format!(r#"{{"type":"Feature","properties":{{{properties}}},"geometry":{geometry}}}"#)
    };
    let features: Vec<String> = features.iter().map(feature).collect();
    format!(r#"{{"type":"FeatureCollection",{extra}"features":[{}]}}"#, features.join(","))
}

pub fn square(x: f64, y: f64, side: f64) -> String {
    let (right, top) = (x + side, y + side);
    format!(r#"{{"type":"Polygon","coordinates":[[[{x},{y}],[{right},{y}],[{right},{top}],[{x},{top}],[{x},{y}]]]}}"#)
}

/// The class code of each pixel of an image, read in small tiles, with -1 for none.
pub fn codes(labels: &Labels, index: usize, image: &Info) -> Array2<i64> {
    let mut codes = Array2::zeros((image.height, image.width));
    for tile in image.rect().tiles(37, 53) {
        let classes = labels.read(index, tile).unwrap().classes;
        assert!(labels.touches(index, tile) || classes.iter().all(|&class| class == NO_CLASS));
        let code = |class: u8| labels.classes().get(usize::from(class)).map_or(-1, |class| class.code);
        codes.slice_mut(ndarray::s![tile.rows(), tile.cols()]).assign(&classes.mapv(code));
    }
    codes
}

/// Each class as `code name`.
pub fn listed(labels: &Labels) -> Vec<String> {
    labels.classes().iter().map(|class| format!("{} {}", class.code, class.name)).collect()
}

#[track_caller]
pub fn assert_fails<T>(result: texseg::Result<T>, phrases: &[&str]) {
    let message = result.err().expect("it should fail").to_string();
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{message}");
}
