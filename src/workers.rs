//! Work that is started in order, as tiles must be for their blocks to stay in cache.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Result, buffers};

/// Runs `work` on each item, on `workers` threads of which the caller's is one. A failure ends the rest.
pub fn map<T: Sync, R: Send>(workers: usize, items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let results = indices.map_while(|index| Some((index, work(items.get(index)?))));
        Vec::from_iter(results.inspect(|(_, result)| {
            if result.is_err() {
                next.store(items.len(), Ordering::Relaxed);
            }
        }))
    };
    let worker = || buffers::pooled(worker);
    let mut results = std::thread::scope(|scope| {
        let others: Vec<_> = (1..workers.min(items.len())).map(|_| scope.spawn(worker)).collect();
        let mut results = worker();
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
