//! Reading and writing at an offset, so that threads can share a file.

#[cfg(unix)]
pub use std::os::unix::fs::FileExt as Positioned;

#[cfg(windows)]
pub use windows::Positioned;

#[cfg(windows)]
mod windows {
    use std::fs::File;
    use std::io::{self, ErrorKind};
    use std::os::windows::fs::FileExt;

    /// The two methods of Unix's `FileExt` that Windows lacks.
    pub trait Positioned {
        fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
        fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;
    }

    impl Positioned for File {
        fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
            repeat(buffer.len(), ErrorKind::UnexpectedEof, |done| {
                self.seek_read(&mut buffer[done..], offset + done as u64)
            })
        }

        fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
            repeat(bytes.len(), ErrorKind::WriteZero, |done| self.seek_write(&bytes[done..], offset + done as u64))
        }
    }

    fn repeat(len: usize, stalled: ErrorKind, mut step: impl FnMut(usize) -> io::Result<usize>) -> io::Result<()> {
        let mut done = 0;
        while done < len {
            match step(done)? {
                0 => return Err(stalled.into()),
                count => done += count,
            }
        }
        Ok(())
    }
}
