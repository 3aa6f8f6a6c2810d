//! The reduced copies of an image that its file holds.

use std::sync::Arc;

use super::Image;
use super::dataset::{Dataset, Interpreted, Storage};
use crate::Result;
use crate::output::with_suffix;
use crate::raster::Source;
use crate::raster::read::file::RasterFile;
use crate::raster::read::format::Format;
use crate::raster::read::tiff;

impl Image {
    /// The overviews inside its file, or else in an `.ovr` file beside it. They have its bands and its nodata, but not
    /// their own georeferencing. Mosaics, stacks and VRTs have none.
    pub fn overviews(&self) -> Result<Vec<Box<dyn Source>>> {
        let (Some(rules), Storage::File { mask, .. }) = (&self.rules, &self.first.storage) else {
            return Ok(Vec::new());
        };
        let (own, external) = (RasterFile::new(&self.files[0])?, with_suffix(&self.files[0], ".ovr"));
        let is_tiff = matches!(Format::of(&own)?, Format::Tiff);
        let mut found = if is_tiff { tiff::overviews(&own, &self.cache, false)? } else { Vec::new() };
        if found.is_empty() && external.is_file() {
            found = tiff::overviews(&RasterFile::new(&external)?, &self.cache, true)?;
        }
        let (stored, description) = (&self.first.stored, &self.first.description);
        let usable = found.into_iter().filter(|(page, own_mask)| {
            let layout = page.layout;
            (layout.bands(), layout.sample_type) == (stored.bands, stored.sample_type)
                && layout.width < stored.width
                && own_mask.as_ref().map_or(mask.is_none(), |own| own.layout.height == layout.height)
        });
        let sources = usable.map(|(mut page, mask)| {
            page.fill = description.nodata_of(0).unwrap_or(0.0);
            let storage = Storage::File { pages: vec![page], mask: mask.map(Box::new) };
            let dataset = Arc::new(Dataset::new(stored.name.clone(), storage, description.clone()));
            Box::new(Interpreted::new(&dataset, rules)) as Box<dyn Source>
        });
        Ok(sources.collect())
    }
}
