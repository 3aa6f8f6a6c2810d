//! A systematic sample of the images, as squares.

use crate::Rect;

/// A square of one image. It is smaller at the image's right and lower edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Square {
    pub image: usize,
    pub rect: Rect,
}

/// About `count` squares of this `side`, evenly spread over `images`, in reading order. If the images hold no more than
/// that, it gives all of them.
///
/// The squares share a few rows, because a file in strips must decode its whole width for any square.
pub fn spread(images: &[Rect], side: usize, count: usize) -> Vec<Square> {
    let across = |row: &Square| row.rect.width.div_ceil(side);
    let rows_of =
        |(image, whole): (usize, &Rect)| whole.tiles(side, whole.width).map(move |rect| Square { image, rect });
    let rows = Vec::from_iter(images.iter().enumerate().flat_map(rows_of));
    let share = count as f64 / rows.iter().map(across).sum::<usize>() as f64;
    let wanted_rows = (share.sqrt() * rows.len() as f64).ceil() as usize;
    let rows = Vec::from_iter(stratified(rows.len(), wanted_rows.min(count)).map(|index| rows[index]));

    let mut picks = stratified(rows.iter().map(across).sum(), count).peekable();
    let (mut squares, mut before) = (Vec::new(), 0);
    for row in rows {
        while let Some(index) = picks.next_if(|&index| index < before + across(&row)) {
            let left = (index - before) * side;
            let rect = Rect { left: left as isize, width: side.min(row.rect.width - left), ..row.rect };
            squares.push(Square { rect, ..row });
        }
        before += across(&row);
    }
    squares
}

/// One index from each of `count` equal stretches of `0..total`. The golden ratio varies its place in the stretch, so
/// that the picks do not fall in step with a regular pattern on the ground.
pub fn stratified(total: usize, count: usize) -> impl Iterator<Item = usize> {
    let count = count.min(total);
    (0..count).map(move |index| {
        let [start, end] = [index, index + 1].map(|index| index * total / count);
        start + ((0.5 + index as f64 * 0.618_034).fract() * (end - start) as f64) as usize
    })
}
