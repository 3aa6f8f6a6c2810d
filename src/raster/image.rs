//! An image in one file or many: its stored bands, and what they mean.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ndarray::Array3;

use super::read::blocks::Blocks;
use super::read::cache::Cache;
use super::read::description::{Description, first_file};
use super::read::format::Format;
use super::read::input::Input;
use super::read::mosaic::Mosaic;
use super::read::vrt::Member;
use super::read::{jpeg, png, tiff, vrt};
use super::sample::{Held, flat, flat_mut, with_array};
use super::source::{Info, Pixels, SampleType, Samples, Source};
use super::validity::non_zero;
use crate::output::with_suffix;
use crate::{Error, Rect, Result, limits};

/// How to read an [`Image`].
#[derive(Clone, Copy, Debug, Default)]
pub struct OpenOptions {
    /// Pixels with this value in every band are invalid, as well as those that the file declares so.
    pub nodata: Option<f64>,
    /// For labels and classes: a palette's indices are read and not its colours, and pixels that equal the file's
    /// [`nodata`](Image::nodata) stay valid, for the caller to judge. Transparency and masks still apply.
    pub stored: bool,
}

/// A TIFF, PNG or JPEG file, a VRT, or several files on one grid.
pub struct Image {
    info: Info,
    storage: Storage,
    description: Description,
    options: OpenOptions,
    files: Vec<PathBuf>,
    cache: Arc<Cache>,
}

enum Storage {
    File { bands: Box<Blocks>, mask: Option<Box<Blocks>> },
    Mosaic(Box<Mosaic>),
}

impl Image {
    /// Reads the headers of `paths`. Several are one mosaic, with the later ones on top.
    pub fn open(paths: &[PathBuf], options: &OpenOptions) -> Result<Self> {
        let mut opener = Opener {
            cache: Cache::new(),
            files: Vec::new(),
            members: HashMap::new(),
            depth: 0,
            nodata: options.nodata,
        };
        let image = match paths {
            [] => return Err(Error::Usage("no image was given".into())),
            [path] => opener.open(path, *options)?,
            _ => opener.join(paths, *options)?,
        };
        Ok(Self { files: opener.files, ..image })
    }

    /// Every file that it reads: pieces, masks and sidecars too.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The colour of each stored value, if it has a palette.
    pub fn palette(&self) -> Option<Vec<[u8; 3]>> {
        Some(self.description.palette.as_ref()?.iter().map(|&[red, green, blue, _]| [red, green, blue]).collect())
    }

    /// The stored value that the file declares as nodata.
    pub fn nodata(&self) -> Option<f64> {
        self.description.nodata.first().copied().filter(|_| !self.has_colour_key())
    }

    /// Whether one colour is see-through, as in a PNG, and no single value can stand for it.
    fn has_colour_key(&self) -> bool {
        self.description.nodata.array_windows().any(|[a, b]| a.total_cmp(b).is_ne())
    }

    /// The names that the file or its `.aux.xml` gives to stored values.
    pub fn class_names(&self) -> &BTreeMap<i64, String> {
        &self.description.class_names
    }

    /// The palette, if it is to be applied.
    fn colours(&self) -> Option<&[[u8; 4]]> {
        self.description.palette.as_deref().filter(|_| !self.options.stored)
    }
}

impl Source for Image {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&self, rect: Rect) -> Result<Pixels> {
        let (mut pixels, stored_type) = match &self.storage {
            Storage::File { bands, mask } => {
                let mut pixels = Pixels::bounded(bands.read(rect)?, rect, self.info.rect());
                if let Some(mask) = mask {
                    pixels.keep(non_zero(&mask.read(rect)?));
                }
                (pixels, bands.layout.sample_type)
            }
            Storage::Mosaic(mosaic) => (mosaic.read(rect)?, mosaic.info.sample_type),
        };
        if let Some(alpha) = self.description.alpha {
            pixels.take_alpha(alpha);
        }
        if !self.options.stored || self.has_colour_key() {
            pixels.drop_nodata(&self.description.nodata, stored_type);
        }
        if let Some(palette) = self.colours() {
            pixels.samples = Samples::U8(with_array!(&pixels.samples, indices => look_up(indices, palette)));
            pixels.take_alpha(3);
        } else if let Some(palette) = &self.description.palette {
            let see_through = (0..).zip(palette).filter(|(_, [.., alpha])| *alpha == 0);
            see_through.for_each(|(index, _)| pixels.drop_nodata(&[f64::from(index)], stored_type));
        }
        pixels.drop_nodata(self.options.nodata.as_slice(), self.info.sample_type);
        if !stored_type.is_integer() {
            pixels.drop_non_finite();
        }
        Ok(pixels)
    }

    fn set_cache(&self, bytes: usize) {
        self.cache.set_capacity(bytes);
    }

    fn least_cache(&self, rows: usize) -> usize {
        match &self.storage {
            Storage::File { bands, mask } => {
                bands.least_cache(rows) + mask.as_ref().map_or(0, |mask| mask.least_cache(rows))
            }
            Storage::Mosaic(mosaic) => mosaic.least_cache(rows),
        }
    }
}

/// Red, green, blue and alpha bands. An index past the palette is see-through.
fn look_up<T: Held>(indices: &Array3<T>, palette: &[[u8; 4]]) -> Array3<u8> {
    let (_, height, width) = indices.dim();
    let colour = |&index: &T| palette.get(index.into() as usize).copied().unwrap_or_default();
    let colours: Vec<[u8; 4]> = flat(indices).iter().map(colour).collect();
    let mut bands = Array3::zeros((4, height, width));
    for (channel, band) in flat_mut(&mut bands).chunks_mut(colours.len().max(1)).enumerate() {
        band.iter_mut().zip(&colours).for_each(|(value, colour)| *value = colour[channel]);
    }
    bands
}

/// What the files of one image share.
struct Opener {
    cache: Arc<Cache>,
    files: Vec<PathBuf>,
    /// The files that VRTs name, which each of their bands names again.
    members: HashMap<PathBuf, Member>,
    depth: usize,
    /// The user's nodata, which must not hide one piece behind the collar of another.
    nodata: Option<f64>,
}

impl Opener {
    fn open(&mut self, path: &Path, options: OpenOptions) -> Result<Image> {
        let input = Input::new(path)?;
        self.files.push(path.to_owned());
        let (storage, description) = match Format::of(&input)? {
            Format::Tiff => self.with_sidecars(&input, tiff::open(&input, &self.cache)?)?,
            Format::Png => png::open(&input, &self.cache)
                .and_then(|(bands, about)| self.with_sidecars(&input, (bands, about, None)))?,
            Format::Jpeg => {
                self.with_sidecars(&input, (jpeg::open(&input, &self.cache)?, Description::default(), None))?
            }
            Format::Vrt => self.open_vrt(&input)?,
        };
        Ok(self.image(path.display().to_string(), storage, description, options))
    }

    fn with_sidecars(
        &mut self,
        input: &Input,
        file: (Blocks, Description, Option<Blocks>),
    ) -> Result<(Storage, Description)> {
        let (mut bands, mut description, mut mask) = file;
        description.add_sidecars(&input.path, &mut self.files)?;
        bands.fill = description.nodata.first().copied().unwrap_or(0.0);
        let external = first_file([".msk", ".MSK"].map(|suffix| with_suffix(&input.path, suffix)), &mut self.files)?;
        if let (None, Some(external)) = (&mask, external) {
            mask = Some(tiff::open(&external, &self.cache)?.0);
        }
        let size = |blocks: &Blocks| (blocks.layout.height, blocks.layout.width);
        if mask.as_ref().is_some_and(|mask| size(mask) != size(&bands)) {
            return Err(input.fault("its mask has another size"));
        }
        Ok((Storage::File { bands: Box::new(bands), mask: mask.map(Box::new) }, description))
    }

    fn open_vrt(&mut self, input: &Input) -> Result<(Storage, Description)> {
        if self.depth == limits::VRT_DEPTH {
            return Err(
                input.fault(format!("VRTs are nested more than {} deep, or one names itself", limits::VRT_DEPTH))
            );
        }
        self.depth += 1;
        let (mosaic, description) = vrt::open(input, &mut |path| self.member(path))?;
        self.depth -= 1;
        Ok((Storage::Mosaic(Box::new(mosaic)), description))
    }

    fn member(&mut self, path: &Path) -> Result<Member> {
        if let Some(member) = self.members.get(path) {
            return Ok(member.clone());
        }
        let mut image = self.open(path, OpenOptions { nodata: None, stored: true })?;
        image.options.nodata = self.nodata.filter(|_| image.description.palette.is_none());
        let member = Member { alpha: image.description.alpha, nodata: image.nodata(), image: Arc::new(image) };
        self.members.insert(path.to_owned(), member.clone());
        Ok(member)
    }

    fn join(&mut self, paths: &[PathBuf], options: OpenOptions) -> Result<Image> {
        let images: Vec<Image> = paths.iter().map(|path| self.open(path, options)).collect::<Result<_>>()?;
        let legend = if options.stored { images[0].description.clone() } else { Description::default() };
        let nodata = images.iter().map(|image| image.nodata().filter(|_| options.stored)).collect();
        let mosaic = Mosaic::of_aligned(images.into_iter().map(|image| Arc::new(image) as _).collect(), nodata)?;
        let description = Description { georef: mosaic.info.georef.clone(), alpha: None, ..legend };
        Ok(self.image(
            mosaic.info.name.clone(),
            Storage::Mosaic(Box::new(mosaic)),
            description,
            OpenOptions { nodata: None, ..options },
        ))
    }

    fn image(&self, name: String, storage: Storage, mut description: Description, options: OpenOptions) -> Image {
        let (height, width, stored_bands, sample_type, block) = match &storage {
            Storage::File { bands, .. } => {
                (bands.layout.height, bands.layout.width, bands.layout.bands(), bands.layout.sample_type, bands.chunk())
            }
            Storage::Mosaic(mosaic) => {
                (mosaic.info.height, mosaic.info.width, mosaic.info.bands, mosaic.info.sample_type, mosaic.info.block)
            }
        };
        description.alpha = description.alpha.filter(|&alpha| alpha < stored_bands && stored_bands > 1);
        let bands = stored_bands - usize::from(description.alpha.is_some());
        description.palette = description.palette.filter(|_| bands == 1 && sample_type.is_integer());
        let info = Info { name, height, width, bands, sample_type, georef: description.georef.clone(), block };
        let mut image = Image { info, storage, description, options, files: Vec::new(), cache: self.cache.clone() };
        if image.colours().is_some() {
            (image.info.bands, image.info.sample_type) = (3, SampleType::U8);
        }
        image
    }
}
