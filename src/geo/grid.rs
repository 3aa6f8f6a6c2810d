//! Between pixels and map coordinates, by a transform or by control points.

use super::{Affine, Crs, Point, Reprojection};
use crate::{Rect, Result};

/// All that a raster says about its place.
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

    /// For a grid whose corner is at this column and row, and whose pixels each span so many columns and rows.
    pub fn regridded(&self, [left, top]: Point, [columns, rows]: Point) -> Self {
        let moved =
            |&[column, row, zero, x, y, z]: &[f64; 6]| [(column - left) / columns, (row - top) / rows, zero, x, y, z];
        Self {
            transform: self.transform.map(|transform| transform.shifted(left, top).scaled(columns, rows)),
            crs: self.crs.clone(),
            control_points: self.control_points.iter().map(moved).collect(),
        }
    }
}

/// One direction between pixels and the map.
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

/// Both directions between a raster's pixels and its map.
#[derive(Clone, Debug)]
pub(crate) struct Grid {
    to_map: Warp,
    to_pixels: Warp,
}

impl Grid {
    /// `None` if the raster is not placed.
    pub fn of(georef: &Georef) -> Option<Self> {
        if let Some(affine) = georef.transform {
            return Some(Self { to_map: Warp::Affine(affine), to_pixels: Warp::Affine(affine.inverse()?) });
        }
        let (pixels, places): (Vec<_>, Vec<_>) =
            georef.control_points.iter().map(|p| ([p[0], p[1]], [p[3], p[4]])).unzip();
        // GDAL's choice: a quadratic where the points determine one.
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
}

/// From coordinates in any system to a raster's columns and rows.
#[derive(Clone, Debug)]
pub(crate) struct ToPixels {
    reprojection: Reprojection,
    warp: Warp,
    /// Where x is longitude: that of the raster's centre, and a full turn. A raster may lie past 180°.
    wrap: Option<(f64, f64)>,
}

impl ToPixels {
    /// For coordinates that are pixels, `affine` apart.
    pub fn affine(affine: Affine) -> Self {
        Self { reprojection: Reprojection::IDENTITY, warp: Warp::Affine(affine), wrap: None }
    }

    /// From `from` to a raster of the pixels `rect`. Where either names no system, both share one.
    /// `None` if the raster is not placed.
    pub fn new(from: Option<&Crs>, georef: &Georef, rect: Rect) -> Result<Option<Self>> {
        let Some(grid) = Grid::of(georef) else { return Ok(None) };
        let reprojection = match from.zip(georef.crs.as_ref()) {
            Some((from, to)) => Reprojection::new(from, to)?,
            None => Reprojection::IDENTITY,
        };
        let turn = georef.crs.as_ref().and_then(|crs| crs.projection().ok()?.full_turn());
        let wrap = turn.map(|turn| (grid.to_map([rect.width as f64 / 2.0, rect.height as f64 / 2.0])[0], turn));
        Ok(Some(Self { reprojection, warp: grid.to_pixels, wrap }))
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

/// A least-squares fit of degree one or two.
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
