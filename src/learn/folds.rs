//! Stratified, grouped k-fold splitting with a spatial buffer. All cross-validation and early stopping use it.
//!
//! Overlapping windows share pixels, so testing on one after training on another overstates accuracy. Whole polygons or
//! compact blocks therefore go to a fold together, and a fold never trains on a window that overlaps one of its tests.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rstar::primitives::Rectangle;
use rstar::{RTree, RTreeObject};

use super::{Examples, Origin};
use crate::Rect;

/// The usual number of folds.
pub const FOLDS: usize = 10;

/// Which fold tests each example, and which folds may train on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folds {
    tested_in: Vec<u8>,
    /// For each example, one bit for each fold that tests it or a window that overlaps it.
    barred: Vec<u16>,
    grouped: bool,
    count: usize,
}

impl Folds {
    /// [`FOLDS`] folds of `examples`, as [`split`](Self::split) makes them.
    pub fn new(examples: &Examples, group: bool, seed: u64) -> Self {
        Self::split(&examples.classes, examples.origins.as_deref(), FOLDS, group, seed)
    }

    /// Spreads each class's examples evenly over `count` folds, from 2 to 16.
    ///
    /// Where windows overlap, or with `group`, each polygon goes whole to one fold. A class with fewer polygons than
    /// folds has them cut into blocks. Without `origins` the examples count as independent.
    pub fn split(classes: &[u8], origins: Option<&[Origin]>, count: usize, group: bool, seed: u64) -> Self {
        assert!((2..=u16::BITS as usize).contains(&count), "each fold has one bit");
        let origins = origins.filter(|origins| group || any_overlap(origins));
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut tested_in, mut sizes) = (vec![0; classes.len()], vec![0; count]);
        let mut by_class: BTreeMap<u8, Vec<usize>> = BTreeMap::new();
        classes.iter().enumerate().for_each(|(example, &class)| by_class.entry(class).or_default().push(example));
        for members in by_class.into_values() {
            let mut groups = match origins {
                Some(origins) => groups(origins, &members, count),
                None => members.iter().map(|&member| vec![member]).collect(),
            };
            rng.shuffle(&mut groups);
            groups.sort_by_key(|group_members| Reverse(group_members.len()));
            let mut of_class = vec![0; count];
            for group_members in groups {
                let fold = (0..count).min_by_key(|&fold| (of_class[fold], sizes[fold])).unwrap_or(0);
                of_class[fold] += group_members.len();
                sizes[fold] += group_members.len();
                group_members.iter().for_each(|&member| tested_in[member] = fold as u8);
            }
        }
        let barred = match origins {
            Some(origins) => overlapped_folds(origins, &tested_in),
            None => tested_in.iter().map(|fold| 1 << fold).collect(),
        };
        Self { tested_in, barred, grouped: origins.is_some(), count }
    }

    /// The number of folds.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The fold that is tested on `example`.
    pub fn fold_of(&self, example: usize) -> usize {
        self.tested_in[example].into()
    }

    /// Whether the folds are made of polygons and blocks, not of single examples.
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

/// One class's polygons, cut into blocks if there are fewer polygons than folds.
fn groups(origins: &[Origin], members: &[usize], folds: usize) -> Vec<Vec<usize>> {
    let mut polygons: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for &member in members {
        polygons.entry((origins[member].image, origins[member].polygon)).or_default().push(member);
    }
    if polygons.len() >= folds {
        return polygons.into_values().collect();
    }
    let mut groups = Vec::new();
    for mut polygon in polygons.into_values() {
        let count = (polygon.len() * folds).div_ceil(members.len()).min(polygon.len());
        cut_blocks(origins, &mut polygon, count, &mut groups);
    }
    groups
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

/// The box round the centres of a window's pixels, so that windows that only touch do not count as overlapping.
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
    // Every window intersects itself, so look for a second hit.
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
