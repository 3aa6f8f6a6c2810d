//! A constraint-motion classifier as tables. Each class has several rules, which Sullins calls processors, and each rule
//! limits some features to ranges.

use std::ops::RangeInclusive;

use super::html::{class_label, each, section, table, text};
use super::plain::number;
use crate::class::Class;
use crate::learn::Constraints;
use crate::learn::constraints::Constraint;

pub fn sections(constraints: &Constraints, classes: &[Class], features: &[String]) -> String {
    let body = each(classes.iter().enumerate(), |(index, class)| {
        let processors = each((1..).zip(constraints.of_class(index)), |(number, constraints)| {
            let rows = constraints.iter().map(|constraint| row(constraint, &features[constraint.feature]));
            format!(
                "<details{}><summary>Processor {number} <span class='soft'>· constrained features: {}</span></summary>{}</details>",
                if number == 1 { " open" } else { "" },
                constraints.len(),
                table("words", &["Feature", "Bits", "In words", "Values"], rows)
            )
        });
        format!("<h3>{}</h3>{processors}", class_label(class))
    });
    let note = "A processor accepts a window whose features lie in all of its ranges, and the class whose best processor \
        misses the fewest constraints wins. Each feature's training range is cut into eight steps, which give five bits: \
        1 must be set, 0 must be clear, and - is free.";
    section("Constraints", note, &body)
}

fn row(constraint: &Constraint, name: &str) -> Vec<String> {
    let bits = constraint.bits.map(|bit| bit.map_or("-", |set| if set { "1" } else { "0" })).join(" ");
    let words: Vec<String> = constraint.steps.iter().map(in_words).collect();
    let values: Vec<String> = constraint.ranges.iter().map(in_values).collect();
    vec![text(name), format!("<code>{bits}</code>"), words.join(", or "), values.join(", or ")]
}

fn in_words(steps: &RangeInclusive<usize>) -> String {
    const WORDS: [&str; 8] = [
        "very low",
        "low",
        "fairly low",
        "just below middling",
        "just above middling",
        "fairly high",
        "high",
        "very high",
    ];
    match (*steps.start(), *steps.end()) {
        (from, to) if from == to => "exactly one value".into(),
        (from, to) if from + 1 == to => WORDS[from].into(),
        (0, to) => format!("{} or lower", WORDS[to - 1]),
        (from, 8) => format!("{} or higher", WORDS[from]),
        (from, to) => format!("{} to {}", WORDS[from], WORDS[to - 1]),
    }
}

fn in_values(range: &RangeInclusive<f32>) -> String {
    match (*range.start(), *range.end()) {
        (f32::NEG_INFINITY, to) => format!("up to {}", number(to)),
        (from, f32::INFINITY) => format!("from {}", number(from)),
        (from, to) if from == to => number(from),
        (from, to) => format!("{} to {}", number(from), number(to)),
    }
}
