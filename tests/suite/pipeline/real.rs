//! The default model on real images.

use super::scene::Desk;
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

fn accuracy(desk: &Desk, training: &str, image: &str, labels: &str) -> f64 {
    desk.run(&format!("train {training} -o model.json --overwrite"));
    desk.run(&format!("segment {image} --model model.json -o map.tif --overwrite"));
    desk.run(&format!("evaluate map.tif --labels {labels}"))["accuracy"].as_f64().unwrap()
}

#[test]
fn the_published_mosaics() {
    for (task, most) in [("original-5", 0.019), ("original-16", 0.047)] {
        let Some(desk) = desk(&format!("randen/{task}")) else { return };
        let error = 1.0 - accuracy(&desk, "data/train", "data/mosaic.png", "data/truth.png");
        assert!(error <= most, "{task}: {error}");
    }
}

#[test]
fn new_brunswick_both_ways() {
    let Some(desk) = desk("new-brunswick") else { return };
    let images = [1, 2].map(|number| format!("data/23322E759967N_clipped_1m_{number}of2.tif"));
    for (flags, least) in [("Niveau_3", 0.87), ("Quatreclasses", 0.87), ("Niveau_3 --window 8", 0.7)] {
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
    let labels = "data/training_data.shp --field label";
    assert!(
        accuracy(&desk, &format!("data/river_subset.tif --labels {labels}"), "data/river_subset.tif", labels) > 0.9
    );
}

#[test]
fn deadwood_is_found_among_its_background() {
    let Some(desk) = desk("deadwood-finland") else { return };
    let labels = "data/R70C21.shp --field label";
    let found =
        accuracy(&desk, &format!("data/R70C21.tif --labels {labels} --background forest"), "data/R70C21.tif", labels);
    let map = desk.run("segment data/R70C21.tif --model model.json -o map.tif --overwrite");
    let background = map["classes"].as_array().unwrap().last().unwrap();
    assert!(background["name"] == "forest" && background["pixels"].as_u64().unwrap() > 640 * 480 * 2 / 3, "{map}");
    assert!(found > 0.6, "{found}");
}
