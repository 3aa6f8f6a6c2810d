//! The papers' experiments. The tests hold them to their targets.

use std::path::Path;

use texseg::compare::{CompareOptions, Comparison, compare};
use texseg::labels::ImageClasses;
use texseg::learn::constraints::{Protocol, learn_target};
use texseg::learn::{ClassifierKind, Examples, Options};
use texseg::model::Smoothing;
use texseg::raster::{Image, OpenOptions};
use texseg::segment::{Layers, SegmentOptions, Segmentation};
use texseg::texture::{Preset, Quantizer, TextureOptions};
use texseg::train::{Labelling, Learning, Reading, TrainOptions, TrainingSet, Windows, train};
use texseg::{Engine, Model};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The Brodatz textures that stand in for Utgoff's six forest types.
const STAND_INS: [&str; 6] = ["D4", "D9", "D19", "D24", "D29", "D92"];
/// The runs that each of Sullins's curves is the mean of, and the examples in each.
const RUNS: u64 = 5;
const STREAM: usize = 10_000;

fn open(path: &Path) -> texseg::Result<Image> {
    Image::open(&[path.to_owned()], &OpenOptions::default())
}

/// One of Randen and Husøy's tasks, learnt: a folder with `train/`, `mosaic.png` and `truth.png`.
pub struct Mosaic<'a> {
    engine: &'a Engine,
    task: &'a Path,
    model: Model,
}

impl<'a> Mosaic<'a> {
    /// Trains `classic`, with whatever `texture` overrides.
    pub fn learn(engine: &'a Engine, task: &'a Path, texture: TextureOptions, seed: u64) -> Result<Self> {
        let set = TrainingSet::open(engine, &[task.join("train")], &[], &Reading::default())?;
        let texture = TextureOptions { preset: Some(Preset::Classic), ..texture };
        let learning = Learning { seed, ..Learning::default() };
        Ok(Self {
            engine,
            task,
            model: train(engine, &set, &TrainOptions { texture, learning, ..TrainOptions::default() })?,
        })
    }

    /// The percentage of the mosaic's pixels that get a wrong class.
    pub fn error(&self, smoothing: Smoothing) -> Result<f64> {
        let options = SegmentOptions { smooth: Some(smoothing), ..SegmentOptions::default() };
        let segmentation = Segmentation::new(self.engine, &self.model, open(&self.task.join("mosaic.png"))?, options)?;
        let given = segmentation.to_arrays(Layers::default())?.classes;
        let truth = image::open(self.task.join("truth.png"))?.into_luma8();
        if given.dim() != (truth.height() as usize, truth.width() as usize) {
            return Err(format!("{}: the mosaic and its truth differ in size", self.task.display()).into());
        }
        let code = |class: u8| self.model.classes().get(usize::from(class)).map(|class| class.code);
        let wrong = given.iter().zip(truth.iter()).filter(|&(&class, &truth)| code(class) != Some(truth.into()));
        Ok(100.0 * wrong.count() as f64 / given.len() as f64)
    }
}

/// Utgoff's forest comparison on the stand-ins in `album`, with levels from `quantize` or else from the preset.
pub fn forest(engine: &Engine, album: &Path, quantize: Option<Quantizer>) -> Result<Comparison> {
    let images = STAND_INS.iter().map(|name| open(&album.join(format!("{name}.png"))));
    let (images, classes) = (images.collect::<texseg::Result<_>>()?, ImageClasses::new(&STAND_INS)?);
    let set = TrainingSet::new(engine, images, Labelling::Images(classes), &Reading::default())?;
    let options = CompareOptions {
        sets: vec!["tdf".parse()?, "csf".parse()?],
        classifiers: vec![ClassifierKind::Network, ClassifierKind::Tree, ClassifierKind::Knn, ClassifierKind::Bayes],
        group: false,
        texture: TextureOptions { preset: Some(Preset::Stands), quantize, ..TextureOptions::default() },
        learning: Learning::default(),
    };
    Ok(compare(engine, &set, &options)?)
}

/// Every window of a folder of textures, measured as Sullins does.
pub struct Textures {
    pub names: Vec<String>,
    examples: Examples,
    options: Options,
}

/// How constraint motion fared, in percent.
pub struct Progress {
    /// The examples seen, and the accuracy then.
    pub curve: Vec<(f64, f64)>,
    /// Sullins's distribution measure at the end. NaN if some run detected no target.
    pub distribution: f64,
}

impl Textures {
    pub fn measure(engine: &Engine, folder: &Path) -> Result<Self> {
        let set = TrainingSet::open(engine, &[folder.to_owned()], &[], &Reading::default())?;
        let (preset, flags) = (Preset::Constraints, TextureOptions::default());
        let texture = flags.texture(preset)?;
        Ok(Self {
            names: set.classes().iter().map(|class| class.name.clone()).collect(),
            examples: Windows::cut(engine, &set, preset, &texture, usize::MAX, 0)?.measure(engine, &texture)?.examples,
            options: Learning::default().options(ClassifierKind::Constraints, preset, &texture),
        })
    }

    /// For each texture as the target, the mean of its runs with that share of wrong labels.
    pub fn learn(&self, wrong_labels: f64) -> Result<Vec<Progress>> {
        let run = |target: u8, repeat: u64| {
            let options = Options { seed: u64::from(target) * RUNS + repeat, ..self.options.clone() };
            let run = learn_target(&self.examples, &options, Protocol { target, wrong_labels, examples: STREAM })?;
            Ok(Progress {
                curve: run.curve.iter().map(|&(seen, accuracy)| (seen as f64, 100.0 * accuracy)).collect(),
                distribution: 100.0 * run.distribution.unwrap_or(f64::NAN),
            })
        };
        let runs = |target| (0..RUNS).map(|repeat| run(target, repeat)).collect::<Result<Vec<_>>>();
        (0..self.names.len() as u8).map(|target| Ok(Progress::mean(&runs(target)?))).collect()
    }
}

impl Progress {
    pub fn mean(all: &[Self]) -> Self {
        let mean = |of: &dyn Fn(&Self) -> f64| all.iter().map(of).sum::<f64>() / all.len() as f64;
        let points = all[0].curve.iter().enumerate();
        Self {
            curve: points.map(|(point, &(seen, _))| (seen, mean(&|one| one.curve[point].1))).collect(),
            distribution: mean(&|one| one.distribution),
        }
    }

    /// The accuracy once that many examples were seen.
    pub fn after(&self, examples: u32) -> f64 {
        self.curve.iter().find(|point| point.0 >= examples.into()).map_or(f64::NAN, |point| point.1)
    }
}
