//! Between pixels and map coordinates, by a transform or by control points.

use super::{Affine, Crs, Point, Reprojection};
use crate::{Rect, Result};

/// A raster's georeferencing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Georef {
    /// The pixel grid.
    pub transform: Option<Affine>,
    /// The system that `transform` and `control_points` are in.
    pub crs: Option<Crs>,
    /// Ground control points, each as column, row, 0, x, y, z.
    pub control_points: Vec<[f64; 6]>,
}

impl Georef {
    /// Whether a transform or control points say where the pixels lie.
    pub(crate) fn is_placed(&self) -> bool {
        self.transform.is_some() || !self.control_points.is_empty()
    }

    /// The georeferencing of a cropped or coarser grid. Its corner is at this grid's column `left` and row `top`, and
    /// each of its pixels spans `columns` by `rows` of this grid's.
    pub fn regridded(&self, [left, top]: Point, [columns, rows]: Point) -> Self {
        let moved =
            |&[column, row, zero, x, y, z]: &[f64; 6]| [(column - left) / columns, (row - top) / rows, zero, x, y, z];
        Self {
            transform: self.transform.map(|transform| transform.shifted(left, top).scaled(columns, rows)),
            crs: self.crs.clone(),
            control_points: self.control_points.iter().map(moved).collect(),
        }
    }

    /// The columns and rows of the grid `fine` in one pixel of this one, which was [regridded](Self::regridded) from it.
    /// The ratio of two rasters' sizes would be too small, since the last coarse pixel may reach past the edge.
    pub(crate) fn coarseness(&self, fine: &Self) -> Point {
        let Some((coarse, fine)) = Grid::of(self).zip(Grid::of(fine)) else { return [1.0; 2] };
        let length = |grid: &Grid, end: Point| {
            let ([x0, y0], [x1, y1]) = (grid.to_map([0.0; 2]), grid.to_map(end));
            (x1 - x0).hypot(y1 - y0)
        };
        [[1024.0, 0.0], [0.0, 1024.0]].map(|end| length(&coarse, end) / length(&fine, end))
    }
}

/// A mapping from pixels to map coordinates, or the reverse.
#[derive(Clone, Debug)]
enum Warp {
    Affine(Affine),
    Fitted(Polynomial),
}

impl Warp {
    fn apply(&self, [x, y]: Point) -> Point {
        match self {
            Self::Affine(affine) => affine.apply(x, y).into(),
            Self::Fitted(polynomial) => polynomial.apply([x, y]),
        }
    }
}

/// The mappings from a raster's pixels to its map coordinates and back.
#[derive(Clone, Debug)]
pub(crate) struct Grid {
    to_map: Warp,
    to_pixels: Warp,
}

impl Grid {
    /// `None` if the raster has no georeferencing.
    pub fn of(georef: &Georef) -> Option<Self> {
        if let Some(affine) = georef.transform {
            return Some(Self { to_map: Warp::Affine(affine), to_pixels: Warp::Affine(affine.inverse()?) });
        }
        let (pixels, places): (Vec<_>, Vec<_>) =
            georef.control_points.iter().map(|p| ([p[0], p[1]], [p[3], p[4]])).unzip();
        // As in GDAL, the fit is quadratic if there are enough control points for that, and otherwise affine.
        [6, 3].into_iter().find_map(|terms| {
            let (to_map, to_pixels) =
                (Polynomial::fit(&pixels, &places, terms)?, Polynomial::fit(&places, &pixels, terms)?);
            Some(Self { to_map: Warp::Fitted(to_map), to_pixels: Warp::Fitted(to_pixels) })
        })
    }

    /// The x and y of a column and row.
    pub fn to_map(&self, pixel: Point) -> Point {
        self.to_map.apply(pixel)
    }

    /// Places on the map whose bounding box holds every place that falls on `rect`.
    pub fn surroundings(&self, rect: Rect) -> impl Iterator<Item = Point> {
        // The edges of a fitted grid are curved, and its two polynomials are not exact inverses.
        let is_fitted = matches!(self.to_map, Warp::Fitted(_));
        let rect = rect.grown(if is_fitted { 1 + rect.height.max(rect.width) / 4 } else { 1 });
        lattice(rect).map(|pixel| self.to_map(pixel))
    }
}

/// The columns and rows of five by five places across `rect`, its corners among them.
pub(crate) fn lattice(rect: Rect) -> impl Iterator<Item = Point> {
    let along = |start: isize, length: usize, step: u32| start as f64 + length as f64 * f64::from(step) / 4.0;
    (0..25).map(move |i| [along(rect.left, rect.width, i % 5), along(rect.top, rect.height, i / 5)])
}

/// From coordinates in any system to a raster's columns and rows.
#[derive(Clone, Debug)]
pub(crate) struct ToPixels {
    reprojection: Reprojection,
    warp: Warp,
    /// If x is longitude: the longitude of the raster's centre, and a full turn in the same unit. With these, a point
    /// at -179° lands on a raster that calls the same meridian 181°.
    wrap: Option<(f64, f64)>,
}

impl ToPixels {
    /// For coordinates that become columns and rows by an affine transform alone.
    pub fn affine(affine: Affine) -> Self {
        Self { reprojection: Reprojection::IDENTITY, warp: Warp::Affine(affine), wrap: None }
    }

    /// From the system `from` to a raster that has this georeferencing and the pixels `rect`. If either states no
    /// system, they are taken to share one. `None` if the raster has no georeferencing.
    pub fn new(from: Option<&Crs>, georef: &Georef, rect: Rect) -> Result<Option<Self>> {
        let Some(grid) = Grid::of(georef) else { return Ok(None) };
        let reprojection = Reprojection::between(from, georef.crs.as_ref())?;
        Ok(Some(Self::on_grid(reprojection, &grid, georef.crs.as_ref(), rect)))
    }

    /// As [`new`](Self::new), with a reprojection to the raster's system, `crs`, that many rasters can share.
    pub fn on_grid(reprojection: Reprojection, grid: &Grid, crs: Option<&Crs>, rect: Rect) -> Self {
        let turn = crs.and_then(|crs| crs.projection().ok()?.full_turn());
        let wrap = turn.map(|turn| (grid.to_map([rect.width as f64 / 2.0, rect.height as f64 / 2.0])[0], turn));
        Self { reprojection, warp: grid.to_pixels.clone(), wrap }
    }

    /// The amounts that [`apply`](Self::apply) may add to an x: none, and a full turn either way if x is longitude.
    pub fn x_offsets(&self) -> impl Iterator<Item = f64> {
        self.wrap.into_iter().flat_map(|(_, turn)| [-turn, turn]).chain([0.0])
    }

    /// The column and row of a place. `None` where a projection does not reach.
    pub fn apply(&self, point: Point) -> Option<Point> {
        let [mut x, y] = self.reprojection.apply(point)?;
        if let Some((centre, turn)) = self.wrap
            && (0.75 * turn..1.25 * turn).contains(&(x - centre).abs())
        {
            x -= turn.copysign(x - centre);
        }
        Some(self.warp.apply([x, y])).filter(|pixel| pixel.iter().all(|value| value.is_finite()))
    }
}

/// A polynomial of degree one or two, fitted to control points by least squares.
#[derive(Clone, Debug)]
struct Polynomial {
    origin: Point,
    spread: f64,
    weights: [Point; 6],
}

impl Polynomial {
    fn fit(from: &[Point], to: &[Point], terms: usize) -> Option<Self> {
        let origin = *from.first()?;
        let spread = from.iter().map(|p| (p[0] - origin[0]).hypot(p[1] - origin[1])).fold(0.0, f64::max);
        let mut fit = Self { origin, spread, weights: [[0.0; 2]; 6] };
        // The normal equations, with the two right-hand sides in the last columns.
        let mut system = [[0.0; 8]; 6];
        for (&from, to) in from.iter().zip(to) {
            let powers = fit.powers(from);
            for (equation, power) in system.iter_mut().zip(powers) {
                equation.iter_mut().zip(powers.iter().chain(to)).for_each(|(sum, other)| *sum += power * other);
            }
        }
        for term in 0..terms {
            let lead = Some(system[term][term]).filter(|&lead| lead > 1e-9)?;
            let pivot = system[term].map(|value| value / lead);
            for equation in &mut system {
                *equation = std::array::from_fn(|column| equation[column] - equation[term] * pivot[column]);
            }
            system[term] = pivot;
        }
        fit.weights.iter_mut().zip(&system[..terms]).for_each(|(weights, solved)| *weights = [solved[6], solved[7]]);
        Some(fit)
    }

    fn powers(&self, [x, y]: Point) -> [f64; 6] {
        let (x, y) = ((x - self.origin[0]) / self.spread, (y - self.origin[1]) / self.spread);
        [1.0, x, y, x * x, x * y, y * y]
    }

    fn apply(&self, point: Point) -> Point {
        let powers = self.powers(point);
        [0, 1].map(|axis| powers.iter().zip(&self.weights).map(|(power, weights)| power * weights[axis]).sum())
    }
}
