//! What the page is told, as JSON. `page/src/types.d.ts` declares the same.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::export::absolute;
use super::job::Job;
use super::learner::Accuracy;
use crate::Result;
use crate::class::{Class, folded};
use crate::geo::Grid;
use crate::labels::class_key;
use crate::raster::{Info, SampleType};

/// What bands are called that show as red, green and blue: in plain words, and by Sentinel-2 and Landsat 8.
const TRUE_COLOUR: [[&str; 3]; 4] =
    [["red", "green", "blue"], ["b04", "b03", "b02"], ["b4", "b3", "b2"], ["sr_b4", "sr_b3", "sr_b2"]];

/// What a page has already been told.
#[derive(Clone, Copy, Deserialize)]
pub struct Known {
    pub sequence: Option<u64>,
    /// The image that it shows, and the revision of the shapes that it has of that.
    image: usize,
    revision: u64,
}

/// What never changes: the images and the label files.
pub fn describe(job: &Job) -> Value {
    let labels = Vec::from_iter(job.drawing.lock().files().iter().map(|path| absolute(path)));
    json!({ "images": Vec::from_iter(job.images.infos().into_iter().map(describe_image)), "labels": labels })
}

fn describe_image(image: &Info) -> Value {
    let names = Vec::from_iter(image.band_metadata.iter().map(|band| band.name.as_deref().map(folded)));
    let named = |wanted: &[&str; 3]| {
        let bands = wanted.iter().map(|wanted| names.iter().position(|name| name.as_deref() == Some(wanted)));
        bands.collect::<Option<Vec<_>>>()
    };
    let shown = TRUE_COLOUR.iter().find_map(named).unwrap_or(if image.bands < 3 { vec![0; 3] } else { vec![0, 1, 2] });
    let (width, height) = (image.width as f64, image.height as f64);
    let corners =
        Grid::of(&image.georef).map(|grid| [[0.0, 0.0], [width, 0.0], [0.0, height]].map(|it| grid.to_map(it)));
    json!({
        "name": image.name,
        "width": image.width,
        "height": image.height,
        "bands": Vec::from_iter(image.band_metadata.iter().map(|band| &band.name)),
        "shownBands": shown,
        "isEightBit": image.sample_type == SampleType::U8,
        "corners": corners,
        "crs": image.georef.crs.as_ref().map(ToString::to_string),
        "pixelMetres": image.georef.pixel_metres(image.height, image.width).map(|(_, width)| width),
    })
}

/// All that changes. Of the shapes, only those that the page lacks.
pub fn snapshot(job: &Job, known: Known) -> Result<Value> {
    // The sequence is taken first, so that a change during this call makes the page ask again at once.
    let sequence = job.changes.sequence();
    let overviews = job.images.get(known.image)?.overviews()?.percent();
    let drawing = job.drawing.lock();
    let mut counts = HashMap::<&str, usize>::new();
    drawing.shape_classes().for_each(|key| *counts.entry(key).or_default() += 1);
    let classes = drawing.classes.0.iter().map(|class| {
        let (key, name) = (class_key(&class.value), if class.label.is_empty() { &class.value } else { &class.label });
        json!({ "shapes": counts.get(&*key).unwrap_or(&0), "key": key, "name": name, "colour": class.colour })
    });
    let shapes = drawing.changed_since(known.revision, known.image)?;
    let status = job.status.lock();
    let keys = |classes: &[Class]| Vec::from_iter(classes.iter().map(|class| drawing.classes.key_of(class)));
    let model = status.model.as_ref().map(
        |live| json!({ "version": live.version, "revision": live.revision, "classes": keys(live.model.classes()) }),
    );
    let accuracy = status.accuracy.as_ref().map(
        |Accuracy { classes, confusion, range }| json!({ "classes": keys(classes), "confusion": confusion, "range": range }),
    );
    Ok(json!({
        "sequence": sequence,
        "image": known.image,
        "overviews": overviews,
        "revision": drawing.revisions.all,
        "classes": Vec::from_iter(classes),
        "shapes": shapes,
        "learning": if status.is_updating() { "updating" } else if status.is_settled() { "settled" } else { "settling" },
        "model": model,
        "accuracy": accuracy,
        "problem": status.file_problem.as_ref().or(status.problem.as_ref()),
        "warnings": status.warnings,
        "export": status.export,
    }))
}
