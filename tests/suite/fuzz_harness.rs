//! What each fuzz target does with its bytes. `.fuzz/` runs these on new inputs, and the tests on those that were kept.
//!
//! Each returns `None` if its input was refused. Only a panic, an abort or a hang is a fault.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use ndarray::Array3;
use tempfile::TempDir;
use texseg::Output;
use texseg::geo::{Affine, Crs, Georef};
use texseg::raster::{ArraySource, Image, OpenOptions, Source, write_picture};
use texseg::segment::{Layers, SegmentOptions, Segmentation};
use texseg::vector::Layer;
use texseg::{Device, Engine, Model, Rect, Resources, Result};

const SIDE: usize = 24;

static ENGINE: LazyLock<Engine> =
    LazyLock::new(|| Engine::new(Resources { device: Device::Cpu, threads: Some(1), ..Resources::default() }).unwrap());

thread_local! {
    static FOLDER: TempDir = fixtures();
}

/// The files that inputs may name or be put into.
fn fixtures() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let georef = Georef { transform: Some(Affine::IDENTITY), crs: Some(Crs::Epsg(32633)), control_points: Vec::new() };
    for (name, bands) in [("grey.tif", 1), ("rgb.tif", 3), ("described.tif", 3), ("picture.png", 1)] {
        write_picture(Output::claim(folder.path().join(name), false, &[]).unwrap(), pattern(bands).view(), &georef)
            .unwrap();
    }
    let point = Layer::from_geojson("point", r#"{"type": "Point", "coordinates": [1, 1]}"#).unwrap();
    point.write(Output::claim(folder.path().join("layer.gpkg"), false, &[]).unwrap()).unwrap();
    folder
}

fn pattern(bands: usize) -> Array3<u8> {
    Array3::from_shape_fn((bands, SIDE, SIDE), |(band, row, column)| (band + row * column) as u8)
}

fn path(name: &str) -> PathBuf {
    FOLDER.with(|folder| folder.path().join(name))
}

/// Writes `bytes` as the file `name`, and then uses `image` as a run would.
fn read_with(name: &str, bytes: &[u8], image: &str) -> Result<()> {
    fs::write(path(name), bytes).unwrap();
    let image = Image::open(&[path(image)], &OpenOptions::default())?;
    let info = image.info();
    std::hint::black_box((
        info.georef.pixel_metres(info.height, info.width),
        info.georef.crs.as_ref().map(Crs::to_geokeys),
        image.least_cache(256),
    ));
    for (top, left) in [(-2, -2), (info.height as isize - 9, info.width as isize - 9)] {
        assert_eq!(image.read(Rect::new(top, left, 20, 36))?.samples.dim(), (info.bands, 20, 36));
    }
    Ok(())
}

pub fn tiff(bytes: &[u8]) -> Option<()> {
    let is_tiff = bytes.starts_with(b"II") || bytes.starts_with(b"MM");
    is_tiff.then(|| read_with("input.tif", bytes, "input.tif").ok())?
}

/// A PNG, JPEG, WebP, BMP or PNM.
pub fn picture(bytes: &[u8]) -> Option<()> {
    // A VRT could name a file outside our folder.
    let is_vrt = String::from_utf8_lossy(bytes).contains("<VRTDataset");
    (!is_vrt).then(|| read_with("input.picture", bytes, "input.picture").ok())?
}

pub fn aux_xml(bytes: &[u8]) -> Option<()> {
    read_with("described.tif.aux.xml", bytes, "described.tif").ok()
}

pub fn vrt(bytes: &[u8]) -> Option<()> {
    // With slashes only in tags, and no numbered characters, it cannot name a file outside our folder.
    let tagless = String::from_utf8_lossy(bytes).replace("</", "").replace("/>", "");
    let stays_inside = !tagless.contains(['/', '\\']) && !tagless.contains("&#");
    stays_inside.then(|| read_with("input.vrt", bytes, "input.vrt").ok())?
}

pub fn world_file(bytes: &[u8]) -> Option<()> {
    read_with("picture.pgw", bytes, "picture.png").ok()
}

/// Stores a geometry in a GeoPackage, reads it back and lays it on an image.
pub fn geometry(bytes: &[u8]) -> Option<()> {
    let database = rusqlite::Connection::open(path("layer.gpkg")).unwrap();
    database.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF").unwrap();
    database.execute("UPDATE layer SET geom = ?", [bytes]).unwrap();
    let layer = Layer::open(&path("layer.gpkg"), None).ok()?;
    let image = ArraySource::new("image", pattern(1)).unwrap();
    for (_, outline) in &layer.place(&[image.info()], &ENGINE).ok()?[0].outlines {
        let inside = outline.mask(image.info().rect()).iter().filter(|&&inside| inside != 0).count();
        assert_eq!(outline.pixels(), inside as u64);
    }
    Some(())
}

/// Loads a model, describes it and segments with it.
pub fn model(bytes: &[u8]) -> Option<()> {
    let model = Model::from_json(bytes).ok()?;
    std::hint::black_box(texseg::report::ModelReport::of(&model, "model").html());
    let image = ArraySource::new("image", pattern(model.input().bands)).unwrap();
    let job = Segmentation::new(&ENGINE, &model, image, SegmentOptions::default()).ok()?;
    job.to_arrays(Layers { confidence: true, probabilities: true }).ok().map(drop)
}
