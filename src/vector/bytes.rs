//! A cursor over binary records, which checks that each read stays within the data.

use super::Fault;

#[derive(Clone, Copy)]
pub(super) struct Bytes<'a> {
    rest: &'a [u8],
    pub big_endian: bool,
}

impl<'a> Bytes<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, big_endian: false }
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// The next `count` items of `size` bytes.
    pub fn take(&mut self, count: usize, size: usize) -> Result<&'a [u8], Fault> {
        let split = count.checked_mul(size).and_then(|length| self.rest.split_at_checked(length));
        let (taken, rest) = split.ok_or("it is cut short or damaged: a record claims more than the file holds")?;
        self.rest = rest;
        Ok(taken)
    }

    pub fn byte(&mut self) -> Result<u8, Fault> {
        Ok(self.take(1, 1)?[0])
    }

    /// An unsigned 32-bit number.
    pub fn count(&mut self) -> Result<usize, Fault> {
        let bytes = self.take(1, 4)?.try_into()?;
        Ok(if self.big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) } as usize)
    }

    /// The next `count` vertices of `stride` doubles.
    pub fn doubles(&mut self, count: usize, stride: usize) -> Result<Vec<f64>, Fault> {
        super::layer::check_vertices(count)?;
        let decode = if self.big_endian { f64::from_be_bytes } else { f64::from_le_bytes };
        Ok(self.take(count, 8 * stride)?.as_chunks().0.iter().map(|&bytes| decode(bytes)).collect())
    }
}
