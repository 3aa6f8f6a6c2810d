//! Storage for linked lists and graphs whose size is not known in advance.

use std::ops::{Index, IndexMut};

/// The index that refers to no item.
pub const NONE: u32 = u32::MAX;
const CHUNK: usize = 1 << 14;

/// A list that grows in chunks. A `Vec` would briefly need three times its size whenever it doubled, which a memory
/// budget cannot allow.
pub struct Arena<T> {
    chunks: Vec<Box<[T; CHUNK]>>,
    len: u32,
}

impl<T: Copy> Arena<T> {
    pub fn new() -> Self {
        Self { chunks: Vec::new(), len: 0 }
    }

    pub fn len(&self) -> u32 {
        self.len
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        self.chunks.len() * size_of::<[T; CHUNK]>()
    }

    /// Adds an item, and returns its index.
    #[inline]
    pub fn push(&mut self, item: T) -> u32 {
        let index = self.len;
        if (index as usize).is_multiple_of(CHUNK) {
            self.chunks.extend(vec![item; CHUNK].try_into());
        }
        self.len += 1;
        self[index] = item;
        index
    }
}

impl<T> Index<u32> for Arena<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: u32) -> &T {
        &self.chunks[index as usize / CHUNK][index as usize % CHUNK]
    }
}

impl<T> IndexMut<u32> for Arena<T> {
    #[inline]
    fn index_mut(&mut self, index: u32) -> &mut T {
        &mut self.chunks[index as usize / CHUNK][index as usize % CHUNK]
    }
}
