//! Times only the decoding and encoding of rasters, on one thread, in CPU seconds.
//!
//! `cargo run --release --example raster_io -- FILE...` prints one line of JSON for each file. Every file is decoded.
//! A class map of texseg's, or a raster of floats, is also encoded again, overviews included, in the temporary folder.
//! This is a measuring tool, and reaches past the public API.

use std::error::Error;
use std::path::{Path, PathBuf};

use clap::Parser;
use cpu_time::ProcessTime;
use ndarray::{Array2, s};
use texseg::Output;
use texseg::Rect;
use texseg::raster::{Content, Image, Info, OpenOptions, SampleType, Samples, Source, WriteOptions, Writer};
use texseg::{Class, NO_CLASS};

#[derive(Parser)]
struct Flags {
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The side of the windows that are read and written, in blocks of 256 pixels
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..))]
    blocks: u8,
    /// Report the least time of this many runs
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Compress floats
    #[arg(long)]
    compress: bool,
}

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

fn main() -> Result<()> {
    let flags = Flags::parse();
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    one_thread.install(|| flags.files.iter().try_for_each(|path| report(path, &flags)))
}

fn report(path: &Path, flags: &Flags) -> Result<()> {
    let least =
        |run: &dyn Fn() -> Result<f64>| (0..flags.runs).try_fold(f64::MAX, |best, _| run().map(|time| time.min(best)));
    let image = Image::open(&[path.to_owned()], &OpenOptions { stored: true, ..OpenOptions::default() })?;
    let encoding = content(&image).map(|content| least(&|| encode(&image, &content, flags))).transpose()?;
    let line = serde_json::json!({
        "file": path,
        "pixels": image.info().rect().area(),
        "decode_seconds": least(&|| decode(path, flags))?,
        "encode_seconds": encoding,
    });
    println!("{line}");
    Ok(())
}

fn windows(info: &Info, flags: &Flags) -> impl Iterator<Item = Rect> {
    let side = usize::from(flags.blocks) * Writer::BLOCK;
    info.rect().tiles(side, side)
}

fn decode(path: &Path, flags: &Flags) -> Result<f64> {
    let start = ProcessTime::now();
    let image = Image::open(&[path.to_owned()], &OpenOptions::default())?;
    let (info, side) = (image.info(), usize::from(flags.blocks) * Writer::BLOCK);
    // As in a real run, the cache holds about a row of windows.
    let row_bytes = info.width * (info.bands + 1) * info.sample_type.bytes();
    image.set_cache(((side + Writer::BLOCK) * row_bytes).max(image.least_cache(side)));
    windows(info, flags).try_for_each(|rect| image.read(rect).map(drop))?;
    Ok(start.elapsed().as_secs_f64())
}

/// What the image holds, if it is of a kind that texseg writes.
fn content(image: &Image) -> Option<Content> {
    let class = |(index, (&code, name)): (usize, (&i64, &String))| Class {
        code,
        name: name.clone(),
        colour: Class::default_colour(index),
    };
    if image.info().sample_type == SampleType::F32 {
        return Some(Content::Floats { band_names: vec![String::new(); image.info().bands] });
    }
    (!image.class_names().is_empty())
        .then(|| Content::Classes(image.class_names().iter().enumerate().map(class).collect()))
}

fn encode(image: &Image, content: &Content, flags: &Flags) -> Result<f64> {
    let (folder, info) = (tempfile::tempdir()?, image.info());
    let options = WriteOptions { compress: flags.compress, resume: None };
    let mut seconds = 0.0;
    let writer = timed(&mut seconds, || {
        let output = Output::claim(folder.path().join("again.tif"), false, &[])?;
        Writer::create(output, info.height, info.width, &info.georef, content.clone(), &options)
    })?;
    for rect in windows(info, flags) {
        match (content, image.read(rect)?.samples) {
            (Content::Classes(classes), codes) => {
                let indices = indices(&codes, classes);
                timed(&mut seconds, || writer.write_classes(rect, indices.view()))?;
            }
            (_, Samples::F32(values)) => timed(&mut seconds, || writer.write_floats(rect, values.view()))?,
            _ => unreachable!("floats are read as floats"),
        }
    }
    timed(&mut seconds, || writer.finish())?;
    Ok(seconds)
}

fn indices(codes: &Samples, classes: &[Class]) -> Array2<u8> {
    let index =
        |code: f64| classes.iter().position(|class| class.code == code as i64).map_or(NO_CLASS, |index| index as u8);
    codes.to_f64().slice(s![0, .., ..]).mapv(index)
}

fn timed<T>(seconds: &mut f64, work: impl FnOnce() -> T) -> T {
    let start = ProcessTime::now();
    let result = work();
    *seconds += start.elapsed().as_secs_f64();
    result
}
