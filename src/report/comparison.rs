//! A comparison of feature sets and classifiers.

use super::chart::{Axis, series_colour};
use super::confusion::{MATRIX_NOTE, matrix};
use super::html::{colour, each, page, section, shortened, svg, table, text};
use super::plain::{DASH, aligned, number, percent};
use crate::class::Class;
use crate::compare::{Comparison, Trial};

const ANOVA_HEAD: [&str; 5] = ["Source", "df", "Sum of squares", "F", "p"];

/// A page with the mean accuracies, each fold's, the analysis of variance and the confusion matrices.
pub fn comparison_page(title: &str, classes: &[Class], comparison: &Comparison) -> String {
    let mut facts =
        vec![("Windows".into(), comparison.examples.to_string()), ("Folds".into(), folds(comparison).into())];
    let best = comparison.results.iter().rev().max_by(|a, b| a.accuracy.total_cmp(&b.accuracy));
    facts.extend(best.map(|best| ("Most accurate".into(), format!("{}, {}", name(best), percent(best.accuracy)))));
    let marked_up = |row: Vec<String>| row.iter().map(|cell| text(cell)).collect();
    let means = table("", &means_head(comparison), means(comparison).map(marked_up));
    let anova = table("", &ANOVA_HEAD, anova(comparison).map(marked_up));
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
    let means = aligned(&means_head(comparison), means(comparison));
    let anova = aligned(&ANOVA_HEAD, anova(comparison));
    format!("Mean accuracy on {} windows (folds: {})\n{means}\n{anova}", comparison.examples, folds(comparison))
}

fn name(trial: &Trial) -> String {
    format!("{} with {}", trial.set, trial.classifier)
}

fn folds(comparison: &Comparison) -> &'static str {
    if comparison.grouped { "10, of whole polygons or blocks" } else { "10, stratified" }
}

fn by_set(comparison: &Comparison) -> impl Iterator<Item = &[Trial]> {
    comparison.results.chunk_by(|a, b| a.set == b.set)
}

fn means_head(comparison: &Comparison) -> Vec<String> {
    let kinds = by_set(comparison).take(1).flatten().map(|trial| trial.classifier.to_string());
    ["Set".into()].into_iter().chain(kinds).collect()
}

fn means(comparison: &Comparison) -> impl Iterator<Item = Vec<String>> {
    by_set(comparison).map(|trials| {
        [trials[0].set.clone()].into_iter().chain(trials.iter().map(|trial| percent(trial.accuracy))).collect()
    })
}

fn anova(comparison: &Comparison) -> impl Iterator<Item = Vec<String>> {
    comparison.anova.rows().into_iter().map(|(source, effect)| {
        let p = effect.p.map_or(DASH.into(), |p| if p < 1e-4 { "< 0.0001".into() } else { format!("{p:.4}") });
        vec![
            source.into(),
            effect.df.to_string(),
            number(effect.sum_of_squares),
            effect.f.map_or(DASH.into(), number),
            p,
        ]
    })
}

fn dots(comparison: &Comparison) -> String {
    const ROW: usize = 28;
    let all = comparison.results.iter().flat_map(|trial| &trial.folds).map(|accuracy| 100.0 * accuracy);
    let (axis, bottom) = (Axis::spanning(all, (240.0, 860.0)), comparison.results.len() * ROW);
    let mut body = each(axis.ticks(), |(x, label)| {
        format!(
            "<path class='grid' d='M{x:.1} 0V{bottom}'/>\
             <text class='soft' x='{x:.1}' y='{bottom}' dy='16' text-anchor='middle'>{label}%</text>"
        )
    });
    let sets = by_set(comparison).enumerate();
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
