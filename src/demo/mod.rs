//! The whole job on a generated scene: outline examples, train, segment and score, through files as a user would.

mod scene;

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use ndarray::{Array2, Array3, Axis, s};
use serde::Serialize;

pub use self::scene::{COVERS, Scene};
use crate::class::{Class, NO_CLASS};
use crate::evaluate::{Evaluation, evaluate};
use crate::geo::{Affine, Crs, Georef};
use crate::labels::{ClassRaster, LabelOptions, Labels};
use crate::output::Output;
use crate::raster::{Content, Image, OpenOptions, WriteOptions, Writer, write_picture};
use crate::segment::{Layers, Outputs, Provenance, SegmentOptions, Segmentation};
use crate::train::{Reading, TrainOptions, TrainingSet, train};
use crate::vector::{Feature, Geometry, Layer, Value};
use crate::{Engine, Error, Rect, Result};

const SIZE: (usize, usize) = (1280, 1536);
/// Half-metre pixels in a UTM zone.
const GRID: Affine = Affine([500_000.0, 0.5, 0.0, 5_200_000.0, 0.0, -0.5]);
/// The side of an outlined example in pixels, and how many each class has.
const EXAMPLE: usize = 80;
const EXAMPLES: usize = 4;

/// The files that the demo writes, and what each is.
pub const FILES: [(&str, &str); 7] = [
    ("scene.tif", "the generated image"),
    ("examples.geojson", "the outlines that the model learnt from"),
    ("truth.tif", "the true classes, outside those outlines"),
    ("model.json", "the model"),
    ("classes.tif", "the map"),
    ("classes.png", "a preview of the map"),
    ("result.png", "the image with its outlines, beside the map"),
];

/// How the demo went.
#[derive(Clone, Debug, Serialize)]
pub struct Demo {
    /// The time that training took.
    pub training_seconds: f64,
    /// The time that segmenting took, file to file.
    pub segmenting_seconds: f64,
    /// The map against the truth, outside the examples.
    #[serde(flatten)]
    pub evaluation: Evaluation,
}

/// Runs the demo, and writes its [`FILES`] in `folder`.
pub fn run(engine: &Engine, folder: &Path, overwrite: bool) -> Result<Demo> {
    std::fs::create_dir_all(folder).map_err(Error::io(folder))?;
    let paths = FILES.map(|(name, _)| folder.join(name));
    let claimed = paths.iter().map(|path| Output::claim(path, overwrite, &[])).collect::<Result<Vec<_>>>()?;
    let [image, outlines, truth, stored, map, preview, result] = claimed.try_into().expect("one for each file");
    let [image_path, outlines_path, truth_path, _, map_path, ..] = &paths;
    let (image_path, outlines_path) = (std::slice::from_ref(image_path), std::slice::from_ref(outlines_path));

    let mut scene = engine.install(|| Scene::new(SIZE.0, SIZE.1));
    let georef = Georef { transform: Some(GRID), crs: Some(Crs::parse("EPSG:32633")?), control_points: Vec::new() };
    let (classes, examples) = (Class::numbered(COVERS.map(String::from)), examples(&scene.covers));
    write_picture(image, scene.picture.view(), &georef)?;
    Layer::new("examples", georef.crs.clone(), &["cover"], examples.iter().map(outline))?.write(outlines)?;
    examples.iter().for_each(|(rect, _)| scene.covers.slice_mut(s![rect.rows(), rect.cols()]).fill(NO_CLASS));
    let writer = Writer::create(truth, SIZE.0, SIZE.1, &georef, Content::Classes(classes), &WriteOptions::default())?;
    writer.write_classes(Rect::of_size(SIZE.0, SIZE.1), scene.covers.view())?;
    engine.install(|| writer.finish())?;

    let start = Instant::now();
    let set = TrainingSet::open(engine, image_path, outlines_path, &Reading::default())?;
    let model = train(engine, &set, &TrainOptions::default())?;
    model.save(stored)?;
    let training_seconds = start.elapsed().as_secs_f64();

    let start = Instant::now();
    let image = Arc::new(Image::open(image_path, &OpenOptions::default())?);
    let segmentation = Segmentation::new(engine, &model, image, SegmentOptions::default())?;
    segmentation.to_files(Outputs { preview: Some(preview), ..Outputs::classes(map) }, &Provenance::default())?;
    let segmenting_seconds = start.elapsed().as_secs_f64();

    let picture =
        side_by_side(scene.picture, &examples, &segmentation.to_arrays(Layers::default())?.classes, model.classes());
    write_picture(result, picture.view(), &Georef::default())?;
    let map = ClassRaster::open(map_path)?;
    let truth = Labels::open(engine, &[truth_path], &[map.info()], &LabelOptions::default())?;
    Ok(Demo { training_seconds, segmenting_seconds, evaluation: evaluate(engine, &[map], &truth)? })
}

/// A few squares inside each cover, far apart.
fn examples(covers: &Array2<u8>) -> Vec<(Rect, u8)> {
    let mut examples = Vec::new();
    for cover in 0..COVERS.len() as u8 {
        let inner = Rect::new(EXAMPLE as isize / 2, EXAMPLE as isize / 2, SIZE.0 - 2 * EXAMPLE, SIZE.1 - 2 * EXAMPLE);
        let squares = inner.tiles(16, 16).map(|corner| Rect { height: EXAMPLE, width: EXAMPLE, ..corner });
        let is_pure = |square: &Rect| {
            covers.slice(s![square.grown(16).rows(), square.grown(16).cols()]).iter().all(|&own| own == cover)
        };
        let mut pure = Vec::from_iter(squares.filter(is_pure));
        fastrand::Rng::with_seed(cover.into()).shuffle(&mut pure);
        for _ in 0..EXAMPLES {
            let Some(square) = pure.pop() else { break };
            pure.retain(|other| other.intersect(&square.grown(EXAMPLE)).is_none());
            examples.push((square, cover));
        }
    }
    examples
}

fn outline(&(rect, cover): &(Rect, u8)) -> Feature {
    let [least, most] = [(rect.left, rect.bottom()), (rect.right(), rect.top)]
        .map(|(col, row)| GRID.apply(col as f64, row as f64).into());
    let values = vec![Value::Text(COVERS[usize::from(cover)].into())];
    Feature { geometry: Some(Geometry::rectangle(least, most)), values, ..Feature::default() }
}

/// Two copies of the image: on the left with its examples framed, and on the right tinted by the map.
fn side_by_side(mut picture: Array3<u8>, examples: &[(Rect, u8)], map: &Array2<u8>, classes: &[Class]) -> Array3<u8> {
    let colour = |class: u8, band: usize| classes[usize::from(class)].colour[band];
    let tinted = Array3::from_shape_fn(picture.dim(), |(band, row, col)| {
        (0.35 * f32::from(picture[(band, row, col)]) + 0.75 * f32::from(colour(map[(row, col)], band))) as u8
    });
    for &(rect, cover) in examples {
        let inside = picture.slice(s![.., rect.rows(), rect.cols()]).to_owned();
        for (band, mut plane) in picture.outer_iter_mut().enumerate() {
            plane.slice_mut(s![rect.grown(10).rows(), rect.grown(10).cols()]).fill(u8::MAX);
            plane.slice_mut(s![rect.grown(7).rows(), rect.grown(7).cols()]).fill(colour(cover, band));
        }
        picture.slice_mut(s![.., rect.rows(), rect.cols()]).assign(&inside);
    }
    ndarray::concatenate![Axis(2), picture, Array3::from_elem((3, SIZE.0, 24), u8::MAX), tinted]
}
