//! Our reading and writing, judged by GDAL through `gdal_check.py`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use ndarray::Array2;
use texseg::Rect;
use texseg::raster::{Content, Source, WriteOptions, Writer};

use super::damage::mangle;
use super::files::*;
use super::writing::{CODES, floats, write};
use crate::support::{needs, python, shared_data};

fn run(mut python: Command, task: &str, folder: &Path) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/raster/gdal_check.py");
    let done = python.arg(script).arg(task).arg(folder).output().unwrap();
    assert!(
        done.status.success(),
        "{}{}",
        String::from_utf8_lossy(&done.stdout),
        String::from_utf8_lossy(&done.stderr)
    );
}

fn images_in(folder: &Path) -> Vec<PathBuf> {
    let is_image = |name: &String| [".tif", ".tiff", ".png", ".jpg", ".vrt"].iter().any(|end| name.ends_with(end));
    names_in(folder).into_iter().filter(is_image).map(|name| folder.join(name)).collect()
}

/// Saves what we read of each image, and a raster with its georeferencing, and has GDAL compare.
fn compare(paths: &[PathBuf]) {
    let (Some(python), folder) = (python(), tempfile::tempdir().unwrap()) else { return };
    let mut cases = Vec::new();
    for (index, path) in paths.iter().enumerate() {
        let (image, at) = (open_with_collar(path), |extension| folder.path().join(format!("{index}.{extension}")));
        let (info, whole) = (image.info(), image.info().rect());
        let has_data =
            |rect: &Rect| image.read(*rect).unwrap().valid.is_none_or(|valid| valid.iter().any(|&valid| valid == 1));
        // Of a huge image, the last part that has data, if any does.
        let parts: Vec<_> = whole.tiles(1500, 3000).collect();
        let rect = if whole.area() > 5_000_000 {
            parts.into_iter().rfind(has_data).unwrap_or(Rect::of_size(1500, 3000))
        } else {
            whole
        };
        let pixels = image.read(rect).unwrap();
        fs::write(at("values"), bytemuck::cast_slice(pixels.samples.to_f64().as_slice().unwrap())).unwrap();
        fs::write(at("valid"), pixels.valid.map_or(vec![1; rect.area()], |valid| valid.into_iter().collect())).unwrap();
        let writer = Writer::create(
            claim(&at("tif")),
            1,
            1,
            &info.georef,
            Content::Classes(classes(&[1])),
            &WriteOptions::default(),
        )
        .unwrap();
        writer.write_classes(Rect::of_size(1, 1), Array2::zeros((1, 1)).view()).unwrap();
        writer.finish().unwrap();
        cases.push(serde_json::json!({ "path": path, "window": [rect.left, rect.top, rect.width, rect.height] }));
    }
    fs::write(folder.path().join("cases.json"), serde_json::to_string(&cases).unwrap()).unwrap();
    run(python, "compare", folder.path());
}

#[test]
fn real_tiffs_are_read_and_placed_as_gdal_does() {
    let Some(data) = shared_data("tiff") else { return };
    let folders = names_in(&data).into_iter().map(|name| data.join(name)).filter(|path| path.is_dir());
    let others =
        ["new-brunswick", "naip-river", "deadwood-finland", "dubai/tile1/test"].map(|name| data.with_file_name(name));
    let paths: Vec<_> = folders.chain(others).flat_map(|folder| images_in(&folder)).collect();
    assert!(paths.len() >= 48);
    compare(&paths);
}

#[test]
fn every_kind_that_gdal_writes_is_read_as_it_does_and_survives_damage() {
    let (Some(python), folder) = (python(), tempfile::tempdir().unwrap()) else { return };
    run(python, "make", folder.path());
    let paths = images_in(folder.path());
    compare(&paths);
    let small = paths.iter().filter(|path| path.metadata().unwrap().len() < 100_000);
    assert!(small.map(|path| mangle(path, path, 15)).sum::<usize>() > 300);
}

#[test]
fn gdal_finds_valid_cogs_with_names_colours_and_overviews() {
    let (Some(python), folder) = (python(), tempfile::tempdir().unwrap()) else { return };
    for codes in CODES {
        let name = format!("classes_{}_{}_{}.tif", codes[0], codes[1], codes[2]);
        write(&folder.path().join(name), &Content::Classes(classes(&codes)), true);
    }
    for compress in [false, true] {
        write(&folder.path().join(format!("floats_{compress}.tif")), &floats().1, compress);
    }
    run(python, "outputs", folder.path());
    // GDAL's own validator comes with the system's bindings, which rasterio does not use.
    let validator = || {
        let mut python = Command::new("/usr/bin/python3");
        python.args(["-m", "osgeo_utils.samples.validate_cloud_optimized_geotiff", "--full-check=yes"]);
        python
    };
    let usage = validator().output().ok().filter(|done| done.stdout.starts_with(b"Usage"));
    let Some(_) = needs("GDAL's Python bindings in /usr/bin/python3", usage) else { return };
    for path in images_in(folder.path()).iter().filter(|path| path.extension().unwrap() == "tif") {
        let done = validator().arg(path).output().unwrap();
        let verdict = String::from_utf8_lossy(&done.stdout);
        assert!(done.status.success() && !verdict.contains("warnings"), "{}: {verdict}", path.display());
    }
}
