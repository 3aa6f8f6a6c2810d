//! Opening an image's files: pieces, masks and sidecars.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Image, OpenOptions, Storage};
use crate::output::with_suffix;
use crate::raster::read::blocks::Blocks;
use crate::raster::read::cache::Cache;
use crate::raster::read::description::{Description, first_file};
use crate::raster::read::format::Format;
use crate::raster::read::input::Input;
use crate::raster::read::mosaic::Mosaic;
use crate::raster::read::vrt::Member;
use crate::raster::read::{jpeg, png, tiff, vrt};
use crate::raster::source::{Info, SampleType};
use crate::{Error, Result, limits};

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
            [] => return Err(Error::usage("no image was given")),
            [path] => opener.open(path, *options)?,
            _ => opener.join(paths, *options)?,
        };
        Ok(Self { files: opener.files, ..image })
    }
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
        let bands = mosaic.info.band_metadata.iter().cloned().enumerate().collect();
        let description = Description { georef: mosaic.info.georef.clone(), alpha: None, bands, ..legend };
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
        let data_bands = (0..stored_bands).filter(|&band| Some(band) != description.alpha);
        let band_metadata = data_bands.map(|band| description.bands.get(&band).cloned().unwrap_or_default()).collect();
        let info =
            Info { name, height, width, bands, band_metadata, sample_type, georef: description.georef.clone(), block };
        let mut image = Image { info, storage, description, options, files: Vec::new(), cache: self.cache.clone() };
        if image.colours().is_some() {
            (image.info.bands, image.info.sample_type) = (3, SampleType::U8);
            image.info.band_metadata = vec![Default::default(); 3];
        }
        image
    }
}
