//! Runs tasks that read scattered parts of several images, in parallel and within the memory budget.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::raster::{Info, Source};
use crate::{Engine, Result, workers};

/// The most rows that a task may read at a time, and the bytes that it may hold.
const TASK_ROWS: usize = 1536;
pub(crate) const TASK_BYTES: usize = 48 << 20;

/// Runs `work` on each task. `image_of` gives the index of the image that a task reads. Tasks should be sorted by
/// image, so that only a few images cache decoded blocks at a time.
pub(crate) fn visit<T: Sync, R: Send>(
    engine: &Engine,
    images: &[impl Source],
    stage: &str,
    tasks: &[T],
    image_of: impl Fn(&T) -> usize + Sync,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let share = engine.memory_shares().image_cache();
    // A task also holds one of the file's blocks, compressed and decoded, which is large with hundreds of bands.
    let block_bytes = |info: &Info| info.block.0 * info.block.1 * info.pixel_bytes();
    let largest_block = images.iter().map(|image| block_bytes(image.info())).max().unwrap_or(0);
    let task_bytes = TASK_BYTES.max(TASK_BYTES / 2 + 2 * largest_block);
    let workers = engine.threads().min(engine.memory_shares().working() / task_bytes).max(1);
    let all_fit = decoded_bytes(images) <= share;
    let left = Vec::from_iter(images.iter().map(|_| AtomicUsize::new(0)));
    for task in tasks {
        left[image_of(task)].fetch_add(1, Ordering::Relaxed);
    }
    engine.observer().begin(stage, tasks.len() as u64);
    workers::map(workers, tasks, |task| {
        let image = &images[image_of(task)];
        let least = image.least_cache(TASK_ROWS);
        engine.check_memory(&image.info().name, least)?;
        image.set_cache(least.max(share));
        let result = work(task)?;
        if left[image_of(task)].fetch_sub(1, Ordering::Relaxed) == 1 && !all_fit {
            image.set_cache(0);
        }
        engine.advance(1).map(|()| result)
    })
}

/// The bytes that a cache of all the images' blocks would take.
pub(crate) fn decoded_bytes(images: &[impl Source]) -> usize {
    images.iter().map(|image| image.info().rect().area() * (image.info().pixel_bytes() + 1)).sum()
}
