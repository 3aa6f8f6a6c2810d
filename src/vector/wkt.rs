//! Geometry as well-known text, the way CSV files carry it.

use super::Fault;
use super::geometry::{DEEPEST, Extras, Geometry, Kind};

const DAMAGED: &str = "its well-known text is damaged";

pub(super) fn read(text: &str) -> Result<Geometry, Fault> {
    let mut parser = Parser(text);
    let geometry = parser.tagged(0)?;
    if parser.0.trim().is_empty() { Ok(geometry) } else { Err(DAMAGED.into()) }
}

/// The text that is left.
struct Parser<'a>(&'a str);

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_start();
        let split = self.0.split_at_checked(token.len()).filter(|(start, _)| start.eq_ignore_ascii_case(token));
        split.map(|(_, rest)| self.0 = rest).is_some()
    }

    /// Items in brackets, with commas between them.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T, Fault>) -> Result<Vec<T>, Fault> {
        let mut items = Vec::new();
        if self.eat("EMPTY") {
            return Ok(items);
        }
        while self.eat(if items.is_empty() { "(" } else { "," }) {
            items.push(item(self)?);
        }
        if !items.is_empty() && self.eat(")") { Ok(items) } else { Err(DAMAGED.into()) }
    }

    fn tagged(&mut self, depth: usize) -> Result<Geometry, Fault> {
        let Some(kind) = Kind::ALL.into_iter().find(|kind| self.eat(&kind.name())) else {
            return Err(format!("\"{:.20}\" is not a point, line or polygon in well-known text", self.0).into());
        };
        let (z, m) = (self.eat("Z"), self.eat("M"));
        // Older writers add a height without saying so.
        let numbers = self.0.split([',', ')']).next().and_then(|start| start.rsplit('(').next());
        let numbers = numbers.unwrap_or_default().split_whitespace().count();
        self.body(kind, if z || m { Extras { z, m } } else { Extras { z: numbers > 2, m: numbers > 3 } }, depth)
    }

    fn body(&mut self, kind: Kind, extras: Extras, depth: usize) -> Result<Geometry, Fault> {
        let path = |parser: &mut Self| Ok(parser.list(|parser| parser.vertex(extras))?.concat());
        let paths = match kind {
            _ if depth > DEEPEST => return Err("its geometry is nested too deeply".into()),
            // The points of a multipoint may go without their brackets.
            Kind::Point if !self.0.trim_start().starts_with(['(', 'E', 'e']) => vec![self.vertex(extras)?],
            Kind::Point => vec![path(self).map(|path| path.into_iter().take(extras.stride()).collect())?],
            Kind::LineString => vec![path(self)?],
            Kind::Polygon => self.list(path)?,
            _ => {
                let member = |parser: &mut Self| match kind.member() {
                    Some(member) => parser.body(member, extras, depth + 1),
                    None => parser.tagged(depth + 1),
                };
                return Geometry::group(kind, self.list(member)?);
            }
        };
        Geometry::simple(kind, extras, paths)
    }

    fn vertex(&mut self, extras: Extras) -> Result<Vec<f64>, Fault> {
        let (numbers, rest) = self.0.split_at(self.0.find([',', ')']).ok_or(DAMAGED)?);
        self.0 = rest;
        let vertex: Option<Vec<f64>> = numbers.split_whitespace().map(|number| number.parse().ok()).collect();
        Ok(vertex.filter(|vertex| vertex.len() == extras.stride()).ok_or(DAMAGED)?)
    }
}

pub(super) fn write(geometry: &Geometry) -> String {
    let extras = ["", " Z", " M", " ZM"][usize::from(geometry.extras.z) + 2 * usize::from(geometry.extras.m)];
    format!("{}{extras} {}", geometry.kind.name().to_uppercase(), body(geometry))
}

fn body(geometry: &Geometry) -> String {
    let list =
        |items: Vec<String>| if items.is_empty() { "EMPTY".to_owned() } else { format!("({})", items.join(",")) };
    let vertex = |vertex: &[f64]| vertex.iter().map(f64::to_string).collect::<Vec<_>>().join(" ");
    let vertices = |path: &Vec<f64>| path.chunks_exact(geometry.extras.stride()).map(vertex).collect::<Vec<_>>();
    list(match geometry.kind {
        Kind::Point | Kind::LineString => geometry.paths.iter().flat_map(vertices).collect(),
        Kind::Polygon => geometry.paths.iter().map(vertices).map(list).collect(),
        Kind::GeometryCollection => geometry.members.iter().map(write).collect(),
        _ => geometry.members.iter().map(body).collect(),
    })
}
