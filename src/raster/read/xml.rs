//! Helpers for GDAL's XML, in which the names of elements and attributes match in any case.

use roxmltree::{Document, Node};

use super::file::RasterFile;
use crate::Result;

pub fn parse_xml<'a>(input: &RasterFile, text: &'a str) -> Result<Document<'a>> {
    Document::parse(text).map_err(|error| input.fault(format!("damaged XML: {error}")))
}

pub fn is_named(node: Node, name: &str) -> bool {
    node.tag_name().name().eq_ignore_ascii_case(name)
}

pub fn children<'a, 'x>(node: Node<'a, 'x>, name: &str) -> impl Iterator<Item = Node<'a, 'x>> {
    node.children().filter(move |&child| is_named(child, name))
}

pub fn child<'a, 'x>(node: Node<'a, 'x>, name: &str) -> Option<Node<'a, 'x>> {
    children(node, name).next()
}

pub fn text_of<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    child(node, name)?.text().map(str::trim)
}

pub fn raw_attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    Some(node.attributes().find(|attribute| attribute.name().eq_ignore_ascii_case(name))?.value())
}

pub fn attribute<T: std::str::FromStr>(node: Node, name: &str) -> Option<T> {
    raw_attribute(node, name)?.trim().parse().ok()
}
