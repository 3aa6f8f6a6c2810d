//! Samples the positions of training windows for the papers' presets.

use ndarray::Array2;
use parking_lot::Mutex;

use super::{TrainingSet, hash};
use crate::class::NO_CLASS;
use crate::labels::{LabelKind, LabelTile, NO_OBJECT, Shape};
use crate::message::{message, option};
use crate::packing::{Fitter, pack};
use crate::{Engine, Rect, Result};

/// A labelled pixel whose window is an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub image: usize,
    pub row: isize,
    pub col: isize,
    pub class: u8,
    /// The id of its polygon, line or point, or [`NO_OBJECT`].
    pub object: u32,
}

impl Site {
    pub fn window(&self, side: usize) -> Rect {
        Rect::new(self.row - (side / 2) as isize, self.col - (side / 2) as isize, side, side)
    }
}

/// The pixels that count as one polygon: those of an object, or else all of one class that are in no object.
#[derive(Clone, Copy, Debug)]
pub struct Parcel {
    pub image: usize,
    pub class: u8,
    pub object: u32,
    pub bounds: Rect,
}

impl Parcel {
    /// Every polygon, line and point of the set, and each class's other ground in each image.
    pub fn all(set: &TrainingSet) -> Vec<Self> {
        let mut parcels = Vec::new();
        for blocks in set.blocks.chunk_by(|a, b| a.image == b.image) {
            let image = blocks[0].image;
            parcels.extend(set.labels.objects(image).iter().map(|object| Self {
                image,
                class: set.class_of(object.class),
                object: object.id,
                bounds: object.bounds,
            }));
            let is_drawn = set.labels.kind(image) == LabelKind::Vector;
            for class in (0..set.classes().len() as u8).filter(|&class| !is_drawn || class == set.class_of(NO_CLASS)) {
                let bounds = blocks.iter().filter(|block| block.count(class) > 0).map(|block| block.bounds);
                parcels.extend(bounds.reduce(|a, b| a.union(&b)).map(|bounds| Self {
                    image,
                    class,
                    object: NO_OBJECT,
                    bounds,
                }));
            }
        }
        parcels
    }

    /// 1 for its pixels in `rect`, and 0 for the rest.
    pub fn mask(&self, set: &TrainingSet, rect: Rect) -> Result<Array2<u8>> {
        let LabelTile { classes, objects } = set.read_labels(self.image, rect)?;
        let mut mask = classes.mapv_into(|class| u8::from(class == self.class));
        objects.inspect(|objects| {
            mask.zip_mut_with(objects, |inside, &object| *inside &= u8::from(object == self.object))
        });
        Ok(mask)
    }
}

/// How a preset places windows in polygons and masks. On a point or a line they are centred.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placing {
    /// At every multiple of this many rows and columns.
    Every(usize),
    /// Packed into each polygon, without overlap.
    Packed,
}

/// At most about `most` sites, chosen evenly by `seed` where there are more. Every class has some.
pub fn sites(
    engine: &Engine,
    set: &TrainingSet,
    side: usize,
    placing: Placing,
    most: usize,
    seed: u64,
) -> Result<Vec<Site>> {
    let classes = set.classes().len();
    let sample = Mutex::new(BottomK { most, seed, sites: Vec::new(), cutoffs: vec![u64::MAX; classes] });
    let missing = || {
        let mut missing = vec![true; classes];
        sample.lock().sites.iter().for_each(|(_, site)| missing[usize::from(site.class)] = false);
        missing
    };
    let scan = |step: usize, wanted: &[bool]| {
        let holds =
            |block: &&super::survey::LabelBlock| block.pixels.iter().any(|&(class, _)| wanted[usize::from(class)]);
        let blocks = Vec::from_iter(set.blocks.iter().filter(holds));
        set.visit(
            engine,
            "Placing windows",
            &blocks,
            |block| block.image,
            |block| {
                let found = on_grid(set, block.image, block.bounds, side, step)?;
                sample.lock().offer(found.into_iter().filter(|site| wanted[usize::from(site.class)]));
                Ok(())
            },
        )
    };
    match placing {
        Placing::Every(step) => {
            scan(step, &missing())?;
            // A small outline may have room for a window only off the grid, so try every position for classes that have
            // none yet.
            scan(1, &missing())?;
        }
        Placing::Packed => {
            set.visit(
                engine,
                "Placing windows",
                &Parcel::all(set),
                |parcel| parcel.image,
                |parcel| {
                    let Parcel { image, class, object, bounds } = *parcel;
                    let is_point_or_line = is_point_or_line(set, image, object);
                    let windows = pack(bounds, if is_point_or_line { 1 } else { side }, |rect| parcel.mask(set, rect))?;
                    let (inset, step) = if is_point_or_line { (0, side) } else { ((side / 2) as isize, 1) };
                    let site =
                        |window: Rect| Site { image, row: window.top + inset, col: window.left + inset, class, object };
                    sample.lock().offer(windows.into_iter().step_by(step).map(site));
                    Ok(())
                },
            )?;
        }
    }
    if let Some(class) = missing().iter().position(|&missing| missing) {
        let cause = message!(
            "has no room for a window of {side} x {side}; give a smaller {}, or larger outlines",
            option("window")
        );
        return Err(set.unusable(class, cause));
    }
    let mut sample = sample.into_inner();
    sample.prune();
    let mut sites = Vec::from_iter(sample.sites.into_iter().map(|(_, site)| site));
    sites.sort_unstable();
    Ok(sites)
}

fn is_point_or_line(set: &TrainingSet, image: usize, object: u32) -> bool {
    let objects = set.labels.objects(image);
    objects.binary_search_by_key(&object, |object| object.id).is_ok_and(|index| objects[index].shape != Shape::Polygon)
}

/// The sites in `bounds` whose windows start at multiples of `step`, and those on points and lines.
fn on_grid(set: &TrainingSet, image: usize, bounds: Rect, side: usize, step: usize) -> Result<Vec<Site>> {
    let half = side / 2;
    let rect = Rect::new(
        bounds.top - half as isize,
        bounds.left - half as isize,
        bounds.height + side - 1,
        bounds.width + side - 1,
    );
    let LabelTile { classes, objects } = set.read_labels(image, rect)?;
    let site = |row: usize, col: usize| Site {
        image,
        row: bounds.top + row as isize,
        col: bounds.left + col as isize,
        class: classes[(row + half, col + half)],
        object: objects.as_ref().map_or(NO_OBJECT, |objects| objects[(row + half, col + half)]),
    };
    let (mut fitter, mut sites) = (Fitter::new(side, rect.width), Vec::new());
    let is_on_grid = |start: isize, offset: usize| (start + offset as isize) % step as isize == 0;
    for (last, line) in classes.rows().into_iter().enumerate() {
        fitter.push(line, |col, _| {
            if is_on_grid(rect.top, last + 1 - side) && is_on_grid(rect.left, col) {
                sites.push(site(last + 1 - side, col));
            }
        });
    }
    if objects.is_some() {
        let all = ndarray::indices((bounds.height, bounds.width)).into_iter().map(|(row, col)| site(row, col));
        sites.extend(all.filter(|site| site.object != NO_OBJECT && is_point_or_line(set, image, site.object)));
    }
    Ok(sites)
}

/// Bottom-k sampling: keeps the sites with the lowest hashes, and a minimum number of each class. The result does not
/// depend on the order in which sites are offered.
struct BottomK {
    most: usize,
    seed: u64,
    sites: Vec<(u64, Site)>,
    /// For each class, the hash above which no site can be kept.
    cutoffs: Vec<u64>,
}

impl BottomK {
    fn offer(&mut self, sites: impl Iterator<Item = Site>) {
        let hashes = sites.map(|site| (hash([self.seed, site.image as u64, site.row as u64, site.col as u64]), site));
        self.sites.extend(hashes.filter(|&(hash, site)| hash <= self.cutoffs[usize::from(site.class)]));
        if self.sites.len() > 3 * self.most {
            self.prune();
        }
    }

    fn prune(&mut self) {
        self.sites.sort_unstable();
        self.sites.dedup();
        let Some(&(cutoff, _)) = self.sites.get(self.most - 1) else { return };
        let (least_per_class, mut kept) = (self.most.div_ceil(4 * self.cutoffs.len()), vec![0; self.cutoffs.len()]);
        self.sites.retain(|&(hash, site)| {
            let class = usize::from(site.class);
            kept[class] += 1;
            if kept[class] == least_per_class {
                self.cutoffs[class] = hash.max(cutoff);
            }
            hash <= cutoff || kept[class] <= least_per_class
        });
    }
}
