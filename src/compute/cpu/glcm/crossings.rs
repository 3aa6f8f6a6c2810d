//! Finds the pixels that change level from one wide equalized window to the next, without looking at the others.
//!
//! Those are the pixels whose values a threshold has crossed. With the block's pixels sorted by value, each threshold
//! has a place in that list, and passes over just those pixels as it moves.

use std::collections::HashMap;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::changes::{BANKS, Ordered, Words};
use super::requantize::{Columns, Levels, requantize};
use super::values::{NO_VALUE, Values};
use super::windows::INVALID;
use crate::compute::cpu::math::{Aligned, RUN};

/// A block's valid pixels, in rising order of value.
pub struct Sorted {
    /// The row and the column of each, as the halves of a word and counted from the first window's corner.
    pixels: Vec<u32>,
    /// For each value, and one past the last: the number of pixels below it.
    starts: Vec<u32>,
}

impl Sorted {
    /// A counting sort of the pixels that lie `margin` or more inside the block's top and left edges.
    pub fn new(block: &Values, margin: usize) -> Self {
        let valid = (0..block.height - margin).flat_map(|row| {
            let values = block.row(row + margin)[margin..].iter().zip(0_u32..).filter(|(value, _)| **value != NO_VALUE);
            values.map(move |(&value, col)| (value as usize, (row as u32) << 16 | col))
        });
        // Counts are stored two places on. Placing the pixels then leaves each value's start in its own place.
        let mut starts = vec![0_u32; block.span as usize + 2];
        valid.clone().for_each(|(value, _)| starts[value + 2] += 1);
        (1..starts.len()).for_each(|value| starts[value] += starts[value - 1]);
        let mut pixels = vec![0; starts[starts.len() - 1] as usize];
        valid.for_each(|(value, pixel)| {
            pixels[starts[value + 1] as usize] = pixel;
            starts[value + 1] += 1;
        });
        Self { pixels, starts }
    }

    /// The pixels whose values lie between two thresholds, in either order.
    #[inline(always)]
    fn between(&self, a: u32, b: u32) -> &[u32] {
        let start = |threshold: u32| self.starts[(threshold as usize).min(self.starts.len() - 1)] as usize;
        &self.pixels[start(a.min(b))..start(a.max(b))]
    }
}

/// The levels of a window that moves along a run, and those of the window before it.
pub struct Crossings {
    old: Levels,
    new: Levels,
    /// Positions in `new`: those that one threshold crossed, and those that any did.
    crossed: Vec<u32>,
    changed: Vec<u32>,
    /// For each distance, the window that the latest row started with.
    starts: HashMap<usize, Start>,
}

struct Start {
    corner: (usize, usize),
    levels: Levels,
    counts: Aligned<Words>,
}

/// One row of a block's windows.
#[derive(Clone, Copy)]
pub struct WindowRow<'a> {
    pub block: &'a Columns,
    pub thresholds: &'a [[u32; RUN]],
    /// The block's row that they start on.
    pub top: usize,
    pub distance: usize,
}

impl Crossings {
    pub fn new(window: usize, reach: usize) -> Self {
        // One more invalid row lets two windows that are a row apart be compared in place.
        let [old, new] = [(); 2].map(|()| Levels::new(window, reach + 1, RUN));
        Self { old, new, crossed: Vec::new(), changed: vec![0; window * window + BANKS], starts: HashMap::new() }
    }

    /// Starts on another block.
    pub fn forget(&mut self) {
        self.starts.clear();
    }
}

/// Brings `ordered` to the first window of a row. That differs little from the one above it, if that is known.
#[inline(always)]
fn start<S: Simd>(simd: S, crossings: &mut Crossings, ordered: &mut Ordered, row: WindowRow, left: usize) {
    let (Crossings { old, new, starts, .. }, WindowRow { block, thresholds, top, distance }) = (crossings, row);
    new.pixels.fill(INVALID);
    new.move_to(left);
    requantize(simd, block, thresholds, (top, left), 0, new);
    if let Some(above) = starts.get(&distance).filter(|above| above.corner == (top.wrapping_sub(1), left)) {
        ordered.counts.copy_from_slice(&above.counts);
        new.origin -= 1;
        ordered.update(simd, distance, &above.levels, new, Some(0), None);
        new.origin += 1;
    } else {
        ordered.update(simd, distance, old, new, None, None);
    }
    starts.insert(distance, Start { corner: (top, left), levels: new.clone(), counts: ordered.counts.clone() });
    old.move_to(left);
    old.pixels.copy_from_slice(&new.pixels);
}

/// Brings `ordered` to the window at column `left`, from the one at column `before` of the same row.
#[simd]
pub fn advance<S: Simd>(
    simd: S,
    crossings: &mut Crossings,
    ordered: &mut Ordered,
    (row, sorted): (WindowRow, &Sorted),
    left: usize,
    before: Option<usize>,
) {
    let Levels { window, stride, .. } = crossings.new;
    let Some(before) = before.filter(|before| 2 * (left - before) <= window) else {
        return start(simd, crossings, ordered, row, left);
    };
    let (Crossings { old, new, crossed, changed, .. }, WindowRow { block, thresholds, top, distance }) =
        (crossings, row);
    let (kept, leaving) = (window - (left - before), new.origin);
    new.move_to(left);
    let (leaving, entering) = (leaving..new.origin, new.origin + kept * stride..new.origin + window * stride);
    new.pixels[leaving.clone()].fill(INVALID);
    requantize(simd, block, thresholds, (top, left), kept, new);

    let (levels, earlier, mut count) = (&mut new.pixels[new.origin..], &old.pixels[new.origin..], 0);
    let changed = &mut changed[..];
    for thresholds in thresholds {
        let (from, to) = (thresholds[before % RUN], thresholds[left % RUN]);
        let pixels = sorted.between(from, to);
        if crossed.len() < pixels.len() {
            crossed.resize(pixels.len(), 0);
        }
        let (crossed, mut inside) = (&mut crossed[..pixels.len()], 0);
        for (at, &pixel) in crossed.iter_mut().zip(pixels) {
            let (row, col) = ((pixel >> 16).wrapping_sub(top as u32), (pixel & 0xffff).wrapping_sub(left as u32));
            let is_inside = (row < window as u32) & (col < kept as u32);
            *at = if is_inside { col.wrapping_mul(stride as u32).wrapping_add(row) } else { u32::MAX };
        }
        // Both lists are packed without a branch: each entry is written, and stays only if the count moves past it.
        for index in 0..crossed.len() {
            let at = crossed[index];
            crossed[inside] = at;
            inside += usize::from(at != u32::MAX);
        }
        for &at in &crossed[..inside] {
            let level = &mut levels[at as usize];
            changed[count] = at;
            count += usize::from(*level == earlier[at as usize]);
            *level = level.wrapping_add_signed(if to < from { 1 } else { -1 });
        }
    }
    changed[count..count + BANKS].fill(stride as u32 - 1);
    let batches = changed[..count.next_multiple_of(BANKS)].as_chunks().0;
    ordered.update(simd, distance, old, new, Some(left - before), Some(batches));

    old.move_to(left);
    old.pixels[leaving].fill(INVALID);
    old.pixels[entering.clone()].copy_from_slice(&new.pixels[entering]);
    let (levels, earlier) = (&new.pixels[new.origin..], &mut old.pixels[new.origin..]);
    changed[..count].iter().for_each(|&at| earlier[at as usize] = levels[at as usize]);
}
