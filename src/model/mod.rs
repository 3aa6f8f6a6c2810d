//! A trained model: all that segmenting needs, in one JSON file.

mod describe;
pub(crate) mod feature_spec;
mod features;
mod input;
mod range_check;
mod scene;
mod smoothing;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

pub use self::describe::Fact;
use self::feature_spec::FeatureSpec;
pub use self::features::Features;
pub use self::input::{Input, Resolution};
pub use self::range_check::Stretch;
pub(crate) use self::range_check::{MATCH_PATCHES, RangePolicy, TAIL};
pub use self::scene::{Scene, SceneBand};
pub(crate) use self::smoothing::EdgeGuide;
pub use self::smoothing::Smoothing;
use crate::class::{Class, Colours};
use crate::compute::{Folded, GlcmLevels, Layers, Plan, Scorer};
use crate::confusion::Confusion;
use crate::learn::Classifier;
use crate::learn::network::Curve;
use crate::network::Network;
use crate::output::Output;
use crate::preprocess::{Grey, Preprocessor};
use crate::raster::Info;
use crate::texture::{Histogram, Pairs, Preset, Texture};
use crate::{Error, Result, limits};

/// The version of the file format that is written, and the newest that is read.
///
/// Format 1 is migrated as it is parsed: its keys are serde aliases, and the fields that it lacks take defaults that
/// leave its maps unchanged.
const FORMAT: u64 = 2;

/// Classes, features, a classifier and a smoothing. It cannot be invalid: [`train`](crate::train::train) makes one,
/// and loading checks one.
#[derive(Clone, Debug)]
pub struct Model {
    parts: Parts,
    /// The lookup tables of a feature specification, made on first use.
    folded: OnceLock<Arc<Folded>>,
}

/// What a model file holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Parts {
    pub classes: Vec<Class>,
    pub preset: Preset,
    pub input: Input,
    pub smoothing: Smoothing,
    pub features: Features,
    /// Each feature's training mean, which is imputed where a window has no valid pair.
    pub means: Arc<[f32]>,
    pub classifier: Arc<Classifier>,
    /// What edge-aware smoothing needs. Only the default model's features have it.
    #[serde(default)]
    pub guide: Option<EdgeGuide>,
    /// A network on the widest window's features. Its second output is the probability that a window is unlike every
    /// example, by which confidence is lowered.
    #[serde(default)]
    pub novelty: Option<Network>,
    pub record: Record,
}

/// How training went. Segmenting does not use it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    /// The examples of each class that the classifier learnt from.
    pub examples: Vec<usize>,
    /// What was chosen and why, in words.
    pub choices: Vec<Fact>,
    /// A network's learning curve.
    pub curve: Option<Curve>,
    /// The confusion matrix of the training examples, before any smoothing.
    pub training: Option<Confusion>,
    /// The cross-validated confusion matrix of the labelled pixels, after smoothing.
    pub held_out: Option<Confusion>,
    /// The 95% confidence interval of the held-out accuracy, which counts shapes and not pixels.
    #[serde(default)]
    pub held_out_range: Option<[f64; 2]>,
}

#[derive(Serialize, Deserialize)]
struct File<T> {
    format_version: u64,
    #[serde(flatten)]
    parts: T,
}

impl Model {
    pub(crate) fn new(parts: Parts) -> Result<Self> {
        parts.validate()?;
        Ok(Self { parts, folded: OnceLock::new() })
    }

    /// Reads and checks a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let metadata = path.metadata().map_err(Error::io(path))?;
        if !metadata.is_file() || metadata.len() > limits::MODEL_BYTES {
            let limit = limits::MODEL_BYTES >> 20;
            return Err(Error::in_file(path, format!("it is not a model, which is a file of at most {limit} MiB")));
        }
        Self::from_json(&std::fs::read(path).map_err(Error::io(path))?).map_err(|error| error.inside(path))
    }

    /// Checks the contents of a model file.
    pub fn from_json(json: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u64,
        }
        let damaged = |cause: String| Error::input(format!("it is not a texseg model, or is damaged: {cause}"));
        match serde_json::from_slice(json).map_err(|error| damaged(error.to_string()))? {
            Version { format_version: 1..=FORMAT } => {}
            Version { format_version: 0 } => return Err(damaged("there is no format version 0".into())),
            Version { format_version } => {
                return Err(Error::input(format!(
                    "its format version {format_version} is newer than this texseg's, {FORMAT}; upgrade texseg"
                )));
            }
        }
        let parts = serde_json::from_slice(json).map_err(|error| damaged(error.to_string()))?;
        Self::new(parts).map_err(|error| damaged(error.to_string()))
    }

    /// The contents of its file.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&File { format_version: FORMAT, parts: &self.parts }).expect("a model is plain data")
    }

    /// Writes its file.
    pub fn save(&self, output: Output) -> Result<()> {
        let json = self.to_json() + "\n";
        if json.len() as u64 > limits::MODEL_BYTES {
            let limit = limits::MODEL_BYTES >> 20;
            return Err(Error::in_file(output.path(), format!("the model is over the limit of {limit} MiB")));
        }
        output.write(json)
    }

    /// Its classes, sorted by code. Results hold indices into this list.
    pub fn classes(&self) -> &[Class] {
        &self.parts.classes
    }

    /// The same model with other colours for some classes.
    pub fn with_colours(mut self, colours: &Colours) -> Result<Self> {
        colours.apply(&mut self.parts.classes).map(|()| self)
    }

    /// The preset that it was trained from.
    pub fn preset(&self) -> Preset {
        self.parts.preset
    }

    /// The kind of image that it takes.
    pub fn input(&self) -> &Input {
        &self.parts.input
    }

    /// What it measures.
    pub fn features(&self) -> &Features {
        &self.parts.features
    }

    /// Its classifier.
    pub(crate) fn classifier(&self) -> &Classifier {
        &self.parts.classifier
    }

    /// Each feature's training mean, which is imputed where a window has no valid pair.
    pub(crate) fn means(&self) -> &[f32] {
        &self.parts.means
    }

    /// The network that tells from the widest window's features whether it is unlike every example.
    pub(crate) fn novelty_detector(&self) -> Option<&Network> {
        self.parts.novelty.as_ref()
    }

    /// The smoothing that it uses unless told otherwise.
    pub fn smoothing(&self) -> Smoothing {
        self.parts.smoothing
    }

    /// How training went.
    pub fn record(&self) -> &Record {
        &self.parts.record
    }

    /// If the model's grey levels are fitted to each image's histogram: the grey values that the histogram counts.
    pub fn awaited_histogram(&self, image: &Info) -> Result<Option<Grey>> {
        match self.features() {
            Features::Texture(texture) if texture.needs_histogram() => Grey::of(image, texture.band).map(Some),
            _ => Ok(None),
        }
    }

    /// A copy with its grey levels fitted to one image's histogram, so that pieces of that image can be segmented
    /// apart.
    pub fn fitted(&self, histogram: &Histogram) -> Self {
        match self.features() {
            Features::Texture(texture) => self.with_texture(texture.fitted(histogram)),
            Features::FeatureSpec(_) => self.clone(),
        }
    }

    /// A copy with another texture, which may differ only in its grey levels.
    pub(crate) fn with_texture(&self, texture: Texture) -> Self {
        Self { parts: Parts { features: Features::Texture(texture), ..self.parts.clone() }, folded: OnceLock::new() }
    }

    /// The work for each tile: `scorer`, then `smoothing` or else the model's own, and the `layers`.
    pub(crate) fn plan(&self, scorer: Scorer, smoothing: Option<Smoothing>, layers: Layers) -> Result<Plan> {
        let Parts { features, means, guide, novelty, .. } = &self.parts;
        let plan = smoothing.unwrap_or(self.smoothing()).plan(scorer, self.classes().len(), guide.as_ref(), layers)?;
        let novelty = match (features, novelty) {
            (Features::FeatureSpec(spec), Some(network)) if layers.any() => {
                let means = &means[means.len() - spec.window_features()..];
                Some(Arc::new(spec.widest().histogram_terms().fold(network, means)))
            }
            _ => None,
        };
        Ok(Plan { novelty, ..plan })
    }

    /// The preprocessor and the kernels' scorer for `image`. The grey levels must be [fitted](Self::fitted) already.
    pub(crate) fn scorer(&self, image: &Info) -> Result<(Preprocessor, Scorer)> {
        let Parts { features, means, classifier, .. } = &self.parts;
        let fold = |spec: &FeatureSpec, network: &Network| Arc::new(spec.histogram_terms().fold(network, means));
        match (features, &**classifier) {
            (Features::FeatureSpec(spec), Classifier::Network(network)) => {
                Ok((spec.preprocessor(image)?, Scorer::Folded(self.folded.get_or_init(|| fold(spec, network)).clone())))
            }
            (Features::FeatureSpec(_), _) => unreachable!("a feature specification is only valid with a network"),
            (Features::Texture(texture), _) => {
                let (preprocessor, glcm) = Preprocessor::for_texture(texture, image)?;
                let folds = texture.matrices.pairs == Pairs::Anchored && texture.set.is_tdf();
                let scorer = match (&glcm.levels, &**classifier) {
                    (GlcmLevels::Fixed(plane), Classifier::Network(network)) if folds => {
                        Scorer::Folded(fold(&FeatureSpec::of_matrices(plane.clone(), &texture.matrices), network))
                    }
                    _ => Scorer::Glcm { glcm, means: means.clone(), classifier: classifier.clone() },
                };
                Ok((preprocessor, scorer))
            }
        }
    }
}

impl Parts {
    fn validate(&self) -> Result<()> {
        let classes = self.classes.len();
        self.input.validate()?;
        self.features.validate(&self.input)?;
        self.classifier.validate(self.features.count(), classes)?;
        let windows_fit = match (&self.features, &*self.classifier) {
            (Features::FeatureSpec(spec), Classifier::Network(Network { shape, .. })) => {
                shape.first.iter().all(|part| part.inputs == spec.window_features())
            }
            (Features::FeatureSpec(_), _) => false,
            (Features::Texture(_), Classifier::Network(network)) => network.shape.first.len() == 1,
            (Features::Texture(_), _) => true,
        };
        let extras_fit = match &self.features {
            Features::FeatureSpec(spec) => {
                self.novelty.iter().try_for_each(|network| network.validate(spec.window_features(), 2))?;
                self.novelty.iter().all(|network| network.shape.first.len() == 1)
                    && self.guide.iter().all(|guide| guide.fits(spec.kernel_bands(self.input.bands)))
            }
            Features::Texture(_) => self.guide.is_none() && self.novelty.is_none(),
        };
        let Record { examples, curve, training, held_out, .. } = &self.record;
        let is_square = |confusion: &Confusion| {
            let fits = |row: &Vec<u64>| row.len() == classes && row.iter().all(|&count| count <= limits::IMAGE_PIXELS);
            confusion.rows().len() == classes && confusion.rows().iter().all(fits)
        };
        let record_fits = examples.len() == classes
            && examples.iter().all(|&count| u32::try_from(count).is_ok())
            && training.iter().chain(held_out).all(is_square)
            && curve.iter().all(|curve| curve.best < curve.training.len());
        let fault = if !(2..=limits::CLASSES).contains(&classes) {
            "it has too few or too many classes"
        } else if !self.classes.is_sorted_by(|a, b| a.code < b.code) {
            "its classes are not in the order of their codes"
        } else if self.means.len() != self.features.count() || !self.means.iter().all(|mean| mean.is_finite()) {
            "its means do not fit its features"
        } else if !windows_fit {
            "its classifier does not fit its windows"
        } else if !extras_fit || (self.guide.is_none() && self.smoothing.unguided().is_err()) {
            "its smoothing guide or its novelty detector does not fit its features"
        } else if !record_fits {
            "its record of training does not fit it"
        } else {
            return Ok(());
        };
        Err(Error::input(fault))
    }
}
