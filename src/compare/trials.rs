//! Cross-validates every pair of a feature set and a classifier, on the same folds.

use std::sync::Arc;

use ndarray::Array3;
use serde::Serialize;

use super::Anova;
use crate::compute::Backend;
use crate::confusion::Confusion;
use crate::learn::{self, ClassifierKind, Examples, FOLDS, Folds, Options};
use crate::texture::Feature;
use crate::train::{Learning, TrainOptions, TrainingSet};
use crate::{Engine, Error, Observer, Result};

/// One feature set, measured on the windows that all sets of a comparison share.
#[derive(Clone, Debug)]
pub struct MeasuredSet {
    /// Its name.
    pub name: String,
    /// What each of its features measures.
    pub features: Vec<Feature>,
    /// The windows.
    pub examples: Examples,
}

/// The classifiers to try on each feature set, and how to make the folds.
#[derive(Clone, Debug)]
pub struct Entrants {
    /// The classifiers.
    pub kinds: Vec<ClassifierKind>,
    /// How they train, and the seed of the partition. Its kind and features are not used.
    pub learning: Options,
    /// Whether folds are whole polygons or blocks even where no windows overlap.
    pub group: bool,
}

/// The accuracy of each feature set with each classifier.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// By set, and then by classifier.
    pub results: Vec<Trial>,
    /// The analysis of variance, which says whether the differences are significant.
    pub anova: Anova,
    /// The number of windows.
    pub examples: usize,
    /// Whether folds were whole polygons or blocks.
    pub grouped: bool,
}

/// One set with one classifier.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Trial {
    /// The set's name.
    pub set: String,
    /// The classifier.
    pub classifier: ClassifierKind,
    /// The mean of `folds`.
    pub accuracy: f64,
    /// The accuracy in each fold.
    pub folds: Vec<f64>,
    /// The confusion matrix of all folds together.
    pub confusion: Confusion,
}

/// Cross-validates every classifier on every set. No fold's training sees its test windows, or any that overlap them.
pub fn run_trials(
    engine: &Engine,
    backend: &dyn Backend,
    sets: &[MeasuredSet],
    options: &Entrants,
) -> Result<Comparison> {
    run_trials_with(engine, backend, sets, options, None)
}

/// As [`run_trials`]. The default model's features, if it is given, are one more set, called `auto`.
pub(super) fn run_trials_with(
    engine: &Engine,
    backend: &dyn Backend,
    sets: &[MeasuredSet],
    options: &Entrants,
    default_model: Option<DefaultModel>,
) -> Result<Comparison> {
    let windows = shared_windows(sets, &options.kinds)?;
    let folds = Folds::new(windows, options.group, options.learning.seed);
    let splits = splits(engine, windows, &folds)?;
    let rows = sets.len() + usize::from(default_model.is_some());
    engine.observer().begin("Comparing", (rows * options.kinds.len() * FOLDS) as u64);
    let mut results = Vec::new();
    if let Some(model) = default_model {
        for &kind in &options.kinds {
            results.push(cross_validate(engine, "auto", kind, &splits, |muted, split| {
                model.test(muted, kind, windows, split)
            })?);
        }
    }
    for set in sets {
        for &kind in &options.kinds {
            let learning = Options { kind, features: set.features.clone(), ..options.learning.clone() };
            results.push(cross_validate(engine, &set.name, kind, &splits, |muted, split| {
                let (classifier, _) = learn::fit(muted, backend, &set.examples.select(&split.training), &learning)?;
                Ok(classifier.confusion(&set.examples.select(&split.testing)))
            })?);
        }
    }
    let accuracy = |(set, kind, fold): (usize, usize, usize)| results[set * options.kinds.len() + kind].folds[fold];
    let anova = Anova::of(Array3::from_shape_fn((rows, options.kinds.len(), FOLDS), accuracy).view());
    Ok(Comparison { results, anova, examples: windows.classes.len(), grouped: folds.grouped() })
}

fn shared_windows<'a>(sets: &'a [MeasuredSet], kinds: &[ClassifierKind]) -> Result<&'a Examples> {
    let usage = |message: &str| Err(Error::usage(message));
    let (Some(MeasuredSet { examples: first, .. }), false) = (sets.first(), kinds.is_empty()) else {
        return usage("a comparison needs a feature set and a classifier");
    };
    let named_before = |at: usize| sets[..at].iter().any(|set| set.name == sets[at].name);
    if (0..sets.len()).any(named_before) || (0..kinds.len()).any(|at| kinds[..at].contains(&kinds[at])) {
        return usage("a feature set or a classifier is named twice");
    }
    for MeasuredSet { examples, .. } in sets {
        examples.check()?;
        if (&examples.classes, examples.class_count, &examples.origins)
            != (&first.classes, first.class_count, &first.origins)
        {
            return usage("the feature sets of a comparison must be measured on the same windows");
        }
    }
    Ok(first)
}

/// The examples of one fold.
struct Split {
    training: Vec<usize>,
    testing: Vec<usize>,
}

fn splits(engine: &Engine, windows: &Examples, folds: &Folds) -> Result<Vec<Split>> {
    let splits =
        Vec::from_iter((0..FOLDS).map(|fold| Split { training: folds.training(fold), testing: folds.testing(fold) }));
    if splits.iter().any(|split| split.testing.is_empty()) {
        let count = windows.classes.len();
        return Err(Error::input(format!(
            "{count} windows are too few for {FOLDS} folds: label more, or use a smaller window"
        )));
    }
    if splits.iter().any(|split| split.training.is_empty()) {
        let cause =
            "the windows overlap too much to test some apart from the rest: label more, or use a smaller window";
        return Err(Error::input(cause));
    }
    let lacks_a_class = |split: &&Split| {
        let mut learnt = vec![false; windows.class_count];
        split.training.iter().for_each(|&example| learnt[usize::from(windows.classes[example])] = true);
        split.testing.iter().any(|&example| !learnt[usize::from(windows.classes[example])])
    };
    if let lacking @ 1.. = splits.iter().filter(lacks_a_class).count() {
        engine.warn(format!(
            "{lacking} of the {FOLDS} folds test a class with no other windows to learn from, which lowers every accuracy"
        ));
    }
    Ok(splits)
}

/// An observer that passes on cancellation, but hides the progress of each fold's training.
struct Muted(Engine);

impl Observer for Muted {
    fn cancelled(&self) -> bool {
        self.0.observer().cancelled()
    }
}

/// `test` trains on one split, and scores its test windows.
fn cross_validate(
    engine: &Engine,
    set: &str,
    classifier: ClassifierKind,
    splits: &[Split],
    test: impl Fn(&Engine, &Split) -> Result<Confusion>,
) -> Result<Trial> {
    let muted = engine.observed_by(Arc::new(Muted(engine.clone())));
    let of_folds = splits.iter().map(|split| test(&muted, split).and_then(|own| engine.advance(1).map(|()| own)));
    let of_folds = of_folds.collect::<Result<Vec<_>>>()?;
    let mut confusion = Confusion::new(of_folds[0].rows().len());
    of_folds.iter().for_each(|own| confusion.merge(own));
    let folds = Vec::from_iter(of_folds.iter().map(|own| own.accuracy().unwrap_or(0.0)));
    let accuracy = folds.iter().sum::<f64>() / FOLDS as f64;
    Ok(Trial { set: set.to_owned(), classifier, accuracy, folds, confusion })
}

/// The default model as an entrant. It learns from pixels and not from windows, so it needs the images.
pub(super) struct DefaultModel<'a> {
    pub set: &'a TrainingSet<'a>,
    pub learning: &'a Learning,
}

impl DefaultModel<'_> {
    fn test(&self, engine: &Engine, kind: ClassifierKind, windows: &Examples, split: &Split) -> Result<Confusion> {
        // Training refuses the options of other classifiers.
        let (given, mut learning) = (self.learning, Learning { seed: self.learning.seed, ..Learning::default() });
        match kind {
            ClassifierKind::Network => learning.hidden = given.hidden,
            ClassifierKind::Tree => (learning.metric, learning.prune) = (given.metric, given.prune),
            _ => {}
        }
        let options = TrainOptions { classifier: Some(kind), learning, ..TrainOptions::default() };
        let origins = windows.origins.as_deref().expect("windows that are cut from images have origins");
        let [training, testing] = [&split.training, &split.testing]
            .map(|indices| Vec::from_iter(indices.iter().map(|&index| origins[index])));
        let mut confusion = Confusion::new(windows.class_count);
        for (&index, given) in split.testing.iter().zip(self.set.classify_fold(engine, &options, &training, &testing)?)
        {
            if given != crate::NO_CLASS {
                confusion.add(windows.classes[index].into(), given.into(), 1);
            }
        }
        Ok(confusion)
    }
}
