//! Stand classification: gives each polygon of a vector layer its majority class.

mod count;

use serde::Serialize;

use crate::class::Class;
use crate::message::{message, option};
use crate::model::Features;
use crate::raster::Source;
use crate::segment::{SegmentOptions, Segmentation};
use crate::style::{Category, Style};
use crate::texture::{Preset, Quantizer};
use crate::vector::{Layer, Outline, Shape, Value};
use crate::{Engine, Error, Model, Result};

/// The results for all the features of a vector layer.
#[derive(Clone, Debug, Serialize)]
pub struct Stands {
    /// The model's classes.
    pub classes: Vec<Class>,
    /// Whether windows voted, as with the `stands` preset. Otherwise every pixel was classified.
    pub by_windows: bool,
    /// One for each feature, in order.
    pub stands: Vec<Stand>,
}

/// The results for one vector feature.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Stand {
    /// The windows or pixels of each class. Empty if there are none.
    pub counts: Vec<u64>,
    /// The ground area of one pixel there, if known.
    pub pixel_hectares: Option<f64>,
    /// Why it has no class, if it has none.
    pub note: Option<&'static str>,
}

impl Stand {
    /// The index of the commonest class. A tie goes to the lowest index.
    pub fn majority(&self) -> Option<usize> {
        (0..self.counts.len()).rev().max_by_key(|&class| self.counts[class])
    }

    fn total(&self) -> u64 {
        self.counts.iter().sum()
    }

    fn share(&self, class: usize) -> Option<f64> {
        Some(*self.counts.get(class)? as f64 / self.total() as f64)
    }
}

/// Classifies the polygons of `layer`. A polygon that gets no class is kept, with a note. If the layer states no
/// coordinate system, it is given the one that was assumed in placing it on the image.
pub fn stands(
    engine: &Engine,
    model: &Model,
    image: impl Source,
    layer: &mut Layer,
    options: SegmentOptions,
) -> Result<Stands> {
    let segmentation = Segmentation::new(engine, model, image, options)?;
    let placement = layer.place(&[segmentation.grid()], engine)?.remove(0);
    layer.adopt_crs(&placement);
    let is_polygon = |index: usize| layer.features()[index].shape() == Some(Shape::Polygon);
    let mut placed = Vec::from_iter(placement.outlines.into_iter().filter(|(index, _)| is_polygon(*index)));
    if placed.is_empty() {
        return Err(layer.fault(format!("it has no polygon on {}", segmentation.grid().name)));
    }
    placed.sort_by_key(|(_, outline)| outline.bounds().top);
    let (indices, outlines): (Vec<usize>, Vec<Outline>) = placed.into_iter().unzip();

    let voting = match model.features() {
        Features::Texture(texture) if model.preset() == Preset::Stands || texture.quantizer == Quantizer::Polygon => {
            Some(texture)
        }
        _ => None,
    };
    let counts = match voting {
        Some(_) if options.smooth.is_some() || options.min_confidence.is_some() => {
            return Err(Error::usage(message!(
                "{} and {} are for pixels, but this model's windows vote",
                option("smooth"),
                option("min_confidence")
            )));
        }
        Some(texture) => count::votes(engine, model, texture, segmentation.image(), &outlines)?,
        None => count::pixels(&segmentation, &outlines)?,
    };
    let unplaced = |index| Stand {
        note: Some(if is_polygon(index) { "outside the image" } else { "not a polygon" }),
        ..Stand::default()
    };
    let mut stands = Vec::from_iter((0..layer.features().len()).map(unplaced));
    let ground = segmentation.grid().georef.ground();
    for ((index, outline), counts) in indices.into_iter().zip(&outlines).zip(counts) {
        stands[index] = match counts {
            Ok(counts) if counts.iter().any(|&count| count > 0) => {
                let pixel_hectares = ground.as_ref().and_then(|ground| ground.pixel_hectares(outline.bounds()));
                Stand { counts, pixel_hectares, note: None }
            }
            counts => Stand { note: Some(counts.err().unwrap_or("no classified pixels")), ..Stand::default() },
        };
    }
    Ok(Stands { classes: model.classes().to_vec(), by_windows: voting.is_some(), stands })
}

impl Stands {
    /// Tells the engine's observer how many features got no class, with one warning for each cause.
    pub fn warn_of_unclassified(&self, engine: &Engine) {
        let mut notes = std::collections::BTreeMap::<&str, usize>::new();
        self.stands.iter().filter_map(|stand| stand.note).for_each(|note| *notes.entry(note).or_default() += 1);
        for (note, count) in notes {
            engine.warn(format!("{count} of {} features got no class: {note}", self.stands.len()));
        }
    }

    /// Colours the polygons by the column that holds their codes. Those with no class stay visible.
    fn style(&self, column: &str) -> Style {
        let mut style = Style::by_code(column, &self.classes);
        if self.stands.iter().any(|stand| stand.note.is_some()) {
            style.categories.push(Category { value: String::new(), label: "no class".into(), colour: [0xFF; 3] });
        }
        style
    }

    /// Adds the findings to the layer that they are about, and returns the names that the new columns got.
    pub fn annotate(&self, layer: &mut Layer) -> Result<Vec<String>> {
        let mut names = Vec::new();
        let mut add = |name: &str, value: &dyn Fn(&Stand) -> Option<Value>| {
            let values = self.stands.iter().map(|stand| value(stand).unwrap_or_default());
            layer.add_column(name, values).map(|name| names.push(name))
        };
        let majority = |stand: &Stand| stand.majority().map(|class| &self.classes[class]);
        let hectares = |stand: &Stand, pixels: u64| Some(Value::Real(stand.pixel_hectares? * pixels as f64));
        add("class", &|stand| Some(Value::Text(majority(stand)?.name.clone())))?;
        add("code", &|stand| Some(Value::Integer(majority(stand)?.code)))?;
        add("share", &|stand| stand.share(stand.majority()?).map(Value::Real))?;
        add(if self.by_windows { "windows" } else { "pixels" }, &|stand| Some(Value::Integer(stand.total() as i64)))?;
        if !self.by_windows {
            add("hectares", &|stand| hectares(stand, stand.total()))?;
            for (class, Class { name, .. }) in self.classes.iter().enumerate() {
                add(&format!("share_{name}"), &|stand| stand.share(class).map(Value::Real))?;
                add(&format!("hectares_{name}"), &|stand| hectares(stand, *stand.counts.get(class)?))?;
            }
        }
        add("note", &|stand| stand.note.map(|note| Value::Text(note.into())))?;
        layer.style = Some(self.style(&names[1]));
        Ok(names)
    }
}
