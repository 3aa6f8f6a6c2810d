//! Reads the categories of a style that QGIS saved.

use std::collections::HashMap;

use roxmltree::{Document, Node, ParsingOptions};

use super::{Category, Style};

fn children<'a, 'x>(node: Node<'a, 'x>, name: &str) -> impl DoubleEndedIterator<Item = Node<'a, 'x>> {
    node.children().filter(move |child| child.has_tag_name(name))
}

impl Style {
    /// `None` if the text is not a categorized style. The category for all other values is left out.
    pub fn from_qml(qml: &str) -> Option<Self> {
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document = Document::parse_with_options(qml, options).ok()?;
        // Renderers such as the point cluster wrap the categorized one.
        let is_categorized =
            |node: &Node| node.has_tag_name("renderer-v2") && node.attribute("type") == Some("categorizedSymbol");
        let renderer = document.descendants().find(is_categorized)?;
        let colours: HashMap<_, _> = children(children(renderer, "symbols").next()?, "symbol")
            .filter_map(|symbol| Some((symbol.attribute("name")?, symbol_colour(symbol)?)))
            .collect();
        let mut categories = Vec::new();
        for category in children(children(renderer, "categories").next()?, "category") {
            let Some(&colour) = category.attribute("symbol").and_then(|name| colours.get(name)) else { continue };
            let label = category.attribute("label").unwrap_or_default();
            // Merged categories list their values as children.
            let nodes =
                children(category, "val").chain([category]).filter(|node| node.attribute("type") != Some("NULL"));
            let values = nodes.filter_map(|node| node.attribute("value")).filter(|value| !value.is_empty());
            categories.extend(values.map(|value| Category { value: value.into(), label: label.into(), colour }));
        }
        let field = renderer.attribute("attr")?;
        let quoted = field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        Some(Self { field: quoted.map_or(field.into(), |name| name.replace("\"\"", "\"")), categories })
    }
}

/// The colour of a symbol's lowest fill, or of its outline where it is hollow, as training polygons often are.
fn symbol_colour(symbol: Node) -> Option<[u8; 3]> {
    let layers = || children(symbol, "layer").filter(|layer| layer.attribute("enabled") != Some("0"));
    let mut filled = layers().filter(|&layer| property(layer, "style") != Some("no"));
    let fill = filled.find_map(|layer| visible_colour(property(layer, "color")?));
    let line = |layer| ["line_color", "outline_color"].iter().find_map(|name| visible_colour(property(layer, name)?));
    fill.or_else(|| layers().find_map(line))
}

/// QGIS saved a symbol layer's properties as `prop` elements before version 3.18, and as `Option` elements since.
fn property<'a>(layer: Node<'a, '_>, name: &str) -> Option<&'a str> {
    let mut options = children(layer, "Option").flat_map(|map| children(map, "Option"));
    let old = || children(layer, "prop").find(|prop| prop.attribute("k") == Some(name))?.attribute("v");
    options
        .find(|option| option.attribute("name") == Some(name))
        .and_then(|option| option.attribute("value"))
        .or_else(old)
}

/// A colour is saved as `red,green,blue,alpha`. Newer versions add the same colour in floats after it.
fn visible_colour(text: &str) -> Option<[u8; 3]> {
    match Vec::from_iter(text.split(',').map_while(|level| level.trim().parse::<u8>().ok()))[..] {
        [red, green, blue] | [red, green, blue, 1..=255, ..] => Some([red, green, blue]),
        _ => None,
    }
}
