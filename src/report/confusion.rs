//! The confusion matrix, and each class's figures.

use super::Fact;
use super::html::{class_label, each, page, section, table};
use super::plain::{DASH, aligned, one_line, percent};
use crate::class::Class;
use crate::confusion::Confusion;

const SCORES_HEAD: [&str; 7] = ["Class", "Labelled", "Predicted", "Precision", "Recall", "F1", "IoU"];

/// A page that scores a class map. `classes` names the rows of `confusion`, and `facts` follow its own figures.
pub fn evaluation_page(title: &str, classes: &[Class], confusion: &Confusion, facts: &[Fact]) -> String {
    page(title, &[&figures(confusion), facts].concat(), &sections(classes, confusion))
}

/// The same in plain text: a line of figures, the facts, each class's figures, and the matrix if a terminal holds it.
pub fn evaluation_text(classes: &[Class], confusion: &Confusion, facts: &[Fact]) -> String {
    const WIDEST_MATRIX: usize = 20;
    let [accuracy, kappa, mean_iou] = figures(confusion).map(|(_, value)| value);
    let mut text = format!("Accuracy {accuracy}, kappa {kappa}, mean IoU {mean_iou}\n");
    text += &each(facts, |(label, value)| format!("{label}: {}\n", one_line(value)));
    text += &format!("\n{}", aligned(&SCORES_HEAD, scores(classes, confusion, code_and_name)));
    if classes.len() <= WIDEST_MATRIX {
        let codes = classes.iter().map(|class| class.code.to_string());
        let head: Vec<String> = ["Labelled \\ predicted".into()].into_iter().chain(codes).collect();
        let rows = classes
            .iter()
            .zip(confusion.rows())
            .map(|(class, row)| [code_and_name(class)].into_iter().chain(row.iter().map(u64::to_string)).collect());
        text += &format!("\n{}", aligned(&head, rows));
    }
    text
}

pub(super) fn code_and_name(Class { code, name, .. }: &Class) -> String {
    if *name == code.to_string() { name.clone() } else { format!("{code} {name}") }
}

fn scores(classes: &[Class], confusion: &Confusion, label: fn(&Class) -> String) -> impl Iterator<Item = Vec<String>> {
    classes.iter().zip(confusion.scores()).map(move |(class, score)| {
        let mut row = vec![label(class), score.labelled.to_string(), score.predicted.to_string()];
        row.extend([score.precision, score.recall, score.f1, score.iou].map(percent));
        row
    })
}

/// The figures of all classes together.
pub(super) fn figures(confusion: &Confusion) -> [Fact; 3] {
    let kappa = confusion.kappa().map_or(DASH.into(), |kappa| format!("{kappa:.3}"));
    [("Accuracy", percent(confusion.accuracy())), ("Kappa", kappa), ("Mean IoU", percent(confusion.mean_iou()))]
        .map(|(label, value)| (label.into(), value))
}

pub(super) fn sections(classes: &[Class], confusion: &Confusion) -> String {
    let scores = table("", &SCORES_HEAD, scores(classes, confusion, class_label));
    let note = "Precision is the user's accuracy, and recall the producer's. A dash is a figure that the counts do not define.";
    section("Confusion matrix", MATRIX_NOTE, &matrix(classes, confusion)) + &section("Accuracy by class", note, &scores)
}

pub(super) const MATRIX_NOTE: &str = "Each row is a class as labelled, and each column a class as predicted. \
    The deeper the colour, the larger the share of the row: blue is right, orange wrong.";

pub(super) fn matrix(classes: &[Class], confusion: &Confusion) -> String {
    /// Longer names are turned upright, to keep columns narrow.
    const SHORT: usize = 4;
    let style = if classes.iter().all(|class| class.name.chars().count() <= SHORT) { "" } else { "upright" };
    let head = each(classes, |class| format!("<th><div class='{style}'>{}</div></th>", class_label(class)));
    let rows = each(classes.iter().zip(confusion.rows()).enumerate(), |(truth, (class, row))| {
        let total: u64 = row.iter().sum();
        let cells = each(row.iter().enumerate(), |(given, &count)| {
            if count == 0 {
                return "<td class='soft'>·</td>".into();
            }
            let (hue, share) = (if given == truth { "31 111 178" } else { "217 98 43" }, count as f64 / total as f64);
            let depth = 0.55 * share.sqrt();
            format!("<td style='background:rgb({hue}/{depth:.2})' title='{} of the row'>{count}</td>", percent(share))
        });
        format!("<tr><th>{}</th>{cells}</tr>\n", class_label(class))
    });
    format!(
        "<table class='matrix'><thead><tr><th>Labelled ↓ predicted →</th>{head}</tr></thead><tbody>\n{rows}</tbody></table>"
    )
}
