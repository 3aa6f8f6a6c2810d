//! TIFF's run-length compression.

use std::io::{self, Read};

pub struct PackBits<R> {
    stored: R,
    /// The bytes left in the current run, and the one that it repeats unless it is literal.
    left: usize,
    repeated: Option<u8>,
}

impl<R: Read> PackBits<R> {
    pub fn new(stored: R) -> Self {
        Self { stored, left: 0, repeated: None }
    }

    fn byte(&mut self) -> io::Result<u8> {
        let mut byte = [0];
        self.stored.read_exact(&mut byte).map(|()| byte[0])
    }
}

impl<R: Read> Read for PackBits<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.left == 0 {
            (self.left, self.repeated) = match usize::from(self.byte()?) {
                128 => (0, None),
                code @ ..128 => (code + 1, None),
                code => (257 - code, Some(self.byte()?)),
            };
        }
        let count = self.left.min(buffer.len());
        match self.repeated {
            Some(byte) => buffer[..count].fill(byte),
            None => self.stored.read_exact(&mut buffer[..count])?,
        }
        self.left -= count;
        Ok(count)
    }
}
