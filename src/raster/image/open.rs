//! Opens an image's files, with their masks and sidecars, and joins them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::dataset::{Dataset, Interpreted, Rules, Storage};
use super::findings::{band_rules, decide, tolerate_damage, with_collars};
use super::mosaic::{Mosaic, Piece};
use super::stack::Stack;
use super::{Image, ImagePart, OpenOptions, vrt};
use crate::message::{Message, message, option};
use crate::output::with_suffix;
use crate::raster::read::cache::{Cache, DEFAULT_CAPACITY};
use crate::raster::read::file::RasterFile;
use crate::raster::read::format::Format;
use crate::raster::read::sidecars::{add_sidecars, first_file};
use crate::raster::read::{Opened, jpeg, picture, png, tiff};
use crate::raster::source::Source;
use crate::raster::survey::{collar_warning, collars};
use crate::{Error, Result, limits};

/// The cache while files are sampled, which is before any memory budget is known.
const SAMPLING_CACHE: usize = 8 << 20;
/// How many warnings about single images are given for a set of them.
const LISTED_WARNINGS: usize = 3;

impl Image {
    /// Opens `paths` as one image: a mosaic with the later files on top, or a [stack](OpenOptions::stack) of bands.
    ///
    /// It reads the headers and a small sample of the pixels. What that changes is told in
    /// [`Info::warnings`](crate::raster::Info::warnings).
    pub fn open(paths: &[PathBuf], options: &OpenOptions) -> Result<Self> {
        Self::of_parts(&files(paths), options)
    }

    /// As [`open`](Self::open), where any part may be a raster that the caller reads.
    pub fn of_parts(parts: &[ImagePart], options: &OpenOptions) -> Result<Self> {
        let mut opener = Opener::new(options);
        let datasets = parts.iter().map(|part| opener.open_part(part)).collect::<Result<Vec<_>>>()?;
        refuse_class_maps(&datasets, options)?;
        let source = match datasets.len() {
            0 => return Err(Error::usage("no image was given")),
            1 => {
                let rules = decide(&datasets, options, &mut opener.warnings)?;
                return Ok(opener.finish_single(&datasets[0], rules));
            }
            _ if options.stack => stack(&datasets, options, &mut opener.warnings)?,
            _ => mosaic(&datasets, &decide(&datasets, options, &mut opener.warnings)?)?,
        };
        Ok(opener.finish(source, &datasets[0]))
    }

    /// Opens each of `paths` as an image of its own. They agree on which bands are data, and each has its own collar.
    /// The first image carries the warnings of all. With [`OpenOptions::stack`] they are one image after all.
    pub fn open_each(paths: &[PathBuf], options: &OpenOptions) -> Result<Vec<Self>> {
        Self::of_each_part(&files(paths), options)
    }

    /// As [`open_each`](Self::open_each), where any part may be a raster that the caller reads.
    pub fn of_each_part(parts: &[ImagePart], options: &OpenOptions) -> Result<Vec<Self>> {
        if parts.len() <= 1 || options.stack {
            return Ok(vec![Self::of_parts(parts, options)?]);
        }
        let mut openers = Vec::from_iter(parts.iter().map(|_| Opener::new(options)));
        let datasets = openers.iter_mut().zip(parts).map(|(opener, part)| opener.open_part(part));
        let datasets = datasets.collect::<Result<Vec<_>>>()?;
        refuse_class_maps(&datasets, options)?;
        let mut warnings = Vec::from_iter(unstacked_warning(&datasets));
        let shared = band_rules(&datasets, options, &mut warnings)?;
        let (mut images, mut own_warnings) = (Vec::new(), Vec::new());
        for (mut opener, dataset) in openers.into_iter().zip(&datasets) {
            let rules = with_collars(shared.clone(), std::slice::from_ref(dataset), options, &mut opener.warnings)?;
            own_warnings.append(&mut opener.warnings);
            // Each image has its own cache, so what was sampled would add up over thousands of them.
            opener.cache.set_capacity(0);
            images.push(opener.finish_single(dataset, rules));
        }
        let more = own_warnings.len().saturating_sub(LISTED_WARNINGS);
        warnings.extend(own_warnings.into_iter().take(LISTED_WARNINGS));
        warnings.extend((more > 0).then(|| format!("{more} more such warnings are left out").into()));
        if let Some(first) = images.first_mut() {
            first.info.warnings = warnings;
        }
        Ok(images)
    }
}

fn files(paths: &[PathBuf]) -> Vec<ImagePart> {
    paths.iter().cloned().map(ImagePart::File).collect()
}

/// Files of one band each that cover the same ground are more often the bands of one image than separate images.
fn unstacked_warning(datasets: &[Arc<Dataset>]) -> Option<Message> {
    let [first, second] = datasets.first_chunk()?.each_ref().map(|dataset| &dataset.stored);
    let is_same_place = first.georef.transform.is_some_and(|grid| second.georef.transform == Some(grid));
    let (names, stack) = (format!("{} and {}", first.name, second.name), option("stack").on());
    (is_same_place && first.bands.min(second.bands) == 1).then(|| {
        message!(
            "{names} cover the same ground but are read as separate images; if they are bands of one, add {}",
            stack
        )
    })
}

fn mosaic(datasets: &[Arc<Dataset>], rules: &Rules) -> Result<Box<dyn Source>> {
    let piece = |dataset: &Arc<Dataset>| Piece {
        image: Box::new(Interpreted::new(dataset, rules)),
        transparent: dataset.common_nodata().filter(|_| rules.stored),
    };
    let mosaic = Mosaic::new(datasets.iter().map(piece).collect())?;
    if !rules.stored {
        mosaic.check_overlaps()?;
    }
    Ok(Box::new(mosaic))
}

fn stack(datasets: &[Arc<Dataset>], options: &OpenOptions, warnings: &mut Vec<Message>) -> Result<Box<dyn Source>> {
    let alone = OpenOptions { nodata: None, keep_collar: true, ..*options };
    let mut layers = Vec::<Box<dyn Source>>::new();
    for dataset in datasets {
        layers.push(Box::new(Interpreted::new(dataset, &decide(std::slice::from_ref(dataset), &alone, warnings)?)));
    }
    let mut stack = Stack::new(layers)?;
    stack.rules.nodata = options.nodata;
    if options.finds_collars() {
        stack.rules.collars = tolerate_damage(collars(&stack, datasets.iter().any(|dataset| dataset.is_streamed())))?;
        warnings.extend(stack.rules.collars.iter().map(|&collar| collar_warning(&stack.info().name, collar)));
    }
    Ok(Box::new(stack))
}

/// A wildcard such as `*.tif` easily takes in the map of an earlier run, which must not pass for imagery.
fn refuse_class_maps(datasets: &[Arc<Dataset>], options: &OpenOptions) -> Result<()> {
    let is_map = |dataset: &&Arc<Dataset>| dataset.description.is_class_map;
    match datasets.iter().find(is_map) {
        Some(map) if !options.stored && datasets.len() > 1 => {
            Err(Error::in_file(&map.stored.name, "is a class map that texseg wrote, not imagery; leave it out"))
        }
        _ => Ok(()),
    }
}

/// What the files of one image share.
struct Opener {
    options: OpenOptions,
    cache: Arc<Cache>,
    files: Vec<PathBuf>,
    warnings: Vec<Message>,
    /// The files that VRTs name, so that each is opened once.
    members: HashMap<PathBuf, Arc<Dataset>>,
    /// How many VRTs lead to the file that is being opened.
    depth: usize,
}

impl Opener {
    fn new(options: &OpenOptions) -> Self {
        let cache = Cache::new();
        cache.set_capacity(SAMPLING_CACHE);
        Self { options: *options, cache, files: Vec::new(), warnings: Vec::new(), members: HashMap::new(), depth: 0 }
    }

    fn finish(self, source: Box<dyn Source>, first: &Arc<Dataset>) -> Image {
        self.cache.set_capacity(DEFAULT_CAPACITY);
        let mut info = source.info().clone();
        info.warnings = self.warnings;
        Image { source, first: first.clone(), rules: None, files: self.files, cache: self.cache, info }
    }

    fn finish_single(self, dataset: &Arc<Dataset>, rules: Rules) -> Image {
        let image = self.finish(Box::new(Interpreted::new(dataset, &rules)), dataset);
        Image { rules: Some(rules), ..image }
    }

    fn open_part(&mut self, part: &ImagePart) -> Result<Arc<Dataset>> {
        match part {
            ImagePart::File(path) => self.open(path),
            ImagePart::External(external) => {
                self.files.extend_from_slice(&external.files);
                external.dataset().map(Arc::new)
            }
        }
    }

    fn open(&mut self, path: &Path) -> Result<Arc<Dataset>> {
        let input = RasterFile::new(path)?;
        self.files.push(path.to_owned());
        // A VRT sees its members as GDAL does: the first page only, and with no rotation.
        let is_member = self.depth > 0;
        let Opened { mut pages, mut description, mut mask } = match Format::of(&input)? {
            Format::Tiff => tiff::open(&input, &self.cache, !is_member)?,
            Format::Png => png::open(&input, &self.cache)?,
            Format::Jpeg => jpeg::open(&input, &self.cache)?,
            Format::Picture(format) => picture::open(&input, format, &self.cache)?,
            Format::Vrt => return self.open_vrt(&input),
        };
        let size = (pages[0].layout.height, pages[0].layout.width);
        let unread = add_sidecars(&mut description, path, size, &mut self.files)?;
        if self.warnings.is_empty() && !is_member {
            self.warnings.extend(unread.map(Message::from));
        }
        // Picture viewers apply the rotation and a GIS does not, so labels could have been drawn either way up. A
        // georeferenced image is only ever seen in a GIS.
        if description.is_rotated && !description.georef.is_placed() && !is_member {
            let path = input.quoted();
            return Err(input.fault(format!(
                "it has an EXIF rotation, which picture viewers apply and a GIS does not; save it upright with: \
                 magick {path} -auto-orient upright.png"
            )));
        }
        pages.iter_mut().for_each(|page| page.fill = description.nodata_of(0).unwrap_or(0.0));
        let external = first_file([".msk", ".MSK"].map(|suffix| with_suffix(path, suffix)), &mut self.files)?;
        if let (None, Some(external)) = (&mask, external) {
            mask = tiff::open(&external, &self.cache, false)?.pages.pop();
        }
        if mask.as_ref().is_some_and(|mask| (mask.layout.height, mask.layout.width) != size) {
            return Err(input.fault("its mask has another size"));
        }
        let storage = Storage::File { pages, mask: mask.map(Box::new) };
        Ok(Arc::new(Dataset::new(path.display().to_string(), storage, description)))
    }

    fn open_vrt(&mut self, input: &RasterFile) -> Result<Arc<Dataset>> {
        if self.depth == limits::VRT_DEPTH {
            let most = limits::VRT_DEPTH;
            return Err(input.fault(format!("VRTs are nested more than {most} deep, or one names itself")));
        }
        self.depth += 1;
        let (vrt, description) = vrt::open(input, &mut |path| self.member(path))?;
        self.depth -= 1;
        if !vrt.members().iter().all(|member| member.description.is_class_map) {
            refuse_class_maps(vrt.members(), &self.options).map_err(|error| error.inside(&input.path))?;
        }
        Ok(Arc::new(Dataset::new(input.path.display().to_string(), Storage::Vrt(Box::new(vrt)), description)))
    }

    fn member(&mut self, path: &Path) -> Result<Arc<Dataset>> {
        if let Some(member) = self.members.get(path) {
            return Ok(member.clone());
        }
        let member = self.open(path)?;
        self.members.insert(path.to_owned(), member.clone());
        Ok(member)
    }
}
