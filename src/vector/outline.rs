//! A scanline rasterizer that gives the same pixels as GDAL. A polygon gets the pixels whose centres it holds, a line
//! those of Bresenham's algorithm, and a point the pixel that it lies in.

use std::ops::Range;

use ndarray::{Array2, s};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use super::geometry::{Geometry, Shape, envelope, is_clockwise};
use crate::Rect;
use crate::geo::{Point, ToPixels};

/// Edges are grouped in chains this long, each with a bounding box, so that a tile can skip most of a long outline.
const CHAIN: usize = 64;
/// The rows that are rasterized at a time when an outline's pixels are counted.
const BAND: usize = 256;
/// A feature with a vertex further than this from the image, in pixels, is left out, so that no index overflows.
const FARTHEST: f64 = 1e15;

/// A run of pixels in one row, from column `start` up to but not including `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Span {
    pub row: isize,
    pub start: isize,
    pub end: isize,
}

impl Span {
    pub fn len(&self) -> u64 {
        self.start.abs_diff(self.end) as u64
    }

    /// Its pixels in an array that holds `rect`.
    pub fn cells<'a, T>(&self, array: &'a mut Array2<T>, rect: Rect) -> ndarray::ArrayViewMut1<'a, T> {
        array.slice_mut(s![self.row - rect.top, self.start - rect.left..self.end - rect.left])
    }
}

/// Consecutive edges of one path.
#[derive(Clone, Debug)]
struct Chain {
    /// Which point, line or polygon of the feature it belongs to.
    part: usize,
    shape: Shape,
    vertices: Range<usize>,
    envelope: [Point; 2],
}

/// A feature's geometry in an image's pixel coordinates, ready to rasterize.
#[derive(Clone, Debug)]
pub struct Outline {
    /// Columns and rows.
    vertices: Vec<Point>,
    chains: Vec<Chain>,
    bounds: Rect,
    pixels: u64,
}

impl Outline {
    /// `None` if the geometry lies off the `image`, or where the projections do not reach.
    pub(crate) fn new(geometry: &Geometry, to_pixels: &ToPixels, image: Rect) -> Option<Self> {
        let mut outline = Self { vertices: Vec::new(), chains: Vec::new(), bounds: Rect::default(), pixels: 0 };
        for (part, (shape, paths)) in geometry.parts().into_iter().enumerate() {
            for path in paths {
                let near = |point| to_pixels.apply(point).filter(|[x, y]| x.abs().max(y.abs()) < FARTHEST);
                let mut pixels: Vec<Point> = path.iter().map(|&vertex| near(vertex.into())).collect::<Option<_>>()?;
                // GDAL walks rings clockwise and lines from their end, which decides a pixel whose centre is on an edge.
                if shape != Shape::Polygon || !is_clockwise(path.to_vec().into()) {
                    pixels.reverse();
                }
                outline.add_path(part, shape, pixels);
            }
        }
        let [[left, top], [right, bottom]] =
            envelope(outline.vertices.iter().copied())?.map(|corner| corner.map(floor));
        outline.bounds = Rect::new(top, left, top.abs_diff(bottom) + 1, left.abs_diff(right) + 1).intersect(&image)?;
        outline.measure();
        Some(outline)
    }

    fn add_path(&mut self, part: usize, shape: Shape, mut path: Vec<Point>) {
        if path.len() == 1 || (shape == Shape::Polygon && path.first() != path.last()) {
            path.push(path[0]);
        }
        let (start, end) = (self.vertices.len(), self.vertices.len() + path.len());
        self.vertices.extend(path);
        for first in (start..end - 1).step_by(CHAIN) {
            let vertices = first..end.min(first + CHAIN + 1);
            let envelope = envelope(self.vertices[vertices.clone()].iter().copied()).unwrap_or_default();
            self.chains.push(Chain { part, shape, vertices, envelope });
        }
    }

    /// Counts its pixels, and shrinks its bounds to them.
    fn measure(&mut self) {
        let (mut pixels, mut covered) = (0, None::<Rect>);
        for span in self.bounds.tiles(BAND, self.bounds.width).flat_map(|band| self.spans(band)) {
            let row = Rect::new(span.row, span.start, 1, span.start.abs_diff(span.end));
            pixels += row.width as u64;
            covered = Some(covered.map_or(row, |covered| covered.union(&row)));
        }
        (self.pixels, self.bounds) = (pixels, covered.unwrap_or(self.bounds));
    }

    /// The least rectangle that holds its pixels. It lies within the image.
    pub fn bounds(&self) -> Rect {
        self.bounds
    }

    /// How many pixels of the image it covers: none, if it is a polygon too small to hold a pixel's centre.
    pub fn pixels(&self) -> u64 {
        self.pixels
    }

    /// Whether all its vertices lie within `rect`.
    pub fn is_within(&self, rect: Rect) -> bool {
        let holds = |[x, y]: Point| {
            (rect.left as f64..=rect.right() as f64).contains(&x)
                && (rect.top as f64..=rect.bottom() as f64).contains(&y)
        };
        self.chains.iter().flat_map(|chain| chain.envelope).all(holds)
    }

    /// 1 for the pixels of `rect` that it covers, and 0 for the rest.
    pub fn mask(&self, rect: Rect) -> Array2<u8> {
        let mut mask = Array2::zeros((rect.height, rect.width));
        self.spans(rect).iter().for_each(|span| span.cells(&mut mask, rect).fill(1));
        mask
    }

    /// Its pixels in `rect`, each once, in reading order.
    pub(crate) fn spans(&self, rect: Rect) -> Vec<Span> {
        let Some(rect) = rect.intersect(&self.bounds) else { return Vec::new() };
        let mut scan = Scan { rect, spans: Vec::new(), crossings: Vec::new() };
        for chain in &self.chains {
            let [[left, top], [right, bottom]] = chain.envelope;
            if bottom < rect.top as f64 || top > rect.bottom() as f64 {
                continue;
            }
            let path = &self.vertices[chain.vertices.clone()];
            let beside = right < rect.left as f64 || left > rect.right() as f64;
            match chain.shape {
                // By the even-odd rule, a chain that lies wholly left or right of `rect` acts like one edge between its ends.
                Shape::Polygon if beside => scan.edge(chain.part, path[0], path[path.len() - 1]),
                Shape::Polygon => path.windows(2).for_each(|ends| scan.edge(chain.part, ends[0], ends[1])),
                _ if beside => {}
                _ => path.windows(2).for_each(|ends| scan.segment(ends[0].map(floor), ends[1].map(floor))),
            }
        }
        scan.finish()
    }
}

fn floor(value: f64) -> isize {
    value.floor() as isize
}

/// Gathers the pixels of one outline in one rectangle.
struct Scan {
    rect: Rect,
    spans: Vec<Span>,
    /// The part, the row and the first column past each place where an edge crosses the middle of a row.
    crossings: Vec<(usize, isize, isize)>,
}

impl Scan {
    fn add(&mut self, row: isize, start: isize, end: isize) {
        let (start, end) = (start.max(self.rect.left), end.min(self.rect.right()));
        if start < end && (self.rect.top..self.rect.bottom()).contains(&row) {
            self.spans.push(Span { row, start, end });
        }
    }

    fn edge(&mut self, part: usize, from: Point, to: Point) {
        // As in GDAL, a horizontal bottom edge that runs exactly through pixel centres includes those pixels.
        if from[1] == to[1] && from[1] - from[1].floor() == 0.5 {
            return self.add(floor(from[1]), floor(to[0] + 0.5), floor(from[0] + 0.5));
        }
        let ([x1, y1], [x2, y2]) = if from[1] < to[1] { (from, to) } else { (to, from) };
        let first_below = |y: f64| floor(y) + isize::from(y - y.floor() > 0.5);
        for row in first_below(y1).max(self.rect.top)..first_below(y2).min(self.rect.bottom()) {
            let x = (row as f64 + 0.5 - y1) * (x2 - x1) / (y2 - y1) + x1;
            self.crossings.push((part, row, floor(x + 0.5)));
        }
    }

    /// Bresenham's line algorithm, in closed form so that only the pixels inside the rectangle are computed.
    fn segment(&mut self, from: [isize; 2], to: [isize; 2]) {
        let lengths = [0, 1].map(|axis| from[axis].abs_diff(to[axis]) as i128);
        let (long, short) = if lengths[0] >= lengths[1] { (0, 1) } else { (1, 0) };
        let inside = [self.rect.left..self.rect.right(), self.rect.top..self.rect.bottom()];
        for along in
            from[long].min(to[long]).max(inside[long].start)..(from[long].max(to[long]) + 1).min(inside[long].end)
        {
            let steps = along.abs_diff(from[long]) as i128;
            let aside = (2 * lengths[short] * steps + lengths[long] - 1).checked_div(2 * lengths[long]).unwrap_or(0);
            let mut pixel = [along; 2];
            pixel[short] = from[short] + aside as isize * (to[short] - from[short]).signum();
            self.add(pixel[1], pixel[0], pixel[0] + 1);
        }
    }

    fn finish(mut self) -> Vec<Span> {
        let mut crossings = std::mem::take(&mut self.crossings);
        crossings.sort_unstable();
        for [(_, row, start), (.., end)] in crossings.as_chunks().0 {
            self.add(*row, *start, *end);
        }
        self.spans.sort_unstable();
        self.spans.dedup_by(|next, kept| {
            let joins = next.row == kept.row && next.start <= kept.end;
            kept.end = if joins { kept.end.max(next.end) } else { kept.end };
            joins
        });
        self.spans
    }
}

/// An R-tree of outlines, to find those near a rectangle.
#[derive(Debug)]
pub(crate) struct OutlineIndex(RTree<GeomWithData<Rectangle<Point>, usize>>);

fn corners(rect: Rect) -> AABB<Point> {
    AABB::from_corners([rect.left as f64, rect.top as f64], [(rect.right() - 1) as f64, (rect.bottom() - 1) as f64])
}

impl OutlineIndex {
    pub fn new(outlines: &[Outline]) -> Self {
        let entry = |(index, outline): (usize, &Outline)| GeomWithData::new(corners(outline.bounds).into(), index);
        Self(RTree::bulk_load(outlines.iter().enumerate().map(entry).collect()))
    }

    /// The indices of the outlines whose bounds meet `rect`, in no set order.
    pub fn near(&self, rect: Rect) -> impl Iterator<Item = usize> + '_ {
        self.0.locate_in_envelope_intersecting(corners(rect)).map(|entry| entry.data)
    }
}
