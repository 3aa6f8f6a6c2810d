//! Traces the outline of every patch in one sweep down the map, and hands on each polygon as soon as it ends.
//!
//! Each side of each border that crosses the sweep line is the open end of a chain of vertices. A chain has its patch
//! on its left. At each corner, chains start, grow or join, and one that joins itself is a ring. A patch's holes and
//! area ride on its open ends, so they all reach its outer ring, and patches need no labels.

use std::collections::HashMap;

use super::arena::{Arena, NONE};
use super::corners::{Corner, DOWN, LEFT, RIGHT, UP};
use super::ring::{Ring, Vertex, signed_area};
use super::sizes::PixelSizes;
use crate::Result;
use crate::class::NO_CLASS;

// Flags in the upper bits of a link's `x`, which `limits::IMAGE_SIDE` leaves free.
const DROPPED: u32 = 1 << 31;
const PINCHED: u32 = 1 << 30;

/// A 4-connected patch of one class.
pub struct Polygon {
    pub class: u8,
    /// The outer ring, and then the holes.
    pub rings: Vec<Ring>,
    pub pixels: u64,
    /// The area inside its rings, in the unit of the tracer's [`PixelSizes`].
    pub area: f64,
}

/// A vertex of a chain.
#[derive(Clone, Copy)]
struct Link {
    x: u32,
    y: u32,
    next: u32,
}

/// An open end of a chain: the head grows forwards, and the tail backwards.
#[derive(Default)]
struct End {
    link: u32,
    /// The chain's other end.
    opposite: usize,
    totals: Totals,
}

/// What has been gathered of a patch.
#[derive(Default)]
struct Totals {
    holes: Vec<Ring>,
    /// The area of those holes in pixels, as they are drawn.
    hole_pixels: f64,
    pixels: u64,
    area: f64,
}

impl Totals {
    fn add(&mut self, mut other: Self) {
        if other.holes.len() > self.holes.len() {
            std::mem::swap(&mut self.holes, &mut other.holes);
        }
        self.holes.append(&mut other.holes);
        self.hole_pixels += other.hole_pixels;
        self.pixels += other.pixels;
        self.area += other.area;
    }
}

/// The ends on the two sides of an edge, as the next corner along it meets them. A side with no class has none.
#[derive(Clone, Copy, Default)]
struct Edge {
    head: usize,
    tail: usize,
}

pub struct Tracer {
    sizes: PixelSizes,
    /// Whether rings are reversed, so that the outer ones run clockwise on a screen.
    is_mirrored: bool,
    links: Arena<Link>,
    /// The first of the links that can be used again.
    free_link: u32,
    ends: Vec<End>,
    free_ends: Vec<usize>,
    /// The edges that go down from the last line, from left to right.
    descending: Vec<Edge>,
    /// The vertices of the ring that is being closed.
    vertices: Vec<Vertex>,
    hole_bytes: usize,
}

impl Tracer {
    pub fn new(sizes: PixelSizes, is_mirrored: bool) -> Self {
        let (ends, free_ends, descending, vertices) = Default::default();
        let links = Arena::new();
        Self { sizes, is_mirrored, links, free_link: NONE, ends, free_ends, descending, vertices, hole_bytes: 0 }
    }

    /// The memory that it holds, and as much again as its chains take, which closing them needs.
    pub fn bytes(&self) -> usize {
        2 * self.links.bytes() + self.hole_bytes
    }

    /// Takes the next line, and calls `emit` with each polygon that ends on it.
    pub fn add_line(
        &mut self,
        y: usize,
        corners: &[Corner],
        emit: &mut impl FnMut(Polygon) -> Result<()>,
    ) -> Result<()> {
        self.sizes.move_to(y);
        let mut from_above = std::mem::replace(&mut self.descending, Vec::with_capacity(corners.len())).into_iter();
        // The edge that runs along the line, and the column at which the current run of the row below starts.
        let (mut along, mut run_start) = (Edge::default(), 0);
        for corner in corners {
            let mut edges = [Edge::default(); 4];
            edges[LEFT] = along;
            if corner.has(UP) {
                edges[UP] = from_above.next().expect("each edge that goes down arrives at the next line");
            }
            if corner.is_straight() {
                edges[DOWN] = edges[UP];
            } else if let Some(polygon) = self.turn(corner, y as u32, &mut edges) {
                emit(polygon)?;
            }
            along = edges[RIGHT];
            if corner.has(DOWN) {
                if corner.classes[DOWN] != NO_CLASS {
                    let totals = &mut self.ends[edges[DOWN].tail].totals;
                    totals.pixels += u64::from(corner.x - run_start);
                    totals.area += self.sizes.of(run_start as usize..corner.x as usize);
                }
                self.descending.push(edges[DOWN]);
                run_start = corner.x;
            }
        }
        Ok(())
    }

    /// Gives each patch at a corner a vertex there. The edges that go up and left bring ends, and it fills in those
    /// that go right and down.
    #[inline]
    fn turn(&mut self, corner: &Corner, y: u32, edges: &mut [Edge; 4]) -> Option<Polygon> {
        let (is_old, mut finished) = (|edge| edge == UP || edge == LEFT, None);
        // A chain arrives along one edge, and leaves along the next one clockwise.
        for arrival in (0..4).filter(|&edge| corner.has(edge) && corner.classes[edge] != NO_CLASS) {
            let later_edges = (corner.edges | corner.edges << 4) >> (arrival + 1);
            let departure = (arrival + 1 + later_edges.trailing_zeros() as usize) % 4;
            let is_pinched = corner.edges == 0b1111 && corner.classes[arrival] == corner.classes[(arrival + 2) % 4];
            let link = self.new_link(
                corner.x
                    | if !corner.is_kept {
                        DROPPED
                    } else if is_pinched {
                        PINCHED
                    } else {
                        0
                    },
                y,
            );
            let (head, tail) = (edges[arrival].head, edges[departure].tail);
            if is_old(arrival) {
                self.links[self.ends[head].link].next = link;
                self.ends[head].link = link;
            }
            if is_old(departure) {
                self.links[link].next = self.ends[tail].link;
                self.ends[tail].link = link;
            }
            match (is_old(arrival), is_old(departure)) {
                (true, false) => edges[departure].head = head,
                (false, true) => edges[arrival].tail = tail,
                (false, false) => (edges[departure].head, edges[arrival].tail) = self.start(link),
                (true, true) if self.ends[head].opposite != tail => self.join(head, tail),
                // The last corner of an outer ring is convex, and that of a hole is concave.
                (true, true) if arrival == LEFT => finished = Some(self.close_outer(head, tail, corner.classes[LEFT])),
                (true, true) => self.close_hole(head, tail),
            }
        }
        finished
    }

    #[inline]
    fn new_link(&mut self, x: u32, y: u32) -> u32 {
        let (link, index) = (Link { x, y, next: NONE }, self.free_link);
        if index == NONE {
            return self.links.push(link);
        }
        self.free_link = std::mem::replace(&mut self.links[index], link).next;
        index
    }

    /// The head and tail of a new chain of one link.
    fn start(&mut self, link: u32) -> (usize, usize) {
        let [head, tail] = [(); 2].map(|()| {
            self.free_ends.pop().unwrap_or_else(|| {
                self.ends.push(End::default());
                self.ends.len() - 1
            })
        });
        (self.ends[head].link, self.ends[head].opposite) = (link, tail);
        (self.ends[tail].link, self.ends[tail].opposite) = (link, head);
        (head, tail)
    }

    /// Frees two ends that have met, and returns what they had gathered.
    fn retire(&mut self, head: usize, tail: usize) -> Totals {
        self.free_ends.extend([head, tail]);
        let mut totals = std::mem::take(&mut self.ends[head].totals);
        totals.add(std::mem::take(&mut self.ends[tail].totals));
        totals
    }

    /// Makes one chain of two whose links are already connected.
    fn join(&mut self, head: usize, tail: usize) {
        let (far_tail, far_head) = (self.ends[head].opposite, self.ends[tail].opposite);
        (self.ends[far_tail].opposite, self.ends[far_head].opposite) = (far_head, far_tail);
        let totals = self.retire(head, tail);
        self.ends[far_head].totals.add(totals);
    }

    fn close_hole(&mut self, head: usize, tail: usize) {
        let (totals, _) = self.close(head, tail);
        // The patch goes on in the run below this corner, whose left edge was the last to go down.
        let left_edge = self.descending.last().expect("a hole has its patch below it");
        self.ends[left_edge.head].totals.add(totals);
    }

    fn close_outer(&mut self, head: usize, tail: usize, class: u8) -> Polygon {
        let (Totals { holes: mut rings, hole_pixels, pixels, area }, outer) = self.close(head, tail);
        let (outer, outer_pixels) = outer.expect("an outer chain encloses its patch");
        self.hole_bytes -= rings.iter().map(Ring::bytes).sum::<usize>();
        rings.insert(0, outer);
        // Simplifying changes the area a little.
        Polygon { class, rings, pixels, area: area * ((outer_pixels - hole_pixels) / pixels as f64) }
    }

    /// Turns a chain that has met itself into rings. It returns the patch's totals with the new holes, and the outer
    /// ring and its area if there is one.
    ///
    /// A valid ring may not touch itself, as a chain does where two pixels of its patch meet only at a corner. The loop
    /// between two visits to such a corner becomes a ring of its own.
    fn close(&mut self, head: usize, tail: usize) -> (Totals, Option<(Ring, f64)>) {
        let (first, mut totals, mut outer) = (self.ends[head].link, self.retire(head, tail), None);
        let mut add_ring = |vertices: &mut [Vertex]| {
            let pixels = signed_area(vertices);
            if self.is_mirrored {
                vertices.reverse();
            }
            let ring = Ring::new(vertices);
            if pixels > 0.0 {
                outer = Some((ring, pixels));
            } else {
                self.hole_bytes += ring.bytes();
                totals.hole_pixels -= pixels;
                totals.holes.push(ring);
            }
        };
        let (mut visited, mut index) = (HashMap::new(), first);
        loop {
            let Link { x, y, next } = self.links[index];
            let vertex = [x & !PINCHED, y];
            if x & PINCHED != 0
                && let Some(earlier) = visited.insert(vertex, self.vertices.len())
            {
                add_ring(&mut self.vertices[earlier..]);
                self.vertices.truncate(earlier);
            }
            if x & DROPPED == 0 {
                self.vertices.push(vertex);
            }
            if next == first {
                break;
            }
            index = next;
        }
        add_ring(&mut self.vertices);
        self.vertices.clear();
        self.links[index].next = std::mem::replace(&mut self.free_link, first);
        (totals, outer)
    }
}
