//! An LRU cache of decoded blocks, shared by all threads and by all the pieces of a mosaic.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use lru::LruCache;
use parking_lot::{Condvar, Mutex};

use crate::Rect;

/// The capacity in bytes until a job sets it.
pub const DEFAULT_CAPACITY: usize = 128 << 20;
/// Decoders that work in fewer bytes than this, as those of tiles do, are not counted and never wait.
const LARGE_WORKSPACE: usize = 8 << 20;
/// The bytes that each entry is charged on top of its pixels.
const OVERHEAD: usize = 256;

/// A raster's number from [`Cache::register`], one of its planes, and a rectangle of that plane.
pub type Key = (usize, usize, Rect);

/// Holds one block. A thread keeps an empty slot locked while it decodes the block, so that no other thread does too.
pub type Slot = Arc<Mutex<Option<Arc<Vec<u8>>>>>;

/// Drops the least recently used blocks to stay within a number of bytes.
pub struct Cache {
    capacity: AtomicUsize,
    rasters: AtomicUsize,
    /// The most bytes that the decoder of any of its rasters works in.
    largest_workspace: AtomicUsize,
    entries: Mutex<Entries>,
    workspace_freed: Condvar,
}

struct Entries {
    slots: LruCache<Key, (Slot, usize)>,
    /// The bytes of the blocks.
    bytes: usize,
    /// The bytes that decoders are working in now.
    workspace: usize,
}

impl Cache {
    pub fn new() -> Arc<Self> {
        let entries = Mutex::new(Entries { slots: LruCache::unbounded(), bytes: 0, workspace: 0 });
        Arc::new(Self {
            capacity: DEFAULT_CAPACITY.into(),
            rasters: 0.into(),
            largest_workspace: 0.into(),
            entries,
            workspace_freed: Condvar::new(),
        })
    }

    /// Adds a raster whose decoder works in `workspace` bytes. Returns a number that no other raster here has.
    pub fn register(&self, workspace: usize) -> usize {
        self.largest_workspace.fetch_max(workspace, Ordering::Relaxed);
        self.rasters.fetch_add(1, Ordering::Relaxed)
    }

    pub fn largest_workspace(&self) -> usize {
        self.largest_workspace.load(Ordering::Relaxed)
    }

    /// Runs a decoder that works in `bytes`, which count against the capacity. Blocks are dropped to make room for one
    /// large decoder, and a second one waits unless there is room to spare.
    pub fn with_workspace<T>(&self, bytes: usize, decode: impl FnOnce() -> T) -> T {
        if bytes < LARGE_WORKSPACE {
            return decode();
        }
        let mut entries = self.entries.lock();
        while entries.workspace > 0 && entries.bytes + entries.workspace + bytes > self.capacity() {
            self.workspace_freed.wait(&mut entries);
        }
        entries.workspace += bytes;
        entries.shrink(self.capacity(), 1);
        drop(entries);
        let _lease = Lease { cache: self, bytes };
        decode()
    }

    pub fn capacity(&self) -> usize {
        self.capacity.load(Ordering::Relaxed)
    }

    pub fn set_capacity(&self, bytes: usize) {
        self.capacity.store(bytes, Ordering::Relaxed);
        self.entries.lock().shrink(bytes, 0);
    }

    /// The block, if it is there and decoded.
    pub fn get(&self, key: Key) -> Option<Arc<Vec<u8>>> {
        let slot = self.entries.lock().slots.get(&key)?.0.clone();
        slot.lock().clone()
    }

    /// The slot for a block of `bytes`. If there is none, older blocks are evicted to make room for an empty one.
    ///
    /// It also gives the buffer of an evicted block of the same size, if no thread is using that any more. Decoding into
    /// it saves allocating and clearing a new one.
    pub fn slot(&self, key: Key, bytes: usize) -> (Slot, Option<Vec<u8>>) {
        let mut entries = self.entries.lock();
        if let Some((slot, _)) = entries.slots.get(&key) {
            return (slot.clone(), None);
        }
        let (slot, charged) = (Slot::default(), bytes + OVERHEAD);
        let evicted = entries.shrink(self.capacity().saturating_sub(charged), 0);
        entries.slots.put(key, (slot.clone(), charged));
        entries.bytes += charged;
        drop(entries);
        let buffer = evicted.and_then(|evicted| Arc::into_inner(Arc::into_inner(evicted)?.into_inner()?));
        (slot, buffer.filter(|buffer| buffer.len() == bytes))
    }
}

/// Gives a decoder's workspace back, even if the decoder panics.
struct Lease<'a> {
    cache: &'a Cache,
    bytes: usize,
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.cache.entries.lock().workspace -= self.bytes;
        self.cache.workspace_freed.notify_all();
    }
}

impl Entries {
    /// Drops blocks until they and the workspace fit in `bytes`, or only the `newest` ones are left.
    /// Returns the last one that was evicted.
    fn shrink(&mut self, bytes: usize, newest: usize) -> Option<Slot> {
        let mut evicted = None;
        while self.bytes + self.workspace > bytes
            && self.slots.len() > newest
            && let Some((_, (slot, freed))) = self.slots.pop_lru()
        {
            self.bytes -= freed;
            evicted = Some(slot);
        }
        evicted
    }
}
