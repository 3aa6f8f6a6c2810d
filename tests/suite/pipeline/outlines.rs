//! What the default model promises when it learns from a few outlines on a scene.

use std::sync::Arc;

use ndarray::{Array2, Array3, Axis, s};
use texseg::labels::{ClassRaster, LabelSource};
use texseg::model::Smoothing;
use texseg::raster::ArraySource;
use texseg::segment::{Layers, SegmentOptions, Segmentation};
use texseg::train::{Labelling, Reading, Retrainer, TrainOptions, TrainingSet};
use texseg::{Model, NO_CLASS};

use super::scene::*;

/// Labels that are squares of `side` pixels in the middle of the first `count` of each class's [`squares`].
fn outlines(classes: &Array2<u8>, side: usize, count: usize) -> Array2<u8> {
    let (mut labels, mut drawn) = (Array2::from_elem(classes.dim(), NO_CLASS), [0; 3]);
    for (row, col) in ndarray::indices((classes.nrows() / 96, classes.ncols() / 96)) {
        let [top, left] = [row, col].map(|index| index * 96 + 48 - side / 2);
        let class = classes[(top, left)];
        drawn[usize::from(class)] += 1;
        if drawn[usize::from(class)] <= count {
            labels.slice_mut(s![top..top + side, left..left + side]).fill(class);
        }
    }
    labels
}

/// Noisy bands, in each of which a class has the mean that `mean` gives for it and the band.
fn coloured(classes: &Array2<u8>, bands: usize, mean: impl Fn(u8, usize) -> u8) -> Array3<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    Array3::from_shape_fn((bands, classes.nrows(), classes.ncols()), |(band, row, col)| {
        mean(classes[(row, col)], band) + random.u8(..30)
    })
}

fn primaries(class: u8, band: usize) -> u8 {
    if usize::from(class) == band { 120 } else { 70 }
}

fn mean_confidence(model: &Model, image: &Array3<u8>) -> f32 {
    let engine = engine(2, 512);
    let options: SegmentOptions = flags("--as-is");
    let segmentation = Segmentation::new(&engine, model, source(image), options).unwrap();
    segmentation
        .to_arrays(Layers { confidence: true, probabilities: false })
        .unwrap()
        .confidence
        .unwrap()
        .mean()
        .unwrap()
}

#[test]
fn a_turned_or_mirrored_scene_gets_the_same_classes() {
    let classes = squares(288, 288);
    let image = paint(&classes, 1);
    let model = learn(&image, &outlines(&classes, 24, 3), "");
    let upright = worst_recall(&classify(&model, source(&image)), &classes);
    let turned = paint(&classes, 1).permuted_axes([0, 2, 1]).slice(s![.., ..;-1, ..]).as_standard_layout().into_owned();
    let recall = worst_recall(&classify(&model, source(&turned)), &classes.t().slice(s![..;-1, ..]).to_owned());
    assert!(upright > 0.9 && (recall - upright).abs() < 0.02, "{recall} against {upright}");
}

#[test]
fn direction_tells_classes_apart_when_asked_for() {
    let classes = squares(288, 288);
    let across = paint(&Array2::zeros(classes.dim()), 1);
    let mut image = paint(&classes, 1);
    for ((row, col), _) in classes.indexed_iter().filter(|(_, class)| **class == 1) {
        image[(0, row, col)] = across[(0, col, row)];
    }
    let model = learn(&image, &outlines(&classes, 24, 3), "--pooled=false");
    assert!(worst_recall(&classify(&model, source(&image)), &classes) > 0.9);
}

#[test]
fn boundaries_follow_the_edges_of_the_image() {
    let classes = squares(288, 288);
    let model = learn(&coloured(&classes, 3, primaries), &outlines(&classes, 24, 3), "");
    assert!(matches!(model.smoothing(), Smoothing::Edges(_)));
    // A road 12 pixels wide, and a square with sharp corners.
    let mut other = Array2::zeros((128, 128));
    other.slice_mut(s![20..32, ..]).fill(1);
    other.slice_mut(s![60..90, 60..90]).fill(2);
    let recall = worst_recall(&classify(&model, source(&coloured(&other, 3, primaries))), &other);
    assert!(recall > 0.95, "{recall}");
}

#[test]
fn any_one_of_many_bands_can_tell_the_classes() {
    let classes = squares(192, 288);
    for (bands, telling) in [(2, 1), (5, 4), (6, 3), (40, 33)] {
        let image = coloured(&classes, bands, |class, band| if band == telling { 60 + 40 * class } else { 100 });
        let recall = worst_recall(&classify(&learn(&image, &outlines(&classes, 24, 2), ""), source(&image)), &classes);
        assert!(recall > 0.9, "{bands} bands: {recall}");
    }
}

#[test]
fn many_bands_read_in_pieces_give_the_map_of_one_piece() {
    let classes = squares(300, 420);
    let image = coloured(&classes, 100, |class, band| if band % 3 == usize::from(class) { 90 } else { 80 });
    let corner = image.slice(s![.., ..192, ..192]).to_owned();
    let model = learn(&corner, &outlines(&squares(192, 192), 24, 2), "--smooth edges:6");
    let valid = Array2::from_shape_fn(classes.dim(), |(row, col)| u8::from(row + col / 9 != 220));
    let (engine, image) = (engine(1, 512), source(&image).with_valid(valid.view()).unwrap());
    let segmentation = Segmentation::new(&engine, &model, image, SegmentOptions::default()).unwrap();
    // The whole image is 12 MiB, and so two pieces. The part lies across their border.
    let (whole, part) = (segmentation.to_arrays(Layers::default()).unwrap().classes, texseg::Rect::new(160, 0, 80, 96));
    assert_eq!(whole.mapv(|class| u8::from(class != texseg::NO_CLASS)), valid);
    assert!(segmentation.window(part, Layers::default()).unwrap().classes == whole.slice(s![160..240, ..96]));
    assert!(worst_recall(&whole, &classes) > 0.9);
}

#[test]
fn coarse_pixels_each_get_their_own_class() {
    let classes = squares(192, 288);
    let (image, engine) = (coloured(&classes, 3, primaries), engine(2, 512));
    let model =
        train_on(&mut Retrainer::new(TrainOptions::default()).unwrap(), &image, &outlines(&classes, 12, 2), 30.0);
    let ponds = Array2::from_shape_fn((64, 64), |(row, col)| u8::from(row % 16 == 7 && col % 16 == 7));
    let other = coloured(&ponds, 3, primaries);
    let segmentation =
        Segmentation::new(&engine, &model, source(&other).with_georef(utm(30.0)), SegmentOptions::default()).unwrap();
    let recall = worst_recall(&segmentation.to_arrays(Layers::default()).unwrap().classes, &ponds);
    assert!(model.features().windows()[0] == 1 && recall > 0.7, "{recall}");
}

#[test]
fn areas_do_not_depend_on_how_much_of_each_class_was_drawn() {
    // Class 1 is a ninth of the scene, and its colours overlap those of class 0.
    let classes = Array2::from_shape_fn((288, 288), |(row, col)| u8::from(row / 96 == 1 && col / 96 == 1));
    let image = coloured(&classes, 3, |class, band| 100 + 8 * class * u8::from(band == 0));
    let share = |rare_side: usize| {
        let mut labels = outlines(&classes, 20, 8);
        let rare = 144 - rare_side / 2..144 + rare_side / 2;
        labels.slice_mut(s![rare.clone(), rare]).fill(1);
        classify(&learn(&image, &labels, ""), source(&image)).mapv(f64::from).mean().unwrap()
    };
    for share in [share(20), share(90)] {
        assert!((0.08..0.15).contains(&share), "{share}");
    }
}

#[test]
fn confidence_falls_on_ground_unlike_every_example() {
    let classes = squares(192, 288);
    let image = coloured(&classes, 3, primaries);
    let model = learn(&image, &outlines(&classes, 24, 2), "");
    let strange =
        Array3::from_shape_fn((3, 96, 96), |(band, row, _)| if band == 0 { 255 } else { 40 * (row % 2) as u8 });
    let [own, other] = [&image, &strange].map(|image| mean_confidence(&model, image));
    assert!(own > 0.85 && other < 0.6, "{own} and {other}");
}

#[test]
fn held_out_accuracy_is_chance_where_each_shape_has_its_own_colour() {
    // A split that put pixels of one shape on both sides would score nearly 100%.
    let (classes, mut random) = (squares(384, 576), fastrand::Rng::with_seed(3));
    let shades = Array3::from_shape_simple_fn((3, 4, 6), || random.u8(..200));
    let image =
        Array3::from_shape_fn((3, 384, 576), |(band, row, col)| shades[(band, row / 96, col / 96)] + random.u8(..8));
    let model = learn(&image, &outlines(&classes, 24, 8), "");
    let accuracy = model.record().held_out.as_ref().unwrap().accuracy().unwrap();
    let [low, high] = model.record().held_out_range.unwrap();
    assert!(accuracy < 0.6 && low < accuracy && accuracy < high && high - low > 0.25, "{accuracy}: {low} to {high}");
}

/// [`Retrainer::update`] on an image with pixels of this many metres.
fn train_on(retrainer: &mut Retrainer, image: &Array3<u8>, labels: &Array2<u8>, metres: f64) -> Model {
    let (engine, codes) = (engine(2, 512), labels.mapv(|class| class.wrapping_add(1)).insert_axis(Axis(0)));
    let labels = ClassRaster::new(Arc::new(ArraySource::new("labels", codes).unwrap().with_georef(utm(metres))));
    let (images, labelling) = (vec![source(image).with_georef(utm(metres))], vec![LabelSource::Raster(labels)]);
    let set = TrainingSet::new(&engine, images, Labelling::Sources(labelling), &Reading::default()).unwrap();
    retrainer.update(&engine, &set).unwrap()
}

#[test]
fn a_retrainer_learns_from_added_outlines_and_added_classes() {
    let classes = squares(288, 288);
    let (image, all) = (coloured(&classes, 3, primaries), outlines(&classes, 24, 3));
    let two_classes = all.mapv(|class| if class == 2 { NO_CLASS } else { class });
    let mut retrainer = Retrainer::new(TrainOptions::default()).unwrap();
    assert_eq!(train_on(&mut retrainer, &image, &two_classes, 0.5).classes().len(), 2);
    let epochs = [outlines(&classes, 24, 1), all].map(|labels| {
        let model = train_on(&mut retrainer, &image, &labels, 0.5);
        let recall = worst_recall(&classify(&model, source(&image).with_georef(utm(0.5))), &classes);
        assert!(recall > 0.95 && model.record().held_out.is_none(), "{recall}");
        model.record().curve.as_ref().unwrap().training.len()
    });
    assert!(epochs[1] < epochs[0], "the fit for unchanged classes starts from the last weights");
}
