//! Well-known text of coordinate systems, as a tree.

use proj4wkt::parser::{Attribute, Processor};

use super::datum::Datum;

/// Real definitions nest under ten deep, and the parser recurses.
const DEEPEST: usize = 32;

const PROJECTED: &[&str] = &["PROJCS", "PROJCRS", "PROJECTEDCRS"];
const GEOGRAPHIC: &[&str] = &["GEOGCS", "GEOGCRS", "GEOGRAPHICCRS", "GEODCRS", "BASEGEOGCRS", "BASEGEODCRS"];

/// A keyword and what its brackets hold.
#[derive(Debug, Default)]
pub(super) struct Node<'a> {
    key: &'a str,
    values: Vec<&'a str>,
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
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut depths = text.bytes().scan(0usize, |depth, byte| {
            *depth = (*depth + usize::from(b"[(".contains(&byte))).saturating_sub(usize::from(b"])".contains(&byte)));
            Some(*depth)
        });
        depths.all(|depth| depth <= DEEPEST).then(|| proj4wkt::parser::parse(text.trim(), &TreeBuilder).ok())?
    }

    /// The first node, this one or one inside it, with one of these keywords.
    fn find(&self, keys: &[&str]) -> Option<&Self> {
        if keys.contains(&self.key) { Some(self) } else { self.children.iter().find_map(|child| child.find(keys)) }
    }

    fn child(&self, keys: &[&str]) -> Option<&Self> {
        self.children.iter().find(|child| keys.contains(&child.key))
    }

    fn number(&self) -> Option<f64> {
        self.values.get(1)?.parse().ok()
    }

    pub fn name(&self) -> &'a str {
        self.values.first().copied().unwrap_or_default()
    }

    /// The system without its heights.
    pub fn horizontal(&self) -> &Self {
        self.find(PROJECTED).or_else(|| self.geographic()).unwrap_or(self)
    }

    pub fn is_projected(&self) -> bool {
        self.find(PROJECTED).is_some()
    }

    /// The longitudes and latitudes that the system rests on.
    pub fn geographic(&self) -> Option<&Self> {
        self.find(GEOGRAPHIC)
    }

    /// This node's own EPSG code.
    pub fn code(&self) -> Option<u32> {
        let id = self.child(&["AUTHORITY", "ID"]).filter(|id| id.name().eq_ignore_ascii_case("EPSG"))?;
        id.values.get(1)?.parse().ok()
    }

    /// The metres or radians in this system's unit.
    pub fn unit(&self) -> Option<f64> {
        const UNIT: &[&str] = &["UNIT", "LENGTHUNIT", "ANGLEUNIT"];
        self.child(UNIT).or_else(|| self.child(&["AXIS"])?.child(UNIT))?.number().filter(|&size| size > 0.0)
    }

    /// The datum that it names or, failing that, the shift that it states.
    pub fn datum(&self) -> Datum {
        let name = self.find(&["DATUM", "ENSEMBLE"]).map(Self::name);
        Datum::find(self.geographic().and_then(Self::code), name).unwrap_or_else(|| {
            let stated = self.find(&["TOWGS84"]).into_iter().flat_map(|shift| &shift.values);
            Datum::stated(&stated.filter_map(|value| value.parse().ok()).collect::<Vec<_>>())
        })
    }
}
