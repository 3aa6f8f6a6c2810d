//! The segmenting jobs: images made from the demo's scene, and the models that `train` gives for them.

use std::sync::Arc;

use ndarray::{Array2, Array3};

use crate::demo::Scene;
use crate::labels::{ClassRaster, LabelSource};
use crate::model::Smoothing;
use crate::raster::{ArraySource, Source};
use crate::segment::Layers;
use crate::texture::{Pairs, Preset, Quantizer, TextureOptions};
use crate::train::{Labelling, Reading, TrainOptions, TrainingSet, train};
use crate::{Engine, Model, Result};

/// The side of the scene. Larger images repeat it.
const SCENE_SIDE: usize = 1024;
/// The side of the labelled squares, and the spacing of the grid that they lie on, in pixels.
const LABELLED: (usize, usize) = (24, 96);
/// Timed tiles start this far into their image, so that their halos lie inside it.
pub const MARGIN: usize = 256;

/// The kind of image that a job reads.
#[derive(Clone, Copy, PartialEq)]
pub enum Imagery {
    Rgb,
    Grey,
    /// Four bands of 16 bits.
    Deep,
    /// RGB with a stripe of nodata in every tile.
    Holed,
}

/// A job before its model is trained.
pub struct Spec {
    pub name: &'static str,
    pub description: &'static str,
    /// Whether it is also timed from file to file, and swept over the sizes of tiles and workgroups.
    pub is_main: bool,
    pub layers: Layers,
    imagery: Imagery,
    options: TrainOptions,
}

pub fn all() -> Vec<Spec> {
    let job = |name, description, imagery, options| Spec {
        name,
        description,
        is_main: false,
        layers: Layers::default(),
        imagery,
        options,
    };
    let usual = TrainOptions::default;
    let classic = |quantize, pairs| TrainOptions {
        texture: TextureOptions { preset: Some(Preset::Classic), quantize, pairs, ..TextureOptions::default() },
        smooth: Some(Smoothing::None),
        ..usual()
    };
    let (fixed, layers) = (Some(Quantizer::Training), Layers { confidence: true, probabilities: false });
    let main = |spec| Spec { is_main: true, ..spec };
    vec![
        main(job("default", "The default model on RGB", Imagery::Rgb, usual())),
        Spec { layers, ..job("default-confidence", "The same, with confidence", Imagery::Rgb, usual()) },
        job("default-nodata", "The same, with nodata in every tile", Imagery::Holed, usual()),
        job("default-grey", "The default model on one band", Imagery::Grey, usual()),
        job("default-16-bit", "The default model on four 16-bit bands", Imagery::Deep, usual()),
        main(job(
            "folded",
            "The classic network, folded: fixed levels and anchored pairs",
            Imagery::Rgb,
            classic(fixed, Some(Pairs::Anchored)),
        )),
        job(
            "counts",
            "The classic network on each window's GLCMs, with fixed levels",
            Imagery::Rgb,
            classic(fixed, None),
        ),
        main(job(
            "equalized",
            "The classic preset, in which each window is equalized",
            Imagery::Rgb,
            classic(None, None),
        )),
    ]
}

/// A job that is ready to time.
pub struct Job<'a> {
    pub spec: &'a Spec,
    pub model: Model,
    pub image: Arc<dyn Source>,
    /// The sides of the tiles to time, in rising order.
    pub sides: &'static [usize],
}

/// The scene, and the models that have been trained on it.
pub struct Landscape {
    pub scene: Scene,
    quick: bool,
    models: Vec<(Imagery, TrainOptions, Model)>,
}

impl Landscape {
    pub fn new(engine: &Engine, quick: bool) -> Self {
        let side = if quick { SCENE_SIDE / 2 } else { SCENE_SIDE };
        Self { scene: engine.install(|| Scene::new(side, side)), quick, models: Vec::new() }
    }

    pub fn prepare<'a>(&mut self, engine: &Engine, spec: &'a Spec) -> Result<Job<'a>> {
        let sides: &[usize] = match (self.quick, spec.is_main) {
            (true, _) => &[256],
            (false, true) => &[512, 1024, 2048, 4096],
            (false, false) => &[2048],
        };
        let image = self.image(spec.imagery, sides[sides.len() - 1] + 2 * MARGIN)?;
        let imagery = if spec.imagery == Imagery::Holed { Imagery::Rgb } else { spec.imagery };
        let known = self.models.iter().find(|(own, options, _)| (*own, options) == (imagery, &spec.options));
        let model =
            known.map_or_else(|| self.train(engine, imagery, &spec.options), |(.., model)| Ok(model.clone()))?;
        self.models.push((imagery, spec.options.clone(), model.clone()));
        Ok(Job { spec, model, image, sides })
    }

    fn train(&self, engine: &Engine, imagery: Imagery, options: &TrainOptions) -> Result<Model> {
        let (covers, (size, spacing)) = (&self.scene.covers, LABELLED);
        // The classic network learns only from windows that lie wholly in one class, so it gets all the labels.
        let is_labelled = |at: usize| options.texture.preset.is_some() || (at + spacing / 2) % spacing < size;
        let label = |(_, row, col)| u8::from(is_labelled(row) && is_labelled(col)) * (covers[(row, col)] + 1);
        let labels = ArraySource::new("labels", Array3::from_shape_fn((1, covers.nrows(), covers.ncols()), label))?;
        let labels = vec![LabelSource::Raster(ClassRaster::new(Arc::new(labels.with_nodata(Some(0.0)))))];
        let reading = Reading::default();
        let images = vec![self.image(imagery, covers.nrows())?];
        train(engine, &TrainingSet::new(engine, images, Labelling::Sources(labels), &reading)?, options)
    }

    /// The scene, repeated to fill a square of this side.
    fn image(&self, imagery: Imagery, side: usize) -> Result<Arc<dyn Source>> {
        let picture = &self.scene.picture;
        let last = picture.dim().1 - 1;
        let at = |(band, row, col): (usize, usize, usize)| picture[(band, row & last, col & last)];
        let rgb = || ArraySource::new("scene", Array3::from_shape_fn((3, side, side), at));
        Ok(match imagery {
            Imagery::Rgb => Arc::new(rgb()?),
            Imagery::Holed => {
                let valid = Array2::from_shape_fn((side, side), |(row, col)| u8::from((row + col) % 400 > 40));
                Arc::new(rgb()?.with_valid(valid)?)
            }
            Imagery::Grey => {
                let green = |(_, row, col)| at((1, row, col));
                Arc::new(ArraySource::new("scene", Array3::from_shape_fn((1, side, side), green))?)
            }
            Imagery::Deep => {
                let deep = |(band, row, col)| match band {
                    // Near infrared is bright where the ground is green.
                    3 => 30 * u16::from(at((1, row, col))) + 10 * u16::from(!at((0, row, col))),
                    _ => 12 * u16::from(at((band, row, col))),
                };
                Arc::new(ArraySource::new("scene", Array3::from_shape_fn((4, side, side), deep))?)
            }
        })
    }
}
