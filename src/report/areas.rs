//! Error-adjusted areas, with their confidence intervals.

use super::Fact;
use super::confusion::{code_and_name, evaluation_text, figures, sections};
use super::html::{class_label, page, section, table};
use super::plain::{aligned, number, percent};
use crate::class::Class;
use crate::confusion::Confusion;
use crate::evaluate::Estimates;

const HEAD: [&str; 6] =
    ["Class", "Mapped ha", "Estimated ha", "95% interval", "User's accuracy", "Producer's accuracy"];
const NOTE: &str = "Counting a map's pixels gives biased areas. These estimates correct them by the errors found at the \
    check points (Olofsson et al. 2014). They hold only if the points are a random sample within each mapped class.";
const UNWEIGHTED: &str = "The figures below count check points, and are not weighted by area.";

/// The HTML report of [`evaluation_page`](super::evaluation_page), with the area estimates from a sample of check
/// points before the confusion matrix.
pub fn areas_page(title: &str, estimates: &Estimates, confusion: &Confusion, facts: &[Fact]) -> String {
    let areas = section("Areas", NOTE, &table("", &HEAD, rows(estimates, class_label)));
    let body = format!("{areas}<p>{UNWEIGHTED}</p>\n{}", sections(&classes(estimates), confusion));
    let [(_, at_points), ..] = figures(confusion);
    let accuracies = [accuracy(estimates), ("Check points that are right".into(), at_points)];
    page(title, &[&accuracies, facts].concat(), &body)
}

/// The report of [`areas_page`] in plain text.
pub fn areas_text(estimates: &Estimates, confusion: &Confusion, facts: &[Fact]) -> String {
    let (label, value) = accuracy(estimates);
    let (areas, scores) =
        (aligned(&HEAD, rows(estimates, code_and_name)), evaluation_text(&classes(estimates), confusion, facts));
    format!("{label}: {value}\n\n{areas}\n{UNWEIGHTED}\n{scores}")
}

fn classes(estimates: &Estimates) -> Vec<Class> {
    estimates.areas.iter().map(|area| area.class.clone()).collect()
}

fn accuracy(estimates: &Estimates) -> Fact {
    let (accuracy, [low, high]) =
        (percent(estimates.adjusted_accuracy), estimates.adjusted_accuracy_range.map(percent));
    ("Accuracy by area".into(), format!("{accuracy} (95% interval: {low} to {high})"))
}

fn rows(estimates: &Estimates, label: fn(&Class) -> String) -> impl Iterator<Item = Vec<String>> {
    // Whole hectares read better than powers of ten, however large the area.
    let hectares = |area: f64| if area < 100.0 { number(area) } else { format!("{area:.0}") };
    estimates.areas.iter().map(move |area| {
        let interval = format!("{} to {}", hectares(area.low), hectares(area.high));
        let mut row = vec![label(&area.class), hectares(area.mapped_hectares), hectares(area.hectares), interval];
        row.extend([area.users_accuracy, area.producers_accuracy].map(percent));
        row
    })
}
