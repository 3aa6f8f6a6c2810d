//! Figures and tables as plain text, for pages and terminals alike.

/// Stands for a figure that is undefined.
pub(super) const DASH: &str = "–";

/// Formats a fraction as a percentage, or as a dash where it is undefined.
pub fn percent(share: impl Into<Option<f64>>) -> String {
    share.into().map_or(DASH.into(), |share| format!("{:.1}%", 100.0 * share))
}

/// Formats a number to three significant digits, but never rounds away digits before the decimal point. Magnitudes
/// below 0.0001 or from a million up are in scientific notation.
pub fn number(value: impl Into<f64>) -> String {
    let value = value.into();
    match value.abs() {
        0.0 => "0".into(),
        size @ 1e-4..1e6 => format!("{value:.*}", (2.0 - size.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.2e}"),
    }
}

/// Whether a character is a control code that a terminal could act on, or reverses the direction of the text around it.
pub fn is_unprintable(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// The text with spaces for its unprintable characters, line breaks included.
pub fn one_line(text: &str) -> String {
    text.replace(is_unprintable, " ")
}

/// The text with spaces for its unprintable characters, apart from line breaks and tabs.
pub fn printable(text: &str) -> String {
    text.replace(|letter| is_unprintable(letter) && !matches!(letter, '\n' | '\t'), " ")
}

/// A longer cell juts out of its column, and does not widen it.
const WIDEST_COLUMN: usize = 200;

/// Formats a plain-text table, with the first column aligned left and the others right. Cells may hold users' text, so
/// their unprintable characters become spaces.
pub fn aligned(head: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let head = head.iter().map(|cell| cell.as_ref().to_owned()).collect();
    let rows: Vec<Vec<String>> = [head].into_iter().chain(rows).collect();
    let width = |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max();
    let widths = Vec::from_iter((0..).map_while(width).map(|width: usize| width.min(WIDEST_COLUMN)));
    let cell = |(column, cell): (usize, &String)| match (one_line(cell), widths[column]) {
        (cell, width) if column == 0 => format!("{cell:<width$}"),
        (cell, width) => format!("  {cell:>width$}"),
    };
    rows.iter().map(|row| row.iter().enumerate().map(cell).collect::<String>() + "\n").collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_vast_cell_does_not_widen_the_other_rows() {
        let table = super::aligned(&["Class", "Code"], [vec!["x".repeat(70_000), "1".into()]]);
        assert!(table.lines().next().unwrap().len() < 300 && table.ends_with("x     1\n"));
    }
}
