//! From bands to planes of levels.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, Array3, ArrayView2, s};

use super::box_sum::{BoxSum, Coverage, LANES, row_of};
use super::math::{Aligned, round};
use crate::Rect;
use crate::compute::{Bands, Channel, LOCAL_SCALE, LevelPlane, LevelRule, Tile};

/// The levels of `area`, which must lie the rule's reach inside the tile. An invalid pixel gets some level in range.
pub fn plane(level: Level, tile: &Tile, plane: &LevelPlane, area: Rect) -> Array2<u8> {
    let mut levels = vec![0; area.area()];
    let input = Input::new(tile, &plane.channel, area.grown(plane.rule.reach()));
    match &plane.rule {
        LevelRule::Value { cuts } => dispatch!(level, simd => by_value(simd, input, cuts, &mut levels)),
        LevelRule::Contrast { cuts } => dispatch!(level, simd => by_contrast(simd, input, cuts, &mut levels)),
        LevelRule::Local { window, floor, cuts } => {
            dispatch!(level, simd => by_local(simd, input, *window, *floor, cuts, &mut levels));
        }
    }
    Array2::from_shape_vec((area.height, area.width), levels).expect("one level for each pixel")
}

/// The validity of `area`, unless all of the tile is valid.
pub fn valid_in(tile: &Tile, area: Rect) -> Option<ArrayView2<'_, u8>> {
    tile.valid.as_ref().map(|valid| valid.slice(s![area.rows(), area.cols()]))
}

/// Writes a channel's values from `(row, col)` rightwards.
#[simd]
pub fn channel_row<S: Simd>(_: S, tile: &Tile, channel: &Channel, (row, col): (usize, usize), values: &mut [u16]) {
    match &tile.bands {
        Bands::U8(bands) => mix(bands, channel, row, col, values),
        Bands::U16(bands) => mix(bands, channel, row, col, values),
        Bands::Ranks(_) => unreachable!("only equalized windows take ranks"),
    }
}

#[inline(always)]
fn mix<T: Copy + Into<u16>>(bands: &Array3<T>, channel: &Channel, row: usize, col: usize, values: &mut [u16]) {
    let (_, height, width) = bands.dim();
    let samples = bands.as_slice().expect("tiles are in standard layout");
    let count = values.len();
    let [(a, a_weight), (b, b_weight), (c, c_weight)] = [0, 1, 2].map(|term| {
        let (band, weight) = channel.weights.get(term).copied().unwrap_or((channel.weights[0].0, 0));
        (&samples[(band * height + row) * width + col..][..count], weight)
    });
    if (a_weight, b_weight, c_weight, channel.offset, channel.divisor) == (1, 0, 0, 0, 1) {
        for (value, &sample) in values.iter_mut().zip(a) {
            *value = sample.into();
        }
        return;
    }
    // Floats hold these sums exactly. The offset is moved so that rounding to the nearest rounds down.
    let offset = channel.offset as f32 - (channel.divisor - 1) as f32 / 2.0;
    let share = 1.0 / channel.divisor as f32;
    let [a_weight, b_weight, c_weight] = [a_weight as f32, b_weight as f32, c_weight as f32];
    for (((value, &a), &b), &c) in values.iter_mut().zip(a).zip(b).zip(c) {
        let sum = f32::from(a.into()) * a_weight + f32::from(b.into()) * b_weight + f32::from(c.into()) * c_weight;
        *value = round((sum + offset) * share) as u16;
    }
}

/// The rows of a channel over an area, with their validity.
struct Input<'a> {
    tile: &'a Tile,
    channel: &'a Channel,
    area: Rect,
    valid: Option<ArrayView2<'a, u8>>,
    all_valid: Vec<u8>,
}

impl<'a> Input<'a> {
    fn new(tile: &'a Tile, channel: &'a Channel, area: Rect) -> Self {
        Self { tile, channel, area, valid: valid_in(tile, area), all_valid: vec![1; area.width] }
    }

    #[inline(always)]
    fn values<S: Simd>(&self, simd: S, row: usize, values: &mut [u16]) {
        let start = (self.area.rows().start + row, self.area.cols().start);
        channel_row(simd, self.tile, self.channel, start, &mut values[..self.area.width]);
    }

    #[inline(always)]
    fn valid(&self, row: usize) -> &[u8] {
        self.valid.as_ref().map_or(&self.all_valid, |valid| row_of(valid, row))
    }
}

/// The pixels whose levels are counted together, in registers.
const SPAN: usize = 64;

/// Counts the cuts that each pixel passes. `passes` gets a cut and the start of a span, and adds to its counts.
#[inline(always)]
fn count_cuts<Cut: Copy, Count: Copy + Default + Into<u32>>(
    cuts: &[Cut],
    levels: &mut [u8],
    passes: impl Fn(Cut, usize, &mut [Count; SPAN]),
) {
    for (span, levels) in levels.chunks_mut(SPAN).enumerate() {
        let mut counts = [Count::default(); SPAN];
        for &cut in cuts {
            passes(cut, span * SPAN, &mut counts);
        }
        let mut bytes = [0; SPAN];
        for (byte, count) in bytes.iter_mut().zip(counts) {
            *byte = count.into() as u8;
        }
        super::head::put(&bytes, levels);
    }
}

#[simd]
fn by_value<S: Simd>(simd: S, input: Input, cuts: &[u32], levels: &mut [u8]) {
    let cuts: Vec<u16> = cuts.iter().filter_map(|&cut| cut.try_into().ok()).collect();
    let mut values = Aligned::zeros(input.area.width.next_multiple_of(SPAN));
    for (row, levels) in levels.chunks_exact_mut(input.area.width).enumerate() {
        input.values(simd, row, &mut values);
        count_cuts(
            &cuts,
            levels,
            #[inline(always)]
            |cut, start, counts: &mut [u16; SPAN]| {
                for (count, &value) in counts.iter_mut().zip(&values[start..][..SPAN]) {
                    *count += u16::from(value >= cut);
                }
            },
        );
    }
}

#[simd]
fn by_contrast<S: Simd>(simd: S, input: Input, cuts: &[u32], levels: &mut [u8]) {
    let width = input.area.width;
    let mut values = Aligned::<u16>::zeros(width);
    let (mut totals, mut coverage) = (BoxSum::new(3, width), Coverage::new(input.valid, 1, 3, width));
    let mut sums = Aligned::zeros((width - 2).next_multiple_of(LANES));
    let mut contrasts = Aligned::<u32>::zeros(width.next_multiple_of(SPAN));
    for row in 0..input.area.height {
        input.values(simd, row, &mut values);
        totals.push(values.iter().zip(input.valid(row)).map(|(&value, &valid)| masked(value.into(), valid)));
        let Some(done) = row.checked_sub(2) else { continue };
        totals.sums(simd, &mut sums);
        let counts = coverage.next(simd, |count| count as f32);
        for (((out, &sum), &value), &count) in contrasts.iter_mut().zip(&*sums).zip(totals.centres()).zip(counts) {
            *out = (sum - round(value as f32 * count)).unsigned_abs();
        }
        let levels = &mut levels[done * (width - 2)..][..width - 2];
        count_cuts(
            cuts,
            levels,
            #[inline(always)]
            |cut, start, counts: &mut [u32; SPAN]| {
                for (count, &contrast) in counts.iter_mut().zip(&contrasts[start..][..SPAN]) {
                    *count += u32::from(contrast >= cut);
                }
            },
        );
    }
}

#[simd]
fn by_local<S: Simd>(simd: S, input: Input, window: usize, floor: i32, cuts: &[f32], levels: &mut [u8]) {
    let radius = window / 2;
    let [outer, middle, inner] = [0, 2, 4].map(|radii| input.area.width - radii * radius);
    let middle_valid = input.valid.map(|valid| valid.slice_move(s![radius.., radius..radius + middle]));
    let (mut totals, mut total_coverage) = (BoxSum::new(window, outer), Coverage::new(input.valid, 1, window, outer));
    let (mut spreads, mut spread_coverage) =
        (BoxSum::new(window, middle), Coverage::new(middle_valid, 1, window, middle));
    let mut values = Aligned::<u16>::zeros(outer);
    let mut sums = Aligned::zeros(middle.next_multiple_of(LANES));
    // The offsets wait here until the windows around them are complete.
    let stride = middle.next_multiple_of(LANES) + SPAN;
    let mut offsets = Aligned::<i32>::zeros((radius + 1) * stride);
    let mut spread = Aligned::<f32>::zeros(inner.next_multiple_of(SPAN));

    for row in 0..input.area.height {
        input.values(simd, row, &mut values);
        totals.push(values.iter().zip(input.valid(row)).map(|(&value, &valid)| masked(value.into(), valid)));

        let Some(row) = row.checked_sub(2 * radius) else { continue };
        totals.sums(simd, &mut sums);
        let factors = total_coverage.next(simd, |count| LevelRule::local_factors(count)[0]);
        let newest = &mut offsets[row % (radius + 1) * stride..][..middle];
        for (((offset, &sum), &value), &factor) in newest.iter_mut().zip(&*sums).zip(totals.centres()).zip(factors) {
            *offset = LOCAL_SCALE * value - round(sum as f32 * factor);
        }
        let valid = &input.valid(row + radius)[radius..];
        spreads.push(newest.iter().zip(valid).map(|(&offset, &valid)| masked(offset.abs(), valid)));

        let Some(row) = row.checked_sub(2 * radius) else { continue };
        spreads.sums(simd, &mut sums[..inner.next_multiple_of(LANES)]);
        let factors = spread_coverage.next(simd, |count| LevelRule::local_factors(count)[1]);
        for ((spread, &sum), &factor) in spread.iter_mut().zip(&*sums).zip(factors) {
            *spread = (floor + round(sum as f32 * factor)) as f32;
        }
        let centres = &offsets[(row + radius) % (radius + 1) * stride + radius..];
        count_cuts(
            cuts,
            &mut levels[row * inner..][..inner],
            #[inline(always)]
            |cut, start, counts: &mut [u32; SPAN]| {
                let pixels = centres[start..][..SPAN].iter().zip(&spread[start..][..SPAN]);
                for (count, (&offset, &spread)) in counts.iter_mut().zip(pixels) {
                    *count += u32::from(offset as f32 >= cut * spread);
                }
            },
        );
    }
}

#[inline(always)]
fn masked(value: i32, valid: u8) -> i32 {
    value & -i32::from(valid)
}
