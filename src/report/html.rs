//! The pieces that pages are made of. Functions take and return markup: users' text goes through [`text`] first.

use super::Fact;
use super::plain::one_line;
use crate::class::Class;

/// Escapes text, so that it is safe in an HTML element or a quoted attribute.
pub fn text(text: &str) -> String {
    html_escape::encode_quoted_attribute(&one_line(text)).into_owned()
}

/// Text cut to `most` characters, for SVG, where it cannot wrap.
pub fn shortened(full: &str, most: usize) -> String {
    if full.chars().count() <= most { full.to_owned() } else { full.chars().take(most - 1).chain(['…']).collect() }
}

/// The markup of each item, joined.
pub fn each<T>(items: impl IntoIterator<Item = T>, markup: impl FnMut(T) -> String) -> String {
    items.into_iter().map(markup).collect()
}

/// A whole page. The title and the facts are plain text.
pub fn page(title: &str, facts: &[Fact], body: &str) -> String {
    let (title, style) = (text(title), include_str!("style.css"));
    let facts = each(facts, |(label, value)| format!("<div><dt>{}</dt><dd>{}</dd></div>", text(label), text(value)));
    format!(
        "<!doctype html>\n<html lang='en'><head><meta charset='utf-8'>\
         <meta name='viewport' content='width=device-width, initial-scale=1'>\
         <meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src 'unsafe-inline'\">\
         <title>{title}</title>\n<style>\n{style}</style></head>\n\
         <body><main><h1><small>texseg</small>{title}</h1><dl>{facts}</dl>\n{body}</main></body></html>\n"
    )
}

/// A titled part of a page, with a note on how to read it.
pub fn section(heading: &str, note: &str, body: &str) -> String {
    format!("<section><h2>{heading}</h2><p>{note}</p>\n{body}</section>\n")
}

/// An inline SVG, with a description for screen readers.
pub fn svg(width: usize, height: usize, description: &str, body: &str) -> String {
    let size = format!("width='{width}' height='{height}' viewBox='0 0 {width} {height}'");
    format!("<svg {size} role='group' aria-label='{description}'>{body}</svg>\n")
}

/// A table of the given style, whose first column heads the rows.
pub fn table(style: &str, head: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let head = each(head, |cell| format!("<th>{}</th>", cell.as_ref()));
    let rows = each(rows, |row| {
        format!("<tr><th>{}</th>{}</tr>\n", row[0], each(&row[1..], |cell| format!("<td>{cell}</td>")))
    });
    format!("<table class='{style}'><thead><tr>{head}</tr></thead><tbody>\n{rows}</tbody></table>\n")
}

/// A colour as `#rrggbb`.
pub fn colour([red, green, blue]: [u8; 3]) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// A name after a patch of its colour.
pub fn swatch(rgb: [u8; 3], name: &str) -> String {
    format!("<span><span class='swatch' style='background:{}'></span><bdi>{}</bdi></span>", colour(rgb), text(name))
}

/// A class's name after a patch of its colour.
pub fn class_label(class: &Class) -> String {
    swatch(class.colour, &class.name)
}
