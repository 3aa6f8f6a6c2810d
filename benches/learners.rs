//! Times each learner on one thread, on the `classic` features of a task.
//!
//!     cargo bench --bench learners -- TASK VECTORS [KIND...] && python benches/learners_peer.py VECTORS
//!
//! TASK holds `train/`, with an image for each class, and `mosaic.png`. The folder VECTORS gets what the peer reads.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::{Parser, ValueEnum};
use ndarray::{Array2, Array3, ArrayView2, Axis, s};
use texseg::compute::cpu::Cpu;
use texseg::compute::{Backend, Bands, Channel, Extraction, GlcmFeatures, GlcmLevels, Tile};
use texseg::labels::class_folder;
use texseg::learn::{self, Classifier, ClassifierKind, Classify, Examples, Options, Origin};
use texseg::network::{Activation, Network, Shape};
use texseg::texture::{FeatureSet, GlcmSpec, Pairs};
use texseg::{Engine, Rect, Resources};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const WINDOW: usize = 32;
const TRAINING_STEP: usize = 4;
/// Every this many rows of the mosaic are classified.
const ROW_STEP: isize = 16;

#[derive(Parser)]
struct Arguments {
    task: PathBuf,
    vectors: PathBuf,
    kinds: Vec<ClassifierKind>,
    /// Passed by Cargo.
    #[arg(long, hide = true)]
    bench: bool,
}

fn classic() -> GlcmFeatures {
    let matrices = GlcmSpec { window: WINDOW, levels: 8, distances: vec![1], pooled: false, pairs: Pairs::Inside };
    GlcmFeatures {
        levels: GlcmLevels::Equalized { channel: Channel::band(0), margin: 0 },
        matrices,
        set: FeatureSet::tdf(),
    }
}

/// The features of an image's inner windows, as rows by columns by features.
fn measure(path: &Path, step: usize) -> Result<Array3<f32>> {
    let image = image::open(path)?.into_luma8();
    let grey = Array3::from_shape_vec((1, image.height() as usize, image.width() as usize), image.into_raw())?;
    let extraction = Extraction { glcm: classic(), average: false, step };
    let tile = Tile { bands: Bands::U8(grey), valid: None, halo: extraction.glcm.reach() };
    let features = Cpu::best().extractor(&extraction)?.run(&tile)?;
    Ok(features.permuted_axes([1, 2, 0]))
}

fn examples(folder: &Path) -> Result<Examples> {
    let paths = class_folder(folder)?.0;
    let (mut values, mut classes, mut origins) = (Vec::new(), Vec::new(), Vec::new());
    for (image, path) in paths.iter().enumerate() {
        let features = measure(path, TRAINING_STEP)?;
        for (row, col) in ndarray::indices((features.dim().0, features.dim().1)) {
            let window = Rect::new((row * TRAINING_STEP) as isize, (col * TRAINING_STEP) as isize, WINDOW, WINDOW);
            origins.push(Origin { image, polygon: 0, window });
            classes.push(image as u8);
        }
        values.extend(features.iter());
    }
    let features = Array2::from_shape_vec((classes.len(), values.len() / classes.len()), values)?;
    Ok(Examples { features, classes, class_count: paths.len(), origins: Some(origins) })
}

/// The classes, and the nanoseconds for each pixel. A row counts at its fastest, so other programs matter little.
fn classify(classifier: &Classifier, pixels: &Array3<f32>) -> (Vec<u8>, f64) {
    let (level, mut classes) = (Cpu::best().instruction_set(), vec![0; pixels.dim().0 * pixels.dim().1]);
    let fastest = |(row, classes): (ArrayView2<f32>, &mut [u8])| {
        let once = |_| {
            let start = Instant::now();
            classifier.predict(level, row, classes);
            start.elapsed().as_secs_f64()
        };
        (0..9).map(once).fold(f64::MAX, f64::min)
    };
    let seconds: f64 = pixels.axis_iter(Axis(0)).zip(classes.chunks_mut(pixels.dim().1)).map(fastest).sum();
    let each = 1e9 * seconds / classes.len() as f64;
    (classes, each)
}

fn save(path: PathBuf, values: &[f32]) -> Result<()> {
    Ok(std::fs::write(path, bytemuck::cast_slice(values))?)
}

fn main() -> Result<()> {
    let Arguments { task, vectors, kinds, .. } = Arguments::parse();
    let engine = Engine::new(Resources { threads: Some(1), ..Resources::default() })?;
    let examples = examples(&task.join("train"))?;
    let pixels = measure(&task.join("mosaic.png"), 1)?.slice(s![..;ROW_STEP, .., ..]).as_standard_layout().into_owned();
    std::fs::create_dir_all(&vectors)?;
    save(vectors.join("examples.f32"), examples.features.as_slice().ok_or("not in standard layout")?)?;
    save(vectors.join("pixels.f32"), pixels.as_slice().ok_or("not in standard layout")?)?;
    std::fs::write(vectors.join("classes.u8"), &examples.classes)?;
    let (count, width) = examples.features.dim();
    println!("{count} examples of {width} features and {} classes", examples.class_count);

    let shape = Shape::plain(width, 8, 5, Activation::Sigmoid);
    let weights = shape.first_weights(&mut fastrand::Rng::with_seed(0));
    let (_, yardstick) = classify(&Classifier::Network(Network { shape, weights }), &pixels);
    println!("a {width}-8-5 network: {yardstick:.0} ns a pixel");
    let features = classic().set.features(&classic().matrices, false);
    for &kind in if kinds.is_empty() { ClassifierKind::value_variants() } else { &kinds } {
        let (options, start) = (Options { kind, features: features.clone(), ..Options::default() }, Instant::now());
        let (classifier, _) = learn::fit(&engine, &Cpu::best(), &examples, &options)?;
        let training = start.elapsed().as_secs_f64();
        let (classes, each) = classify(&classifier, &pixels);
        println!("{kind}: trains in {training:.1} s; {each:.0} ns a pixel, {:.2} times that", each / yardstick);
        std::fs::write(vectors.join(format!("{kind}.u8")), classes)?;
        if let Classifier::Knn(knn) = classifier {
            std::fs::write(vectors.join("k.txt"), knn.k().to_string())?;
        }
    }
    Ok(())
}
