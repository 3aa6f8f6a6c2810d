//! Deflate, the compression that every TIFF reader supports.

use std::cell::RefCell;
use std::io;

use libdeflater::{CompressionLvl, Compressor, Decompressor};

thread_local! {
    static COMPRESSOR: RefCell<Compressor> = RefCell::new(Compressor::new(CompressionLvl::new(1).expect("1 is a level")));
}

pub fn deflate(bytes: &[u8]) -> Vec<u8> {
    COMPRESSOR.with_borrow_mut(|compressor| {
        let mut out = vec![0; compressor.zlib_compress_bound(bytes.len())];
        let len = compressor.zlib_compress(bytes, &mut out).expect("the bound holds");
        out.truncate(len);
        out
    })
}

pub fn inflate(bytes: &[u8], len: usize) -> io::Result<Vec<u8>> {
    let mut out = vec![0; len];
    Decompressor::new().zlib_decompress(bytes, &mut out).map(|_| out).map_err(io::Error::other)
}
