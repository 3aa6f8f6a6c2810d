//! Counts of the labels that are not used.

use serde::Serialize;

/// The labels that were left out, by cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct LeftOut {
    /// Pixels of value 0 in label rasters that declare no nodata value. They were taken as unlabelled.
    pub zero_pixels: u64,
    /// Pixels that lie in vector features of two different classes.
    pub contested_pixels: u64,
    /// Labelled pixels where the image has no data.
    pub nodata_pixels: u64,
    /// Labelled pixels outside the region that training was limited to.
    pub pixels_outside_region: u64,
    /// Vector features that lie on none of the images.
    pub features_off_images: u64,
    /// Polygons too small to hold the centre of a pixel.
    pub features_too_small: u64,
    /// Features with no class or no geometry.
    pub features_incomplete: u64,
}

impl LeftOut {
    /// Each count that is not zero, after a few words that say what it counts.
    pub fn facts(&self) -> Vec<(String, String)> {
        let counts = [
            ("pixels of value 0, taken as unlabelled", self.zero_pixels),
            ("pixels that two classes claim", self.contested_pixels),
            ("labelled pixels on nodata", self.nodata_pixels),
            ("labelled pixels outside the region", self.pixels_outside_region),
            ("features that lie on no image", self.features_off_images),
            ("polygons too small to hold a pixel", self.features_too_small),
            ("features with no class or no geometry", self.features_incomplete),
        ];
        let found = counts.into_iter().filter(|&(_, count)| count > 0);
        found.map(|(what, count)| (format!("Left out, {what}"), count.to_string())).collect()
    }
}
