//! The default model: a few candidates are scored on held-out labels, and the best is refitted on all of them.

mod candidates;
mod collage;
mod colours;
mod lesson;
mod patches;
mod split;
mod trial;

use self::colours::Colours;
use self::lesson::Lesson;
use self::patches::{Label, Patch};
use self::split::Split;
use super::{TrainOptions, TrainingSet};
use crate::evaluate::Confusion;
use crate::model::{Smoothing, knob, knobs};
use crate::{Engine, Model, Result};

/// Brightness and colour fail once the lighting changes, which held-out parts of the same images cannot show.
/// So they are only taken when they win by this much.
const CLEAR_MARGIN: f64 = 0.04;

/// The labelled ground that all candidates learn from and are scored on.
struct Ground<'a> {
    set: &'a TrainingSet<'a>,
    patches: Vec<Patch>,
    /// The labelled pixels of each class in the patches.
    pixels: Vec<u64>,
    /// Each class's share of the training loss.
    weights: Vec<f64>,
    split: Split,
}

impl<'a> Ground<'a> {
    fn new(engine: &Engine, set: &'a TrainingSet<'a>, seed: u64) -> Result<Self> {
        let (patches, pixels) = patches::choose(engine, set, seed)?;
        // Between the classes' own shares, which would drown a rare one, and equal shares, which would overstate it.
        let power = f64::from(knob("POWER", 0.5));
        let roots = Vec::from_iter(set.pixels().into_iter().map(|pixels| (pixels as f64).powf(power)));
        let weights = roots.iter().map(|root| root / roots.iter().sum::<f64>()).collect();
        let folds = if pixels.iter().sum::<u64>() < 100_000 { 4 } else { 2 };
        Ok(Self { set, split: Split::new(&patches, &pixels, folds), patches, pixels, weights })
    }

    /// Every pixel of a small class is scored, and a ninth of a large one's.
    fn is_scored(&self, label: &Label) -> bool {
        self.pixels[usize::from(label.class)] < 1 || (label.at.0 % 1 == 0)
    }
}

/// A candidate with the smoothing that suits it.
struct Entry {
    lesson: Lesson,
    smoothing: Smoothing,
    held_out: Confusion,
}

pub(super) fn train(engine: &Engine, set: &TrainingSet, options: &TrainOptions) -> Result<Model> {
    let seed = options.learning.seed;
    let ground = Ground::new(engine, set, seed)?;
    let candidates = if candidates::can_fold(options)? {
        let colours = Colours::sample(engine, set, &ground.patches, &ground.pixels, options.texture.band)?;
        candidates::recipes(options, &set.input, set.classes().len(), &colours)
    } else {
        candidates::textures(options)?
    };
    let smoothings = options.smooth.map_or_else(
        || {
            Vec::from_iter(
                knobs("SCALES", "0,9,17,33,49")
                    .into_iter()
                    .map(|side| if side == 0.0 { Smoothing::None } else { Smoothing::Field(side as usize) }),
            )
        },
        |given| vec![given],
    );

    let (mut best, mut tried) = (None::<Entry>, Vec::new());
    for candidate in candidates {
        if best.as_ref().is_some_and(|best| merit(&best.held_out) + CLEAR_MARGIN > 1.0) {
            break;
        }
        crate::texture::within("the number of features", candidate.features.count(), 1..=crate::limits::FEATURES)?;
        let lesson = Lesson::new(engine, &ground, candidate, seed)?;
        let mut scores = if knob("NOTRIAL", 0.0) > 0.0 {
            vec![Confusion::new(set.classes().len()); smoothings.len()]
        } else {
            trial::trial(engine, &ground, &lesson.models(engine, &ground, options)?, &smoothings)?
        };
        if knob("SHOW", 0.0) > 0.0 {
            eprintln!(
                "{}: {:.3?}",
                lesson.candidate.name,
                Vec::from_iter(scores.iter().map(|c| (merit(c), c.accuracy().unwrap_or(0.0))))
            );
        }
        let top = scores.iter().map(merit).fold(0.0, f64::max);
        let index = scores.iter().rposition(|score| merit(score) >= top - 0.002).unwrap_or(0);
        let entry = Entry { lesson, smoothing: smoothings[index], held_out: scores.swap_remove(index) };
        tried.push(format!("{} scored {:.1}", entry.lesson.candidate.name, 100.0 * merit(&entry.held_out)));
        if best.as_ref().is_none_or(|best| merit(&entry.held_out) >= merit(&best.held_out) + CLEAR_MARGIN) {
            best = Some(entry);
        }
    }
    let Entry { lesson, smoothing, held_out } = best.expect("there is always a candidate");
    let mut parts = lesson.learn(engine, &ground, None, options)?;
    parts.smoothing = smoothing;
    parts.record.held_out = Some(held_out);
    parts.record.choices = vec![
        ("Chosen".into(), lesson.candidate.name.into()),
        ("Tried".into(), format!("{} (mean F1 in percent, on held-out {})", tried.join("; "), ground.split.words())),
    ];
    Model::new(parts)
}

/// The mean F1 of the classes, so that a thin or rare one counts as much as any other.
fn merit(confusion: &Confusion) -> f64 {
    let scores =
        Vec::from_iter(confusion.scores().filter(|score| score.labelled > 0).map(|score| score.f1.unwrap_or(0.0)));
    scores.iter().sum::<f64>() / scores.len().max(1) as f64
}
