//! Extracts GLCM features without classifying them: for every pixel of a tile, or for chosen training windows.

use std::collections::BTreeMap;

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, Array3};

use super::features::{Measurer, Part};
use crate::compute::cpu::head::put;
use crate::compute::cpu::math::{RUN, Run, ZEROS, vectors};
use crate::compute::{Extraction, GlcmFeatures, Kernel, Tile};
use crate::texture::ANGLES;
use crate::{Rect, Result};

pub struct Extractor {
    pub instruction_set: InstructionSet,
    pub extraction: Extraction,
}

impl Kernel<Array3<f32>> for Extractor {
    fn run(&self, tile: &Tile) -> Result<Array3<f32>> {
        Ok(extract(self.instruction_set, &self.extraction, tile))
    }
}

/// The features of the tile's core, as features by rows by columns.
pub fn extract(instruction_set: InstructionSet, extraction: &Extraction, tile: &Tile) -> Array3<f32> {
    let (Extraction { glcm, average, step }, core) = (extraction, tile.core());
    let GlcmFeatures { matrices, set, .. } = glcm;
    let (first_order, per_matrix) = (set.first_order().len(), set.per_matrix(matrices));
    let angles = if *average && !matrices.pooled { ANGLES.len() } else { 1 };
    let rows: Vec<usize> = core.rows().step_by(*step).collect();
    let (features, height, width) =
        (first_order + matrices.count() / angles * per_matrix, rows.len(), core.width.div_ceil(*step));
    let mut out = vec![0.0; features * height * width];

    let (mut measurer, parts) = (Measurer::new(instruction_set, glcm, tile, core), Part::all(glcm));
    let (missing, mut scratch, mut means) =
        (vec![f32::NAN; set.len(matrices)], Part::scratch(&parts), vec![ZEROS; per_matrix]);
    measurer.walk(&rows, core.cols(), |measurer, place| {
        let (row, col) = ((place.row - tile.halo) / step, place.col - tile.halo);
        let cols = col.div_ceil(*step)..(col + place.count).div_ceil(*step);
        let (valid, first_lane) = (measurer.validity(place), cols.start * step - col);
        if *step > 1 {
            measurer.want_only((first_lane..place.count).step_by(*step));
        }
        let mut planes = out.chunks_exact_mut(height * width);
        let mut write = |runs: &[Run]| {
            for (run, plane) in runs.iter().zip(&mut planes) {
                pick(run, valid, (first_lane, *step), &mut plane[row * width..][cols.clone()]);
            }
        };
        let mut angle = 0;
        for part in &parts {
            let runs = &mut scratch[..part.features.len()];
            measurer.measure(part, &missing, runs);
            if angles == 1 || part.features.start < first_order {
                write(runs);
                continue;
            }
            dispatch!(instruction_set, simd => accumulate(simd, &mut means, runs, 1.0 / angles as f32, angle == 0));
            angle = (angle + 1) % angles;
            if angle == 0 {
                write(&means);
            }
        }
    });
    Array3::from_shape_vec((features, height, width), out).expect("one value for each feature of each pixel")
}

/// Adds `weight` times each of `runs` to `sums`. With `start`, the sums begin at 0.
#[simd]
fn accumulate<S: Simd>(simd: S, sums: &mut [Run], runs: &[Run], weight: f32, start: bool) {
    for (sum, run) in sums.iter_mut().zip(runs) {
        for at in vectors::<S>() {
            let before = if start { S::f32s::splat(simd, 0.0) } else { sum.load(simd, at) };
            sum.store::<S>(at, run.load(simd, at).mul_add(weight, before));
        }
    }
}

/// Copies every `step`th value of a run from the `first`, with NaN for invalid pixels.
#[inline]
fn pick(run: &Run, valid: Option<&[u8]>, (first, step): (usize, usize), out: &mut [f32]) {
    let mut values = &run.0;
    let mut blanked;
    if let Some(valid) = valid {
        blanked = run.0;
        for (value, &valid) in blanked.iter_mut().zip(valid) {
            *value = if valid == 0 { f32::NAN } else { *value };
        }
        values = &blanked;
    }
    if step == 1 {
        return put(values, out);
    }
    for (out, &value) in out.iter_mut().zip(values.iter().skip(first).step_by(step)) {
        *out = value;
    }
}

/// The features at `positions`, which are rows and columns of the tile at least [`GlcmFeatures::reach`] inside it,
/// as positions by features. Those of an invalid pixel, or of a matrix with no pair, are NaN.
pub fn features_at(
    instruction_set: InstructionSet,
    glcm: &GlcmFeatures,
    tile: &Tile,
    positions: &[(usize, usize)],
) -> Array2<f32> {
    let missing = vec![f32::NAN; glcm.set.len(&glcm.matrices)];
    let mut out = missing.repeat(positions.len());
    // Each strip of the tile is walked once, over the rows and columns that it has positions in.
    let mut strips: BTreeMap<usize, Vec<(usize, usize, usize)>> = BTreeMap::new();
    let mut area: Option<Rect> = None;
    for (index, &(row, col)) in positions.iter().enumerate() {
        if tile.valid.as_ref().is_none_or(|valid| valid[(row, col)] != 0) {
            strips.entry(col / RUN).or_default().push((row, col, index));
            let pixel = Rect::new(row as isize, col as isize, 1, 1);
            area = Some(area.map_or(pixel, |area| area.union(&pixel)));
        }
    }
    if let Some(area) = area {
        let (mut measurer, parts) =
            (Measurer::for_some(instruction_set, glcm, tile, area, positions.len()), Part::all(glcm));
        for strip in strips.values_mut() {
            strip.sort_unstable();
            for cluster in strip.chunk_by(|above, below| below.0 - above.0 < glcm.matrices.window) {
                measure_cluster(&mut measurer, &parts, cluster, &missing, &mut out);
            }
        }
    }
    Array2::from_shape_vec((positions.len(), missing.len()), out).expect("one value for each feature of each position")
}

/// Measures some sorted rows and columns within one run's width, each into the row of `out` that it names.
fn measure_cluster(
    measurer: &mut Measurer,
    parts: &[Part],
    cluster: &[(usize, usize, usize)],
    missing: &[f32],
    out: &mut [f32],
) {
    let mut by_row = cluster.chunk_by(|a, b| a.0 == b.0);
    let rows: Vec<usize> = by_row.clone().map(|row| row[0].0).collect();
    let cols = cluster.iter().fold(cluster[0].1..0, |cols, &(_, col, _)| cols.start.min(col)..cols.end.max(col + 1));
    let mut scratch = Part::scratch(parts);
    measurer.walk(&rows, cols, |measurer, place| {
        let wanted = by_row.next().expect("each row is one run");
        measurer.want_only(wanted.iter().map(|&(_, col, _)| col - place.col));
        for part in parts {
            measurer.measure(part, missing, &mut scratch[..part.features.len()]);
            for &(_, col, index) in wanted {
                for (out, run) in out[index * missing.len()..][part.features.clone()].iter_mut().zip(&scratch) {
                    *out = run.0[(col - place.col) % RUN];
                }
            }
        }
    });
}
