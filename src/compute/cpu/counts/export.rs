//! Features as they are: of every pixel, or of training windows.

use std::collections::BTreeMap;

use fearless_simd::{Level, dispatch};
use ndarray::{Array2, Array3};

use super::features::{Measurer, Place, gather};
use super::windows::ZEROS;
use crate::compute::cpu::head::put;
use crate::compute::cpu::math::{RUN, Run};
use crate::compute::{Counts, Extraction, Kernel, Tile};
use crate::texture::ANGLES;
use crate::{Rect, Result};

pub struct Extractor {
    pub level: Level,
    pub extraction: Extraction,
}

impl Kernel<Array3<f32>> for Extractor {
    fn run(&self, tile: &Tile) -> Result<Array3<f32>> {
        Ok(extract(self.level, &self.extraction, tile))
    }
}

/// The features of the tile's core, as features by rows by columns.
pub fn extract(level: Level, extraction: &Extraction, tile: &Tile) -> Array3<f32> {
    let (Extraction { counts, average, step }, core) = (extraction, tile.core());
    let Counts { matrices, set, .. } = counts;
    let (alone, per_matrix) = (set.first_order().len(), set.per_matrix(matrices));
    let angles = if *average && !matrices.pooled { ANGLES.len() } else { 1 };
    let rows: Vec<usize> = core.rows().step_by(*step).collect();
    let (features, height, width) =
        (alone + matrices.count() / angles * per_matrix, rows.len(), core.width.div_ceil(*step));
    let mut out = vec![0.0; features * height * width];

    let mut measurer = Measurer::new(level, counts, tile, core);
    let (missing, mut room, mut means) = (vec![f32::NAN; set.len(matrices)], measurer.room(), vec![ZEROS; per_matrix]);
    measurer.walk(&rows, core.cols(), |measurer, place| {
        let (row, col) = ((place.row - tile.halo) / step, place.col - tile.halo);
        let cols = col.div_ceil(*step)..(col + place.count).div_ceil(*step);
        let invalid = invalid_at(tile, place);
        let mut write = |first: usize, runs: &[Run]| {
            for (feature, run) in (first..).zip(runs) {
                let out = &mut out[(feature * height + row) * width..][cols.clone()];
                pick(run, invalid, (cols.start * step - col, *step), out);
            }
        };
        measurer.measure(&missing, &mut room, |first, runs| {
            if angles == 1 || first < alone {
                return write(first, runs);
            }
            let matrix = (first - alone) / per_matrix;
            dispatch!(level, simd => gather(simd, &mut means, runs, 1.0 / angles as f32, matrix % angles == 0));
            if matrix % angles == angles - 1 {
                write(alone + matrix / angles * per_matrix, &means);
            }
        });
    });
    Array3::from_shape_vec((features, height, width), out).expect("one value for each feature of each pixel")
}

/// The validity of a run's pixels, unless all are valid.
fn invalid_at(tile: &Tile, place: Place) -> Option<&[u8]> {
    let valid = tile.valid.as_ref()?;
    Some(&valid.as_slice()?[place.row * valid.ncols() + place.col..][..place.count]).filter(|valid| valid.contains(&0))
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

/// The features at `positions`, which are rows and columns of the tile at least [`Counts::reach`] inside it,
/// as positions by features. Those of an invalid pixel, or of a matrix with no pair, are NaN.
pub fn features_at(level: Level, counts: &Counts, tile: &Tile, positions: &[(usize, usize)]) -> Array2<f32> {
    let missing = vec![f32::NAN; counts.set.len(&counts.matrices)];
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
        let mut measurer = Measurer::new(level, counts, tile, area);
        for strip in strips.values_mut() {
            strip.sort_unstable();
            for cluster in strip.chunk_by(|above, below| below.0 - above.0 < counts.matrices.window) {
                measure_cluster(&mut measurer, cluster, &missing, &mut out);
            }
        }
    }
    Array2::from_shape_vec((positions.len(), missing.len()), out).expect("one value for each feature of each position")
}

/// Measures some sorted rows and columns within one run's width, each into the row of `out` that it names.
fn measure_cluster(measurer: &mut Measurer, cluster: &[(usize, usize, usize)], missing: &[f32], out: &mut [f32]) {
    let mut by_row = cluster.chunk_by(|a, b| a.0 == b.0);
    let rows: Vec<usize> = by_row.clone().map(|row| row[0].0).collect();
    let cols = cluster.iter().fold(cluster[0].1..0, |cols, &(_, col, _)| cols.start.min(col)..cols.end.max(col + 1));
    let mut room = measurer.room();
    measurer.walk(&rows, cols, |measurer, place| {
        let wanted = by_row.next().expect("each row is one run");
        measurer.measure(missing, &mut room, |first, runs| {
            for &(_, col, index) in wanted {
                for (out, run) in out[index * missing.len() + first..].iter_mut().zip(runs) {
                    *out = run.0[col - place.col];
                }
            }
        });
    });
}
