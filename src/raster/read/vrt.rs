//! GDAL's virtual rasters, as far as they only lay out files: mosaics, stacks of bands and crops.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use roxmltree::Node;

use super::description::{Description, attribute, child, children, nodata_value, parse_xml, text_of};
use super::input::Input;
use super::mosaic::{Mosaic, Piece};
use crate::raster::source::{Info, SampleType, Source, check_size};
use crate::{Rect, Result};

/// A file that a VRT names, with its palette and nodata not applied.
#[derive(Clone)]
pub struct Member {
    pub image: Arc<dyn Source>,
    /// The stored band that `image` takes as validity and leaves out.
    pub alpha: Option<usize>,
    pub nodata: Option<f64>,
}

/// Opens a file that a VRT names.
pub type Opener<'a> = dyn FnMut(&Path) -> Result<Member> + 'a;

pub fn open(input: &Input, opener: &mut Opener) -> Result<(Mosaic, Description)> {
    let text = input.text()?;
    let document = parse_xml(input, &text)?;
    let dataset = document.root_element();
    if let Some(kind) = dataset.attribute("subClass") {
        return Err(input.unsupported(if kind == "VRTWarpedDataset" {
            "warped VRTs"
        } else {
            "VRTs that compute their pixels"
        }));
    }
    let mut description = Description::default();
    description.add_xml(dataset, "VRTRasterBand").map_err(|cause| input.fault(cause))?;
    let mut bands: Vec<Node> = children(dataset, "VRTRasterBand").collect();
    let alpha = description.alpha.take().filter(|&alpha| alpha < bands.len()).map(|alpha| bands.remove(alpha));
    let info = info(input, dataset, &bands)?;
    description.nodata.truncate(bands.len());
    let mut reader =
        Reader { input, info: &info, opener, pieces: Vec::new(), found: HashMap::new(), paths: HashSet::new() };
    for (index, &band) in bands.iter().enumerate() {
        reader.add_band(index, band)?;
    }
    let masks = dataset
        .descendants()
        .filter(|node| node.has_tag_name("MaskBand"))
        .filter_map(|mask| child(mask, "VRTRasterBand"));
    for source in alpha.into_iter().chain(masks).flat_map(sources) {
        reader.check_mask(source)?;
    }
    let pieces = reader.pieces;
    Ok((Mosaic::new(info, pieces, description.nodata.first().copied()), description))
}

fn info(input: &Input, dataset: Node, bands: &[Node]) -> Result<Info> {
    let [height, width] = ["rasterYSize", "rasterXSize"].map(|name| attribute(dataset, name).unwrap_or(0));
    check_size(height, width, bands.len()).map_err(|cause| input.fault(cause))?;
    let sample_type = match bands[0].attribute("dataType").unwrap_or("Byte") {
        name if bands.iter().any(|band| band.attribute("dataType").unwrap_or("Byte") != name) => {
            return Err(input.needs_conversion("bands of different types", "-ot Float32 "));
        }
        "Byte" | "UInt8" => SampleType::U8,
        "Int8" => SampleType::I8,
        "UInt16" => SampleType::U16,
        "Int16" => SampleType::I16,
        "UInt32" => SampleType::U32,
        "Int32" => SampleType::I32,
        "UInt64" => SampleType::U64,
        "Int64" => SampleType::I64,
        "Float32" => SampleType::F32,
        "Float64" => SampleType::F64,
        name => return Err(input.needs_conversion(format!("samples of type {name}"), "-ot Float32 ")),
    };
    let name = input.path.display().to_string();
    Ok(Info {
        name,
        height,
        width,
        bands: bands.len(),
        band_metadata: Vec::new(),
        sample_type,
        georef: Default::default(),
        block: (1, 1),
    })
}

fn sources<'a, 'x>(band: Node<'a, 'x>) -> impl Iterator<Item = Node<'a, 'x>> {
    band.children().filter(|node| node.tag_name().name().ends_with("Source"))
}

fn number(source: Node, name: &str, default: f64) -> f64 {
    text_of(source, name).map_or(default, |text| text.parse().unwrap_or(f64::NAN))
}

struct Reader<'a, 'o> {
    input: &'a Input,
    info: &'a Info,
    opener: &'a mut Opener<'o>,
    pieces: Vec<Piece>,
    /// Each band lists its files again. This finds the piece that an earlier band made of the same pixels.
    found: HashMap<(PathBuf, Rect, (isize, isize)), usize>,
    /// The files that data comes from.
    paths: HashSet<PathBuf>,
}

impl Reader<'_, '_> {
    fn add_band(&mut self, index: usize, band: Node) -> Result<()> {
        if band.attribute("subClass").is_some_and(|kind| kind != "VRTSourcedRasterBand") {
            return Err(self.input.unsupported("VRTs with raw or computed bands"));
        }
        sources(band).try_for_each(|source| self.add_source(index, source))
    }

    fn add_source(&mut self, to: usize, source: Node) -> Result<()> {
        let plain = ["SimpleSource", "ComplexSource", "AveragedSource"].contains(&source.tag_name().name())
            && ["LUT", "ColorTableComponent", "Exponent"].iter().all(|name| child(source, name).is_none())
            && (number(source, "ScaleOffset", 0.0), number(source, "ScaleRatio", 1.0)) == (0.0, 1.0);
        let (path, member) = self.member(source)?;
        if !plain || member.image.info().sample_type != self.info.sample_type {
            return Err(self.input.unsupported("VRTs that change their files' values or type"));
        }
        let from = self.band_of(source, &member)?;
        let (rect, origin) = self.place(source, member.image.info())?;
        let nodata =
            text_of(source, "NODATA").map(nodata_value).transpose().map_err(|cause| self.input.fault(cause))?;
        self.paths.insert(path.clone());
        let index = *self.found.entry((path, rect, origin)).or_insert(self.pieces.len());
        if index == self.pieces.len() {
            self.pieces.push(Piece {
                image: member.image,
                rect,
                origin,
                bands: Vec::new(),
                nodata: nodata.or(member.nodata),
            });
        }
        self.pieces[index].bands.push((from, to));
        Ok(())
    }

    /// Validity comes from the files themselves, so an alpha band or a mask may only repeat it.
    fn check_mask(&mut self, source: Node) -> Result<()> {
        let (path, member) = self.member(source)?;
        let band = text_of(source, "SourceBand").unwrap_or("1");
        let repeats = band.starts_with("mask") || member.alpha.is_some_and(|alpha| band.parse() == Ok(alpha + 1));
        if self.paths.contains(&path) && (repeats || number(source, "ScaleRatio", 1.0) == 0.0) {
            return Ok(());
        }
        Err(self.input.unsupported("VRTs whose mask or alpha is not that of their files"))
    }

    fn member(&mut self, source: Node) -> Result<(PathBuf, Member)> {
        let name = child(source, "SourceFilename").ok_or_else(|| self.input.fault("a source names no file"))?;
        let text = name.text().unwrap_or_default().trim();
        if text.starts_with("/vsi") || text.contains("://") {
            return Err(self.input.unsupported("VRTs of remote or archived files"));
        }
        let folder = self.input.path.parent().filter(|_| attribute(name, "relativeToVRT") == Some(1));
        let path = folder.unwrap_or(Path::new("")).join(text);
        let member = (self.opener)(&path).map_err(|error| error.inside(&self.input.path))?;
        Ok((path, member))
    }

    fn band_of(&self, source: Node, member: &Member) -> Result<usize> {
        let (text, info) = (text_of(source, "SourceBand").unwrap_or("1"), member.image.info());
        let stored = text
            .parse::<usize>()
            .ok()
            .and_then(|number| number.checked_sub(1))
            .filter(|&band| member.alpha != Some(band));
        let band = stored.map(|band| band - usize::from(member.alpha.is_some_and(|alpha| alpha < band)));
        band.filter(|&band| band < info.bands)
            .ok_or_else(|| self.input.fault(format!("{} has no data band {text}", info.name)))
    }

    /// The pixels that a source covers, and where its file's first pixel falls.
    fn place(&self, source: Node, file: &Info) -> Result<(Rect, (isize, isize))> {
        let window = |name| {
            let whole = [0.0, 0.0, file.height as f64, file.width as f64];
            child(source, name).map_or(whole, |node| {
                ["yOff", "xOff", "ySize", "xSize"].map(|name| attribute(node, name).unwrap_or(f64::NAN))
            })
        };
        let (from, to) = (window("SrcRect"), window("DstRect"));
        if !from.iter().chain(&to).all(|value| value.abs() < 1e9) {
            return Err(self.input.fault(format!("the place of {} is damaged", file.name)));
        }
        if (from[2] - to[2]).abs() >= 0.5 || (from[3] - to[3]).abs() >= 0.5 {
            return Err(self.input.unsupported("VRTs that resample their files"));
        }
        // A pixel takes the one under its centre, so a fraction of a pixel is a whole shift.
        let nearest = |value: f64| (value - 0.5).ceil() as isize;
        let side = |axis: usize| (nearest(to[axis] + to[axis + 2]) - nearest(to[axis])).max(0) as usize;
        Ok((
            Rect::new(nearest(to[0]), nearest(to[1]), side(0), side(1)),
            (nearest(to[0] - from[0]), nearest(to[1] - from[1])),
        ))
    }
}
