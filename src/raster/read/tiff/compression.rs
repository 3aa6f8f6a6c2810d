//! Which compression a TIFF has.

use super::directory::Directory;
use crate::Result;
use crate::raster::read::blocks::Layout;
use crate::raster::read::jpeg;
use crate::raster::tags;

pub enum Compression {
    None,
    Lzw,
    Deflate,
    Zstd,
    PackBits,
    Jpeg {
        tables: Vec<u8>,
        to_rgb: bool,
    },
    Webp,
    /// `wrapper` is 1 for Deflate on top, and 2 for ZSTD.
    Lerc {
        wrapper: u64,
    },
}

impl Compression {
    pub fn of(directory: &Directory) -> Result<Self> {
        let unsupported = |name: &str| Err(directory.tiff.input.unsupported(format!("TIFFs with {name} compression")));
        Ok(match directory.number(tags::COMPRESSION, 1)? {
            1 => Self::None,
            5 => Self::Lzw,
            7 if directory.number(tags::BITS_PER_SAMPLE, 1)? != 8 => return unsupported("12-bit JPEG"),
            7 => Self::Jpeg {
                tables: directory.bytes(tags::JPEG_TABLES)?,
                to_rgb: directory.number(tags::PHOTOMETRIC, 1)? == 6,
            },
            8 | 32946 => Self::Deflate,
            32773 => Self::PackBits,
            34887 => Self::Lerc { wrapper: directory.integers(tags::LERC_PARAMETERS)?.get(1).copied().unwrap_or(0) },
            50000 => Self::Zstd,
            50001 => Self::Webp,
            2..=4 => return unsupported("fax"),
            6 => return unsupported("old-style JPEG"),
            34925 => return unsupported("LZMA"),
            50002 | 52546 => return unsupported("JPEG XL"),
            code => return unsupported(&format!("type {code}")),
        })
    }

    pub fn takes_predictor(&self) -> bool {
        matches!(self, Self::Lzw | Self::Deflate | Self::Zstd)
    }

    /// The greatest possible compression ratio. A block that claims more is refused before memory is allocated for it.
    pub fn greatest_ratio(&self, layout: &Layout) -> u64 {
        match self {
            Self::None => 1,
            Self::PackBits => 64,
            Self::Deflate => crate::limits::DEFLATE_RATIO,
            Self::Lzw => 4096,
            Self::Zstd => 1 << 15,
            Self::Jpeg { .. } => jpeg::PIXELS_PER_BYTE * layout.packing.samples as u64,
            Self::Webp | Self::Lerc { .. } => u64::MAX,
        }
    }
}
