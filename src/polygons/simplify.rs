//! Douglas-Peucker simplification that preserves topology, after Saalfeld (1999), "Topologically consistent line
//! simplification with the Douglas-Peucker algorithm".
//!
//! Borders are cut into arcs at their junctions. Each arc is simplified once, for the polygons on both of its sides, so
//! no gap opens between them. A shortcut is taken only if no other vertex lies between it and the stretch that it
//! replaces, so borders never cross. An edge that leaves the band keeps both its ends, which makes bands independent.

use std::collections::HashSet;

use super::arena::NONE;
use super::corners::{Band, Corner, DOWN, LEFT, RIGHT, UP};
use super::ring::Vertex;

/// How many pixels a shortcut stays away from other vertices, so that rounding or reprojecting cannot make it cross one.
const CLEARANCE: f64 = 0.2;
/// The most memory that simplifying takes for each corner of a band, beside the corner itself.
pub const CORNER_BYTES: usize = size_of::<Node>() + 12;

/// How far a simplified border may stray.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance {
    /// The distance, as a number of pixel widths.
    pub columns: f64,
    /// The height of a pixel divided by its width.
    pub aspect: f64,
}

/// A corner at which a border turns or meets another.
struct Node {
    vertex: Vertex,
    /// The node at the other end of each edge, if that is in the band.
    neighbours: [u32; 4],
    /// Whether arcs end here.
    is_fixed: bool,
    is_kept: bool,
    /// Its index in the arc that it is inside, once that arc has been followed.
    position: u32,
}

struct Graph {
    tolerance: Tolerance,
    top: u32,
    nodes: Vec<Node>,
    /// The index of each line's first node, and then the number of nodes.
    line_starts: Vec<usize>,
    /// The pairs of fixed nodes that a shortcut joins. A second one would leave the patch between them with no area.
    shortcuts: HashSet<[u32; 2]>,
}

/// Clears `is_kept` for the corners that the simplified borders leave out. The map is `width` by `height` pixels.
pub fn simplify(band: &mut Band, tolerance: Tolerance, [width, height]: Vertex) {
    let mut graph = Graph::new(band, tolerance, [width, height]);
    let mut arc = Vec::new();
    // The arcs that are left after the first round are closed loops with no junction.
    for takes_loops in [false, true] {
        for start in 0..graph.nodes.len() {
            let node = &mut graph.nodes[start];
            node.is_fixed |= takes_loops && node.position == NONE;
            for edge in 0..4 {
                if graph.follow(start as u32, edge, &mut arc) {
                    graph.simplify_arc(&arc);
                }
            }
        }
    }
    let corners = band.lines.iter_mut().flatten().filter(|corner| !corner.is_straight());
    corners.zip(&graph.nodes).for_each(|(corner, node)| corner.is_kept = node.is_kept || node.is_fixed);
}

impl Graph {
    fn new(band: &Band, tolerance: Tolerance, [width, height]: Vertex) -> Self {
        let turns = band.lines.iter().flatten().filter(|corner| !corner.is_straight());
        let (mut nodes, mut line_starts) = (Vec::<Node>::with_capacity(turns.count()), vec![0]);
        // For each edge that goes down from the last line, the node that it started at.
        let mut descending = Vec::new();
        for (y, corners) in band.iter() {
            let mut from_above = std::mem::take(&mut descending).into_iter();
            for corner in corners {
                let mut above = if corner.has(UP) { from_above.next().unwrap_or(NONE) } else { NONE };
                if !corner.is_straight() {
                    let (index, vertex) = (nodes.len() as u32, [corner.x, y as u32]);
                    let mut neighbours = [NONE; 4];
                    let left = if corner.has(LEFT) { index - 1 } else { NONE };
                    for (edge, other, back) in [(UP, above, DOWN), (LEFT, left, RIGHT)] {
                        neighbours[edge] = other;
                        if other != NONE {
                            nodes[other as usize].neighbours[back] = index;
                        }
                    }
                    let is_on_frame = [0, width].contains(&vertex[0]) || [0, height].contains(&vertex[1]);
                    let is_fixed = is_on_frame || is_junction(corner);
                    nodes.push(Node { vertex, neighbours, is_fixed, is_kept: false, position: NONE });
                    above = index;
                }
                descending.extend(corner.has(DOWN).then_some(above));
            }
            line_starts.push(nodes.len());
        }
        for node in &mut nodes {
            node.is_fixed |= node.neighbours.iter().filter(|&&other| other != NONE).count() < 2;
        }
        Self { tolerance, top: band.top as u32, nodes, line_starts, shortcuts: HashSet::new() }
    }

    /// Fills `arc` with the nodes from a fixed `start` along `edge` to the next fixed one. Returns whether there is
    /// such an arc that has inner nodes and has not been followed before.
    fn follow(&mut self, start: u32, edge: usize, arc: &mut Vec<u32>) -> bool {
        let mut next = self.nodes[start as usize].neighbours[edge];
        if !self.nodes[start as usize].is_fixed || next == NONE || self.nodes[next as usize].position != NONE {
            return false;
        }
        arc.clear();
        arc.push(start);
        while !self.nodes[next as usize].is_fixed {
            let (previous, node) = (arc[arc.len() - 1], &mut self.nodes[next as usize]);
            node.position = arc.len() as u32;
            arc.push(next);
            next =
                *node.neighbours.iter().find(|&&other| other != NONE && other != previous).expect("it has two edges");
        }
        arc.push(next);
        arc.len() > 2
    }

    fn simplify_arc(&mut self, arc: &[u32]) {
        let last = arc.len() - 1;
        let mut stretches = vec![(0, last)];
        while let Some((from, to)) = stretches.pop() {
            let segment = Segment::new(self.vertex(arc[from]), self.vertex(arc[to]), self.tolerance.aspect);
            let distances = (from + 1..to).map(|index| (index, segment.squared_distance(self.vertex(arc[index]))));
            let Some((farthest, squared)) = distances.max_by(|a, b| a.1.total_cmp(&b.1)) else { continue };
            // Only a whole arc, or half of a loop, can have the same two ends as another stretch.
            let may_repeat = to - from == last || arc[0] == arc[last];
            let is_taken = squared <= self.tolerance.columns.powi(2)
                && arc[from] != arc[to]
                && !self.nodes[arc[from] as usize].neighbours.contains(&arc[to])
                && self.is_clear(arc, from, to, &segment, squared.sqrt())
                && (!may_repeat || self.shortcuts.insert([arc[from].min(arc[to]), arc[from].max(arc[to])]));
            if !is_taken {
                self.nodes[arc[farthest] as usize].is_kept = true;
                stretches.extend([(farthest, to), (from, farthest)]);
            }
        }
    }

    /// Whether no other node lies near the shortcut, or between it and the stretch, which strays `reach` from it.
    fn is_clear(&self, arc: &[u32], from: usize, to: usize, shortcut: &Segment, reach: f64) -> bool {
        let stretch = &arc[from..=to];
        let (mut low, mut high) = ([u32::MAX; 2], [0; 2]);
        for [x, y] in stretch.iter().map(|&node| self.vertex(node)) {
            (low, high) = ([low[0].min(x), low[1].min(y)], [high[0].max(x), high[1].max(y)]);
        }
        let clearance = CLEARANCE * self.tolerance.aspect.min(1.0);
        let is_in_the_way = |index: usize| {
            let Node { vertex, position, .. } = self.nodes[index];
            let is_inner = (from..to).contains(&(position as usize)) && arc[position as usize] == index as u32;
            if is_inner || [arc[from], arc[to]].contains(&(index as u32)) {
                return false;
            }
            let distance = shortcut.squared_distance(vertex).sqrt();
            distance < clearance || (distance < reach + clearance && self.winding_number(stretch, vertex) != 0)
        };
        !(low[1]..=high[1]).any(|y| {
            let line = (y - self.top) as usize;
            let (start, end) = (self.line_starts[line], self.line_starts[line + 1]);
            let first = start + self.nodes[start..end].partition_point(|node| node.vertex[0] < low[0]);
            (first..end).take_while(|&index| self.nodes[index].vertex[0] <= high[0]).any(is_in_the_way)
        })
    }

    /// How often a stretch, closed by its shortcut, winds around a point. It is exact, in integers.
    fn winding_number(&self, stretch: &[u32], point: Vertex) -> i32 {
        let offset = |node: u32| [0, 1].map(|axis| i64::from(self.vertex(node)[axis]) - i64::from(point[axis]));
        let edges = stretch.iter().zip(stretch[1..].iter().chain(stretch.first()));
        let crossings = edges.map(|(&from, &to)| {
            let (a, b) = (offset(from), offset(to));
            let side = a[0] * b[1] - a[1] * b[0];
            i32::from(a[1] <= 0 && b[1] > 0 && side > 0) - i32::from(a[1] > 0 && b[1] <= 0 && side < 0)
        });
        crossings.sum()
    }

    fn vertex(&self, node: u32) -> Vertex {
        self.nodes[node as usize].vertex
    }
}

fn is_junction(corner: &Corner) -> bool {
    corner.edges.count_ones() > 2
}

/// A straight line between two vertices, measured in pixel widths.
struct Segment {
    start: Vertex,
    direction: [f64; 2],
    /// One over its squared length, or 0 if it has none.
    scale: f64,
    aspect: f64,
}

impl Segment {
    fn new(start: Vertex, end: Vertex, aspect: f64) -> Self {
        let point = Self { start, direction: [0.0; 2], scale: 0.0, aspect };
        let direction @ [x, y] = point.offset(end);
        if start == end { point } else { Self { direction, scale: 1.0 / (x * x + y * y), ..point } }
    }

    fn offset(&self, [x, y]: Vertex) -> [f64; 2] {
        [f64::from(x) - f64::from(self.start[0]), (f64::from(y) - f64::from(self.start[1])) * self.aspect]
    }

    fn squared_distance(&self, vertex: Vertex) -> f64 {
        let ([x, y], [dx, dy]) = (self.offset(vertex), self.direction);
        let along = ((x * dx + y * dy) * self.scale).clamp(0.0, 1.0);
        (x - along * dx).powi(2) + (y - along * dy).powi(2)
    }
}
