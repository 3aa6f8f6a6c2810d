//! The default model: a few candidates are scored on held-out labels, and the best is refitted on all of them.

mod candidates;
mod collage;
mod colours;
mod examples;
mod ground;
mod lesson;
mod outlines;
mod patches;
mod relight;
mod split;
mod trial;

use self::colours::Colours;
use self::ground::Ground;
use self::lesson::{Lesson, Picked};
use super::{TrainOptions, TrainingSet};
use crate::confusion::Confusion;
use crate::limits::within;
use crate::model::Smoothing;
use crate::{Engine, Model, Result, limits};

/// Held-out labels cannot show two dangers: that brightness and colour fail in other light, and that smoothing erases
/// small things which nobody labelled. So either is risked only for this much more merit.
const CLEAR_MARGIN: f64 = 0.04;
/// Below this merit texture alone makes no usable map, and has little to lose in other light. Colour does better on most
/// aerial scenes, and rare classes make merit a noisy guide. So it is then taken unless its accuracy is much lower.
const USABLE: f64 = 0.9;
const MUCH_LOWER: f64 = 0.1;
/// Merits that are closer than this are a tie.
const TIE: f64 = 0.002;
/// Weakest first.
const SMOOTHINGS: [Smoothing; 6] = [
    Smoothing::None,
    Smoothing::Field(9),
    Smoothing::Field(17),
    Smoothing::Field(27),
    Smoothing::Field(39),
    Smoothing::Field(57),
];

/// A candidate with the smoothing that suits it.
struct Entry<'a> {
    picked: &'a Picked,
    smoothing: Smoothing,
    held_out: Confusion,
}

impl Entry<'_> {
    /// Whether it is to be preferred to an entry that is blind to lighting.
    fn beats(&self, texture: &Self) -> bool {
        let [own, theirs] = [self, texture].map(|entry| entry.held_out.accuracy().unwrap_or(0.0));
        let is_needed = self.picked.candidate.name == candidates::COLOUR && merit(&texture.held_out) < USABLE;
        merit(&self.held_out) >= merit(&texture.held_out) + CLEAR_MARGIN || (is_needed && own > theirs - MUCH_LOWER)
    }
}

pub(super) fn train(engine: &Engine, set: &TrainingSet, options: &TrainOptions) -> Result<Model> {
    let seed = options.learning.seed;
    let ground = Ground::new(engine, set, seed)?;
    let candidates = if candidates::can_fold(options)? {
        let colours = Colours::sample(engine, set, &ground.patches, &ground.pixels, options.texture.band)?;
        candidates::recipes(options, &ground, &colours)
    } else {
        candidates::textures(options)?
    };
    for candidate in &candidates {
        within("the number of features", candidate.features.count(), 1..=limits::FEATURES)?;
    }
    let candidates = Vec::from_iter(candidates.into_iter().map(|candidate| Picked::new(&ground, candidate, options)));
    let examples = candidates.iter().map(Picked::bytes).max().unwrap_or(0);
    set.check_memory(engine, examples + ground.patches.iter().map(|patch| patch.rect.area()).sum::<usize>())?;
    let smoothings = options.smooth.as_ref().map_or(&SMOOTHINGS[..], std::slice::from_ref);

    // Only the last candidate's examples are held, since they are most of the memory.
    let (mut best, mut tried, mut last) = (None::<Entry>, Vec::new(), None);
    for picked in &candidates {
        if best.as_ref().is_some_and(|best| merit(&best.held_out) + CLEAR_MARGIN > 1.0) {
            break;
        }
        drop(last.take());
        let lesson = last.insert(Lesson::new(engine, &ground, picked, seed)?);
        let mut scores = trial::trial(engine, &ground, &lesson.models(engine, &ground, options)?, smoothings)?;
        let risk = |smoothing: &Smoothing| {
            if smoothing.smallest_patch() > ground.outlines.thinnest { CLEAR_MARGIN } else { 0.0 }
        };
        let merits =
            Vec::from_iter(scores.iter().zip(smoothings).map(|(score, smoothing)| merit(score) - risk(smoothing)));
        let top = merits.iter().copied().fold(f64::MIN, f64::max);
        let tied = Vec::from_iter((0..merits.len()).filter(|&index| merits[index] >= top - TIE));
        // If the next stronger one does harm, this one is near to doing so, and the middle is safer.
        let index =
            if top > 0.0 && tied.contains(&(merits.len() - 1)) { merits.len() - 1 } else { tied[tied.len() / 2] };
        let entry = Entry { picked, smoothing: smoothings[index], held_out: scores.swap_remove(index) };
        tried.push(format!("{} scored {:.1}", picked.candidate.name, 100.0 * merit(&entry.held_out)));
        if best.as_ref().is_none_or(|best| entry.beats(best)) {
            best = Some(entry);
        }
    }
    let Entry { picked, smoothing, held_out } = best.expect("there is always a candidate");
    let last = last.filter(|lesson| lesson.candidate.name == picked.candidate.name);
    let mut lesson = last.map_or_else(|| Lesson::new(engine, &ground, picked, seed), Ok)?;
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
    let scores = confusion.scores().filter(|score| score.labelled > 0);
    let scores = Vec::from_iter(scores.map(|score| score.f1.unwrap_or(0.0)));
    scores.iter().sum::<f64>() / scores.len().max(1) as f64
}
