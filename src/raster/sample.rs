//! Maps between [`SampleType`], which is known at run time, and the Rust number types that generic code uses.

use ndarray::{Array2, Array3, Axis};

use super::source::{SampleType, Samples};
use crate::buffers;

/// A number type that an image's samples can have.
pub trait Sample: bytemuck::Pod + Send + Sync {
    /// The matching [`SampleType`].
    const TYPE: SampleType;
    /// The type that [`Samples`] holds it in.
    type Held: Held;
    /// The same value in that type.
    fn hold(self) -> Self::Held;
}

/// One of the four types in [`Samples`].
pub trait Held: bytemuck::Pod + Default + PartialOrd + Into<f64> + Send + Sync {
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

    /// Gives its array back to the thread's pool.
    pub(crate) fn recycle(self) {
        with_array!(self, array => buffers::recycle(array));
    }

    /// All the values, converted to `f64`.
    pub fn to_f64(&self) -> Array3<f64> {
        fn widen<T: Held>(array: &Array3<T>) -> Array3<f64> {
            array.mapv(Into::into)
        }
        with_array!(self, array => widen(array))
    }

    /// One band, converted to `f64`.
    pub(super) fn band_to_f64(&self, band: usize) -> Array2<f64> {
        fn widen<T: Held>(array: &Array3<T>, band: usize) -> Array2<f64> {
            array.index_axis(Axis(0), band).mapv(Into::into)
        }
        with_array!(self, array => widen(array, band))
    }

    /// Zeros, in the variant that holds `sample_type`.
    pub(super) fn zeros(sample_type: SampleType, dim: (usize, usize, usize)) -> Self {
        match sample_type {
            SampleType::U8 => Self::U8(Array3::zeros(dim)),
            SampleType::U16 => Self::U16(Array3::zeros(dim)),
            SampleType::I8 | SampleType::I16 | SampleType::F32 => Self::F32(Array3::zeros(dim)),
            _ => Self::F64(Array3::zeros(dim)),
        }
    }

    /// Sets all of one band to `value`.
    pub(super) fn fill_band(&mut self, band: usize, value: f64) {
        with_array!(self, array => array.index_axis_mut(Axis(0), band).fill(Held::cast(value)));
    }

    /// The same values in the variant that holds `sample_type`.
    pub(super) fn converted(self, sample_type: SampleType) -> Self {
        fn cast<T: Held, U: Held>(from: &Array3<T>, to: &mut Array3<U>) {
            *to = from.mapv(|value| U::cast(value.into()));
        }
        let mut converted = Self::zeros(sample_type, (0, 0, 0));
        if std::mem::discriminant(&converted) == std::mem::discriminant(&self) {
            return self;
        }
        with_array!(&self, from => with_array!(&mut converted, to => cast(from, to)));
        converted
    }

    /// The bands of all `parts`, which have one variant and size. There must be at least one.
    pub(super) fn concatenate(mut parts: Vec<Self>) -> Self {
        fn joined<T: Held>(first: &Array3<T>, parts: &[Samples]) -> Samples {
            let (bands, (_, height, width)) = (parts.iter().map(|part| part.dim().0).sum::<usize>(), first.dim());
            let mut all = buffers::take((bands, height, width));
            let mut rest = flat_mut(&mut all);
            for part in parts.iter().map(|part| flat(T::inside(part).expect("the parts have one type"))) {
                rest.split_off_mut(..part.len()).expect("the parts have one size").copy_from_slice(part);
            }
            T::wrap(all)
        }
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let all = with_array!(&parts[0], first => joined(first, &parts));
        parts.into_iter().for_each(Self::recycle);
        all
    }
}

/// An array's values as a slice. Every array that this module makes is in standard layout.
pub(super) fn flat<T, D: ndarray::Dimension>(array: &ndarray::Array<T, D>) -> &[T] {
    array.as_slice().expect("pixels are in standard layout")
}

/// The mutable form of [`flat`].
pub(super) fn flat_mut<T, D: ndarray::Dimension>(array: &mut ndarray::Array<T, D>) -> &mut [T] {
    array.as_slice_mut().expect("pixels are in standard layout")
}

/// Runs `work` compiled for the best SIMD instruction set that the CPU has. This applies only to code inlined into it.
#[inline(always)]
pub(super) fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    fearless_simd::dispatch!(fearless_simd::Level::new(), _ => work())
}
