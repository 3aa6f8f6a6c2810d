//! A model in words.

use super::feature_spec::Term;
use super::input::metres;
use super::range_check::span;
use super::{Features, Model, Scene};

/// A label and its value, in words.
pub type Fact = (String, String);

impl Model {
    /// About the side, in pixels, of the smallest object that its windows and its smoothing can find. It is no minimum
    /// mapping unit: a map can hold smaller patches.
    pub fn smallest_patch(&self) -> usize {
        // Wider windows outvote the narrowest, unless that is a single pixel.
        let windows = self.features().windows();
        let window = if windows[0] == 1 { 1 } else { windows[windows.len() / 2] };
        self.smoothing().smallest_patch().max(window.min(2).max((window * 3).div_ceil(4)))
    }

    /// What it takes, measures and does afterwards, and what training chose.
    pub fn facts(&self) -> Vec<Fact> {
        let input = self.input();
        let scale = input.pixel_metres.map(|size| format!(", with pixels of {}", metres(size)));
        let patch = self.smallest_patch();
        let ground =
            input.pixel_metres.map(|(side, _)| format!(" ({})", metres((side * patch as f64, side * patch as f64))));
        let plural = if patch == 1 { "" } else { "s" };
        let facts = [
            ("Images", input.kind() + &scale.unwrap_or_default()),
            ("Measures", self.features().words()),
            ("Windows", list(self.features().windows()) + " pixels"),
            ("Smoothing", self.smoothing().to_string()),
            ("Finest detail", format!("objects from about {patch} pixel{plural}{} across", ground.unwrap_or_default())),
            ("Examples", self.record().examples.iter().sum::<usize>().to_string()),
        ];
        let mut facts = Vec::from(facts.map(|(label, value)| (label.to_owned(), value)));
        if let Some(scene) = &input.scene {
            facts.insert(1, ("Values".into(), scene.words()));
        }
        facts.extend(self.record().choices.clone());
        facts
    }
}

impl Scene {
    fn words(&self) -> String {
        let range = span(self.bands.iter().map(|band| band.range));
        let scaling = self.bands[0].scaling.filter(|&first| self.bands.iter().all(|band| band.scaling == Some(first)));
        let scaling = scaling.map(|(scale, offset)| format!(", with a scale of {scale} and an offset of {offset}"));
        range + &scaling.unwrap_or_default()
    }
}

impl Features {
    fn words(&self) -> String {
        match self {
            Self::Texture(texture) => {
                let matrices = &texture.matrices;
                let [quantizer, pairs] = [format!("{:?}", texture.quantizer), format!("{:?}", matrices.pairs)]
                    .map(|name| name.to_lowercase());
                format!(
                    "{} of {} {quantizer} levels, {pairs} pairs at distance {}, {}",
                    texture.set,
                    matrices.levels,
                    list(&matrices.distances),
                    if matrices.pooled { "angles pooled" } else { "four angles" },
                )
            }
            Self::FeatureSpec(spec) => {
                let (mut parts, mut counted) = (Vec::new(), Vec::new());
                for (index, named) in spec.planes.iter().enumerate() {
                    let distances = Vec::from_iter(spec.terms.iter().filter_map(|term| match *term {
                        Term::Pairs { plane, distance, .. } if plane == index => Some(distance),
                        _ => None,
                    }));
                    if distances.is_empty() {
                        counted.extend((!counted.contains(&&named.name)).then_some(&named.name));
                    } else {
                        let levels = named.plane.rule.levels();
                        parts.push(format!("pairs of {levels} {} levels at distance {}", named.name, list(distances)));
                    }
                }
                parts.extend((!counted.is_empty()).then(|| format!("histograms of {}", list(counted))));
                parts.join("; ")
            }
        }
    }
}

fn list(items: impl IntoIterator<Item: ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}
