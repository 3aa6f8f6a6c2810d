//! The last step: which candidate and smoothing to keep, and how accurate that choice is on labels that did not make it.

use super::candidates::{COLOUR, Candidate, Family};
use super::sample::{Coverage, Labelled};
use super::tuning::{CLEAR_MARGIN, SHORT_REACH, THIN_OBJECT, TIE, USABLE_F1, USUAL_REACH};
use crate::confusion::Confusion;
use crate::model::{Record, Smoothing};

/// A smoothing that may be chosen.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub smoothing: Smoothing,
    /// The macro F1 by which it must beat the others.
    pub penalty: f64,
}

/// One candidate's held-out results.
pub struct Trial {
    pub candidate: Candidate,
    /// Weakest first.
    pub choices: Vec<Choice>,
    /// For each choice, the results of each fold.
    pub folds: Vec<Vec<Confusion>>,
    /// The pixels of each shape that was scored.
    pub shapes: Vec<f64>,
}

/// The smoothings to try, weakest first.
pub fn smoothings(labelled: &Labelled, candidate: &Candidate, given: Option<Smoothing>) -> Vec<Choice> {
    if let Some(smoothing) = given {
        return vec![Choice { smoothing, penalty: 0.0 }];
    }
    if candidate.family == Family::LandCover && labelled.coverage != Coverage::WholeImages {
        let cell = candidate.spec().cell;
        // A full mask shows whether objects are thin, and so need a short reach. Outlines cannot show that, so they
        // get the usual reach unless the short one scores clearly better.
        let is_thin = labelled.shapes.are_blocks()
            && labelled.shapes.widths.iter().any(|&width| width < THIN_OBJECT * cell as f64);
        let preferred = if is_thin { SHORT_REACH } else { USUAL_REACH };
        let choice = |reach: usize| Choice {
            smoothing: Smoothing::Edges(reach * cell),
            penalty: if reach == preferred { 0.0 } else { CLEAR_MARGIN },
        };
        return [SHORT_REACH, USUAL_REACH].map(choice).into();
    }
    // Strokes and points say nothing of the size of what they lie on. A compact shape's side is twice its mean width.
    let sides = labelled.shapes.widths.iter().map(|width| (2.0 * width) as usize);
    let thinnest = sides.filter(|&side| side > 6).min().unwrap_or(usize::MAX);
    let choice = |smoothing: Smoothing| Choice {
        smoothing,
        penalty: if smoothing.smallest_patch() > thinnest { CLEAR_MARGIN } else { 0.0 },
    };
    // Each one takes a pass of the classifier, and explicit matrices are slow.
    let fields: &[usize] = if candidate.family == Family::Glcm { &[9, 27, 57] } else { &[9, 17, 27, 39, 57] };
    fields.iter().map(|&side| choice(Smoothing::Field(side))).collect()
}

/// Notes the held-out accuracy and what was chosen. `words` say what was held out.
pub fn record(trials: &[Trial], words: &str, record: &mut Record) {
    let (chosen, held_out) = (&trials[select(trials, None).0], held_out(trials));
    record.held_out_range = held_out.accuracy().map(|accuracy| interval(accuracy, chosen.shapes.iter().copied()));
    record.held_out = Some(held_out);
    let score = |trial: &Trial| format!("{} scored {:.1}", trial.candidate.name, 100.0 * macro_f1(&trial.best(None).1));
    record.choices = vec![("Chosen".into(), chosen.candidate.name.into())];
    if trials.len() > 1 {
        let scores = Vec::from_iter(trials.iter().map(score)).join("; ");
        record.choices.push(("Tried".into(), format!("{scores} (macro F1 in percent)")));
    }
    record.choices.push(("Held out".into(), format!("{words}, in {} folds", chosen.folds[0].len())));
}

impl Trial {
    /// The results of one choice over all folds but `left_out`.
    fn total(&self, choice: usize, left_out: Option<usize>) -> Confusion {
        let mut total = Confusion::new(self.folds[choice][0].rows().len());
        (0..)
            .zip(&self.folds[choice])
            .filter(|(fold, _)| Some(*fold) != left_out)
            .for_each(|(_, own)| total.merge(own));
        total
    }

    /// Its best choice by all folds but `left_out`, with the results of that choice.
    pub fn best(&self, left_out: Option<usize>) -> (usize, Confusion) {
        let score = |(index, choice): (usize, &Choice)| macro_f1(&self.total(index, left_out)) - choice.penalty;
        let scores = Vec::from_iter(self.choices.iter().enumerate().map(score));
        let (top, strongest) = (scores.iter().copied().fold(f64::MIN, f64::max), scores.len() - 1);
        let tied = Vec::from_iter((0..scores.len()).filter(|&index| scores[index] >= top - TIE));
        // If the next stronger one does harm, the strongest of the tied ones is near to doing so.
        let index = if top > 0.0 && tied.contains(&strongest) { strongest } else { tied[tied.len() / 2] };
        (index, self.total(index, left_out))
    }
}

/// The best trial and its best choice, by all folds but `left_out`. A first of two trials is insensitive to lighting.
pub fn select(trials: &[Trial], left_out: Option<usize>) -> (usize, usize) {
    let (choice, first) = trials[0].best(left_out);
    let Some(other) = trials.get(1) else { return (0, choice) };
    let (other_choice, second) = other.best(left_out);
    let is_needed = other.candidate.name == COLOUR && macro_f1(&first) < USABLE_F1;
    let margin = if is_needed { 0.0 } else { CLEAR_MARGIN };
    if macro_f1(&second) >= macro_f1(&first) + margin { (1, other_choice) } else { (0, choice) }
}

/// Each fold's results under the choice that the other folds make. The best of several scores would flatter.
fn held_out(trials: &[Trial]) -> Confusion {
    let mut total = Confusion::new(trials[0].folds[0][0].rows().len());
    for fold in 0..trials[0].folds[0].len() {
        let (trial, choice) = select(trials, Some(fold));
        total.merge(&trials[trial].folds[choice][fold]);
    }
    total
}

/// The 95% Wilson interval of an accuracy that was measured on shapes of these sizes.
///
/// The pixels of one shape tend to be right or wrong together, so the sample size is that of the shapes: Kish's
/// effective number, which is smaller where a few large ones hold most pixels.
fn interval(accuracy: f64, sizes: impl Iterator<Item = f64>) -> [f64; 2] {
    const Z: f64 = 1.96;
    let (sum, squares) = sizes.fold((0.0, 0.0), |(sum, squares), size| (sum + size, squares + size * size));
    let spread = Z * Z * squares / (sum * sum);
    let radius = (spread * accuracy * (1.0 - accuracy) + spread * spread / 4.0).sqrt();
    [-radius, radius].map(|offset| ((accuracy + spread / 2.0 + offset) / (1.0 + spread)).clamp(0.0, 1.0))
}

/// The mean F1 of the classes, so that a thin or rare one counts as much as any other.
pub fn macro_f1(confusion: &Confusion) -> f64 {
    let scores = confusion.scores().filter(|score| score.labelled > 0);
    let scores = Vec::from_iter(scores.map(|score| score.f1.unwrap_or(0.0)));
    scores.iter().sum::<f64>() / scores.len().max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_wilsons_for_the_effective_number_of_shapes() {
        let [low, high] = interval(0.8, [50.0; 10].into_iter());
        assert!((low - 0.4902).abs() < 1e-3 && (high - 0.9433).abs() < 1e-3, "{low} to {high}");
        let uneven = interval(0.8, [1.0; 9].into_iter().chain([1000.0]));
        assert!(uneven[0] < 0.2, "{uneven:?}");
    }
}
