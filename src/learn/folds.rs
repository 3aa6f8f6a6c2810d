//! One stratified partition for cross-validation, in which no window overlaps one that it is tested against.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rstar::primitives::Rectangle;
use rstar::{RTree, RTreeObject};

use super::{Examples, Origin};
use crate::Rect;

/// The number of folds.
pub const FOLDS: usize = 10;

/// Which fold tests each example, and which folds may train on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folds {
    tested_in: Vec<u8>,
    /// For each example, one bit for each fold that tests it or a window that overlaps it.
    barred: Vec<u16>,
    grouped: bool,
}

impl Folds {
    /// Deals each class's examples evenly among the folds.
    ///
    /// Where windows overlap, or with `group`, whole polygons are dealt, or blocks of them for a class with fewer
    /// polygons than folds. A fold does not train on a window that overlaps one that it tests.
    pub fn new(examples: &Examples, group: bool, seed: u64) -> Self {
        let origins = examples.origins.as_deref().filter(|origins| group || any_overlap(origins));
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut tested_in, mut sizes) = (vec![0; examples.classes.len()], [0; FOLDS]);
        for members in examples.by_class() {
            let mut units = match origins {
                Some(origins) => units(origins, &members),
                None => members.iter().map(|&member| vec![member]).collect(),
            };
            rng.shuffle(&mut units);
            units.sort_by_key(|unit| Reverse(unit.len()));
            let mut of_class = [0; FOLDS];
            for unit in units {
                let fold = (0..FOLDS).min_by_key(|&fold| (of_class[fold], sizes[fold])).unwrap_or(0);
                of_class[fold] += unit.len();
                sizes[fold] += unit.len();
                unit.iter().for_each(|&member| tested_in[member] = fold as u8);
            }
        }
        let barred = match origins {
            Some(origins) => overlapped_folds(origins, &tested_in),
            None => tested_in.iter().map(|fold| 1 << fold).collect(),
        };
        Self { tested_in, barred, grouped: origins.is_some() }
    }

    /// Whether polygons and blocks were dealt, not single examples.
    pub fn grouped(&self) -> bool {
        self.grouped
    }

    /// The examples that `fold` is tested on.
    pub fn testing(&self, fold: usize) -> Vec<usize> {
        (0..self.tested_in.len()).filter(|&example| usize::from(self.tested_in[example]) == fold).collect()
    }

    /// The examples that `fold` trains on.
    pub fn training(&self, fold: usize) -> Vec<usize> {
        (0..self.barred.len()).filter(|&example| self.trains_on(fold, example)).collect()
    }

    /// Whether `fold` trains on `example`.
    pub fn trains_on(&self, fold: usize, example: usize) -> bool {
        self.barred[example] >> fold & 1 == 0
    }
}

/// One class's polygons, cut into blocks where there are fewer than folds.
fn units(origins: &[Origin], members: &[usize]) -> Vec<Vec<usize>> {
    let mut polygons: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for &member in members {
        polygons.entry((origins[member].image, origins[member].polygon)).or_default().push(member);
    }
    if polygons.len() >= FOLDS {
        return polygons.into_values().collect();
    }
    let mut units = Vec::new();
    for mut polygon in polygons.into_values() {
        let count = (polygon.len() * FOLDS).div_ceil(members.len()).min(polygon.len());
        cut_blocks(origins, &mut polygon, count, &mut units);
    }
    units
}

/// Cuts `members` into `count` compact blocks of about one size.
fn cut_blocks(origins: &[Origin], members: &mut [usize], count: usize, blocks: &mut Vec<Vec<usize>>) {
    if count < 2 {
        return blocks.push(members.to_vec());
    }
    let extent = |side: fn(&Rect) -> isize| {
        let places = members.iter().map(|&member| side(&origins[member].window));
        places.clone().max().unwrap_or(0) - places.min().unwrap_or(0)
    };
    let tall = extent(|window| window.top) >= extent(|window| window.left);
    members.sort_by_key(|&member| {
        let Rect { top, left, .. } = origins[member].window;
        if tall { (top, left) } else { (left, top) }
    });
    let (first, second) = members.split_at_mut(members.len() * (count / 2) / count);
    cut_blocks(origins, first, count / 2, blocks);
    cut_blocks(origins, second, count - count / 2, blocks);
}

/// The centres of a window's pixels, so that windows that only touch do not meet.
fn footprint(window: &Rect) -> Rectangle<[f64; 2]> {
    let last = [(window.bottom() - 1) as f64, (window.right() - 1) as f64];
    Rectangle::from_corners([window.top as f64, window.left as f64], last)
}

/// The windows, with a search tree for each key.
fn trees<K: Ord>(origins: &[Origin], key: impl Fn(usize) -> K) -> BTreeMap<K, RTree<Rectangle<[f64; 2]>>> {
    let mut windows: BTreeMap<K, Vec<_>> = BTreeMap::new();
    for (example, origin) in origins.iter().enumerate() {
        windows.entry(key(example)).or_default().push(footprint(&origin.window));
    }
    windows.into_iter().map(|(key, windows)| (key, RTree::bulk_load(windows))).collect()
}

fn any_overlap(origins: &[Origin]) -> bool {
    // Each window meets itself.
    trees(origins, |example| origins[example].image)
        .values()
        .any(|tree| tree.iter().any(|window| tree.locate_in_envelope_intersecting(window.envelope()).nth(1).is_some()))
}

fn overlapped_folds(origins: &[Origin], tested_in: &[u8]) -> Vec<u16> {
    let trees = trees(origins, |example| (origins[example].image, tested_in[example]));
    let folds = |origin: &Origin| {
        let window = footprint(&origin.window).envelope();
        trees
            .range((origin.image, 0)..=(origin.image, u8::MAX))
            .filter(|(_, tree)| tree.locate_in_envelope_intersecting(window).next().is_some())
            .fold(0, |bits, ((_, fold), _)| bits | 1 << fold)
    };
    origins.iter().map(folds).collect()
}
