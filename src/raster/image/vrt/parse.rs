//! Reads a VRT's XML. An element that is not understood could change pixels, so it is refused and never skipped.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use roxmltree::Node;

use super::{BandSource, Bands, Paint, Piece, Vrt};
use crate::raster::image::dataset::Dataset;
use crate::raster::image::pieces::Pieces;
use crate::raster::read::description::{Description, nodata_value};
use crate::raster::read::file::RasterFile;
use crate::raster::read::xml::{attribute, child, children, is_named, parse_xml, raw_attribute, text_of};
use crate::raster::source::{Info, SampleType, check_size};
use crate::{Rect, Result};

/// Opens a file that a VRT names.
pub type Opener<'a> = dyn FnMut(&Path) -> Result<Arc<Dataset>> + 'a;

/// The elements that each level may hold: those that are read, and those that change no pixel.
const IN_DATASET: &str = "SRS GeoTransform GCPList Metadata VRTRasterBand MaskBand OverviewList BlockXSize BlockYSize";
const IN_BAND: &str = "SimpleSource ComplexSource AveragedSource NoDataValue HideNoDataValue ColorInterp ColorTable \
    Description Scale Offset UnitType CategoryNames GDALRasterAttributeTable Metadata Histograms Overview MaskBand";
const IN_SOURCE: &str =
    "SourceFilename SourceBand SourceProperties SrcRect DstRect NODATA UseMaskBand ScaleOffset ScaleRatio OpenOptions";
/// The options for opening a file that change no pixel.
const HARMLESS_OPTIONS: [&str; 2] = ["NUM_THREADS", "GEOREF_SOURCES"];

pub fn open(input: &RasterFile, opener: &mut Opener) -> Result<(Vrt, Description)> {
    let text = input.text()?;
    let document = parse_xml(input, &text)?;
    let dataset = document.root_element();
    match raw_attribute(dataset, "subClass") {
        None => check_elements(input, dataset, IN_DATASET)?,
        Some("VRTWarpedDataset") => return Err(input.unsupported("warped VRTs")),
        Some(_) => return Err(input.unsupported("VRTs that compute their pixels")),
    }
    let bands = Vec::from_iter(children(dataset, "VRTRasterBand"));
    let [height, width] = ["rasterYSize", "rasterXSize"].map(|name| attribute(dataset, name).unwrap_or(0));
    check_size(height, width, bands.len()).map_err(|cause| input.fault(cause))?;
    if (1..).zip(&bands).any(|(number, &band)| attribute(band, "band").is_some_and(|own: usize| own != number)) {
        return Err(input.unsupported("VRTs whose bands are out of order"));
    }
    let mut description = Description::default();
    description.add_xml(dataset, "VRTRasterBand").map_err(|cause| input.fault(cause))?;
    let masks = mask_bands(input, dataset, &bands)?;
    let declares_validity = description.alpha.is_some()
        || !(masks.is_empty() && description.band_nodata.is_empty() && description.colour_key.is_empty());
    let extent = Rect::of_size(height, width);
    let mut reader = Reader { input, opener, extent, declares_validity, members: Vec::new(), known: HashMap::new() };
    let mut own = reader.bands(&bands)?;
    own.data.retain(|&band| Some(band) != description.alpha && description.palette.is_none());
    inherit_scaling(input, &own, &mut description)?;
    let mask = (!masks.is_empty()).then(|| reader.bands(&masks)).transpose()?;
    let mask = mask.map(|mask| Bands { data: Vec::new(), ..mask });
    Ok((Vrt { bands: own, mask, members: reader.members }, description))
}

fn check_elements(input: &RasterFile, parent: Node, known: &str) -> Result<()> {
    let is_known = |node: Node| known.split_whitespace().any(|name| is_named(node, name));
    match parent.children().find(|&node| node.is_element() && !is_known(node)) {
        Some(node) => Err(input.unsupported(format!("VRTs that use <{}>", node.tag_name().name()))),
        None => Ok(()),
    }
}

/// The mask of the whole VRT, or one for each band.
fn mask_bands<'a, 'x>(input: &RasterFile, dataset: Node<'a, 'x>, bands: &[Node<'a, 'x>]) -> Result<Vec<Node<'a, 'x>>> {
    let mask_of = |node| child(child(node, "MaskBand")?, "VRTRasterBand");
    let masks = Vec::from_iter(bands.iter().filter_map(|&band| mask_of(band).or(mask_of(dataset))));
    match masks.len() {
        count if count != 0 && count != bands.len() => Err(input.unsupported("VRTs with masks on some bands only")),
        count if count > 1 && masks.iter().all(|&mask| mask == masks[0]) => Ok(vec![masks[0]]),
        _ => Ok(masks),
    }
}

/// Gives a band that states no scale and offset those of its files. They must agree, since a VRT does not convert them.
fn inherit_scaling(input: &RasterFile, bands: &Bands, description: &mut Description) -> Result<()> {
    let mut found = HashMap::new();
    for (piece, source) in bands.pieces.all.iter().flat_map(|(_, piece)| piece.sources.iter().map(move |s| (piece, s)))
    {
        let Paint::Band(from) = source.from else { continue };
        let (file, Some(scaling)) = (&piece.file.stored.name, piece.file.stored.band_metadata[from].scaling()) else {
            continue;
        };
        let (first, usual) = *found.entry(source.to).or_insert((file, scaling));
        if scaling != usual {
            return Err(
                input.fault(format!("{file} and {first} differ in scale or offset; give the files without the VRT"))
            );
        }
        let band = description.bands.entry(source.to).or_default();
        (band.scale, band.offset) = band.scaling().unwrap_or(scaling);
    }
    Ok(())
}

fn number(node: Node, name: &str, default: f64) -> f64 {
    text_of(node, name).map_or(default, |text| text.parse().unwrap_or(f64::NAN))
}

struct Reader<'a, 'o> {
    input: &'a RasterFile,
    opener: &'a mut Opener<'o>,
    extent: Rect,
    /// Whether the VRT has nodata, alpha or a mask. If it has none, the invalid pixels of its files stay invalid.
    declares_validity: bool,
    members: Vec<Arc<Dataset>>,
    /// The index in `members` of each path.
    known: HashMap<PathBuf, usize>,
}

impl Reader<'_, '_> {
    fn bands(&mut self, bands: &[Node]) -> Result<Bands> {
        let types = bands.iter().map(|&band| self.sample_type(band)).collect::<Result<Vec<_>>>()?;
        let sample_type = types.iter().fold(types[0], |common, &own| common.holding(own));
        let (mut pieces, mut fill) = (Vec::<(Rect, Piece)>::new(), Vec::new());
        // Each band lists its files again. This finds the piece that an earlier band made of the same pixels.
        let mut found = HashMap::new();
        for (to, (&band, &own_type)) in bands.iter().zip(&types).enumerate() {
            if raw_attribute(band, "subClass").is_some_and(|kind| kind != "VRTSourcedRasterBand") {
                return Err(self.input.unsupported("VRTs with raw or computed bands"));
            }
            check_elements(self.input, band, IN_BAND)?;
            fill.push(self.nodata(band, "NoDataValue")?.unwrap_or(if own_type.is_integer() { 0.0 } else { f64::NAN }));
            let mut least = 0;
            for node in band.children().filter(|node| node.tag_name().name().to_lowercase().ends_with("source")) {
                let (member, source) = self.source(node, to, own_type)?;
                let file = self.members[member].clone();
                let (rect, origin) = self.place(node, &file.stored)?;
                let asks_for_mask = text_of(node, "UseMaskBand")
                    .is_some_and(|text| !["false", "no", "off", "0"].contains(&&*text.to_lowercase()));
                let key = (member, rect, origin, asks_for_mask);
                // A band's sources must keep their order, so one cannot join a piece that lies under its last source.
                let index = found.get(&key).copied().filter(|&index| index >= least).unwrap_or(pieces.len());
                if index == pieces.len() {
                    let masked = asks_for_mask || !self.declares_validity;
                    pieces.push((rect, Piece { file, origin, masked, sources: Vec::new() }));
                    found.insert(key, index);
                }
                let piece = &mut pieces[index].1;
                // A VRT that takes a file's alpha as data has said that it is no mask.
                piece.masked &= asks_for_mask || piece.file.description.alpha.map(Paint::Band) != Some(source.from);
                piece.sources.push(source);
                least = index + 1;
            }
        }
        Ok(Bands {
            extent: self.extent,
            sample_type,
            data: (0..fill.len()).collect(),
            fill,
            pieces: Pieces::new(pieces),
        })
    }

    fn sample_type(&self, band: Node) -> Result<SampleType> {
        Ok(match &*raw_attribute(band, "dataType").unwrap_or("Byte").to_lowercase() {
            "byte" | "uint8" => SampleType::U8,
            "int8" => SampleType::I8,
            "uint16" => SampleType::U16,
            "int16" => SampleType::I16,
            "uint32" => SampleType::U32,
            "int32" => SampleType::I32,
            "uint64" => SampleType::U64,
            "int64" => SampleType::I64,
            "float32" => SampleType::F32,
            "float64" => SampleType::F64,
            name => return Err(self.input.needs_conversion(format!("samples of type {name}"), "-ot Float32 ")),
        })
    }

    fn nodata(&self, node: Node, name: &str) -> Result<Option<f64>> {
        text_of(node, name).map(nodata_value).transpose().map_err(|cause| self.input.fault(cause))
    }

    /// The index of a source's file among the members, and what it paints into band `to`.
    fn source(&mut self, node: Node, to: usize, band_type: SampleType) -> Result<(usize, BandSource)> {
        check_elements(self.input, node, IN_SOURCE)?;
        let options = children(node, "OpenOptions").flat_map(|options| options.children().filter(Node::is_element));
        let mut keys = options.map(|option| raw_attribute(option, "key").unwrap_or_default().to_uppercase());
        if let Some(key) = keys.find(|key| !HARMLESS_OPTIONS.contains(&key.as_str())) {
            return Err(self.input.unsupported(format!("VRTs that open their files with {key}")));
        }
        let member = self.member(node)?;
        let (file, band) = (&self.members[member].stored, text_of(node, "SourceBand").unwrap_or("1"));
        // GDAL reads neither a scale nor a transparent value from a simple source.
        let is_complex = is_named(node, "ComplexSource");
        let scaling =
            if is_complex { (number(node, "ScaleRatio", 1.0), number(node, "ScaleOffset", 0.0)) } else { (1.0, 0.0) };
        let from = match (scaling, band.parse::<usize>()) {
            ((0.0, value), _) if value.is_finite() => Paint::Constant(value),
            ((1.0, 0.0), _) if band.to_lowercase().starts_with("mask") => Paint::Mask,
            ((1.0, 0.0), Ok(number)) if (1..=file.bands).contains(&number) => Paint::Band(number - 1),
            ((1.0, 0.0), _) => return Err(self.input.fault(format!("{} has no band {band}", file.name))),
            _ => return Err(self.input.unsupported("VRTs that change their files' values")),
        };
        if matches!(from, Paint::Band(_)) && band_type.holding(file.sample_type) != band_type {
            return Err(self.input.unsupported("VRTs that narrow their files' type"));
        }
        Ok((member, BandSource { from, to, nodata: self.nodata(node, "NODATA")?.filter(|_| is_complex) }))
    }

    fn member(&mut self, source: Node) -> Result<usize> {
        let name = child(source, "SourceFilename").ok_or_else(|| self.input.fault("a source names no file"))?;
        let text = name.text().unwrap_or_default().trim();
        if text.starts_with("/vsi") || text.contains("://") {
            return Err(self.input.unsupported("VRTs of remote or archived files"));
        }
        let is_relative = attribute(name, "relativeToVRT").is_some_and(|flag: i32| flag != 0);
        let path = if is_relative { self.input.real_folder().join(text) } else { PathBuf::from(text) };
        if let Some(&index) = self.known.get(&path) {
            return Ok(index);
        }
        self.members.push((self.opener)(&path).map_err(|error| error.inside(&self.input.path))?);
        self.known.insert(path, self.members.len() - 1);
        Ok(self.members.len() - 1)
    }

    /// The pixels that a source covers, and where its file's first pixel falls.
    fn place(&self, source: Node, file: &Info) -> Result<(Rect, (isize, isize))> {
        if child(source, "SrcRect").is_some() != child(source, "DstRect").is_some() {
            return Err(self.input.unsupported("VRTs that give only one of <SrcRect> and <DstRect>"));
        }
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
        let is_nearest = !is_named(source, "AveragedSource")
            && raw_attribute(source, "resampling").is_none_or(|method| method.to_lowercase().starts_with("near"));
        let is_shifted = (0..2).any(|axis| (to[axis] - from[axis] - (to[axis] - from[axis]).round()).abs() > 0.01);
        if (from[2] - to[2]).abs() >= 0.5 || (from[3] - to[3]).abs() >= 0.5 || (is_shifted && !is_nearest) {
            return Err(self.input.unsupported("VRTs that resample their files"));
        }
        // Nearest-neighbour sampling takes the pixel under each centre, so a fractional shift rounds to a whole one.
        let nearest = |value: f64| (value - 0.5).ceil() as isize;
        let side = |axis: usize| (nearest(to[axis] + to[axis + 2]) - nearest(to[axis])).max(0) as usize;
        Ok((
            Rect::new(nearest(to[0]), nearest(to[1]), side(0), side(1)),
            (nearest(to[0] - from[0]), nearest(to[1] - from[1])),
        ))
    }
}
