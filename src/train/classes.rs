//! Which of the labels' classes a model learns.

use super::limited::LimitedLabels;
use super::survey::LabelBlock;
use crate::class::{Class, NO_CLASS, colour_for};
use crate::labels::Zero;
use crate::message::{message, option};
use crate::{Engine, Error, Result, limits};

/// The classes that have pixels, with the background among them, and the new index of each label.
pub fn select(
    engine: &Engine,
    labels: &LimitedLabels,
    blocks: &[LabelBlock],
    on_nodata: &[u8],
    background: Option<&str>,
) -> Result<(Vec<Class>, [u8; 256])> {
    let mut found = [false; 256];
    blocks.iter().flat_map(|block| &block.pixels).for_each(|&(label, _)| found[usize::from(label)] = true);
    let mut labelled = Vec::from_iter(labels.classes().iter().cloned().zip(0..NO_CLASS));
    let source = labels.files().first().map_or("the labels".into(), |file| file.display().to_string());
    if let Some(name) = background.map(str::trim) {
        let named = labels.class_called(name).map(|index| labels.classes()[index].clone());
        let code = name.parse().ok().filter(|&code| labelled.iter().all(|(class, _)| class.code != code));
        let code = code.unwrap_or_else(|| labelled.last().map_or(1, |(class, _)| class.code.saturating_add(1)));
        // It is a quiet grey whatever its name, so that the classes that were outlined stand out.
        let colour = colour_for("background", &Vec::from_iter(labelled.iter().map(|(class, _)| class.colour)));
        let own = Class { code, name: name.to_owned(), colour };
        match named {
            _ if name.is_empty() => return Err(Error::usage(message!("{} needs a name", option("background")))),
            // In a binary mask the zeros are already a class, so it only takes the background's name.
            None if labels.zero == Zero::Background => {
                labelled
                    .iter_mut()
                    .filter(|(class, _)| class.code == 0)
                    .for_each(|(class, _)| class.name = name.into());
            }
            _ if !found[usize::from(NO_CLASS)] => {
                return Err(Error::in_file(
                    source,
                    message!(
                        "no ground is left unlabelled for {}; name a code or colour with {}",
                        option("background"),
                        option("unlabelled")
                    ),
                ));
            }
            named => labelled.push((named.unwrap_or(own), NO_CLASS)),
        }
    }
    let mut classes =
        Vec::from_iter(labelled.iter().filter(|(_, label)| found[usize::from(*label)]).map(|pair| pair.0.clone()));
    classes.sort_by_key(|class| class.code);
    classes.dedup();
    let mut index = [NO_CLASS; 256];
    for (class, label) in &labelled {
        match classes.iter().position(|kept| kept == class) {
            Some(place) => index[usize::from(*label)] = place as u8,
            None if on_nodata.contains(label) => {
                engine.warn(format!("class {:?} lies only on nodata, and is left out", class.name));
            }
            None if labels.is_limited() => {
                engine.warn(format!("class {:?} has no pixel in the region, and is left out", class.name));
            }
            None => engine.warn(format!("class {:?} lies on none of the images, and is left out", class.name)),
        }
    }
    match &classes[..] {
        _ if labels.is_limited() && !found[..usize::from(NO_CLASS)].contains(&true) => {
            Err(Error::in_file(source, message!("no label lies inside {}", option("region"))))
        }
        [] => Err(Error::in_file(source, "no pixel is labelled")),
        [only] => Err(Error::in_file(
            source,
            message!(
                "there is only one class, {}; label another, or add {} to learn all unlabelled ground as one",
                format!("{:?}", only.name),
                option("background").set_to("NAME")
            ),
        )),
        _ if classes.len() > limits::CLASSES => Err(Error::in_file(
            source,
            format!("the background takes it over the limit of {} classes", limits::CLASSES),
        )),
        _ => Ok((classes, index)),
    }
}
