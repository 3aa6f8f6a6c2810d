//! Decoded blocks, shared by all threads and by all the pieces of a mosaic.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use lru::LruCache;
use parking_lot::Mutex;

use crate::Rect;

/// What an image keeps until it is told otherwise.
const DEFAULT_CAPACITY: usize = 128 << 20;
/// The bookkeeping of one entry.
const OVERHEAD: usize = 256;

/// A raster's number from [`Cache::register`], a plane of it, and the pixels.
pub type Key = (usize, usize, Rect);

/// Whoever holds the lock of an empty slot is decoding it.
pub type Slot = Arc<Mutex<Option<Arc<Vec<u8>>>>>;

/// Drops the least recently used blocks to stay within a number of bytes.
pub struct Cache {
    capacity: AtomicUsize,
    rasters: AtomicUsize,
    entries: Mutex<Entries>,
}

struct Entries {
    slots: LruCache<Key, (Slot, usize)>,
    bytes: usize,
}

impl Cache {
    pub fn new() -> Arc<Self> {
        let entries = Mutex::new(Entries { slots: LruCache::unbounded(), bytes: 0 });
        Arc::new(Self { capacity: DEFAULT_CAPACITY.into(), rasters: 0.into(), entries })
    }

    /// A number that no other raster in this cache has.
    pub fn register(&self) -> usize {
        self.rasters.fetch_add(1, Ordering::Relaxed)
    }

    pub fn capacity(&self) -> usize {
        self.capacity.load(Ordering::Relaxed)
    }

    pub fn set_capacity(&self, bytes: usize) {
        self.capacity.store(bytes, Ordering::Relaxed);
        self.entries.lock().shrink(bytes);
    }

    /// The block, if it is there and decoded.
    pub fn get(&self, key: Key) -> Option<Arc<Vec<u8>>> {
        let slot = self.entries.lock().slots.get(&key)?.0.clone();
        slot.lock().clone()
    }

    /// The place of a block of `bytes`, made if need be.
    pub fn slot(&self, key: Key, bytes: usize) -> Slot {
        let mut entries = self.entries.lock();
        if let Some((slot, _)) = entries.slots.get(&key) {
            return slot.clone();
        }
        let (slot, bytes) = (Slot::default(), bytes + OVERHEAD);
        entries.shrink(self.capacity().saturating_sub(bytes));
        entries.slots.put(key, (slot.clone(), bytes));
        entries.bytes += bytes;
        slot
    }
}

impl Entries {
    fn shrink(&mut self, bytes: usize) {
        while self.bytes > bytes
            && let Some((_, (_, freed))) = self.slots.pop_lru()
        {
            self.bytes -= freed;
        }
    }
}
