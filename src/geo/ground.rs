//! The true size of pixels, measured on the ellipsoid.

use super::projection::Projection;
use super::{Georef, Grid, Point};

/// Measures a raster's pixels on the ground, whatever its projection and unit.
#[derive(Clone, Debug)]
pub struct Ground {
    grid: Grid,
    surface: Surface,
}

#[derive(Clone, Debug)]
enum Surface {
    Earth(Box<Projection>),
    /// A local grid, with the metres in its unit.
    Plane(f64),
}

impl Georef {
    /// Prepares to measure its pixels. `None` if it has no grid, or a projection that texseg cannot compute: units on
    /// a map can be far from lengths on the ground, so no size is better than a wrong one.
    pub fn ground(&self) -> Option<Ground> {
        let crs = self.crs.as_ref()?;
        let earth = crs.projection().ok().map(Box::new);
        let surface = earth.map(Surface::Earth).or_else(|| crs.local_unit().map(Surface::Plane))?;
        Some(Ground { grid: Grid::of(self)?, surface })
    }

    /// The height and width, in metres on the ground, of the pixel at the centre of a raster of this size.
    pub fn pixel_metres(&self, height: usize, width: usize) -> Option<(f64, f64)> {
        let (down, across) = self.ground()?.sides(height as f64 / 2.0, width as f64 / 2.0)?;
        Some((length(down), length(across))).filter(|&(height, width)| height > 0.0 && width > 0.0)
    }
}

impl Ground {
    /// The hectares of the pixel in the middle of `rect`.
    pub fn pixel_hectares(&self, rect: crate::Rect) -> Option<f64> {
        let (row, col) = ((rect.top + rect.bottom()) as f64 / 2.0, (rect.left + rect.right()) as f64 / 2.0);
        Some(self.pixel_area(row, col)? / 10_000.0)
    }

    /// The square metres of a pixel centred at `row` and `col`, where the first pixel's centre is at 0.5.
    /// It varies smoothly, so one call serves a block of pixels. `None` off the Earth.
    pub fn pixel_area(&self, row: f64, col: f64) -> Option<f64> {
        let (a, b) = self.sides(row, col)?;
        Some(length([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]))
    }

    /// The two sides of a pixel, down and across, as vectors in three dimensions.
    fn sides(&self, row: f64, col: f64) -> Option<([f64; 3], [f64; 3])> {
        let step = |from: Point, to: Point| {
            let (from, to) = (self.position(from)?, self.position(to)?);
            Some(std::array::from_fn(|axis| to[axis] - from[axis]))
        };
        step([col, row - 0.5], [col, row + 0.5]).zip(step([col - 0.5, row], [col + 0.5, row]))
    }

    fn position(&self, pixel: Point) -> Option<[f64; 3]> {
        let [x, y] = self.grid.to_map(pixel);
        match &self.surface {
            Surface::Plane(metres) => Some([x * metres, y * metres, 0.0]),
            Surface::Earth(projection) => projection.geocentric([x, y]),
        }
    }
}

fn length(vector: [f64; 3]) -> f64 {
    vector.iter().map(|part| part * part).sum::<f64>().sqrt()
}
