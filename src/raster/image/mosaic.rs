//! Files on one grid, read as one image. Where they overlap, the last valid pixel shows.

use ndarray::Zip;

use super::pieces::{Canvas, Pieces, cache_for_four, widest_block};
use crate::geo::{Affine, Georef};
use crate::message::{Message, message, option};
use crate::raster::bands::BandMetadata;
use crate::raster::sample::{Held, with_array};
use crate::raster::source::{Info, Pixels, Samples, Source, check_size};
use crate::raster::survey::windows;
use crate::{Error, Rect, Result};

/// How far, in pixels, a piece's corners may lie from the common grid.
const MISALIGNMENT: f64 = 0.05;

pub struct Piece {
    pub image: Box<dyn Source>,
    /// A value that `image` leaves valid, but that must not hide the pieces below.
    pub transparent: Option<f64>,
}

pub struct Mosaic {
    info: Info,
    /// Each piece with its own place, which a window's part of it does not tell.
    pieces: Pieces<(Rect, Piece)>,
}

impl Mosaic {
    /// Lays pieces out by their georeferencing, with the later ones on top.
    pub fn new(pieces: Vec<Piece>) -> Result<Self> {
        let infos = || pieces.iter().map(|piece| piece.image.info());
        let mut first = infos().next().expect("a mosaic has pieces").clone();
        // Any piece may be the one that states the projection, or the scale and offset.
        first.georef.crs = infos().find_map(|info| info.georef.crs.clone());
        for (band, own) in first.band_metadata.iter_mut().enumerate() {
            let declared = infos().find_map(|info| info.band_metadata.get(band)?.scaling());
            (own.scale, own.offset) = declared.unwrap_or((1.0, 0.0));
        }
        let places = infos().map(|info| place_on(&first, info)).collect::<Result<Vec<_>>>()?;
        let whole = places.iter().fold(places[0], |whole, place| whole.union(place));
        let name = format!("{} and {} more", first.name, pieces.len() - 1);
        check_size(whole.height, whole.width, first.bands).map_err(|cause| Error::in_file(&name, cause))?;
        let transform = first.georef.transform.map(|transform| transform.shifted(whole.left as f64, whole.top as f64));
        let (georef, block) = (Georef { transform, ..first.georef }, widest_block(infos()));
        let info = Info { name, height: whole.height, width: whole.width, georef, block, ..first };
        let places = places.iter().map(|place| place.within(&whole));
        Ok(Self { info, pieces: Pieces::new(places.zip(pieces).map(|placed| (placed.0, placed)).collect()) })
    }

    /// Refuses files that cover the same ground but show different things, so that one would hide the other.
    pub fn check_overlaps(&self) -> Result<()> {
        for (rect, upper) in &self.pieces.all {
            let lower = self.pieces.under(*rect).into_iter().take_while(|(_, piece)| !std::ptr::eq(*piece, upper));
            let Some((shared, lower)) = lower.max_by_key(|(shared, _)| shared.area()) else { continue };
            let (above, below) = (upper.1.image.info(), lower.1.image.info());
            let areas = [above, below].map(|info| info.rect().area() as f64 / shared.area() as f64);
            let is_named_otherwise = !names(above).eq(names(below)) && areas[0].min(areas[1]) < 1.25;
            let is_one_band = above.bands == 1 && areas[0].max(areas[1]) < 1.25;
            if (is_named_otherwise || is_one_band) && self.disagree(upper, lower, shared)? {
                let below = &below.name;
                let cause = message!(
                    "it covers the same ground as {below}, and would hide it. If the files are the bands of one image, add {}; if not, leave one out",
                    option("stack").on()
                );
                return Err(Error::in_file(&above.name, cause));
            }
        }
        Ok(())
    }

    /// Whether two pieces differ at most of the sampled pixels of `shared` that are valid in both.
    fn disagree(&self, upper: &(Rect, Piece), lower: &(Rect, Piece), shared: Rect) -> Result<bool> {
        let (mut both, mut differing) = (0, 0);
        for window in windows(Rect::of_size(shared.height, shared.width), 3) {
            let window = Rect { top: window.top + shared.top, left: window.left + shared.left, ..window };
            let (mut above, below) = (self.read_piece(upper, window)?, self.read_piece(lower, window)?);
            above.keep(below.valid);
            let valid = above.valid.unwrap_or_else(|| ndarray::Array2::ones((window.height, window.width)));
            Zip::from(&above.samples.band_to_f64(0)).and(&below.samples.band_to_f64(0)).and(&valid).for_each(
                |above, below, &valid| {
                    both += usize::from(valid);
                    differing += usize::from(valid == 1 && above != below);
                },
            );
        }
        Ok(2 * differing > both)
    }

    /// Reads `rect` of the mosaic from one piece, in the mosaic's scale and offset.
    fn read_piece(&self, (place, piece): &(Rect, Piece), rect: Rect) -> Result<Pixels> {
        let mut pixels = piece.image.read(rect.within(place))?;
        piece.transparent.inspect(|&value| pixels.drop_value(value, self.info.sample_type, &[]));
        let bands = piece.image.info().band_metadata.iter().zip(&self.info.band_metadata);
        for (band, (own, common)) in bands.enumerate() {
            if own.scaling().is_some() && own.scaling() != common.scaling() {
                let whole = self.info.sample_type.is_integer();
                with_array!(&mut pixels.samples, array => rescale(array, band, own, common, whole));
            }
        }
        Ok(pixels)
    }
}

impl Source for Mosaic {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&self, rect: Rect) -> Result<Pixels> {
        let parts = self.pieces.under(rect);
        if let [(part, piece)] = parts[..]
            && part == rect
        {
            return self.read_piece(piece, rect);
        }
        let mut canvas = Canvas::new(Samples::zeros(self.info.sample_type, (self.info.bands, rect.height, rect.width)));
        for (part, piece) in parts {
            let Pixels { samples, valid } = self.read_piece(piece, part)?;
            (0..self.info.bands)
                .for_each(|band| canvas.paste(part.within(&rect), band, (&samples, band), valid.as_ref()));
        }
        Ok(canvas.finish())
    }

    fn least_cache(&self, rows: usize) -> usize {
        cache_for_four(self.pieces.all.iter().map(|(_, (_, piece))| piece.image.least_cache(rows)))
    }
}

fn rescale<T: Held>(array: &mut ndarray::Array3<T>, band: usize, from: &BandMetadata, to: &BandMetadata, whole: bool) {
    let (gain, shift) = (from.scale / to.scale, (from.offset - to.offset) / to.scale);
    array.index_axis_mut(ndarray::Axis(0), band).mapv_inplace(|value| {
        let value = value.into() * gain + shift;
        T::cast(if whole { value.round() } else { value })
    });
}

fn names(info: &Info) -> impl Iterator<Item = Option<&str>> {
    info.band_metadata.iter().map(|band| band.name.as_deref())
}

/// The pixels that `piece` covers on the grid of `first`.
fn place_on(first: &Info, piece: &Info) -> Result<Rect> {
    let other = &first.name;
    let hint = || match piece.bands.min(first.bands) {
        1 => message!(". If the files are the bands of one image, add {}", option("stack").on()),
        _ => Message::default(),
    };
    let refuse = |cause: String| {
        Error::in_file(&piece.name, message!("cannot be in one mosaic with {other}: {cause}{}", hint()))
    };
    let grid = |info: &Info| {
        let unplaced =
            || Error::in_file(&info.name, message!("has no georeferencing to place it in a mosaic{}", hint()));
        info.georef.transform.ok_or_else(unplaced)
    };
    let (to_pixels, to_map) = (grid(first)?.inverse().unwrap_or(Affine::IDENTITY), grid(piece)?);
    if (piece.bands, piece.sample_type) != (first.bands, first.sample_type) {
        let kind = |info: &Info| format!("{} bands of {:?}", info.bands, info.sample_type);
        return Err(refuse(format!("it has {}, not {}", kind(piece), kind(first))));
    }
    let is_elsewhere =
        |(own, usual): (Option<&str>, _)| own.is_some() && own != usual && names(first).any(|name| name == own);
    if names(piece).zip(names(first)).any(is_elsewhere) {
        return Err(refuse("the names of its bands are in another order".into()));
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
    // The casts saturate, so a piece that is absurdly far away meets the limit on size instead of overflowing.
    Ok(Rect::new(top as i32 as isize, left as i32 as isize, piece.height, piece.width))
}
