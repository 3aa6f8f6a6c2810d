//! A layer's attribute values as text, and how they are compared.

use super::options::parse_code;
use crate::class::folded;
use crate::vector::{Layer, Value};

/// How R, pandas, databases, spreadsheets and people write a missing number.
const MISSING: &[&str] = &["NA", "N/A", "NaN", "<NA>", "NULL", "None", "-", "?", "#N/A", "#DIV/0!", "#VALUE!", "#REF!"];

/// Whether `text` is a mark for a missing value, such as `NA`.
pub(super) fn is_missing(text: &str) -> bool {
    MISSING.iter().any(|mark| mark.eq_ignore_ascii_case(text))
}

/// A value as text, or `None` if it is empty.
pub(crate) fn spelling(value: &Value) -> Option<String> {
    // Fixed-width exports pad with NUL.
    Some(value.to_string().trim_matches(|c: char| c.is_whitespace() || c == '\0').to_owned())
        .filter(|text| !text.is_empty() && !matches!(value, Value::Real(x) if x.is_nan()))
}

/// Each feature's value of a field as text. Among whole numbers, a mark for a missing number counts as empty.
pub(super) fn column(layer: &Layer, field: usize) -> Vec<Option<String>> {
    let mut column = Vec::from_iter(layer.features().iter().map(|feature| spelling(feature.value(field))));
    let mut others = column.iter().flatten().filter(|text| !is_missing(text)).peekable();
    if others.peek().is_some() && others.all(|text| parse_code(text).is_some()) {
        column.iter_mut().for_each(|cell| drop(cell.take_if(|text| is_missing(text))));
    }
    column
}

/// The form in which class values are compared, so that `07` matches `7` and `Oak` matches `oak`.
pub(crate) fn identity(spelling: &str) -> String {
    parse_code(spelling).map_or_else(|| folded(spelling), |code| code.to_string())
}
