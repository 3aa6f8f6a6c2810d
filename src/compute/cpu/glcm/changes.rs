//! Incremental update of the four GLCMs of one distance, from one equalized window to the next on its right.
//!
//! Only pixels that enter the window, leave it or change level alter the counts. They are updated one at a time in
//! column order, so a pixel's earlier neighbours already have their new levels and its later ones still have their old
//! levels. One SIMD comparison one-hot encodes the neighbours' levels at all four angles. The result is added to 8-bit
//! counters, called marks, in the row of the pixel's own level. The marks are flushed to the 16-bit counts before they
//! overflow.

use fearless_simd::{mask32x8, prelude::*, u8x16, u8x32, u16x16, u32x8};
use fearless_simd_macros::simd;

use super::differences::Differences;
use super::requantize::{CHUNK, Levels, invalid_from};
use crate::compute::cpu::math::Aligned;
use crate::limits::LEVELS;
use crate::texture::ANGLES;

/// The grey levels that one vector of marks covers. More levels take several such groups.
pub const GROUP: usize = 8;
/// The most increments that an 8-bit mark can take between flushes.
const MOST_MARKS: usize = u8::MAX as usize;
/// Consecutive pixels often have the same level, and each increment would then wait for the store before it. So they
/// rotate among this many copies of the marks.
pub const BANKS: usize = 4;

/// The 16-bit counts of one group of levels: angles 0 and 2 packed in a word for each level, and then angles 1 and 3.
pub type Words = [[u32; GROUP]; 2];
/// A byte for each level of a neighbour and each angle, which wraps around.
type Marks = [u8; 32];
/// For one level of a pixel: by group, or by bank where there is one group, the pairs gained and the pairs lost.
type Row = [[Marks; 2]; *LEVELS.end() / GROUP];

/// Counts of ordered pairs of levels. A pair may be added as (i, j) and removed as (j, i), so only the wrapping sum of
/// those two cells is a true count.
pub struct Ordered {
    /// By a pixel's level, then its neighbour's.
    pub counts: Aligned<Words>,
    pub groups: usize,
    /// A row for every byte, so that invalid pixels need no test.
    marks: Aligned<[Row; 256]>,
    /// The values of the marks at the last flush, laid out as `counts`. Keeping them saves clearing the marks.
    flushed: Aligned<[Marks; 2]>,
    differences: Differences,
}

impl Ordered {
    pub fn new(levels: usize, window: usize) -> Self {
        let groups = levels.div_ceil(GROUP);
        let (counts, flushed) = (Aligned::zeros(levels * groups), Aligned::zeros(levels * groups));
        Self {
            counts,
            groups,
            marks: Aligned::zeros(1),
            flushed,
            differences: Differences::new(window * (2 * window + 1)),
        }
    }

    /// Goes from the counts of `old` to those of `new`, which lies `shift` columns to its right.
    /// With no shift, it counts `new` afresh. Unless the pixels that `changed` level are given, it finds them.
    #[inline(always)]
    pub fn update<S: Simd>(
        &mut self,
        simd: S,
        distance: usize,
        old: &Levels,
        new: &Levels,
        shift: Option<usize>,
        changed: Option<&[[u32; BANKS]]>,
    ) {
        if distance == 1 && self.groups == 1 {
            update::<S, true>(simd, self, distance, old, new, shift, changed);
        } else {
            update::<S, false>(simd, self, distance, old, new, shift, changed);
        }
    }
}

/// `USUAL` selects a faster specialization for distance 1 and at most 8 levels.
#[simd]
fn update<S: Simd, const USUAL: bool>(
    simd: S,
    ordered: &mut Ordered,
    distance: usize,
    old: &Levels,
    new: &Levels,
    shift: Option<usize>,
    changed: Option<&[[u32; BANKS]]>,
) {
    let Levels { window, stride, .. } = *new;
    let (counts, flushed) = (&mut *ordered.counts, &mut *ordered.flushed);
    let mut marks = Marker::<USUAL> { rows: &mut ordered.marks[0], groups: ordered.groups };
    let (new, old) = (Side::<false>::new(new, distance), Side::<true>::new(old, distance));
    // Replacing a column costs about as much as counting two, so after a shift of over half the window it is counted
    // afresh.
    let kept = shift.filter(|shift| 2 * shift <= window).map_or(0, |shift| window - shift);
    let (length, shifted) = (kept * stride, (window - kept) * stride);
    let changed: &[[u32; BANKS]] = if kept == 0 {
        counts.fill([[0; GROUP]; 2]);
        &[]
    } else if let Some(changed) = changed {
        changed
    } else {
        // The last batch is padded with the position just before the second column. That pixel is invalid, so it changes no
        // count.
        ordered.differences.find(simd, [new.own(0), old.own(shifted)], length, stride as u32 - 1)
    };
    let mut until_flush = MOST_MARKS;
    for col in kept..window {
        for top in (0..window).step_by(CHUNK) {
            let rows = CHUNK.min(window - top);
            if until_flush < rows {
                until_flush = marks.flush(simd, flushed, counts);
            }
            until_flush -= rows;
            let (entering, earlier) = new.chunk(simd, col * stride + top, rows);
            let (leaving, later) = old.chunk(simd, (col - kept) * stride + top, if kept == 0 { 0 } else { rows });
            for (eighth, (&to, &from)) in entering.iter().zip(&leaving).take(rows.div_ceil(8)).enumerate() {
                for byte in 0..8 {
                    let (row, [to, from]) = (8 * eighth + byte, [(to >> (8 * byte)) as u8, (from >> (8 * byte)) as u8]);
                    marks.mark(simd, byte % BANKS, &[u32x8::splat(simd, earlier[row]).bitcast()], [Some(to), None]);
                    marks.mark(simd, byte % BANKS, &[u32x8::splat(simd, later[row]).bitcast()], [None, Some(from)]);
                }
            }
        }
    }
    let (new, old) = (new.pixels::<USUAL>(0, length), old.pixels::<USUAL>(shifted, length));
    for batch in changed {
        if until_flush < 2 * BANKS {
            until_flush = marks.flush(simd, flushed, counts);
        }
        until_flush -= 2 * BANKS;
        // Levels are read ahead: many processors hold a load back until all earlier stores have their addresses.
        let mut levels = [[None; 2]; BANKS];
        for (levels, &at) in levels.iter_mut().zip(batch) {
            *levels = [Some(new.level(at as usize)), Some(old.level(at as usize))];
        }
        for (bank, &at) in batch.iter().enumerate() {
            marks.mark(simd, bank, &[new.around(simd, at as usize), old.around(simd, at as usize)], levels[bank]);
        }
    }
    marks.flush(simd, flushed, counts);
}

/// A window's levels, and where each pixel's earlier or `LATER` neighbours lie.
#[derive(Clone, Copy)]
struct Side<'a, const LATER: bool> {
    pixels: &'a [u8],
    /// The window's first pixel, and its neighbours by angle.
    origin: usize,
    neighbours: [usize; ANGLES.len()],
}

impl<'a, const LATER: bool> Side<'a, LATER> {
    #[inline(always)]
    fn new(Levels { pixels, origin, stride, .. }: &'a Levels, distance: usize) -> Self {
        let (reach, stride) = (if LATER { distance as isize } else { -(distance as isize) }, *stride as isize);
        let neighbour = |step: isize| origin.wrapping_add_signed(reach * step);
        let neighbours = [neighbour(stride), neighbour(stride - 1), neighbour(1), neighbour(stride + 1)];
        Self { pixels, origin: *origin, neighbours }
    }

    #[inline(always)]
    fn own(&self, start: usize) -> &'a [u8] {
        &self.pixels[self.origin + start..]
    }

    /// Loads `rows` pixels of a column. Returns their levels, eight to a word and padded with invalid ones, and for
    /// each pixel a word with the levels of its four neighbours.
    #[inline(always)]
    fn chunk<S: Simd>(&self, simd: S, start: usize, rows: usize) -> ([u64; CHUNK / 8], [u32; CHUNK]) {
        let (mut angles, mut words) = ([u8x32::splat(simd, 0); ANGLES.len()], [0; CHUNK]);
        for (levels, first) in angles.iter_mut().zip(&self.neighbours) {
            *levels = u8x32::from_slice(simd, &self.pixels[first + start..][..CHUNK]);
        }
        let (first, second) = (angles[0].interleave(angles[1]), angles[2].interleave(angles[3]));
        for (words, (first, second)) in
            words.as_chunks_mut::<16>().0.iter_mut().zip(&[(first.0, second.0), (first.1, second.1)])
        {
            let (low, high) = first.bitcast::<u16x16<S>>().interleave(second.bitcast::<u16x16<S>>());
            low.bitcast::<u32x8<S>>().store_slice(&mut words[..8]);
            high.bitcast::<u32x8<S>>().store_slice(&mut words[8..]);
        }
        let own = u8x32::from_slice(simd, &self.own(start)[..CHUNK]) | invalid_from(simd, rows);
        (bytemuck::cast(own.to_array()), words)
    }

    #[inline(always)]
    fn pixels<const USUAL: bool>(&self, start: usize, length: usize) -> Pixels<'a, USUAL, LATER> {
        let from = |first: usize| &self.pixels[first + start..][..length + 16];
        let [beside, rising, same, falling] = self.neighbours;
        let neighbours = match USUAL {
            true => [from(beside - 1), from(self.origin - 5), &[], &[]],
            false => [from(beside), from(rising), from(same), from(falling)],
        };
        Pixels { own: from(self.origin), neighbours }
    }
}

/// A window's levels and its neighbours' levels, as slices of equal length, so that one bounds check covers them all.
struct Pixels<'a, const USUAL: bool, const LATER: bool> {
    own: &'a [u8],
    /// The neighbours at each angle. With `USUAL` only two slices are needed: the adjacent column from one row up, and
    /// the pixel's own column from five rows up, which puts its vertical neighbours in the second word.
    neighbours: [&'a [u8]; ANGLES.len()],
}

impl<const USUAL: bool, const LATER: bool> Pixels<'_, USUAL, LATER> {
    #[inline(always)]
    fn level(&self, at: usize) -> u8 {
        self.own[at..at + 16][0]
    }

    /// The levels of a pixel's neighbours at the four angles, repeated in every word of a vector.
    #[inline(always)]
    fn around<S: Simd>(&self, simd: S, at: usize) -> u8x32<S> {
        let [a, b, c, d] = self.neighbours;
        if !USUAL {
            return u32x8::splat(simd, u32::from_le_bytes([a[at], b[at], c[at], d[at]])).bitcast();
        }
        // The first word of one load and the second of the other blend without a shuffle.
        let beside: u32x8<S> = u8x32::block_splat(u8x16::from_slice(simd, &a[at..at + 16])).bitcast();
        let column: u32x8<S> = u8x32::block_splat(u8x16::from_slice(simd, &b[at..at + 16])).bitcast();
        let both: u8x32<S> = mask32x8::from_bitmask(simd, 0x11).select(beside, column).bitcast();
        let angles = u32::from_le_bytes(if LATER { [1, 0, 6, 2] } else { [1, 2, 4, 0] });
        both.swizzle_dyn_within_blocks(u32x8::splat(simd, angles).bitcast::<u8x32<S>>())
    }
}

struct Marker<'a, const USUAL: bool> {
    rows: &'a mut [Row; 256],
    groups: usize,
}

impl<const USUAL: bool> Marker<'_, USUAL> {
    /// Counts a pixel's pairs with `neighbours` as gained by its new level `own[0]`, and as lost by its old level
    /// `own[1]`.
    #[inline(always)]
    fn mark<S: Simd>(&mut self, simd: S, bank: usize, neighbours: &[u8x32<S>], own: [Option<u8>; 2]) {
        let mut levels = u8x32::from_fn(simd, |lane| (lane / ANGLES.len()) as u8);
        for slot in if USUAL { bank..bank + 1 } else { 0..self.groups.min(self.rows[0].len()) } {
            // A SIMD comparison gives -1 for a match, so subtracting `matches` increments the marks.
            let mut matches = u8x32::splat(simd, 0);
            for neighbours in neighbours {
                matches += neighbours.simd_eq(levels).to_vector().cast_unsigned();
            }
            for (side, own) in own.iter().enumerate() {
                if let Some(marks) = own.map(|level| &mut self.rows[usize::from(level)][slot][side]) {
                    (u8x32::load_array_ref(simd, marks) - matches).store_array(marks);
                }
            }
            levels += GROUP as u8;
        }
    }

    /// Adds the marks since the last flush to the counts. Returns how many increments can follow before the next flush.
    #[inline(always)]
    fn flush<S: Simd>(&self, simd: S, flushed: &mut [[Marks; 2]], counts: &mut [Words]) -> usize {
        let (groups, banks) = if USUAL || self.groups == 1 { (1, BANKS) } else { (self.groups, 1) };
        let rows = self.rows.iter().zip(flushed.chunks_exact_mut(groups)).zip(counts.chunks_exact_mut(groups));
        for ((row, flushed), counts) in rows {
            for ((banks, flushed), counts) in row.chunks_exact(banks).zip(flushed).zip(counts) {
                let mut fresh = [u16x16::splat(simd, 0); 2];
                for side in 0..2 {
                    let mut all = u8x32::splat(simd, 0);
                    for bank in banks {
                        all += u8x32::load_array_ref(simd, &bank[side]);
                    }
                    fresh[side] = (all - u8x32::load_array_ref(simd, &flushed[side])).bitcast();
                    all.store_array(&mut flushed[side]);
                }
                let [gained, lost] = fresh;
                for (counts, &change) in
                    counts.iter_mut().zip(&[(gained & 0xff) - (lost & 0xff), (gained >> 8) - (lost >> 8)])
                {
                    let sum = u32x8::load_array_ref(simd, counts).bitcast::<u16x16<S>>() + change;
                    sum.bitcast::<u32x8<S>>().store_array(counts);
                }
            }
        }
        MOST_MARKS
    }
}
