//! The confusion matrix and the figures that follow from it.

use serde::{Deserialize, Serialize};

/// A confusion matrix, with a row for each true class and a column for each predicted class. A score that the counts do
/// not define is `None`. It serializes as its rows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Confusion {
    rows: Vec<Vec<u64>>,
}

/// The scores of one class.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassScore {
    /// Examples that are of the class.
    pub labelled: u64,
    /// Examples that were predicted to be of it.
    pub predicted: u64,
    /// Precision, or user's accuracy: the share of its predictions that are right.
    pub precision: Option<f64>,
    /// Recall, or producer's accuracy: the share of its examples that were found.
    pub recall: Option<f64>,
    /// The harmonic mean of precision and recall.
    pub f1: Option<f64>,
    /// Intersection over union.
    pub iou: Option<f64>,
}

fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

impl Confusion {
    /// An empty matrix.
    pub fn new(classes: usize) -> Self {
        Self { rows: vec![vec![0; classes]; classes] }
    }

    /// The matrix of these pairs of a true and a predicted class index.
    pub fn of_pairs(classes: usize, pairs: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut confusion = Self::new(classes);
        pairs.into_iter().for_each(|(truth, predicted)| confusion.add(truth, predicted, 1));
        confusion
    }

    /// Counts `count` more examples of class `truth` that were predicted as `predicted`.
    pub fn add(&mut self, truth: usize, predicted: usize, count: u64) {
        self.rows[truth][predicted] += count;
    }

    /// Adds the counts of a matrix of the same classes.
    pub fn merge(&mut self, other: &Self) {
        self.rows.iter_mut().flatten().zip(other.rows.iter().flatten()).for_each(|(sum, count)| *sum += count);
    }

    /// The counts: a row for each true class.
    pub fn rows(&self) -> &[Vec<u64>] {
        &self.rows
    }

    /// The number of examples.
    pub fn total(&self) -> u64 {
        self.rows.iter().flatten().sum()
    }

    fn correct(&self) -> u64 {
        self.rows.iter().enumerate().map(|(class, row)| row[class]).sum()
    }

    /// The overall accuracy.
    pub fn accuracy(&self) -> Option<f64> {
        share(self.correct(), self.total())
    }

    /// Cohen's kappa. It is undefined where chance alone gets everything right, as with one class.
    pub fn kappa(&self) -> Option<f64> {
        let total = i128::from(self.total());
        let chance: i128 = self.scores().map(|score| i128::from(score.labelled) * i128::from(score.predicted)).sum();
        let (gained, possible) = (i128::from(self.correct()) * total - chance, total * total - chance);
        (possible > 0).then(|| gained as f64 / possible as f64)
    }

    /// The mean IoU of the classes that occur in the labels or in the predictions.
    pub fn mean_iou(&self) -> Option<f64> {
        let defined: Vec<f64> = self.scores().filter_map(|score| score.iou).collect();
        (!defined.is_empty()).then(|| defined.iter().sum::<f64>() / defined.len() as f64)
    }

    /// The figures of each class.
    pub fn scores(&self) -> impl Iterator<Item = ClassScore> + '_ {
        self.rows.iter().enumerate().map(|(class, row)| {
            let (hits, labelled) = (row[class], row.iter().sum());
            let predicted = self.rows.iter().map(|row| row[class]).sum();
            ClassScore {
                labelled,
                predicted,
                precision: share(hits, predicted),
                recall: share(hits, labelled),
                f1: share(2 * hits, labelled + predicted),
                iou: share(hits, labelled + predicted - hits),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_of_a_worked_example() {
        let confusion = Confusion { rows: vec![vec![20, 5], vec![10, 15]] };
        assert_eq!((confusion.accuracy(), confusion.kappa()), (Some(0.7), Some(0.4)));
        assert_eq!(confusion.mean_iou(), Some((20.0 / 35.0 + 0.5) / 2.0));
        let second = confusion.scores().nth(1).unwrap();
        assert_eq!((second.precision, second.recall, second.f1), (Some(0.75), Some(0.6), Some(2.0 / 3.0)));
    }

    #[test]
    fn degenerate_tables_give_a_figure_or_none() {
        let empty = Confusion::new(2);
        assert_eq!((empty.accuracy(), empty.kappa(), empty.mean_iou()), (None, None, None));
        let one_class = Confusion::of_pairs(2, [(0, 0); 3]);
        assert_eq!((one_class.accuracy(), one_class.kappa(), one_class.mean_iou()), (Some(1.0), None, Some(1.0)));
        let missed = Confusion::of_pairs(2, [(0, 0), (1, 0)]).scores().nth(1).unwrap();
        assert_eq!((missed.precision, missed.recall, missed.f1), (None, Some(0.0), Some(0.0)));
    }
}
