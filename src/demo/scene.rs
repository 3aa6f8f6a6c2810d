//! A synthetic aerial image. Its land covers differ more in texture than in colour.

use ndarray::{Array2, Array3};
use rayon::prelude::*;

/// The land covers, in the natural order of their names.
pub const COVERS: [&str; 6] = ["conifers", "crops", "lake", "meadow", "oaks", "orchard"];

/// About the side of one parcel, in pixels.
const PARCEL: f32 = 300.0;

type Colour = [f32; 3];

/// An image and its true classes.
pub struct Scene {
    /// Red, green and blue by rows by columns.
    pub picture: Array3<u8>,
    /// Each pixel's index in [`COVERS`].
    pub covers: Array2<u8>,
}

impl Scene {
    /// The same scene every time. It is drawn on the current thread pool.
    pub fn new(height: usize, width: usize) -> Self {
        let pixel = |index: usize| {
            let (y, x) = ((index / width) as f32, (index % width) as f32);
            let cover = cover(y, x);
            // Haze and passing cloud, so that brightness alone is no guide.
            let light = 0.8 + 0.45 * noise(y / 260.0, x / 260.0, 1) + 0.12 * (hash(y as i32, x as i32, 2) - 0.5);
            (cover, paint(cover, y, x).map(|value| (value * light) as u8))
        };
        let pixels: Vec<(u8, [u8; 3])> = (0..height * width).into_par_iter().map(pixel).collect();
        Self {
            picture: Array3::from_shape_fn((3, height, width), |(band, row, col)| pixels[row * width + col].1[band]),
            covers: Array2::from_shape_fn((height, width), |(row, col)| pixels[row * width + col].0),
        }
    }
}

/// The land cover at a place. Parcels are Voronoi cells whose edges are bent by noise.
fn cover(y: f32, x: f32) -> u8 {
    let waver =
        |salt| 90.0 * (noise(y / 170.0, x / 170.0, salt) - 0.5) + 14.0 * (noise(y / 35.0, x / 35.0, salt) - 0.5);
    let ((row, col), ..) = nearest((y + waver(3)) / PARCEL, (x + waver(4)) / PARCEL, 0.8, 5);
    (2 * row + col + row / 2).rem_euclid(COVERS.len() as i32) as u8
}

fn paint(cover: u8, y: f32, x: f32) -> Colour {
    let grain = |scale: f32, salt| noise(y / scale, x / scale, salt);
    match cover {
        0 => trees(y, x, (6.0, 1.0, 0.66), [62.0, 98.0, 66.0], [26.0, 42.0, 34.0]),
        1 => {
            let row = ((0.94 * x + 0.34 * y) * 1.15 + 2.0 * grain(60.0, 6)).sin();
            mix([142.0, 128.0, 88.0], [92.0, 124.0, 62.0], 0.5 + 0.38 * row + 0.4 * (grain(3.0, 7) - 0.5))
        }
        2 => mix([44.0, 76.0, 88.0], [72.0, 106.0, 116.0], 0.5 * noise(y / 2.0, x / 9.0, 8) + 0.4 * grain(90.0, 9)),
        3 => mix(
            [88.0, 120.0, 62.0],
            [140.0, 150.0, 88.0],
            0.45 * grain(28.0, 10) + 0.3 * grain(6.0, 11) + 0.25 * grain(2.0, 12),
        ),
        4 => trees(y, x, (15.0, 1.0, 0.72), [74.0, 108.0, 60.0], [28.0, 44.0, 30.0]),
        _ => trees(
            y,
            x,
            (11.0, 0.12, 0.36),
            [66.0, 100.0, 56.0],
            mix([110.0, 128.0, 72.0], [138.0, 138.0, 88.0], grain(5.0, 13)),
        ),
    }
}

/// Round crowns lit from the north-west. `radius` and `jitter` are in units of `spacing`.
fn trees(y: f32, x: f32, (spacing, jitter, radius): (f32, f32, f32), leaves: Colour, ground: Colour) -> Colour {
    let ((row, col), down, right) = nearest(y / spacing, x / spacing, jitter, 14);
    let distance = down.hypot(right) / (radius * (0.8 + 0.4 * hash(row, col, 16)));
    let sun = 1.0 - 0.45 * (down + right) / radius - 0.3 * distance * distance;
    let shade = sun * (0.85 + 0.4 * hash(row, col, 17)) + 0.45 * (noise(y / 1.8, x / 1.8, 18) - 0.5);
    mix(leaves.map(|value| value * shade), ground, (distance - 0.9) * 5.0)
}

/// Voronoi noise. Each unit square has one point, jittered about its centre. This returns the square of the nearest
/// point, and the offset from that point down and to the right.
fn nearest(y: f32, x: f32, jitter: f32, salt: u32) -> ((i32, i32), f32, f32) {
    let around = (0..9).map(|index| (y.floor() as i32 + index / 3 - 1, x.floor() as i32 + index % 3 - 1));
    let offsets = around.map(|(row, col)| {
        let from = |place: f32, square: i32, salt| place - square as f32 - 0.5 - jitter * (hash(row, col, salt) - 0.5);
        ((row, col), from(y, row, salt), from(x, col, salt + 100))
    });
    offsets.min_by(|a, b| (a.1 * a.1 + a.2 * a.2).total_cmp(&(b.1 * b.1 + b.2 * b.2))).unwrap_or_default()
}

fn mix(from: Colour, to: Colour, share: f32) -> Colour {
    std::array::from_fn(|band| from[band] + (to[band] - from[band]) * share.clamp(0.0, 1.0))
}

/// Value noise from 0 to 1: random values at whole coordinates, smoothly interpolated.
fn noise(y: f32, x: f32, salt: u32) -> f32 {
    let ease =
        |place: f32| (place.floor() as i32, (place - place.floor()).powi(2) * (3.0 - 2.0 * (place - place.floor())));
    let ((row, down), (col, right)) = (ease(y), ease(x));
    let across = |row| hash(row, col, salt) * (1.0 - right) + hash(row, col + 1, salt) * right;
    across(row) * (1.0 - down) + across(row + 1) * down
}

/// A pseudo-random number from 0 to 1 that depends only on its arguments.
fn hash(row: i32, col: i32, salt: u32) -> f32 {
    let place = u64::from(row as u32) << 32 | u64::from(col as u32);
    fastrand::Rng::with_seed((place ^ u64::from(salt) << 24).wrapping_mul(0x9e37_79b9_7f4a_7c15)).f32()
}
