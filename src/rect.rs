//! Rectangles of pixels.

/// A rectangle of pixels. It may reach outside its image, as a tile's halo does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rect {
    /// The first row.
    pub top: isize,
    /// The first column.
    pub left: isize,
    /// The number of rows.
    pub height: usize,
    /// The number of columns.
    pub width: usize,
}

impl Rect {
    /// A rectangle from its top-left corner and its size.
    pub const fn new(top: isize, left: isize, height: usize, width: usize) -> Self {
        Self { top, left, height, width }
    }

    /// The whole of an image of this size.
    pub const fn of_size(height: usize, width: usize) -> Self {
        Self::new(0, 0, height, width)
    }

    /// The row after the last.
    pub const fn bottom(&self) -> isize {
        self.top + self.height as isize
    }

    /// The column after the last.
    pub const fn right(&self) -> isize {
        self.left + self.width as isize
    }

    /// The number of pixels.
    pub const fn area(&self) -> usize {
        self.height * self.width
    }

    /// With `margin` more pixels on every side.
    pub const fn grown(&self, margin: usize) -> Self {
        let shift = margin as isize;
        Self::new(self.top - shift, self.left - shift, self.height + 2 * margin, self.width + 2 * margin)
    }

    /// The smallest rectangle that contains it and whose edges are at multiples of `step`.
    pub const fn aligned(&self, step: usize) -> Self {
        let (above, before) = (self.top.rem_euclid(step as isize), self.left.rem_euclid(step as isize));
        let (height, width) = (self.height + above as usize, self.width + before as usize);
        Self::new(self.top - above, self.left - before, height.next_multiple_of(step), width.next_multiple_of(step))
    }

    /// A square of this `side` around its middle, whose top and left are at multiples of `step`.
    pub(crate) fn middle_square(&self, side: usize, step: usize) -> Self {
        let start = |first: isize, length: usize| {
            (first + (length as isize - side as isize) / 2).div_euclid(step as isize) * step as isize
        };
        Self::new(start(self.top, self.height), start(self.left, self.width), side, side)
    }

    /// The same rectangle on a grid whose cells are `cell` pixels square. Its edges must be at multiples of `cell`.
    pub const fn coarser(&self, cell: usize) -> Self {
        Self::new(self.top / cell as isize, self.left / cell as isize, self.height / cell, self.width / cell)
    }

    /// The same pixels, counted from the top-left corner of `outer`.
    pub const fn within(&self, outer: &Self) -> Self {
        Self::new(self.top - outer.top, self.left - outer.left, self.height, self.width)
    }

    /// The pixels that both hold, if any.
    pub fn intersect(&self, other: &Self) -> Option<Self> {
        let (top, left) = (self.top.max(other.top), self.left.max(other.left));
        let (bottom, right) = (self.bottom().min(other.bottom()), self.right().min(other.right()));
        (top < bottom && left < right).then(|| Self::new(top, left, top.abs_diff(bottom), left.abs_diff(right)))
    }

    /// The bounding box of both.
    pub fn union(&self, other: &Self) -> Self {
        let (top, left) = (self.top.min(other.top), self.left.min(other.left));
        let (bottom, right) = (self.bottom().max(other.bottom()), self.right().max(other.right()));
        Self::new(top, left, top.abs_diff(bottom), left.abs_diff(right))
    }

    /// The rows, as array indices. The rectangle must not start above its array.
    pub const fn rows(&self) -> std::ops::Range<usize> {
        self.top as usize..self.bottom() as usize
    }

    /// The columns, as array indices. The rectangle must not start left of its array.
    pub const fn cols(&self) -> std::ops::Range<usize> {
        self.left as usize..self.right() as usize
    }

    /// Cuts it into pieces of at most `height` by `width`, row by row.
    pub fn tiles(self, height: usize, width: usize) -> impl Iterator<Item = Self> {
        (self.top..self.bottom()).step_by(height).flat_map(move |top| {
            (self.left..self.right()).step_by(width).map(move |left| {
                Self::new(top, left, height.min(top.abs_diff(self.bottom())), width.min(left.abs_diff(self.right())))
            })
        })
    }
}
