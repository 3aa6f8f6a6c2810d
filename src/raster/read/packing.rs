//! From decompressed bytes to samples: bit depths, byte order, predictors and interleaving.

use std::io;

use bytemuck::{Pod, bytes_of, pod_read_unaligned};

use super::byte_kernels::{RGB_STEP, accumulate_rows, split_rgb};
use super::file::zeroed;
use crate::raster::sample::{Sample, vectorized};
use crate::raster::source::SampleType;

/// TIFF's predictor: the differencing that was applied to each row before compression.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Predictor {
    #[default]
    None,
    /// Each sample is the difference from its left neighbour.
    Horizontal,
    /// Bytes are grouped by significance, most significant first, and then differenced.
    Float,
}

/// How samples lie in the rows of a decompressed block. Each row starts on a byte.
#[derive(Clone, Copy, Debug)]
pub struct Packing {
    /// Bits in a sample: up to 16, 32 or 64.
    pub bits: usize,
    /// Samples in a pixel.
    pub samples: usize,
    pub big_endian: bool,
    pub predictor: Predictor,
}

impl Packing {
    pub fn packed_bytes(&self, pixels: usize) -> usize {
        (pixels * self.samples * self.bits).div_ceil(8)
    }

    pub fn pixel_bytes(&self) -> usize {
        self.samples * self.bits.div_ceil(8)
    }

    /// Turns rows of `width` pixels into whole samples in this machine's byte order.
    pub fn unpack(&self, mut bytes: Vec<u8>, width: usize) -> io::Result<Vec<u8>> {
        if self.bits.is_multiple_of(8) {
            self.restore(&mut bytes, width);
            return Ok(bytes);
        }
        let (packed, unpacked) = (self.packed_bytes(width), width * self.pixel_bytes());
        let mut samples = zeroed(bytes.len() / packed * unpacked)?;
        for (from, to) in bytes.chunks(packed).zip(samples.chunks_mut(unpacked)) {
            widen(from, self.bits, to);
        }
        Ok(samples)
    }

    /// Undoes the byte order and the predictor in place. Samples must be whole bytes.
    pub fn restore(&self, bytes: &mut [u8], width: usize) {
        let (size, row_bytes, stride) = (self.bits / 8, width * self.pixel_bytes(), self.samples);
        let swap = size > 1 && self.big_endian != cfg!(target_endian = "big");
        match self.predictor {
            Predictor::None if !swap => return,
            Predictor::Horizontal if size == 1 && stride <= 16 => return accumulate_rows(bytes, row_bytes, stride),
            Predictor::Float => {
                return bytes.chunks_mut(row_bytes).for_each(|row| undo_float_predictor(row, stride, size));
            }
            _ => {}
        }
        for row in bytes.chunks_mut(row_bytes) {
            match size {
                2 if swap => reverse_each::<2>(row),
                4 if swap => reverse_each::<4>(row),
                8 if swap => reverse_each::<8>(row),
                _ => {}
            }
            match size {
                _ if self.predictor == Predictor::None => {}
                1 => accumulate(row, stride, u8::wrapping_add),
                2 => accumulate(row, stride, u16::wrapping_add),
                4 => accumulate(row, stride, u32::wrapping_add),
                _ => accumulate(row, stride, u64::wrapping_add),
            }
        }
    }
}

fn reverse_each<const SIZE: usize>(row: &mut [u8]) {
    row.as_chunks_mut::<SIZE>().0.iter_mut().for_each(|sample| sample.reverse());
}

/// Unpacks samples of `bits` bits, stored most significant bit first, into one or two bytes each.
fn widen(from: &[u8], bits: usize, to: &mut [u8]) {
    let (mut from, mut buffer, mut held) = (from.iter(), 0u32, 0);
    for sample in to.chunks_mut(bits.div_ceil(8)) {
        while held < bits {
            (buffer, held) = (buffer << 8 | u32::from(*from.next().unwrap_or(&0)), held + 8);
        }
        held -= bits;
        let value = (buffer >> held) & ((1 << bits) - 1);
        match sample {
            [byte] => *byte = value as u8,
            pair => pair.copy_from_slice(&(value as u16).to_ne_bytes()),
        }
    }
}

/// Undoes horizontal differencing with a running sum for each of `stride` interleaved bands. The common band counts are
/// compiled separately, so that their sums stay in registers.
fn accumulate<T: Pod>(row: &mut [u8], stride: usize, add: impl Fn(T, T) -> T) {
    #[inline(always)]
    fn run<T: Pod>(row: &mut [u8], sums: &mut [T], add: impl Fn(T, T) -> T) {
        for pixel in row.chunks_exact_mut(size_of_val(sums)) {
            for (sum, sample) in sums.iter_mut().zip(pixel.chunks_exact_mut(size_of::<T>())) {
                *sum = add(*sum, pod_read_unaligned(sample));
                sample.copy_from_slice(bytes_of(sum));
            }
        }
    }
    match stride {
        1 => run(row, &mut [T::zeroed(); 1], add),
        3 => run(row, &mut [T::zeroed(); 3], add),
        4 => run(row, &mut [T::zeroed(); 4], add),
        _ => run(row, &mut vec![T::zeroed(); stride], add),
    }
}

fn undo_float_predictor(row: &mut [u8], stride: usize, size: usize) {
    accumulate(row, stride, u8::wrapping_add);
    let grouped = row.to_vec();
    for (rank, group) in grouped.chunks(row.len() / size).enumerate() {
        let place = if cfg!(target_endian = "big") { rank } else { size - 1 - rank };
        row.chunks_exact_mut(size).zip(group).for_each(|(sample, &byte)| sample[place] = byte);
    }
}

/// Rows of interleaved pixels in a buffer.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    /// The buffer, starting at the first pixel.
    pub bytes: &'a [u8],
    /// Bytes from one row to the next.
    pub stride: usize,
    pub height: usize,
    pub width: usize,
    /// Samples in a pixel.
    pub samples: usize,
}

impl Rows<'_> {
    /// Deinterleaves the bands into planes in `to`, where planes are `area` apart and rows `stride` apart.
    pub fn split<T: Sample>(self, to: &mut [T::Held], area: usize, stride: usize) {
        if T::TYPE == SampleType::U8 && self.samples == 3 && self.width >= RGB_STEP {
            return split_rgb(self, bytemuck::cast_slice_mut(to), area, stride);
        }
        vectorized(
            #[inline(always)]
            || {
                for row in 0..self.height {
                    let from = &self.bytes[row * self.stride..][..self.width * self.samples * size_of::<T>()];
                    let to = &mut to[row * stride..];
                    // With a constant count the compiler turns the copy into shuffles.
                    match self.samples {
                        1 => split_row::<T>(from, 1, to, area),
                        3 => split_colours::<T>(from, to, area),
                        4 => split_row::<T>(from, 4, to, area),
                        samples => split_row::<T>(from, samples, to, area),
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn split_row<T: Sample>(from: &[u8], samples: usize, to: &mut [T::Held], area: usize) {
    let size = size_of::<T>();
    for band in 0..samples {
        for (to, pixel) in to[band * area..].iter_mut().zip(from.chunks_exact(samples * size)) {
            *to = pod_read_unaligned::<T>(&pixel[band * size..][..size]).hold();
        }
    }
}

/// Deinterleaves three bands in one pass, which needs fewer loads and shuffles than a pass for each band.
#[inline(always)]
fn split_colours<T: Sample>(from: &[u8], to: &mut [T::Held], area: usize) {
    let (red, rest) = to.split_at_mut(area);
    let (green, blue) = rest.split_at_mut(area);
    for (((red, green), blue), pixel) in red.iter_mut().zip(green).zip(blue).zip(from.chunks_exact(3 * size_of::<T>()))
    {
        let sample = |band: usize| pod_read_unaligned::<T>(&pixel[band * size_of::<T>()..][..size_of::<T>()]).hold();
        (*red, *green, *blue) = (sample(0), sample(1), sample(2));
    }
}
