//! The choices that a user may make about training.

use serde::Deserialize;

use crate::learn::network::Hidden;
use crate::learn::{self, ClassifierKind, Metric};
use crate::message::{message, option};
use crate::model::Smoothing;
use crate::texture::{Pairs, Preset, Quantizer, Texture, TextureOptions};
use crate::{Error, Result, lenient};

/// What to measure and how to learn from it. The defaults leave every choice to `auto`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct TrainOptions {
    /// The features.
    #[serde(flatten)]
    pub texture: TextureOptions,
    /// The classifier. By default a network, or constraint motion with that preset.
    pub classifier: Option<ClassifierKind>,
    /// How it learns.
    #[serde(flatten)]
    pub learning: Learning,
    /// The smoothing that the model stores. By default [`Preset::Auto`] chooses one, and the other presets use none.
    pub smooth: Option<Smoothing>,
}

/// How classifiers learn.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Learning {
    /// A network's hidden units.
    #[serde(deserialize_with = "lenient::some_parsed")]
    pub hidden: Option<Hidden>,
    /// What the search for a decision tree minimizes.
    pub metric: Metric,
    /// Whether a decision tree is pruned by minimum description length.
    pub prune: bool,
    /// The seed of every random choice.
    pub seed: u64,
}

impl TrainOptions {
    /// Refuses options that are out of range or cannot go together, before anything is read.
    pub fn check(&self) -> Result<()> {
        let (preset, mut flags) = (self.texture.preset.unwrap_or_default(), self.texture.clone());
        if preset == Preset::Auto && flags.quantize.is_none() && flags.range.is_none() {
            flags.quantize = Some(Quantizer::Local);
        }
        // Check the distances as for anchored pairs, which allow any. The default model checks them later against the
        // windows that it tries.
        if preset == Preset::Auto && !matches!(flags.quantize, Some(Quantizer::Window | Quantizer::Margin)) {
            flags.pairs = flags.pairs.or(Some(Pairs::Anchored));
        }
        self.smooth.map(Smoothing::checked).transpose()?;
        self.smooth.filter(|_| preset != Preset::Auto).map(Smoothing::unguided).transpose()?;
        self.kind().and(flags.texture(preset)).map(drop)
    }

    /// The classifier, given or the preset's.
    pub(super) fn kind(&self) -> Result<ClassifierKind> {
        let usual = if self.texture.preset == Some(Preset::Constraints) {
            ClassifierKind::Constraints
        } else {
            ClassifierKind::Network
        };
        let kind = self.classifier.unwrap_or(usual);
        self.learning.check(&[kind]).map(|()| kind)
    }
}

impl Learning {
    /// Refuses options that none of these classifiers takes.
    pub(crate) fn check(&self, kinds: &[ClassifierKind]) -> Result<()> {
        if self.hidden.is_some() && !kinds.contains(&ClassifierKind::Network) {
            return Err(Error::usage(message!("{} goes with the classifier network", option("hidden"))));
        }
        if (self.prune || self.metric != Metric::default()) && !kinds.contains(&ClassifierKind::Tree) {
            return Err(Error::usage(message!(
                "{} and {} go with the classifier tree",
                option("prune"),
                option("metric")
            )));
        }
        Ok(())
    }

    /// The options for a classifier of this kind on the features of `texture`.
    pub fn options(&self, kind: ClassifierKind, preset: Preset, texture: &Texture) -> learn::Options {
        learn::Options {
            kind,
            metric: self.metric,
            prune: self.prune,
            hidden: self.hidden.or((preset == Preset::Stands).then_some(Hidden::CrossValidated)),
            seed: self.seed,
            features: texture.set.features(&texture.matrices, false),
        }
    }
}
