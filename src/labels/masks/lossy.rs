//! Recognizes masks that lossy compression or smoothing has damaged. Along each border between two classes, such a mask
//! has stray values, and each would become a class.

use std::collections::BTreeSet;

use super::survey::{Survey, ValueCount};
use crate::Result;
use crate::labels::ClassRaster;

/// In a lossy file, a value is a stray if one within this distance is [`COMMONER`] times as common.
const NEAR: u64 = 2;
const COMMONER: u64 = 20;
/// A lossless file is judged damaged only if it has at most this many true classes, and at least this many strays.
const FEW: usize = 8;
/// Masks that are made to be looked at, and so get saved as JPEG, have grey levels at least this far apart.
const CONTRAST: u64 = 32;

/// Refuses a mask if any of its `labelled` values is a stray.
pub(super) fn check(raster: &ClassRaster, survey: &Survey, labelled: &BTreeSet<i64>) -> Result<()> {
    let has_commoner_neighbour = |count: &ValueCount| {
        survey.values.iter().any(|it| it.value.abs_diff(count.value) <= NEAR && it.pixels / COMMONER > count.pixels)
    };
    let (solid, mut strays): (Vec<&ValueCount>, Vec<_>) =
        survey.values.iter().partition(|count| count.is_solid && !(raster.is_lossy && has_commoner_neighbour(count)));
    strays.retain(|count| labelled.contains(&count.value));
    let cause = match raster.is_lossy {
        true if !strays.is_empty() => "its JPEG compression has",
        false if looks_damaged(raster, &solid, &strays) => "JPEG compression or smoothed edges seem to have",
        _ => return Ok(()),
    };
    Err(raster.fault(format!(
        "{cause} made stray values along the borders of its classes ({} of its {} values), and each would be a class. \
         Export the mask again from its source as PNG or TIFF, without smoothing",
        strays.len(),
        survey.values.len()
    )))
}

/// For a lossless file, which may have been a JPEG or been resized. Labelled points and rare classes fill no square
/// either, so the evidence must be strong: a few solid values, and many more strays.
fn looks_damaged(raster: &ClassRaster, solid: &[&ValueCount], strays: &[&ValueCount]) -> bool {
    let has_legend = !raster.legend.names.is_empty() || !raster.legend.colours.is_empty();
    let has_contrast = solid.iter().any(|a| solid.iter().any(|b| a.value.abs_diff(b.value) >= CONTRAST));
    // Ringing and blurring give runs of consecutive grey levels. The codes of a legend are mostly further apart.
    let in_runs = strays.iter().filter(|a| strays.iter().any(|b| a.value.abs_diff(b.value) == 1)).count();
    !has_legend
        && has_contrast
        && solid.len() <= FEW
        && strays.len() >= FEW.max(3 * solid.len())
        && (raster.is_rgb() || 2 * in_runs > strays.len())
}
