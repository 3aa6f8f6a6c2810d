//! Faults that no file on a sound disk can cause.

use std::io;

use super::blocks::{Blocks, Codec, Layout, Stream};
use super::cache::Cache;
use super::input::{Input, damaged};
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
            let blocks = Blocks::new(&Input::new(file.path()).unwrap(), layout, Box::new(codec), &Cache::new());
            blocks.unwrap().read(Rect::of_size(8, 8))
        };
        assert!(matches!(read(Failing(|| io::Error::from_raw_os_error(5))), Err(Error::Io { .. })));
        assert!(matches!(read(Failing(|| damaged("a wrong code"))), Err(Error::Input { .. })));
    }
}
