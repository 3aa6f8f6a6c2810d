//! SIMD arithmetic that several stages share: aligned buffers, rounding, and fast approximations of `exp`, `ln`, the
//! sigmoid and the softmax.

use fearless_simd::prelude::*;

/// The number of pixels or examples that kernels process together, in SIMD lanes. Such a batch is called a run.
pub const RUN: usize = 64;

/// One value, such as a feature or a class's score, for each pixel of a run.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Run(pub [f32; RUN]);

pub const ZEROS: Run = Run([0.0; RUN]);

impl Run {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, at: usize) -> S::f32s {
        S::f32s::from_slice(simd, &self.0[at..at + S::f32s::LEN])
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, at: usize, values: S::f32s) {
        values.store_slice(&mut self.0[at..at + S::f32s::LEN]);
    }
}

/// The offset of each SIMD vector within a run.
#[inline(always)]
pub fn vectors<S: Simd>() -> impl Iterator<Item = usize> {
    (0..RUN / S::f32s::LEN).map(|vector| vector * S::f32s::LEN)
}

/// Zeroed numbers that start on a cache line, so that no vector load straddles two.
#[derive(Clone)]
pub struct Aligned<T> {
    lines: Vec<Run>,
    len: usize,
    kind: std::marker::PhantomData<T>,
}

impl<T: bytemuck::Pod> Aligned<T> {
    pub fn zeros(len: usize) -> Self {
        let lines = vec![ZEROS; (len * size_of::<T>()).div_ceil(size_of::<Run>())];
        Self { lines, len, kind: std::marker::PhantomData }
    }
}

impl<T: bytemuck::Pod> std::ops::Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &bytemuck::cast_slice(&self.lines)[..self.len]
    }
}

impl<T: bytemuck::Pod> std::ops::DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.len]
    }
}

/// The magic number for rounding: a float this large has no bits left for a fraction, so adding it rounds to an
/// integer.
const ROUNDER: f32 = 1.5 * (1 << 23) as f32;

/// Rounds to the nearest integer, with ties to even, for magnitudes below 2²². Unlike an `as` cast, it vectorizes.
#[inline(always)]
pub fn round(value: f32) -> i32 {
    ((value + ROUNDER).to_bits() as i32).wrapping_sub(ROUNDER.to_bits() as i32)
}

/// [`round`] for a vector.
#[inline(always)]
pub fn rounded<S: Simd>(values: S::f32s) -> S::i32s {
    (values + ROUNDER).to_bits().cast_signed() - ROUNDER.to_bits() as i32
}

/// [`rounded`], as floats.
#[inline(always)]
pub fn whole<S: Simd>(values: S::f32s) -> S::f32s {
    (values + ROUNDER) - ROUNDER
}

/// Loads one vector of narrower integers, starting at `at`, and widens them to 32 bits.
#[inline(always)]
pub fn widened<S: Simd, T: Copy + Into<i32>>(simd: S, values: &[T], at: usize) -> S::i32s {
    let values = &values[at..at + S::i32s::LEN];
    S::i32s::from_fn(simd, |lane| values[lane].into())
}

/// Narrows a run to 16 bits. Its values must fit.
#[inline(always)]
pub fn to_halves<S: Simd>(simd: S, words: &[i32; RUN]) -> [u16; RUN] {
    let (lanes, mut halves) = (S::i32s::LEN, [0; RUN]);
    for (out, words) in halves.chunks_exact_mut(2 * lanes).zip(words.chunks_exact(2 * lanes)) {
        let (low, high) = (widened(simd, words, 0).cast_unsigned(), widened(simd, words, lanes).cast_unsigned());
        low.relaxed_narrow(high).store_slice(out);
    }
    halves
}

/// Narrows a run to 8 bits. Its values must fit.
#[inline(always)]
pub fn to_bytes<S: Simd>(simd: S, halves: &[u16; RUN]) -> [u8; RUN] {
    let (lanes, mut bytes) = (S::u16s::LEN, [0; RUN]);
    for (out, halves) in bytes.chunks_exact_mut(2 * lanes).zip(halves.chunks_exact(2 * lanes)) {
        let (low, high) = (S::u16s::from_slice(simd, &halves[..lanes]), S::u16s::from_slice(simd, &halves[lanes..]));
        low.relaxed_narrow(high).store_slice(out);
    }
    bytes
}

/// e to the `x`, within 4 parts in a million, for `x` from -80 to 80.
#[inline(always)]
pub fn exp<S: Simd>(x: S::f32s) -> S::f32s {
    power_of_two::<S>(x, std::f32::consts::LOG2_E)
}

/// 2 to the `x * factor`.
#[inline(always)]
fn power_of_two<S: Simd>(x: S::f32s, factor: f32) -> S::f32s {
    let rounded = x.mul_add(factor, ROUNDER);
    let rest = x.mul_sub(factor, rounded - ROUNDER);
    let series = rest.mul_add(0.009_570_102, 0.055_917_86).mul_add(rest, 0.240_247_45);
    let series = series.mul_add(rest, 0.693_121_8).mul_add(rest, 0.999_999_3);
    S::f32s::from_bits(series.to_bits() + (rounded.to_bits() << 23))
}

/// The natural logarithm of positive, normal numbers, within a millionth.
#[inline(always)]
pub fn ln<S: Simd>(x: S::f32s) -> S::f32s {
    // Range reduction: x is split into a power of two and a factor between sqrt(1/2) and sqrt(2).
    const LOW: u32 = std::f32::consts::FRAC_1_SQRT_2.to_bits();
    let shifted = x.to_bits() - LOW;
    let power: S::f32s = (shifted.bitcast::<S::i32s>() >> 23).to_float();
    let factor = S::f32s::from_bits((shifted & 0x007f_ffff) + LOW);
    let ratio = (factor - 1.0) / (factor + 1.0);
    let square = ratio * ratio;
    let series = square.mul_add(2.0 / 7.0, 2.0 / 5.0).mul_add(square, 2.0 / 3.0).mul_add(square, 2.0);
    power.mul_add(std::f32::consts::LN_2, series * ratio)
}

/// Exponents are clamped to this magnitude, which keeps products of small results clear of slow subnormal numbers.
pub const SATURATION: f32 = 24.0;

#[inline(always)]
pub fn sigmoid<S: Simd>(x: S::f32s) -> S::f32s {
    (power_of_two::<S>(x.max(-SATURATION).min(SATURATION), -std::f32::consts::LOG2_E) + 1.0).recip()
}

/// A rational approximation of [`sigmoid`], within 3 millionths, in two thirds of the time. It suits hidden units only:
/// outputs are normalized to probabilities, and so need a small relative error near 0.
#[inline(always)]
pub fn hidden_sigmoid<S: Simd>(x: S::f32s) -> S::f32s {
    // The coefficients are a minimax fit over the range from `-BOUND` to `BOUND`.
    const BOUND: f32 = 13.0;
    let x = x.max(-BOUND).min(BOUND);
    let square = x * x;
    let numerator =
        square.mul_add(1.645_197_4e-8, 3.647_895e-5).mul_add(square, 0.007_728_663).mul_add(square, 0.249_999_38);
    let denominator = square.mul_add(2.323_568e-6, 0.001_333_653_8).mul_add(square, 0.114_245_76).mul_add(square, 1.0);
    numerator * x / denominator + 0.5
}

/// Replaces each class's scores by their softmax over the classes.
#[inline(always)]
pub fn softmax<S: Simd>(simd: S, classes: &mut [Run]) {
    let mut largest = classes[0];
    for class in &classes[1..] {
        for at in vectors::<S>() {
            largest.store::<S>(at, largest.load(simd, at).max(class.load(simd, at)));
        }
    }
    for class in classes.iter_mut() {
        for at in vectors::<S>() {
            class.store::<S>(at, exp::<S>((class.load(simd, at) - largest.load(simd, at)).max(-SATURATION)));
        }
    }
    normalize(simd, classes);
}

/// Divides each class's positive values by their sum over the classes.
#[inline(always)]
pub fn normalize<S: Simd>(simd: S, classes: &mut [Run]) {
    for at in vectors::<S>() {
        let mut total = S::f32s::splat(simd, 0.0);
        for class in classes.iter() {
            total += class.load(simd, at);
        }
        let reciprocal = total.recip();
        for class in classes.iter_mut() {
            class.store::<S>(at, class.load(simd, at) * reciprocal);
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::compute::cpu::Cpu;

    fn exp_and_ln<S: Simd>(simd: S, x: f32) -> (f32, f32) {
        (exp::<S>(S::f32s::splat(simd, x))[0], ln::<S>(S::f32s::splat(simd, x.exp()))[0])
    }

    fn sigmoids<S: Simd>(simd: S, x: f32) -> [f32; 2] {
        [sigmoid::<S>(S::f32s::splat(simd, x))[0], hidden_sigmoid::<S>(S::f32s::splat(simd, x))[0]]
    }

    #[test]
    fn both_sigmoids_are_close_and_stay_between_0_and_1() {
        for cpu in Cpu::all() {
            for x in (-3000..3000).map(|step| step as f32 / 100.3).chain([f32::MIN, f32::MAX]) {
                for found in dispatch!(cpu.instruction_set(), simd => sigmoids(simd, x)) {
                    let error = f64::from(found) - 1.0 / (1.0 + f64::from(-x).exp());
                    assert!(error.abs() < 3e-6 && (0.0..=1.0).contains(&found), "sigmoid({x}) = {found}");
                }
            }
        }
    }

    #[test]
    fn exp_and_ln_match_the_standard_library() {
        for cpu in Cpu::all() {
            for x in (-2400..2400).map(|step| step as f32 / 100.3) {
                let (power, logarithm) = dispatch!(cpu.instruction_set(), simd => exp_and_ln(simd, x));
                assert!((power / x.exp() - 1.0).abs() < 5e-6, "exp({x}) = {power}");
                assert!((logarithm - x).abs() < 3e-6, "ln(exp({x})) = {logarithm}");
            }
        }
    }
}
