//! One distance's counts in an equalized window, from those in a window to its left.
//!
//! Only pixels that enter, leave or change level alter them. Take those in order, column by column: a pixel's earlier
//! neighbours then have their new levels and its later ones their old levels, whatever else changes. One comparison
//! marks the levels of its neighbours at all four angles, and the marks are added to the row of its own level.

use fearless_simd::{prelude::*, u8x32, u16x16, u32x8};
use fearless_simd_macros::simd;

use super::requantize::{CHUNK, Levels};
use crate::compute::cpu::math::Aligned;
use crate::texture::ANGLES;

/// The neighbours' levels that one vector marks.
pub const GROUP: usize = 8;
/// The most that a byte of marks may gain or lose.
const MOST_MARKS: usize = 127;
/// Each byte has a row of marks, so that invalid pixels need no test.
const ROWS: usize = 256;

/// Ordered pairs. Only a cell's sum with its mirror image has meaning, and that wraps around.
pub struct Ordered {
    /// By level and group, a word for each neighbour's level: angles 0 and 2, and then angles 1 and 3.
    pub counts: Aligned<[[u32; GROUP]; 2]>,
    pub groups: usize,
    /// What is still to be added to `counts`, by group and level: a signed byte for each neighbour's level and angle.
    marks: Aligned<[[u8; 32]; ROWS]>,
    /// Chunks with pixels that change level: where the chunk starts, and a bit for each of them.
    queue: Vec<[u32; 2]>,
}

impl Ordered {
    pub fn new(levels: usize, window: usize) -> Self {
        let groups = levels.div_ceil(GROUP);
        let queue = vec![[0; 2]; window * window + 1];
        Self { counts: Aligned::zeros(levels * groups), groups, marks: Aligned::zeros(groups), queue }
    }

    /// Goes from the counts of `old` to those of `new`, which lies `shift` columns to its right.
    /// With no shift, it counts `new` afresh.
    #[inline(always)]
    pub fn update<S: Simd>(&mut self, simd: S, distance: usize, old: &Levels, new: &Levels, shift: Option<usize>) {
        if distance == 1 && self.groups == 1 {
            update::<S, true>(simd, self, distance, old, new, shift);
        } else {
            update::<S, false>(simd, self, distance, old, new, shift);
        }
    }
}

/// `USUAL` is distance 1 with one group of levels.
#[simd]
fn update<S: Simd, const USUAL: bool>(
    simd: S,
    ordered: &mut Ordered,
    distance: usize,
    old: &Levels,
    new: &Levels,
    shift: Option<usize>,
) {
    let Levels { window, stride, .. } = *new;
    let groups = if USUAL { 1 } else { ordered.groups };
    let (counts, marks, queue) = (&mut *ordered.counts, &mut ordered.marks[..groups], &mut ordered.queue[..]);
    // Exchanging a column takes about as long as adding two.
    let shift = shift.filter(|shift| 2 * shift <= window);
    if shift.is_none() {
        counts.fill([[0; GROUP]; 2]);
    }
    let kept = shift.map_or(0, |shift| window - shift);
    let mut room = MOST_MARKS;
    for col in kept..window {
        for top in (0..window).step_by(CHUNK) {
            let rows = CHUNK.min(window - top);
            if room < rows {
                room = flush(simd, marks, counts);
            }
            room -= rows;
            let entering = Side::<USUAL, false>::new(new, distance, col * stride + top, rows);
            let leaving = Side::<USUAL, true>::new(old, distance, (col - kept) * stride + top, rows);
            for at in 0..rows {
                mark(simd, marks, &[entering.neighbours(simd, at)], Some(entering.own[at]), None);
                if shift.is_some() {
                    mark(simd, marks, &[leaving.neighbours(simd, at)], None, Some(leaving.own[at]));
                }
            }
        }
    }
    if kept > 0 {
        let length = (kept - 1) * stride + window.next_multiple_of(CHUNK);
        let earlier = Side::<USUAL, false>::new(new, distance, 0, length);
        let later = Side::<USUAL, true>::new(old, distance, (window - kept) * stride, length);
        let (mut head, mut tail) = (0, 0);
        for top in (0..window).step_by(CHUNK) {
            let mut start = top;
            while let (Some(new), Some(old)) = (chunk(earlier.own, start), chunk(later.own, start)) {
                let differ = !(u8x32::load_array_ref(simd, new).simd_eq(*old).to_bitmask() as u32);
                queue[tail] = [start as u32, differ];
                (tail, start) = (tail + usize::from(differ != 0), start + stride);
            }
        }
        // A chunk with more pixels to do goes to the back, which leaves no branch to mispredict.
        while head < tail {
            if room < 2 {
                room = flush(simd, marks, counts);
            }
            let [start, differ] = queue[head];
            let (at, rest) = (start as usize + differ.trailing_zeros() as usize, differ & differ.wrapping_sub(1));
            queue[tail] = [start, rest];
            (head, tail, room) = (head + 1, tail + usize::from(rest != 0), room - 2);
            let neighbours = [earlier.neighbours(simd, at), later.neighbours(simd, at)];
            mark(simd, marks, &neighbours, Some(earlier.own[at]), Some(later.own[at]));
        }
    }
    flush(simd, marks, counts);
}

#[inline(always)]
fn chunk(levels: &[u8], start: usize) -> Option<&[u8; CHUNK]> {
    levels.get(start..)?.first_chunk()
}

/// Some pixels' levels, and those of their earlier or `LATER` neighbours.
struct Side<'a, const USUAL: bool, const LATER: bool> {
    own: &'a [u8],
    /// By angle.
    neighbours: [&'a [u8]; ANGLES.len()],
    /// For `USUAL`: from the pixel above in the next column to that side, and in the pixel's own.
    words: [&'a [u8]; 2],
}

impl<'a, const USUAL: bool, const LATER: bool> Side<'a, USUAL, LATER> {
    #[inline(always)]
    fn new(levels: &'a Levels, distance: usize, start: usize, length: usize) -> Self {
        let (pixels, start) = (&*levels.pixels, levels.origin + start);
        let reach = if LATER { distance as isize } else { -(distance as isize) };
        let beside = start.wrapping_add_signed(reach * levels.stride as isize);
        let from = |first: usize, down: isize| &pixels[first.wrapping_add_signed(down)..][..length];
        if USUAL {
            let words = [beside, start].map(|first| &pixels[first - 1..][..length + 3]);
            return Self { own: from(start, 0), neighbours: Default::default(), words };
        }
        let neighbours = [from(beside, 0), from(beside, -reach), from(start, reach), from(beside, reach)];
        Self { own: from(start, 0), neighbours, words: Default::default() }
    }

    /// The levels at the four angles, in every word.
    #[inline(always)]
    fn neighbours<S: Simd>(&self, simd: S, at: usize) -> u8x32<S> {
        if !USUAL {
            return u32x8::splat(simd, u32::from_le_bytes(self.neighbours.map(|levels| levels[at]))).bitcast();
        }
        let [beside, own] = self.words.map(|words| bytemuck::pod_read_unaligned::<u32>(&words[at..at + 4]));
        let both: u8x32<S> = u32x8::load_array(simd, [beside, own, beside, own, beside, own, beside, own]).bitcast();
        let angles = u32::from_le_bytes(if LATER { [1, 0, 6, 2] } else { [1, 2, 4, 0] });
        both.swizzle_dyn_within_blocks(u32x8::splat(simd, angles).bitcast::<u8x32<S>>())
    }
}

/// Adds a pixel's pairs with some neighbours to the row of one level, and takes them from that of another.
#[inline(always)]
fn mark<S: Simd>(simd: S, marks: &mut [[[u8; 32]; ROWS]], neighbours: &[u8x32<S>], to: Option<u8>, from: Option<u8>) {
    let mut levels = u8x32::from_fn(simd, |lane| (lane / ANGLES.len()) as u8);
    for rows in marks {
        // A match is -1.
        let mut matches = u8x32::splat(simd, 0);
        for neighbours in neighbours {
            matches += neighbours.simd_eq(levels).to_vector().cast_unsigned();
        }
        if let Some(row) = to.map(|level| &mut rows[usize::from(level)]) {
            (u8x32::load_array_ref(simd, row) - matches).store_array(row);
        }
        if let Some(row) = from.map(|level| &mut rows[usize::from(level)]) {
            (u8x32::load_array_ref(simd, row) + matches).store_array(row);
        }
        levels += GROUP as u8;
    }
}

/// Moves the marks into the counts. Returns how many more there is room for.
#[inline(always)]
fn flush<S: Simd>(simd: S, marks: &mut [[[u8; 32]; ROWS]], counts: &mut [[[u32; GROUP]; 2]]) -> usize {
    for (level, counts) in counts.chunks_exact_mut(marks.len()).take(ROWS).enumerate() {
        for (rows, counts) in marks.iter_mut().zip(counts) {
            let bytes = u8x32::load_array(simd, std::mem::take(&mut rows[level])).bitcast::<u16x16<S>>().cast_signed();
            for (counts, change) in counts.iter_mut().zip([(bytes << 8) >> 8, bytes >> 8]) {
                let sum = u32x8::load_array_ref(simd, counts).bitcast::<u16x16<S>>() + change.cast_unsigned();
                sum.bitcast::<u32x8<S>>().store_array(counts);
            }
        }
    }
    MOST_MARKS
}
