//! Tests of the block reader and its cache that cannot be driven by a real file.

use std::io;

use super::blocks::{Blocks, Codec, Layout, Stream};
use super::cache::Cache;
use super::file::{RasterFile, damaged};
use super::packing::{Packing, Predictor};
use crate::raster::source::SampleType;
use crate::{Error, Rect};

struct Failing(fn() -> io::Error);

impl Codec for Failing {
    fn stream(&self, _: usize) -> io::Result<Stream> {
        Err(self.0())
    }
}

#[test]
fn a_fault_of_the_system_is_not_taken_for_damage() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let packing = Packing { bits: 8, samples: 1, big_endian: false, predictor: Predictor::None };
    // The larger block is streamed.
    for side in [64, 8192] {
        let (height, width, sample_type, block) = (side, side, SampleType::U8, (side, side));
        let layout = Layout { height, width, planes: 1, sample_type, packing, block, streams: true, working_bytes: 0 };
        let read = |codec: Failing| {
            let blocks = Blocks::new(&RasterFile::new(file.path()).unwrap(), layout, Box::new(codec), &Cache::new());
            blocks.unwrap().read(Rect::of_size(8, 8))
        };
        assert!(matches!(read(Failing(|| io::Error::from_raw_os_error(5))), Err(Error::Io { .. })));
        assert!(matches!(read(Failing(|| damaged("a wrong code"))), Err(Error::Input { .. })));
    }
}

#[test]
fn the_workspace_of_a_large_decoder_counts_against_the_cache() {
    let (cache, key) = (Cache::new(), |raster| (raster, 0, Rect::of_size(1, 1)));
    cache.set_capacity(100 << 20);
    for raster in 0..3 {
        *cache.slot(key(raster), 30 << 20).0.lock() = Some(Default::default());
    }
    let kept = cache.with_workspace(60 << 20, || [0, 1, 2].map(|raster| cache.get(key(raster)).is_some()));
    assert_eq!(kept, [false, false, true]);
}
