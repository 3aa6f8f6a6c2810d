//! Images on one grid, read as one. Where they overlap, the last valid pixel shows.

use std::sync::Arc;

use ndarray::{Array2, Array3, Zip, s};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use crate::geo::{Affine, Georef};
use crate::raster::sample::{Held, with_array};
use crate::raster::source::{Info, Pixels, Samples, Source, check_size};
use crate::{Error, Rect, Result};

/// How far, in pixels, a piece's corners may lie from the common grid.
const MISALIGNMENT: f64 = 0.05;

/// An image, or part of one, in its place.
pub struct Piece {
    pub image: Arc<dyn Source>,
    /// The pixels of the mosaic that it covers.
    pub rect: Rect,
    /// The row and column, in the mosaic, of the image's first pixel.
    pub origin: (isize, isize),
    /// Which of the image's bands goes to which of the mosaic's.
    pub bands: Vec<(usize, usize)>,
    /// A value that is see-through, besides the image's own nodata.
    pub nodata: Option<f64>,
}

impl Piece {
    fn read(&self, rect: Rect) -> Result<Pixels> {
        let mut pixels =
            self.image.read(Rect { top: rect.top - self.origin.0, left: rect.left - self.origin.1, ..rect })?;
        pixels.drop_nodata(self.nodata.as_slice(), self.image.info().sample_type);
        Ok(pixels)
    }

    fn has_all(&self, bands: usize) -> bool {
        self.image.info().bands == bands && self.bands.iter().copied().eq((0..bands).map(|band| (band, band)))
    }
}

pub struct Mosaic {
    pub info: Info,
    /// What a band holds where only other bands have a piece.
    fill: f64,
    pieces: Vec<Piece>,
    index: RTree<GeomWithData<Rectangle<[f64; 2]>, usize>>,
}

impl Mosaic {
    pub fn new(mut info: Info, pieces: Vec<Piece>, nodata: Option<f64>) -> Self {
        let entry =
            |(index, piece): (usize, &Piece)| GeomWithData::new(Rectangle::from_aabb(bounds(piece.rect)), index);
        let index = RTree::bulk_load(pieces.iter().enumerate().map(entry).collect());
        info.block =
            pieces.iter().map(|piece| piece.image.info().block).max_by_key(|block| block.0 * block.1).unwrap_or((1, 1));
        let fill = nodata.unwrap_or(if info.sample_type.is_integer() { 0.0 } else { f64::NAN });
        Self { info, fill, pieces, index }
    }

    /// Lays images out by their georeferencing.
    pub fn of_aligned(images: Vec<Arc<dyn Source>>, nodata: Vec<Option<f64>>) -> Result<Self> {
        let first = images[0].info().clone();
        let mut pieces = Vec::new();
        for (image, nodata) in images.into_iter().zip(nodata) {
            let (origin, Info { height, width, bands, .. }) = (origin_on(&first, image.info())?, image.info());
            let (rect, bands) =
                (Rect::new(origin.0, origin.1, *height, *width), (0..*bands).map(|band| (band, band)).collect());
            pieces.push(Piece { image, rect, origin, bands, nodata });
        }
        let (top, left) =
            pieces.iter().fold((0, 0), |(top, left), piece| (piece.rect.top.min(top), piece.rect.left.min(left)));
        let (mut height, mut width) = (0, 0);
        for piece in &mut pieces {
            piece.origin = (piece.origin.0 - top, piece.origin.1 - left);
            (piece.rect.top, piece.rect.left) = piece.origin;
            (height, width) = (piece.rect.rows().end.max(height), piece.rect.cols().end.max(width));
        }
        let name = format!("{} and {} more", first.name, pieces.len() - 1);
        check_size(height, width, first.bands).map_err(|cause| Error::in_file(&name, cause))?;
        let transform = first.georef.transform.map(|transform| transform.shifted(left as f64, top as f64));
        let info = Info { name, height, width, georef: Georef { transform, ..first.georef }, ..first };
        Ok(Self::new(info, pieces, None))
    }

    pub fn read(&self, rect: Rect) -> Result<Pixels> {
        let mut found: Vec<usize> =
            self.index.locate_in_envelope_intersecting(bounds(rect)).map(|entry| entry.data).collect();
        found.sort_unstable();
        let visible = rect.intersect(&self.info.rect()).unwrap_or_default();
        let parts: Vec<_> = found
            .iter()
            .filter_map(|&index| Some((&self.pieces[index], self.pieces[index].rect.intersect(&visible)?)))
            .collect();
        if let [(piece, part)] = parts[..]
            && part == rect
            && piece.has_all(self.info.bands)
        {
            return piece.read(rect);
        }
        let samples = Samples::filled(self.info.sample_type, (self.info.bands, rect.height, rect.width), self.fill);
        let (mut pixels, mut valid) = (Pixels { samples, valid: None }, Array2::zeros((rect.height, rect.width)));
        for (piece, part) in parts {
            let (from, to) = (piece.read(part)?, part.within(&rect));
            with_array!(&mut pixels.samples, array => paste(array, to, &from, &piece.bands));
            let mut valid = valid.slice_mut(s![to.rows(), to.cols()]);
            match &from.valid {
                Some(covered) => valid |= covered,
                None => valid.fill(1),
            }
        }
        pixels.keep(valid);
        Ok(pixels)
    }

    /// Enough for any four pieces, which can meet at a corner.
    pub fn least_cache(&self, rows: usize) -> usize {
        let mut needs: Vec<_> = self.pieces.iter().map(|piece| piece.image.least_cache(rows)).collect();
        needs.sort_unstable();
        needs.iter().rev().take(4).sum()
    }
}

fn bounds(rect: Rect) -> AABB<[f64; 2]> {
    AABB::from_corners([rect.top as f64, rect.left as f64], [rect.bottom() as f64, rect.right() as f64])
}

fn paste<T: Held>(array: &mut Array3<T>, place: Rect, from: &Pixels, bands: &[(usize, usize)]) {
    let values = T::inside(&from.samples).expect("pieces have the mosaic's type");
    for &(band, to) in bands {
        let (mut to, values) = (array.slice_mut(s![to, place.rows(), place.cols()]), values.slice(s![band, .., ..]));
        match &from.valid {
            Some(valid) => Zip::from(to)
                .and(values)
                .and(valid)
                .for_each(|to, &value, &valid| *to = if valid == 0 { *to } else { value }),
            None => to.assign(&values),
        }
    }
}

/// The row and column of `piece`'s first pixel on the grid of `first`.
fn origin_on(first: &Info, piece: &Info) -> Result<(isize, isize)> {
    let refuse =
        |cause: String| Error::input(format!("{}: cannot be in one mosaic with {}: {cause}", piece.name, first.name));
    let grid = |info: &Info| {
        let unplaced = || Error::input(format!("{}: has no georeferencing to place it in a mosaic", info.name));
        info.georef.transform.ok_or_else(unplaced)
    };
    let (to_pixels, to_map) = (grid(first)?.inverse().unwrap_or(Affine::IDENTITY), grid(piece)?);
    if (piece.bands, piece.sample_type) != (first.bands, first.sample_type) {
        let kind = |info: &Info| format!("{} bands of {:?}", info.bands, info.sample_type);
        return Err(refuse(format!("it has {}, not {}", kind(piece), kind(first))));
    }
    let warp = "merge them first with: gdalwarp -of COG PIECES... merged.tif";
    if let (Some(ours), Some(theirs)) = (&piece.georef.crs, &first.georef.crs)
        && ours != theirs
        && !ours.same_as(theirs)
    {
        return Err(refuse(format!("their projections differ; {warp}")));
    }
    let shift = |row: usize, column: usize| {
        let (x, y) = to_map.apply(column as f64, row as f64);
        let (across, down) = to_pixels.apply(x, y);
        (down - row as f64, across - column as f64)
    };
    let (top, left) = (shift(0, 0).0.round(), shift(0, 0).1.round());
    let corners = [shift(0, 0), shift(piece.height, 0), shift(0, piece.width)];
    if !corners.iter().all(|(down, across)| (down - top).abs() <= MISALIGNMENT && (across - left).abs() <= MISALIGNMENT)
    {
        return Err(refuse(format!("their pixels differ in size or do not line up; {warp}")));
    }
    // Further than this is refused by the limit on size, and must not overflow before then.
    Ok((top as i32 as isize, left as i32 as isize))
}
