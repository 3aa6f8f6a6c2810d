//! Writes styles that QGIS 3 loads.

use html_escape::encode_double_quoted_attribute;

use super::{Category, Style, Symbol};
use crate::class::{Class, colour_name, xml_safe};

/// Marks a style as texseg's own. QGIS drops the comment when a user saves a style over it.
pub(super) const MARK: &str = "<!-- texseg wrote this style, and may replace it. Remove this line to keep it. -->";

/// A whole QML document around its renderers. Only the symbology is stated, so QGIS leaves all else at its default.
pub(super) fn document(renderers: &str) -> String {
    format!("{MARK}\n<qgis version=\"3.22.0\" styleCategories=\"Symbology\">\n{renderers}</qgis>\n")
}

fn attribute(text: &str) -> String {
    encode_double_quoted_attribute(&xml_safe(text)).into_owned()
}

/// The paletted renderer of a class map, with one entry for each class.
pub(super) fn palette(classes: &[Class]) -> String {
    let entry = |Class { code, name, colour }: &Class| {
        let (colour, label) = (colour_name(*colour), attribute(name));
        format!("  <paletteEntry value=\"{code}\" color=\"{colour}\" alpha=\"255\" label=\"{label}\"/>\n")
    };
    let entries: String = classes.iter().map(entry).collect();
    format!(
        "<pipe><rasterrenderer type=\"paletted\" band=\"1\" opacity=\"1\" alphaBand=\"-1\"><colorPalette>\n\
         {entries}</colorPalette></rasterrenderer></pipe>\n"
    )
}

impl Style {
    /// The style as a QML document.
    pub fn to_qml(&self, symbol: Symbol) -> String {
        document(&self.renderer(symbol))
    }

    pub(super) fn renderer(&self, symbol: Symbol) -> String {
        let (mut categories, mut symbols) = (String::new(), String::new());
        for (index, Category { value, label, colour }) in self.categories.iter().enumerate() {
            let (value, label) = (attribute(value), attribute(label));
            categories +=
                &format!("  <category value=\"{value}\" label=\"{label}\" symbol=\"{index}\" render=\"true\"/>\n");
            symbols += &symbol.element(index, *colour);
        }
        format!(
            "<renderer-v2 type=\"categorizedSymbol\" attr=\"{}\"><categories>\n\
             {categories}</categories><symbols>\n{symbols}</symbols></renderer-v2>\n",
            attribute(&self.field)
        )
    }
}

impl Symbol {
    fn element(self, index: usize, colour: [u8; 3]) -> String {
        let rgba = |[red, green, blue]: [u8; 3]| format!("{red},{green},{blue},255");
        // A hairline in a darker shade, since black outlines would hide a map of many small polygons.
        let (body, edge) = (rgba(colour), rgba(colour.map(|level| level - level / 4)));
        let outlined = [("color", &*body), ("outline_color", &edge), ("outline_width", "0")];
        let (kind, class, properties): (_, _, &[_]) = match self {
            Self::Fill => ("fill", "SimpleFill", &outlined),
            Self::Marker => ("marker", "SimpleMarker", &outlined),
            Self::Line => ("line", "SimpleLine", &[("line_color", &*body), ("line_width", "0.5")]),
        };
        let option =
            |(name, value): &(&str, &str)| format!("<Option type=\"QString\" name=\"{name}\" value=\"{value}\"/>");
        let options: String = properties.iter().map(option).collect();
        format!(
            "  <symbol name=\"{index}\" type=\"{kind}\" alpha=\"1\"><layer class=\"{class}\" enabled=\"1\">\
             <Option type=\"Map\">{options}</Option></layer></symbol>\n"
        )
    }
}
