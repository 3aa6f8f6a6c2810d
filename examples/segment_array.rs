//! Segments an 8-bit image that is already in memory, on one thread, and prints the least CPU time of several runs.
//!
//! `cargo run --release --example segment_array -- IMAGE MODEL`

use std::error::Error;

use cpu_time::ProcessTime;
use texseg::raster::{ArraySource, Image, OpenOptions, Samples, Source};
use texseg::segment::{Layers, SegmentOptions, Segmentation};
use texseg::{Device, Engine, Model, Resources};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, image, model] = Vec::from_iter(std::env::args_os()).try_into().map_err(|_| "give an image and a model")?;
    let (image, model) = (Image::open(&[image.into()], &OpenOptions::default())?, Model::load(model)?);
    let Samples::U8(bands) = image.read(image.info().rect())?.samples else { return Err("give an 8-bit image".into()) };

    let engine = Engine::new(Resources { device: Device::Cpu, threads: Some(1), ..Resources::default() })?;
    let mut least = f64::INFINITY;
    for _ in 0..5 {
        let start = ProcessTime::now();
        let array = ArraySource::new("the array", bands.view())?;
        Segmentation::new(&engine, &model, array, SegmentOptions::default())?.to_arrays(Layers::default())?;
        least = least.min(start.elapsed().as_secs_f64());
    }
    println!("{least}");
    Ok(())
}
