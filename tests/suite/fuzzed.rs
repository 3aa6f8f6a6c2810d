//! The fuzzers' seeds, and the inputs with which they once found a fault.

use std::fs;
use std::path::Path;

use crate::fuzz_harness as harness;

/// No input may panic, and the seeds must be accepted, or fuzzing would start from nothing.
fn replay(target: &str, run: fn(&[u8]) -> Option<()>) {
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzzed").join(target).read_dir().unwrap() {
        let entry = entry.unwrap();
        println!("{}", entry.path().display());
        let accepted = run(&fs::read(entry.path()).unwrap()).is_some();
        assert!(accepted || !entry.file_name().to_string_lossy().starts_with("seed"));
    }
}

#[test]
fn rasters_and_their_sidecars() {
    replay("tiff", harness::tiff);
    replay("picture", harness::picture);
    replay("aux_xml", harness::aux_xml);
    replay("vrt", harness::vrt);
    replay("world_file", harness::world_file);
}

#[test]
fn geopackage_geometries() {
    replay("geometry", harness::geometry);
}

#[test]
fn models() {
    replay("model", harness::model);
}
