//! A comparison of feature sets and classifiers.

use super::chart::{Axis, series_colour};
use super::confusion::{MATRIX_NOTE, matrix};
use super::html::{colour, each, number, page, percent, section, shortened, svg, table, text};
use super::summary::aligned;
use crate::class::Class;
use crate::evaluate::{Comparison, Trial};

const ANOVA_HEAD: [&str; 5] = ["Source", "df", "Sum of squares", "F", "p"];

/// A page with the mean accuracies, each fold's, the analysis of variance and the confusion matrices.
pub fn comparison_page(title: &str, classes: &[Class], comparison: &Comparison) -> String {
    let mut facts =
        vec![("Windows".into(), comparison.examples.to_string()), ("Folds".into(), folds(comparison).into())];
    let best = comparison.results.iter().rev().max_by(|a, b| a.accuracy.total_cmp(&b.accuracy));
    facts.extend(best.map(|best| ("Most accurate".into(), format!("{}, {}", name(best), percent(best.accuracy)))));
    let means = means(comparison);
    let head: Vec<&str> = means[0].iter().map(String::as_str).collect();
    let means = table("", &head, means[1..].iter().map(|row| row.iter().map(|cell| text(cell).into()).collect()));
    let anova = table("", &ANOVA_HEAD, anova(comparison).map(|row| row.iter().map(|cell| text(cell).into()).collect()));
    let matrices = each(&comparison.results, |trial| {
        format!("<details><summary>{}</summary>{}</details>", text(&name(trial)), matrix(classes, &trial.confusion))
    });
    let anova_note = "A small p says that the source changes accuracy by more than chance would. \
        Folds share most of their training windows, so take p as a guide.";
    let body = [
        section("Mean accuracy", "Every pair was trained and tested on the same folds.", &means),
        section("Accuracy by fold", "Each dot is one fold, and the bar is their mean.", &dots(comparison)),
        section("Analysis of variance", anova_note, &anova),
        section("Confusion matrices", MATRIX_NOTE, &matrices),
    ];
    page(title, &facts, &body.concat())
}

/// The mean accuracies and the analysis of variance, as tables in plain text.
pub fn comparison_text(comparison: &Comparison) -> String {
    let anova: Vec<_> = [ANOVA_HEAD.map(String::from).to_vec()].into_iter().chain(anova(comparison)).collect();
    let (windows, folds) = (comparison.examples, folds(comparison));
    format!("Mean accuracy on {windows} windows (folds: {folds})\n{}\n{}", aligned(&means(comparison)), aligned(&anova))
}

fn name(trial: &Trial) -> String {
    format!("{} with {}", trial.set, trial.classifier)
}

fn folds(comparison: &Comparison) -> &'static str {
    if comparison.grouped { "10, of whole polygons or blocks" } else { "10, stratified" }
}

/// Sets by classifiers, below a row of headings.
fn means(comparison: &Comparison) -> Vec<Vec<String>> {
    let sets = || comparison.results.chunk_by(|a, b| a.set == b.set);
    let kinds = sets().take(1).flatten().map(|trial| trial.classifier.to_string());
    let row = |trials: &[Trial]| {
        [trials[0].set.clone()].into_iter().chain(trials.iter().map(|trial| percent(trial.accuracy))).collect()
    };
    [["Set".into()].into_iter().chain(kinds).collect()].into_iter().chain(sets().map(row)).collect()
}

fn anova(comparison: &Comparison) -> impl Iterator<Item = Vec<String>> {
    comparison.anova.rows().into_iter().map(|(source, effect)| {
        let p = effect.p.map_or("–".into(), |p| if p < 1e-4 { "< 0.0001".into() } else { format!("{p:.4}") });
        vec![
            source.into(),
            effect.df.to_string(),
            number(effect.sum_of_squares),
            effect.f.map_or("–".into(), number),
            p,
        ]
    })
}

fn dots(comparison: &Comparison) -> String {
    const ROW: usize = 28;
    let all = comparison.results.iter().flat_map(|trial| &trial.folds).map(|accuracy| 100.0 * accuracy);
    let (axis, bottom) = (Axis::holding(all, (240.0, 860.0)), comparison.results.len() * ROW);
    let mut body = each(axis.ticks(), |(x, label)| {
        format!(
            "<path class='grid' d='M{x:.1} 0V{bottom}'/>\
             <text class='soft' x='{x:.1}' y='{bottom}' dy='16' text-anchor='middle'>{label}%</text>"
        )
    });
    let sets = comparison.results.chunk_by(|a, b| a.set == b.set).enumerate();
    for (row, (set, trial)) in sets.flat_map(|(set, trials)| trials.iter().map(move |trial| (set, trial))).enumerate() {
        let (y, fill) = (row * ROW + ROW / 2, colour(series_colour(set)));
        body += &each(&trial.folds, |accuracy| {
            format!("<circle cx='{:.1}' cy='{y}' r='5' fill='{fill}' opacity='.45'/>", axis.place(100.0 * accuracy))
        });
        body += &format!(
            "<text y='{y}' dy='4'>{} with {}</text><path d='M{:.1} {y}m-1-10h2v20h-2z'/>",
            text(&shortened(&trial.set, 18)),
            trial.classifier,
            axis.place(100.0 * trial.accuracy)
        );
    }
    svg(890, bottom + 24, "Accuracy by fold", &body)
}
