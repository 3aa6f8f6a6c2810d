//! The bridge between sample types as values and as Rust types.

use ndarray::Array3;

use super::source::{SampleType, Samples};

/// A number type that an image's samples can have.
pub trait Sample: bytemuck::Pod + Send + Sync {
    /// Its name at run time.
    const TYPE: SampleType;
    /// The type that [`Samples`] holds it in.
    type Held: Held;
    /// The same value in that type.
    fn hold(self) -> Self::Held;
}

/// One of the four types in [`Samples`].
pub trait Held: bytemuck::Pod + Default + PartialEq + Into<f64> + Send + Sync {
    /// Rounds toward zero, and saturates.
    fn cast(value: f64) -> Self;
    fn wrap(array: Array3<Self>) -> Samples;
    fn inside(samples: &Samples) -> Option<&Array3<Self>>;
}

macro_rules! samples {
    ($($stored:ty: $variant:ident as $held:ty),*) => {$(
        impl Sample for $stored {
            const TYPE: SampleType = SampleType::$variant;
            type Held = $held;
            #[inline(always)]
            fn hold(self) -> $held {
                self as $held
            }
        }
    )*};
}
samples!(u8: U8 as u8, i8: I8 as f32, u16: U16 as u16, i16: I16 as f32, f32: F32 as f32);
samples!(u32: U32 as f64, i32: I32 as f64, u64: U64 as f64, i64: I64 as f64, f64: F64 as f64);

macro_rules! held {
    ($($held:ty: $variant:ident),*) => {$(
        impl Held for $held {
            #[inline(always)]
            fn cast(value: f64) -> Self {
                value as Self
            }
            fn wrap(array: Array3<Self>) -> Samples {
                Samples::$variant(array)
            }
            fn inside(samples: &Samples) -> Option<&Array3<Self>> {
                if let Samples::$variant(array) = samples { Some(array) } else { None }
            }
        }
    )*};
}
held!(u8: U8, u16: U16, f32: F32, f64: F64);

/// Evaluates `$body` with `$array` bound to the array in some [`Samples`].
macro_rules! with_array {
    ($samples:expr, $array:ident => $body:expr) => {
        match $samples {
            $crate::raster::Samples::U8($array) => $body,
            $crate::raster::Samples::U16($array) => $body,
            $crate::raster::Samples::F32($array) => $body,
            $crate::raster::Samples::F64($array) => $body,
        }
    };
}
pub(super) use with_array;

impl Samples {
    /// Bands, rows and columns.
    pub fn dim(&self) -> (usize, usize, usize) {
        with_array!(self, array => array.dim())
    }

    /// The same values in one type.
    pub fn to_f64(&self) -> Array3<f64> {
        fn widen<T: Held>(array: &Array3<T>) -> Array3<f64> {
            array.mapv(Into::into)
        }
        with_array!(self, array => widen(array))
    }

    /// An array of the kind that holds `sample_type`, with one value throughout.
    pub(super) fn filled(sample_type: SampleType, dim: (usize, usize, usize), value: f64) -> Self {
        match sample_type {
            SampleType::U8 => Self::U8(Array3::from_elem(dim, value as u8)),
            SampleType::U16 => Self::U16(Array3::from_elem(dim, value as u16)),
            SampleType::I8 | SampleType::I16 | SampleType::F32 => Self::F32(Array3::from_elem(dim, value as f32)),
            _ => Self::F64(Array3::from_elem(dim, value)),
        }
    }
}

/// The values of an array that this module made, and so in standard layout.
pub(super) fn flat<T, D: ndarray::Dimension>(array: &ndarray::Array<T, D>) -> &[T] {
    array.as_slice().expect("pixels are in standard layout")
}

/// As [`flat`], to change them.
pub(super) fn flat_mut<T, D: ndarray::Dimension>(array: &mut ndarray::Array<T, D>) -> &mut [T] {
    array.as_slice_mut().expect("pixels are in standard layout")
}

/// Runs `work` with the best instruction set at hand. Only what is inlined into it gains.
#[inline(always)]
pub(super) fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    fearless_simd::dispatch!(fearless_simd::Level::new(), _ => work())
}
