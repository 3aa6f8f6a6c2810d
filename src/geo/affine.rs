//! Affine pixel grids.

/// From pixel corners to map coordinates, in GDAL's order:
/// `x = a[0] + col * a[1] + row * a[2]` and `y = a[3] + col * a[4] + row * a[5]`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Affine(pub [f64; 6]);

impl Affine {
    /// The transform in which x and y are the column and the row.
    pub const IDENTITY: Self = Self([0.0, 1.0, 0.0, 0.0, 0.0, 1.0]);

    /// The x and y of a place in the grid. The first pixel's centre is at column 0.5, row 0.5.
    pub fn apply(&self, col: f64, row: f64) -> (f64, f64) {
        let a = &self.0;
        (a[0] + col * a[1] + row * a[2], a[3] + col * a[4] + row * a[5])
    }

    /// From x and y to column and row. `None` if the pixels have no area.
    pub fn inverse(&self) -> Option<Self> {
        let [x, a, b, y, c, d] = self.0;
        // A grid with no rotation is inverted without the determinant, as in GDAL, so that both round vertices alike.
        let inverse = if b == 0.0 && c == 0.0 {
            [-x / a, 1.0 / a, 0.0, -y / d, 0.0, 1.0 / d]
        } else {
            let scale = 1.0 / (a * d - b * c);
            [b * y - x * d, d, -b, x * c - a * y, -c, a].map(|term| term * scale)
        };
        inverse.iter().all(|term| term.is_finite()).then_some(Self(inverse))
    }

    /// The grid with the same corner whose pixels each span `cols` by `rows` of these.
    pub fn scaled(&self, cols: f64, rows: f64) -> Self {
        let [x, a, b, y, c, d] = self.0;
        Self([x, a * cols, b * rows, y, c * cols, d * rows])
    }

    /// The grid of the same pixels whose corner is at this one's `col` and `row`.
    pub fn shifted(&self, col: f64, row: f64) -> Self {
        let [_, a, b, _, c, d] = self.0;
        let (x, y) = self.apply(col, row);
        Self([x, a, b, y, c, d])
    }
}
