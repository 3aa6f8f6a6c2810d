//! The default model on real images. Every score is on labels that it was not trained on, and is a mean over seeds.
//!
//! The limits lie well short of the measured scores: with so few labels, one polygon can move a score by several points.

use texseg::raster::{Cropped, Source};
use texseg::train::{Labelling, Reading, TrainingSet, train};
use texseg::{Output, Rect};

use super::scene::{Desk, engine, flags};
use crate::support::shared_data;

/// A desk on which `data` is this folder of real images.
fn desk(folder: &str) -> Option<Desk> {
    let (desk, folder) = (Desk::new(), shared_data(folder)?);
    let mut pending = vec![(folder, desk.path("data"))];
    while let Some((from, to)) = pending.pop() {
        if from.is_dir() {
            std::fs::create_dir(&to).unwrap();
            pending.extend(
                from.read_dir().unwrap().map(Result::unwrap).map(|entry| (entry.path(), to.join(entry.file_name()))),
            );
        } else {
            std::fs::copy(from, to).unwrap();
        }
    }
    Some(desk)
}

const SEEDS: [u64; 2] = [0, 1];

fn mean_over_seeds(score: impl Fn(u64) -> f64) -> f64 {
    SEEDS.map(score).iter().sum::<f64>() / SEEDS.len() as f64
}

/// The accuracy of `model.json` on an image.
fn score(desk: &Desk, image: &str, labels: &str) -> f64 {
    desk.run(&format!("segment {image} --model model.json -o map.tif --overwrite"));
    desk.run(&format!("evaluate map.tif --labels {labels}"))["accuracy"].as_f64().unwrap()
}

fn accuracy(desk: &Desk, training: &str, image: &str, labels: &str) -> f64 {
    mean_over_seeds(|seed| {
        desk.run(&format!("train {training} --seed {seed} -o model.json --overwrite"));
        score(desk, image, labels)
    })
}

/// Trains on the top half of a north-up image, and scores the labels in its bottom half, which `map.tif` then covers.
fn accuracy_across_halves(desk: &Desk, image: &str, labels: &str, reading: &str) -> f64 {
    let (engine, whole) = (engine(2, 512), desk.open(image));
    let (height, width) = (whole.info().height, whole.info().width);
    let [left, across, _, top, _, down] = whole.info().georef.transform.unwrap().0;
    let y = |row: usize| top + down * row as f64;
    let bottom_half = format!("--region={left},{},{},{}", y(height), left + across * width as f64, y(height / 2));
    let top_half = Cropped::new(&whole, Rect::new(0, 0, height / 2, width)).unwrap();
    let reading: Reading = flags(&format!("--field label {reading}"));
    let set = TrainingSet::new(&engine, vec![top_half], Labelling::Files(vec![desk.path(labels)]), &reading).unwrap();
    mean_over_seeds(|seed| {
        let model = train(&engine, &set, &flags(&format!("--seed {seed}"))).unwrap();
        model.save(Output::claim(desk.path("model.json"), true, &[]).unwrap()).unwrap();
        score(desk, &format!("{image} {bottom_half}"), &format!("{labels} --field label"))
    })
}

#[test]
fn the_published_mosaics() {
    for (task, most) in [("original-5", 0.019), ("original-16", 0.04)] {
        let Some(desk) = desk(&format!("randen/{task}")) else { return };
        let error = 1.0 - accuracy(&desk, "data/train", "data/mosaic.png", "data/truth.png");
        assert!(error <= most, "{task}: {error}");
    }
}

#[test]
fn new_brunswick_both_ways() {
    let Some(desk) = desk("new-brunswick") else { return };
    let images = [1, 2].map(|number| format!("data/23322E759967N_clipped_1m_{number}of2.tif"));
    for (flags, least) in [("Niveau_3", 0.85), ("Quatreclasses", 0.85), ("Niveau_3 --window 8", 0.78)] {
        let labels = format!("data/BakerLake_2017_clipped.gpkg --field {}", flags.split(' ').next().unwrap());
        for (from, to) in [(0, 1), (1, 0)] {
            let training = format!("{} --labels data/BakerLake_2017_clipped.gpkg --field {flags}", images[from]);
            let accuracy = accuracy(&desk, &training, &images[to], &labels);
            assert!(accuracy >= least, "{flags} from {from}: {accuracy}");
        }
    }
}

#[test]
fn points_on_four_bands() {
    let Some(desk) = desk("naip-river") else { return };
    let accuracy = accuracy_across_halves(&desk, "data/river_subset.tif", "data/training_data.shp", "");
    assert!(accuracy > 0.85, "{accuracy}");
}

#[test]
fn deadwood_is_found_among_its_background() {
    let Some(desk) = desk("deadwood-finland") else { return };
    let found = accuracy_across_halves(&desk, "data/R70C21.tif", "data/R70C21.shp", "--background forest");
    let map = desk.run("segment data/R70C21.tif --model model.json -o map.tif --overwrite");
    let background = map["classes"].as_array().unwrap().last().unwrap();
    assert!(background["name"] == "forest" && background["pixels"].as_u64().unwrap() > 640 * 480 * 2 / 3, "{map}");
    assert!(found > 0.5, "{found}");
}

#[test]
fn cloud_is_refused_and_a_clear_date_is_not() {
    let Some(desk) = desk("slovenia") else { return };
    desk.run("train data/date2.tif --labels data/train.tif -o model.json");
    desk.refuses("segment data/date0.tif --model model.json -o map.tif", 1, &["--match-range", "--as-is"]);
    desk.run("segment data/date4.tif --model model.json -o map.tif");
}
