//! A pool of large arrays for each worker thread.
//!
//! Every tile needs the same few arrays. An allocator may give their pages back to the operating system after one tile
//! and fault them in again for the next, which can take a third of a job's time. Reuse also saves clearing them.

use std::any::Any;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;

use bytemuck::Pod;
use ndarray::{Array, Array2, ArrayView2, Dimension, IntoDimension};
use parking_lot::Mutex;

/// Allocators keep smaller blocks by themselves.
const LEAST_BYTES: usize = 128 << 10;

/// How many of the arrays that it has lent a pool remembers. A GPU's tile is read as a few dozen strips.
const REMEMBERED: usize = 96;

#[derive(Default)]
struct Pool {
    /// Vectors of any element type.
    spare: Vec<Box<dyn Any + Send>>,
    /// The addresses of the latest arrays that were taken. Only these are kept again, so the pool cannot grow with the
    /// job.
    lent: VecDeque<usize>,
}

/// A thread's pool, if it has one.
#[derive(Clone)]
pub struct PoolHandle(Option<Arc<Mutex<Pool>>>);

thread_local! {
    static POOL: RefCell<PoolHandle> = const { RefCell::new(PoolHandle(None)) };
}

impl PoolHandle {
    /// This thread's.
    pub fn current() -> Self {
        POOL.with_borrow(Self::clone)
    }

    /// Runs `work` on this thread with that pool, so that a helper can take arrays which the pool's owner recycles.
    pub fn enter<R>(&self, work: impl FnOnce() -> R) -> R {
        struct Restore(PoolHandle);
        impl Drop for Restore {
            fn drop(&mut self) {
                POOL.set(self.0.clone());
            }
        }
        let _outer = Restore(POOL.replace(self.clone()));
        work()
    }
}

/// Runs `work` with a pool on this thread, and then frees it. Without one, arrays are allocated and freed as usual.
pub fn pooled<R>(work: impl FnOnce() -> R) -> R {
    PoolHandle(Some(Arc::default())).enter(work)
}

/// An array in standard layout whose values are left over from any earlier use.
pub fn take<T: Pod + Send, D: Dimension>(shape: impl IntoDimension<Dim = D>) -> Array<T, D> {
    let shape = shape.into_dimension();
    let len = shape.size();
    let values = POOL.with_borrow(|pool| match &pool.0 {
        Some(pool) if len * size_of::<T>() >= LEAST_BYTES => pool.lock().take(len),
        _ => bytemuck::zeroed_vec(len),
    });
    Array::from_shape_vec(shape, values).expect("it has that length")
}

/// Like [`take`], with every value set.
pub fn filled<T: Pod + Send, D: Dimension>(shape: impl IntoDimension<Dim = D>, value: T) -> Array<T, D> {
    let mut array = take(shape);
    array.fill(value);
    array
}

/// A copy of part of an array. It goes row by row, which is several times faster than `to_owned` on such a view.
pub fn copied<T: Pod + Send>(view: ArrayView2<T>) -> Array2<T> {
    let mut array = take(view.dim());
    array.rows_mut().into_iter().zip(view.rows()).for_each(|(mut to, from)| to.assign(&from));
    array
}

/// Keeps an array for a later [`take`].
pub fn recycle<T: Pod + Send, D: Dimension>(array: impl Into<Option<Array<T, D>>>) {
    let Some((values, _)) = array.into().map(Array::into_raw_vec_and_offset) else { return };
    POOL.with_borrow(|pool| {
        if let Some(mut pool) = pool.0.as_deref().map(Mutex::lock)
            && let Some(index) = pool.lent.iter().position(|&address| address == values.as_ptr().addr())
        {
            pool.lent.remove(index);
            pool.spare.push(Box::new(values));
        }
    });
}

impl Pool {
    /// The smallest spare vector that is large enough. If all are too small, a new one replaces the largest.
    fn take<T: Pod + Send>(&mut self, len: usize) -> Vec<T> {
        let capacity =
            |(index, spare): (usize, &Box<dyn Any + Send>)| Some((index, spare.downcast_ref::<Vec<T>>()?.capacity()));
        let spares = self.spare.iter().enumerate().filter_map(capacity);
        let best = spares.min_by_key(|&(_, capacity)| (capacity < len, capacity.abs_diff(len)));
        let spare = best.and_then(|(index, _)| self.spare.swap_remove(index).downcast::<Vec<T>>().ok());
        let mut values =
            spare.filter(|spare| spare.capacity() >= len).map_or_else(|| bytemuck::zeroed_vec(len), |spare| *spare);
        values.resize(len, T::zeroed());
        self.lent.truncate(REMEMBERED - 1);
        self.lent.push_front(values.as_ptr().addr());
        values
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array1;

    use super::*;

    fn spare() -> Option<usize> {
        PoolHandle::current().0.map(|pool| pool.lock().spare.len())
    }

    #[test]
    fn an_array_is_used_again_within_its_pool_only() {
        pooled(|| {
            recycle(filled(2 * LEAST_BYTES, 7_u8));
            assert_eq!(take::<u16, _>(LEAST_BYTES)[0], 0);
            assert_eq!(take::<u8, _>(LEAST_BYTES)[0], 7);
        });
        assert_eq!(spare(), None);
    }

    #[test]
    fn another_thread_can_borrow_from_a_pool() {
        pooled(|| {
            let pool = PoolHandle::current();
            let on_helper = |work: fn() -> Array1<u8>| std::thread::scope(|it| it.spawn(|| pool.enter(work)).join());
            recycle(on_helper(|| filled(LEAST_BYTES, 7)).unwrap());
            assert_eq!(on_helper(|| take(LEAST_BYTES)).unwrap()[0], 7);
        });
    }

    #[test]
    fn the_pool_does_not_grow() {
        pooled(|| {
            for turn in 1..10 {
                recycle(Array1::<f32>::zeros(LEAST_BYTES));
                recycle(take::<u8, _>(turn * LEAST_BYTES));
            }
            assert_eq!(spare(), Some(1));
        });
    }
}
