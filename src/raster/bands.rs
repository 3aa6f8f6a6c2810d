//! What a file says about each of its bands.

/// The name and the units of one band. The default is a band about which nothing is said.
#[derive(Clone, Debug, PartialEq)]
pub struct BandMetadata {
    /// GDAL's band description, such as `B08` or `nir`.
    pub name: Option<String>,
    /// A stored value stands for `value * scale + offset`. Samples are always read as stored.
    pub scale: f64,
    /// See [`scale`](Self::scale).
    pub offset: f64,
    /// Where the file keeps it.
    pub origin: BandOrigin,
    /// Whether it holds nothing but nodata, while other bands hold data. Such a band makes no pixel invalid.
    pub is_empty: bool,
}

/// Where a file keeps a band of data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BandOrigin {
    /// Among its ordinary bands.
    #[default]
    Band,
    /// In a band that is tagged as alpha but plainly is no mask, as near infrared often is.
    Alpha,
    /// In a page of a TIFF after the first.
    Page,
}

impl Default for BandMetadata {
    fn default() -> Self {
        Self { name: None, scale: 1.0, offset: 0.0, origin: BandOrigin::Band, is_empty: false }
    }
}

impl BandMetadata {
    /// The scale and the offset, if the file declares any other than 1 and 0.
    pub fn scaling(&self) -> Option<(f64, f64)> {
        Some((self.scale, self.offset)).filter(|&scaling| scaling != (1.0, 0.0))
    }
}
