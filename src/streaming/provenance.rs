//! Tells whether saved progress belongs to the job at hand.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use roxmltree::{Document, Node};

use crate::raster::{Resume, Reuse};
use crate::{Error, Result};

/// How much of the start of each file is hashed. That tells apart copies that have the same name, size and time.
const HASHED_BYTES: u64 = 16 << 10;

/// What a job's pixels come from, so that saved progress is only used for the same job.
///
/// The default says nothing about the image, as suits an array. Such a job always starts afresh.
#[derive(Clone, Debug, Default)]
pub struct Provenance {
    /// The files of the image and the region. Their names, sizes, times and first bytes stand for their contents.
    pub files: Vec<PathBuf>,
    /// Any other settings that change how the files are read, as free text.
    pub settings: String,
    /// Whether `files` and `settings` determine every pixel of the image. If so, the job resumes from its saved
    /// progress.
    pub identifies_image: bool,
    /// Whether the job must resume from any saved progress. Progress of another job is then an error, and is kept.
    pub resume: bool,
}

impl Provenance {
    /// For an image that is read from these files alone.
    pub fn of_files(files: Vec<PathBuf>, settings: String) -> Self {
        Self { identifies_image: !files.is_empty(), files, settings, resume: false }
    }

    /// A hash of the files, the settings and `job`, which describes all that is done to the image.
    pub fn fingerprint(&self, job: &str) -> Result<String> {
        let mut hasher = DefaultHasher::new();
        (job, &self.settings).hash(&mut hasher);
        for file in &self.files {
            hash_file(file, &mut hasher).map_err(Error::io(file))?;
        }
        Ok(format!("{:016x}", hasher.finish()))
    }

    /// How the writers of `job` should treat saved progress.
    pub(crate) fn resume(&self, job: &str) -> Result<Resume> {
        let reuse = match (self.resume, self.identifies_image) {
            (true, _) => Reuse::Always,
            (false, true) => Reuse::IfSameJob,
            (false, false) => Reuse::Never,
        };
        Ok(Resume { fingerprint: self.fingerprint(job)?, reuse })
    }
}

fn hash_file(path: &Path, hasher: &mut impl Hasher) -> io::Result<()> {
    let is_xml = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("xml") || end.eq_ignore_ascii_case("vrt"));
    if is_xml && let Some(facts) = pixel_facts(&String::from_utf8_lossy(&std::fs::read(path)?)) {
        if !facts.is_empty() {
            (path.file_name(), facts).hash(hasher);
        }
        return Ok(());
    }
    let (file, mut start) = (File::open(path)?, Vec::new());
    let metadata = file.metadata()?;
    file.take(HASHED_BYTES).read_to_end(&mut start)?;
    (path.file_name(), metadata.len(), metadata.modified().ok(), start).hash(hasher);
    Ok(())
}

/// What a VRT or an `.aux.xml` says about pixels and their places. `None` if it is not XML.
///
/// QGIS adds statistics and histograms to these files when it shows an image, and GDAL then writes all the rest again
/// in its own spelling. Neither makes it another image.
fn pixel_facts(xml: &str) -> Option<Vec<String>> {
    // The projection is compared by the writer, as it was understood.
    let is_irrelevant = |node: Node| match node.tag_name().name() {
        "Histograms" | "SRS" | "SourceProperties" => true,
        "MDI" => node.attribute("key") != Some("NODATA_VALUES"),
        _ => false,
    };
    let document = Document::parse(xml.trim_start_matches('\u{feff}')).ok()?;
    let elements = document.descendants().filter(|node| node.is_element() && !node.ancestors().any(is_irrelevant));
    let facts = elements.filter_map(|node| {
        let (name, text) = (node.tag_name().name(), node.text().unwrap_or_default().trim());
        let band = node.ancestors().find_map(|outer| outer.attribute("band"));
        let attributes =
            node.attributes().filter(|own| !["band", "domain", "blockXSize", "blockYSize"].contains(&own.name()));
        let attributes = Vec::from_iter(attributes.map(|own| (own.name(), normalized(own.value()))));
        (!text.is_empty() || !attributes.is_empty())
            .then(|| format!("{band:?} {name} {attributes:?} {:?}", normalized(text)))
    });
    Some(facts.collect())
}

/// The items between commas, with each number in one spelling.
fn normalized(text: &str) -> Vec<String> {
    text.split(',')
        .map(|item| item.trim().parse().map_or_else(|_| item.into(), |number: f64| number.to_string()))
        .collect()
}
