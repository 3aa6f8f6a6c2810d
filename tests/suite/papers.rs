//! The papers' experiments reach their targets on real textures.

#[path = "../../benches/papers/experiments.rs"]
mod experiments;

use experiments::{Mosaic, Progress, Textures, forest};
use texseg::learn::ClassifierKind;
use texseg::model::Smoothing;
use texseg::texture::TextureOptions;

use crate::labels::desk::Desk;
use crate::support::shared_data;

#[track_caller]
fn assert_classic_errs_at_most(task: &str, most: f64) {
    let Some(task) = shared_data(&format!("randen/{task}")) else { return };
    let engine = Desk::new().engine;
    // One seed's error lies up to 4 points from the mean.
    let errors = [0, 1, 2, 3, 4].map(|seed| {
        Mosaic::learn(&engine, &task, TextureOptions::default(), seed).unwrap().error(Smoothing::None).unwrap()
    });
    assert!(errors.iter().sum::<f64>() / errors.len() as f64 <= most, "{errors:?}%");
}

#[test]
fn classic_segments_five_textures() {
    assert_classic_errs_at_most("original-5", 5.5);
}

#[test]
fn classic_segments_ten_textures() {
    assert_classic_errs_at_most("rebuilt-10", 25.0);
}

#[test]
fn classic_segments_sixteen_textures() {
    assert_classic_errs_at_most("original-16", 25.0);
}

#[test]
fn on_stands_the_distribution_beats_its_statistics_with_every_classifier() {
    let Some(album) = shared_data("brodatz") else { return };
    let comparison = forest(&Desk::new().engine, &album, None).unwrap();
    assert_eq!((comparison.examples, comparison.grouped, comparison.results.len()), (600, false, 8));
    let (tdf, csf) = comparison.results.split_at(4);
    assert!(tdf[0].classifier == ClassifierKind::Network && tdf[0].accuracy >= 0.94, "{:?}", tdf[0]);
    for (tdf, csf) in tdf.iter().zip(csf) {
        assert_eq!((&*tdf.set, &*csf.set, tdf.classifier), ("tdf", "csf", csf.classifier));
        assert!(tdf.accuracy > csf.accuracy, "{tdf:?} {csf:?}");
    }
}

#[test]
fn constraint_motion_learns_quickly_and_outvotes_wrong_labels() {
    let Some(folder) = shared_data("eight") else { return };
    let textures = Textures::measure(&Desk::new().engine, &folder).unwrap();
    assert_eq!(textures.names.len(), 8);
    let [clean, noisy] = [0.0, 0.3].map(|wrong| Progress::mean(&textures.learn(wrong).unwrap()));
    assert!(clean.after(3000) >= 93.0, "{:?}", clean.curve);
    assert!(noisy.after(10_000) >= 88.0, "{:?}", noisy.curve);
}
