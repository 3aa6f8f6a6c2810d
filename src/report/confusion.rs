//! The confusion matrix, and each class's figures.

use super::Fact;
use super::html::{class_label, each, page, percent, section, table};
use crate::class::Class;
use crate::evaluate::Confusion;

/// A page that scores a class map. `classes` names the rows of `confusion`, and `facts` follow its own figures.
pub fn evaluation_page(title: &str, classes: &[Class], confusion: &Confusion, facts: &[Fact]) -> String {
    page(title, &[&figures(confusion), facts].concat(), &sections(classes, confusion))
}

/// The figures of all classes together.
pub(super) fn figures(confusion: &Confusion) -> [Fact; 3] {
    let kappa = confusion.kappa().map_or("–".into(), |kappa| format!("{kappa:.3}"));
    [("Accuracy", percent(confusion.accuracy())), ("Kappa", kappa), ("Mean IoU", percent(confusion.mean_iou()))]
        .map(|(label, value)| (label.into(), value))
}

pub(super) fn sections(classes: &[Class], confusion: &Confusion) -> String {
    let rows = classes.iter().zip(confusion.scores()).map(|(class, score)| {
        let mut row = vec![class_label(class), score.labelled.to_string(), score.predicted.to_string()];
        row.extend([score.precision, score.recall, score.f1, score.iou].map(percent));
        row
    });
    let scores = table("", &["Class", "Labelled", "Predicted", "Precision", "Recall", "F1", "IoU"], rows);
    let note = "Precision is the user's accuracy, and recall the producer's. A dash is a figure that the counts do not define.";
    section("Confusion matrix", MATRIX_NOTE, &matrix(classes, confusion)) + &section("Accuracy by class", note, &scores)
}

pub(super) const MATRIX_NOTE: &str = "Each row is a true class, and each column the class given. \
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
        "<table class='matrix'><thead><tr><th>True ↓ given →</th>{head}</tr></thead><tbody>\n{rows}</tbody></table>"
    )
}
