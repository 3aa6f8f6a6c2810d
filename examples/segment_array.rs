//! Segments an image that is already in memory, on one thread, and prints the least CPU time of some runs.
//!
//! `cargo run --release --example segment_array -- IMAGE MODEL RUNS`

use std::error::Error;

use cpu_time::ProcessTime;
use texseg::raster::{ArraySource, Image, OpenOptions, Samples, Source};
use texseg::segment::{Layers, Map, SegmentOptions, Segmentation};
use texseg::{Device, Engine, Model, Resources};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args());
    let [_, image, model, runs] = arguments.try_into().map_err(|_| "give an image, a model and a number of runs")?;
    let (image, model) = (Image::open(&[image.into()], &OpenOptions::default())?, Model::load(model)?);
    let samples = image.read(image.info().rect())?.samples;

    let engine = Engine::new(Resources { device: Device::Cpu, threads: Some(1), ..Resources::default() })?;
    let mut least = f64::INFINITY;
    for _ in 0..runs.parse::<usize>()? {
        let start = ProcessTime::now();
        let (nodata, name) = (image.nodata(), "the array");
        match &samples {
            Samples::U8(bands) => segment(&engine, &model, ArraySource::new(name, bands.view())?.with_nodata(nodata)),
            Samples::U16(bands) => segment(&engine, &model, ArraySource::new(name, bands.view())?.with_nodata(nodata)),
            Samples::F32(bands) => segment(&engine, &model, ArraySource::new(name, bands.view())?.with_nodata(nodata)),
            Samples::F64(bands) => segment(&engine, &model, ArraySource::new(name, bands.view())?.with_nodata(nodata)),
        }?;
        least = least.min(start.elapsed().as_secs_f64());
    }
    println!("{least}");
    Ok(())
}

fn segment(engine: &Engine, model: &Model, array: impl Source) -> texseg::Result<Map> {
    Segmentation::new(engine, model, array, SegmentOptions::default())?.to_arrays(Layers::default())
}
