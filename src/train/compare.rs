//! Compares feature sets and classifiers on labelled images.

use super::{Learning, TrainingSet, Windows};
use crate::evaluate::{self, CompareOptions, Comparison, MeasuredSet};
use crate::learn::{Kind, Metric};
use crate::texture::{FeatureSet, Preset, TextureOptions};
use crate::{Engine, Error, Result};

/// The most windows that are compared on, since every classifier is trained ten times on each set.
const WINDOWS: usize = 10_000;

/// What to compare.
#[derive(Clone, Debug, PartialEq, clap::Args)]
pub struct Contest {
    /// The feature sets; join statistics into one set with +, as in energy+entropy
    #[arg(long, value_name = "SET,...", value_delimiter = ',', default_value = "tdf,csf", value_parser = parse_set)]
    pub sets: Vec<FeatureSet>,
    /// The classifiers
    #[arg(
        long,
        value_name = "NAME,...",
        value_enum,
        ignore_case = true,
        value_delimiter = ',',
        default_value = "network,tree,knn,bayes"
    )]
    pub classifiers: Vec<Kind>,
    /// Make folds of whole polygons or blocks even where no windows overlap
    #[arg(long)]
    pub group: bool,
    /// The windows and their levels. Without a preset, `classic`.
    #[command(flatten)]
    pub texture: TextureOptions,
    /// How the classifiers learn.
    #[command(flatten)]
    pub learning: Learning,
}

fn parse_set(text: &str) -> Result<FeatureSet> {
    text.replace('+', ",").parse()
}

impl Contest {
    /// Refuses flags that would have no effect.
    fn check(&self) -> Result<()> {
        let Learning { hidden, metric, prune, .. } = self.learning;
        let fault = if self.texture.set.is_some() {
            "compare takes --sets, not --set"
        } else if hidden.is_some() && !self.classifiers.contains(&Kind::Network) {
            "--hidden needs network among --classifiers"
        } else if (prune || metric != Metric::default()) && !self.classifiers.contains(&Kind::Tree) {
            "--prune and --metric need tree among --classifiers"
        } else {
            return Ok(());
        };
        Err(Error::Usage(fault.into()))
    }
}

/// Cross-validates every classifier on every set, on one partition of the same windows.
pub fn compare(engine: &Engine, set: &TrainingSet, contest: &Contest) -> Result<Comparison> {
    contest.check()?;
    let preset = contest.texture.preset.unwrap_or(Preset::Classic);
    let texture = |features: &FeatureSet| {
        TextureOptions { set: Some(features.clone()), ..contest.texture.clone() }.texture(preset)
    };
    let textures = contest.sets.iter().map(texture).collect::<Result<Vec<_>>>()?;
    let largest = textures.iter().max_by_key(|texture| texture.feature_count());
    let largest = largest.ok_or_else(|| Error::Usage("--sets names no set".into()))?;
    let windows = Windows::cut(engine, set, preset, largest, WINDOWS, contest.learning.seed)?;
    let measured = textures.iter().map(|texture| {
        Ok(MeasuredSet {
            name: texture.set.to_string().replace(',', "+"),
            features: texture.set.features(&texture.matrices, false),
            examples: windows.measure(engine, texture)?.examples,
        })
    });
    let measured = measured.collect::<Result<Vec<_>>>()?;
    let learning = contest.learning.options(Kind::Network, preset, largest);
    let values = measured.iter().map(|set| set.examples.features.len()).sum::<usize>();
    let backend = engine.backend(10.0 * super::presets::training_seconds(values, &learning))?;
    let options = CompareOptions { kinds: contest.classifiers.clone(), learning, group: contest.group };
    evaluate::compare(engine, &*backend, &measured, &options)
}
