//! The two-way analysis of variance of a comparison, with folds as blocks.

use ndarray::{ArrayView3, Axis};
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, FisherSnedecor};

/// How much of the variance in accuracy each factor explains.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Anova {
    /// The choice of feature set.
    pub set: Effect,
    /// The choice of classifier.
    pub classifier: Effect,
    /// Sets suiting some classifiers better than others.
    pub interaction: Effect,
    /// Some folds being harder than others.
    pub folds: Effect,
    /// What none of these explains.
    pub residual: Effect,
}

/// One row of the analysis.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Effect {
    /// The degrees of freedom.
    pub df: usize,
    /// The sum of squares.
    pub sum_of_squares: f64,
    /// The F statistic: its mean square over the residual's. `None` if either has no degrees of freedom, or the
    /// residual is 0.
    pub f: Option<f64>,
    /// The p-value: the probability of an F this large if the factor had no effect.
    pub p: Option<f64>,
}

impl Anova {
    /// Analyses accuracies given as sets by classifiers by folds, with at least one of each.
    pub fn of(accuracies: ArrayView3<f64>) -> Self {
        let (sets, classifiers, folds) = accuracies.dim();
        let mean = accuracies.sum() / accuracies.len() as f64;
        let along = |axis: usize| -> Vec<f64> {
            accuracies.axis_iter(Axis(axis)).map(|level| level.sum() / level.len() as f64 - mean).collect()
        };
        let (of_set, of_classifier, of_fold) = (along(0), along(1), along(2));
        let of_cell = accuracies.sum_axis(Axis(2)) / folds as f64 - mean;
        let mut squares = [0.0; 5];
        for ((set, classifier, fold), accuracy) in accuracies.indexed_iter() {
            let (cell, fold) = (of_cell[(set, classifier)], of_fold[fold]);
            let (set, classifier) = (of_set[set], of_classifier[classifier]);
            let parts = [set, classifier, cell - set - classifier, fold, accuracy - mean - cell - fold];
            squares.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part * part);
        }
        let residual =
            Effect { df: (sets * classifiers - 1) * (folds - 1), sum_of_squares: squares[4], f: None, p: None };
        Self {
            set: Effect::tested(sets - 1, squares[0], &residual),
            classifier: Effect::tested(classifiers - 1, squares[1], &residual),
            interaction: Effect::tested((sets - 1) * (classifiers - 1), squares[2], &residual),
            folds: Effect::tested(folds - 1, squares[3], &residual),
            residual,
        }
    }

    /// The rows in their usual order, each with its name.
    pub fn rows(&self) -> [(&'static str, Effect); 5] {
        let Self { set, classifier, interaction, folds, residual } = *self;
        [
            ("set", set),
            ("classifier", classifier),
            ("interaction", interaction),
            ("folds", folds),
            ("residual", residual),
        ]
    }
}

impl Effect {
    fn tested(df: usize, sum_of_squares: f64, residual: &Self) -> Self {
        /// A smaller sum of squared accuracies is rounding error.
        const NOTHING: f64 = 1e-20;
        let (freedom, left) = (df as f64, residual.df as f64);
        let distribution = FisherSnedecor::new(freedom, left).ok().filter(|_| residual.sum_of_squares > NOTHING);
        let f = sum_of_squares / freedom / (residual.sum_of_squares / left);
        Self { df, sum_of_squares, f: distribution.map(|_| f), p: distribution.map(|distribution| distribution.sf(f)) }
    }
}
