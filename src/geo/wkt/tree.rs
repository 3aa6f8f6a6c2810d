//! The syntax tree of well-known text.

use proj4wkt::parser::{Attribute, Processor};

/// Real definitions nest under ten deep, and the parser recurses.
const DEEPEST: usize = 32;

pub(super) const PROJECTED: &[&str] = &["PROJCS", "PROJCRS", "PROJECTEDCRS"];
pub(super) const GEOGRAPHIC: &[&str] =
    &["GEOGCS", "GEOGCRS", "GEOGRAPHICCRS", "GEODCRS", "GEODETICCRS", "BASEGEOGCRS", "BASEGEODCRS"];
const LOCAL: &[&str] = &["LOCAL_CS", "ENGCRS", "ENGINEERINGCRS"];
/// Nodes whose first child is the system itself. The rest adds heights, an epoch or a datum shift.
const WRAPPERS: &[&str] = &["COMPD_CS", "COMPOUNDCRS", "BOUNDCRS", "SOURCECRS", "COORDINATEMETADATA"];

/// A keyword and what its brackets hold.
#[derive(Debug, Default)]
pub struct Node<'a> {
    key: &'a str,
    pub(super) values: Vec<&'a str>,
    children: Vec<Node<'a>>,
}

struct TreeBuilder;

impl<'a> Processor<'a> for TreeBuilder {
    type Err = std::io::Error;
    type Output = Node<'a>;

    fn process<I>(&self, key: &'a str, _depth: usize, attributes: I) -> std::io::Result<Node<'a>>
    where
        I: Iterator<Item = Attribute<'a, Node<'a>>>,
    {
        let mut node = Node { key, ..Node::default() };
        for attribute in attributes {
            match attribute {
                Attribute::Quoted(text) | Attribute::Number(text) | Attribute::Label(text) => node.values.push(text),
                Attribute::Keyword(_, child) => node.children.push(child),
            }
        }
        Ok(node)
    }
}

impl<'a> Node<'a> {
    /// Esri writes a system of heights after the horizontal system, with no node around the two. It is passed over.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (mut depth, mut in_quotes) = (0, false);
        for (at, byte) in text.bytes().enumerate() {
            match byte {
                b'"' => in_quotes = !in_quotes,
                b'[' if !in_quotes => depth = Some(depth + 1).filter(|&depth| depth <= DEEPEST)?,
                b']' if !in_quotes && depth > 1 => depth -= 1,
                b']' if !in_quotes => {
                    let (first, rest) = text.split_at(at + 1);
                    let rest = rest.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
                    let is_all = rest.is_empty() || rest.starts_with("VERTCS") || rest.starts_with("LINUNIT");
                    return is_all.then(|| proj4wkt::parser::parse(first, &TreeBuilder).ok())?;
                }
                _ => {}
            }
        }
        None
    }

    pub(super) fn is(&self, keys: &[&str]) -> bool {
        keys.iter().any(|key| key.eq_ignore_ascii_case(self.key))
    }

    pub(super) fn children(&self, keys: &[&str]) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(|child| child.is(keys))
    }

    pub(super) fn child(&self, keys: &[&str]) -> Option<&Self> {
        self.children(keys).next()
    }

    /// The first node, this one or one inside it, with one of these keywords.
    pub(super) fn find(&self, keys: &[&str]) -> Option<&Self> {
        if self.is(keys) { Some(self) } else { self.children.iter().find_map(|child| child.find(keys)) }
    }

    /// The value at `index`, where the name is at 0.
    pub(super) fn number(&self, index: usize) -> Option<f64> {
        self.values.get(index)?.parse().ok().filter(|number: &f64| number.is_finite())
    }

    pub fn name(&self) -> &'a str {
        self.values.first().copied().unwrap_or_default()
    }

    /// The system without its heights.
    pub fn horizontal(&self) -> &Self {
        self.children.first().filter(|_| self.is(WRAPPERS)).map_or(self, Self::horizontal)
    }

    /// Whether it is a site's own grid, which is not tied to the Earth.
    pub fn is_local(&self) -> bool {
        self.is(LOCAL)
    }

    pub fn is_projected(&self) -> bool {
        self.is(PROJECTED)
    }

    /// This node's own code, from EPSG or Esri.
    pub fn code(&self) -> Option<u32> {
        let is_known = |id: &&Self| ["EPSG", "ESRI"].iter().any(|name| id.name().eq_ignore_ascii_case(name));
        self.children(&["AUTHORITY", "ID"]).find(is_known)?.values.get(1)?.parse().ok()
    }

    /// The metres or radians in this node's unit.
    pub fn unit(&self) -> Option<f64> {
        const UNIT: &[&str] = &["UNIT", "LENGTHUNIT", "ANGLEUNIT", "SCALEUNIT"];
        self.child(UNIT).or_else(|| self.child(&["AXIS"])?.child(UNIT))?.number(1).filter(|&size| size > 0.0)
    }
}
