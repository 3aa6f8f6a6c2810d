//! The page's files, which are compiled into the program.

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../page/src/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = files![
    "accuracy-panel.js",
    "api.js",
    "class-panel.js",
    "display-panel.js",
    "dom.js",
    "edits.js",
    "export-dialog.js",
    "icon.svg",
    "image-layer.js",
    "index.html",
    "keys.js",
    "main.js",
    "map-layer.js",
    "readouts.js",
    "shape-layer.js",
    "status.js",
    "style.css",
    "suggestions.js",
    "tiles.js",
    "tools.js",
    "viewport.js",
];

/// A `Link` header that has the browser fetch all modules at once, and not each only when another imports it.
pub fn preloads() -> String {
    let modules = FILES.iter().filter(|(name, _)| name.ends_with(".js"));
    Vec::from_iter(modules.map(|(name, _)| format!("<{name}>; rel=modulepreload"))).join(", ")
}

/// The media type and the text of a file.
pub fn find(name: &str) -> Option<(&'static str, &'static str)> {
    let (_, text) = FILES.iter().find(|(own, _)| *own == name)?;
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Some((media_type, text))
}
