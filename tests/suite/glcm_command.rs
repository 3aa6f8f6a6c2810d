//! `texseg features`: faults that other tools have had, and the oracle's answers.

use std::path::{Path, PathBuf};

use ndarray::{Array2, Array3, s};
use tempfile::TempDir;
use texseg::compute::gpu::Adapter;
use texseg::raster::{Image, OpenOptions, Source};

use crate::support::{needs, python, shared_data, texseg};

/// The example in Haralick's paper.
const HARALICK: &[&str] = &["0011", "0011", "0222", "2233"];

fn devices() -> &'static [&'static str] {
    needs("a GPU adapter", Adapter::all().first()).map_or(&["cpu"], |_| &["cpu", "gpu"])
}

/// A grey picture in a folder of its own.
struct Picture {
    folder: TempDir,
    path: PathBuf,
}

impl Picture {
    fn new(values: Array2<u8>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (path, (height, width)) = (folder.path().join("image.png"), values.dim());
        image::save_buffer(&path, values.as_slice().unwrap(), width as u32, height as u32, image::ColorType::L8)
            .unwrap();
        Self { folder, path }
    }

    fn of_digits(rows: &[&str]) -> Self {
        Self::new(Array2::from_shape_fn((rows.len(), rows[0].len()), |(row, col)| rows[row].as_bytes()[col] - b'0'))
    }

    fn command(&self, flags: &str) -> (assert_cmd::Command, PathBuf) {
        let (mut command, output) = (texseg(), self.folder.path().join("features.tif"));
        command.arg("features").arg(&self.path).arg("-o").arg(&output).arg("--overwrite").args(flags.split(' '));
        (command, output)
    }

    fn features(&self, flags: &str) -> Array3<f64> {
        let (mut command, output) = self.command(flags);
        command.assert().success();
        let image = Image::open(&[output], &OpenOptions::default()).unwrap();
        image.read(image.info().rect()).unwrap().samples.to_f64()
    }

    /// Checks a pixel's first features on each device.
    #[track_caller]
    fn assert_gives(&self, flags: &str, (row, col): (usize, usize), expected: &[f64]) {
        for device in devices() {
            let found = self.features(&format!("{flags} --device {device}"));
            let found = found.slice(s![..expected.len(), row, col]);
            let close = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 5e-6);
            assert!(close, "{flags} gives {found} on the {device}, not {expected:?}");
        }
    }
}

#[test]
fn haralicks_example_has_its_known_answers() {
    let (picture, flags) = (Picture::of_digits(HARALICK), "--quantize none --levels 4 --window 4");
    let at_distance_1 = [7.0 / 12.0, 4.0 / 9.0, 1.0, 16.0 / 9.0];
    let at_distance_2 = [5.0 / 4.0, 1.0, 11.0 / 4.0, 13.0 / 2.0];
    picture.assert_gives(
        &format!("{flags} --set inertia --distances 1,2"),
        (2, 2),
        &[at_distance_1, at_distance_2].concat(),
    );
    let expected = [431.0 / 599.0, 7.0 / 48.0, 97.0 / 120.0, 2.094_729];
    picture.assert_gives(&format!("{flags} --set correlation,energy,homogeneity,entropy"), (2, 2), &expected);
}

#[test]
fn the_sum_average_counts_levels_from_zero() {
    let flags = "--quantize none --levels 4 --window 3 --set sum-average";
    Picture::of_digits(&["230", "003", "102"]).assert_gives(flags, (1, 1), &[7.0 / 3.0]);
}

#[test]
fn nodata_is_not_a_level_and_has_no_features() {
    let (picture, flags) =
        (Picture::of_digits(&["001", "091", "111"]), "--quantize none --levels 2 --nodata 9 --window 6");
    picture.assert_gives(&format!("{flags} --set inertia"), (0, 0), &[0.25]);
    assert!(picture.features(flags).slice(s![.., 1, 1]).iter().all(|feature| feature.is_nan()));
}

#[test]
fn a_flat_image_has_defined_statistics_under_every_quantizer() {
    for quantizer in ["window", "margin", "image", "isodata", "local", "linear", "none"] {
        let flags = format!("--quantize {quantizer} --window 3 --set csf --average");
        Picture::of_digits(&["5555"; 4]).assert_gives(&flags, (1, 2), &[1.0, 0.0, 1.0, 0.0]);
    }
}

#[test]
fn the_maximum_lands_in_the_top_level_and_one_past_it_is_named() {
    let picture = Picture::of_digits(&["0123", "4567", "8899", "8899"]);
    let (mut command, output) = picture.command("--quantize none --levels 9");
    let message = String::from_utf8(command.assert().code(1).get_output().stderr.clone()).unwrap();
    assert!(message.contains("is 9") && !output.exists(), "{message}");
    for quantizer in ["linear", "image", "isodata"] {
        picture.assert_gives(&format!("--quantize {quantizer} --levels 4 --window 2 --set mean"), (3, 3), &[3.0]);
    }
}

#[test]
fn a_huge_window_is_refused_with_the_limit() {
    let picture = Picture::of_digits(HARALICK);
    let (mut command, output) = picture.command("--window 1000001");
    let message = String::from_utf8(command.assert().code(2).get_output().stderr.clone()).unwrap();
    assert!(message.contains("255") && !output.exists(), "{message}");
}

#[test]
fn memory_and_threads_change_no_pixel() {
    let mut rng = fastrand::Rng::with_seed(0);
    let picture = Picture::new(Array2::from_shape_fn((600, 1100), |(row, col)| ((row + col) / 9) as u8 + rng.u8(..60)));
    for texture in ["--quantize image --window 21", "--quantize window --window 5"] {
        let [roomy, tight] = ["--memory 2G --threads 2", "--memory 48M --threads 1"]
            .map(|resources| picture.features(&format!("{texture} --average --device cpu {resources}")));
        assert!(roomy == tight, "{texture}");
    }
}

#[test]
fn features_equal_the_oracles_at_borders_beside_nodata_and_far_into_an_image() {
    let (Some(mut python), Some(tools)) = (python(), shared_data("../tools")) else { return };
    let (script, folder) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/glcm_oracle.py"), TempDir::new().unwrap());
    python.arg(script).arg(env!("CARGO_BIN_EXE_texseg")).arg(folder.path()).args(devices());
    assert_cmd::Command::from_std(python).env("PYTHONPATH", tools).assert().success();
}
