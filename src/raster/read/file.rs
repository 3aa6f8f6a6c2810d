//! A file that is opened only while it is being read, so that a mosaic of any size needs few handles.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::raster::positioned::Positioned;
use crate::{Error, Result, limits};

/// A raster or sidecar file, with its size and modification time, by which a change during a job is detected.
#[derive(Clone, Debug)]
pub struct RasterFile {
    pub path: PathBuf,
    pub len: u64,
    modified: Option<SystemTime>,
}

impl RasterFile {
    pub fn new(path: &Path) -> Result<Self> {
        let metadata = path.metadata().map_err(Error::io(path))?;
        if !metadata.is_file() {
            let cause = if metadata.is_dir() { "is a folder, not an image" } else { "is not an ordinary file" };
            return Err(Error::in_file(path, cause));
        }
        Ok(Self { path: path.to_owned(), len: metadata.len(), modified: metadata.modified().ok() })
    }

    pub fn open(&self) -> io::Result<File> {
        let file = File::open(&self.path)?;
        let now = file.metadata()?;
        if (now.len(), now.modified().ok()) != (self.len, self.modified) {
            return Err(io::Error::other("the file changed while it was being read"));
        }
        Ok(file)
    }

    /// A reader of `len` bytes from `start` that holds no handle between reads.
    pub fn section(&self, start: u64, len: u64) -> BufReader<Section> {
        BufReader::with_capacity(1 << 17, Section { input: self.clone(), start, len, position: 0 })
    }

    pub fn text(&self) -> Result<String> {
        if self.len > limits::SIDECAR_BYTES {
            return Err(self.fault(format!("its {} bytes are over the limit of {}", self.len, limits::SIDECAR_BYTES)));
        }
        let bytes = std::fs::read(&self.path).map_err(Error::io(&self.path))?;
        // Windows's editors can save text as UTF-16, which they mark at its start.
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }

    pub fn fault(&self, cause: impl Into<crate::Message>) -> Error {
        Error::in_file(&self.path, cause)
    }

    /// The error for a valid file of a kind that we do not read. It gives the command that converts the file.
    pub fn unsupported(&self, what: impl Display) -> Error {
        self.needs_conversion(what, "")
    }

    /// Its path, quoted for the system's shell.
    pub fn quoted(&self) -> String {
        crate::message::shell_word(&self.path.to_string_lossy())
    }

    /// The folder that it really lies in, if its path is a symbolic link.
    pub fn real_folder(&self) -> PathBuf {
        let (mut path, folder) = (self.path.clone(), |path: &Path| path.parent().unwrap_or(Path::new("")).to_owned());
        // The file was opened through these links, so they do not loop.
        while let Ok(target) = path.read_link() {
            path = folder(&path).join(target);
        }
        folder(&path)
    }

    /// Like [`unsupported`](Self::unsupported), where `gdal_translate` needs more `options`, each followed by a space.
    pub fn needs_conversion(&self, what: impl Display, options: &str) -> Error {
        let path = self.quoted();
        let command = format!("gdal_translate {options}-of COG -co BIGTIFF=IF_SAFER {path} converted.tif");
        self.fault(format!("texseg does not read {what}; convert it with: {command}"))
    }
}

/// See [`RasterFile::section`].
pub struct Section {
    input: RasterFile,
    start: u64,
    len: u64,
    position: u64,
}

impl Read for Section {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.len.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        if count > 0 {
            self.input.open()?.read_exact_at(&mut buffer[..count], self.start + self.position)?;
            self.position += count as u64;
        }
        Ok(count)
    }
}

impl Seek for Section {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::End(shift) => self.len.saturating_add_signed(shift),
            SeekFrom::Current(shift) => self.position.saturating_add_signed(shift),
        };
        Ok(self.position)
    }
}

/// Allocates a buffer whose size comes from a file. A failed allocation is an error, and does not abort the process.
pub fn zeroed(len: usize) -> io::Result<Vec<u8>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| io::Error::other(format!("there is no memory for its {len} bytes")))
}

/// Wraps a decoder's error. It has no operating system code, which is how damage is told from a failing disk.
pub fn damaged(cause: impl Display) -> io::Error {
    io::Error::other(cause.to_string())
}
