//! The GLCM kernels of every back end, against the plain definitions.

use std::sync::LazyLock;

use fastrand::Rng;
use ndarray::{Array2, Array3, Axis, s};
use texseg::Rect;
use texseg::compute::cpu::{Cpu, glcm::features_at};
use texseg::compute::gpu::Gpu;
use texseg::compute::{Backend, Bands, Channel, Extraction, GlcmFeatures, GlcmLevels, LevelPlane, LevelRule, Tile};
use texseg::texture::{GlcmSpec, Pairs, Quantity, Statistic};

use crate::glcm_reference::{Image, Quantizer, Texture};
use crate::support::needs;

/// Shared, so that each shader is compiled once.
static GPU: LazyLock<Option<Gpu>> = LazyLock::new(|| needs("a GPU adapter", Gpu::best(true).ok()));

pub fn backends() -> Vec<Box<dyn Backend>> {
    let gpu = GPU.clone().map(|gpu| Box::new(gpu) as _);
    Cpu::all().into_iter().map(|cpu| Box::new(cpu) as _).chain(gpu).collect()
}

/// A software adapter takes a second for each random case, so it gets one in three.
pub fn backends_for(seed: u64) -> Vec<Box<dyn Backend>> {
    let slow = GPU.as_ref().filter(|gpu| gpu.adapter().software).map(Backend::name);
    backends().into_iter().filter(|backend| slow != Some(backend.name()) || seed.is_multiple_of(3)).collect()
}

pub fn glcm(texture: &Texture) -> GlcmFeatures {
    let channel = Channel::band(0);
    let levels = match texture.quantizer.clone() {
        Quantizer::Thresholds(thresholds) => {
            GlcmLevels::Fixed(LevelPlane { channel, rule: LevelRule::Value { thresholds } })
        }
        Quantizer::Window(margin) => GlcmLevels::Equalized { channel, margin },
    };
    GlcmFeatures { levels, matrices: texture.matrices.clone(), set: texture.set.clone() }
}

/// Cuts a tile from an image, in the narrowest type that holds its values. Invalid pixels hold noise.
pub fn tile(image: &Image, core: Rect, halo: usize) -> Tile {
    let (all, mut rng) = (core.grown(halo), Rng::with_seed(0));
    let at = |(row, col): (usize, usize)| {
        *image.get((row.checked_add_signed(all.top)?, col.checked_add_signed(all.left)?))?
    };
    let valid = Array2::from_shape_fn((all.height, all.width), |place| u8::from(at(place).is_some()));
    let values = Array2::from_shape_fn(valid.dim(), |place| at(place).unwrap_or_else(|| rng.u32(..)));
    let bands = match image.iter().flatten().max().copied().unwrap_or(0) {
        ..256 => Bands::U8(values.mapv(|value| value as u8).insert_axis(Axis(0))),
        256..65_536 => Bands::U16(values.mapv(|value| value as u16).insert_axis(Axis(0))),
        _ => Bands::Ranks(values),
    };
    Tile { bands, valid: valid.iter().any(|&valid| valid == 0).then_some(valid), halo }
}

fn extract(
    backend: &dyn Backend,
    texture: &Texture,
    image: &Image,
    core: Rect,
    (average, step): (bool, usize),
) -> Array3<f32> {
    let extraction = Extraction { glcm: glcm(texture), average, step };
    backend.extractor(&extraction).unwrap().run(&tile(image, core, extraction.glcm.reach())).unwrap()
}

fn whole(image: &Image) -> Rect {
    Rect::of_size(image.nrows(), image.ncols())
}

/// Noise of a random depth with a gradient, flat patches, and invalid specks and patches.
pub fn random_image(rng: &mut Rng, size: (usize, usize), span: u32) -> Image {
    let (noise, specks) = (rng.u32(1..=span), rng.choice([0.0, 0.0, 0.02, 0.4]).unwrap());
    let mut image = Array2::from_shape_fn(size, |(row, col)| {
        let ramp = u64::from(span - noise) * (row + col) as u64 / (size.0 + size.1 - 2).max(1) as u64;
        (rng.f32() >= specks).then(|| ramp as u32 + rng.u32(..noise))
    });
    for fill in [Some(0), Some(span - 1), None] {
        let (row, col) = (rng.usize(..size.0), rng.usize(..size.1));
        if rng.bool() {
            image.slice_mut(s![row..rng.usize(row..=size.0), col..rng.usize(col..=size.1)]).fill(fill);
        }
    }
    image
}

/// A texture of any kind, and the span of values that suits it.
fn random_texture(rng: &mut Rng, window: usize) -> (Texture, u32) {
    let (levels, equalized) = (rng.choice([2, 3, 5, 8, 8, 8, 9, 16, 17, 22]).unwrap(), rng.bool());
    let spans: &[u32] = if equalized { &[3, 256, 256, 1500, 65_536, u32::MAX - 1] } else { &[64, 256, 65_536] };
    let span = *rng.choice(spans).unwrap();
    let quantizer = match equalized {
        true => Quantizer::Window(rng.choice([0, 0, 1, 10]).unwrap()),
        false => Quantizer::Thresholds((1..levels as u32).map(|cut| cut * span / levels as u32).collect()),
    };
    let distances = rng.choice([&[1][..], &[1], &[1, 2], &[3], &[5, 2, 1], &[32, 35]]).unwrap().to_vec();
    let pairs = if equalized || rng.bool() { Pairs::Inside } else { Pairs::Anchored };
    let set = rng.choice(["tdf", "tdf", "csf", "haralick,mean", "sullins", "imc1,tdf,window-variance", "window-mean"]);
    let matrices = GlcmSpec { window, levels, distances, pooled: rng.u8(..3) == 0, pairs };
    (Texture { quantizer, matrices, set: set.unwrap().parse().unwrap() }, span)
}

pub fn random_case(seed: u64) -> (Rng, Texture, Image) {
    let mut rng = Rng::with_seed(seed);
    let window = rng.choice([2, 3, 4, 5, 7, 12, 16, 31, 32, 32, 33, 40, 64, 70]).unwrap();
    let (texture, span) = random_texture(&mut rng, window);
    let size = rng.choice([(1, 1), (1, 70), (45, 3), (20, 150), (140, 20), (50, 70)]).unwrap();
    let image = random_image(&mut rng, size, span);
    (rng, texture, image)
}

/// A tdf cell must be within rounding, which is far less than one pair.
#[track_caller]
fn assert_close(texture: &Texture, average: bool, found: &[f32], expected: &[f64], context: &str) {
    let features = texture.set.features(&texture.matrices, average);
    assert_eq!((found.len(), expected.len()), (features.len(), features.len()), "{context}");
    for ((feature, &found), &expected) in features.iter().zip(found).zip(expected) {
        let tolerance = match feature.quantity {
            Quantity::Cell(..) => 3e-7,
            // Near 0, a square root and a quotient magnify the rounding of the entropies.
            Quantity::Statistic(Statistic::Information1 | Statistic::Information2) => 4e-3,
            // Large terms of both signs cancel.
            Quantity::Statistic(Statistic::ClusterShade) => 1e-5 * (texture.matrices.levels as f64).powi(3),
            _ => 1e-5 * expected.abs().max(1.0),
        };
        let close = (f64::from(found) - expected).abs() <= tolerance || found.is_nan() && expected.is_nan();
        assert!(close, "{feature} is {found}, not {expected}: {context}, {texture:?}");
    }
}

/// Checks the corners of what each back end exports, and some pixels between them.
fn check_export(
    backends: &[Box<dyn Backend>],
    rng: &mut Rng,
    texture: &Texture,
    image: &Image,
    core: Rect,
    (average, step): (bool, usize),
) {
    let (height, width) = (core.height.div_ceil(step), core.width.div_ceil(step));
    let samples = if texture.matrices.window > 100 { 1 } else { 12 };
    let mut pixels = vec![(0, 0), (height - 1, width - 1)];
    pixels.extend((0..samples).map(|_| (rng.usize(..height), rng.usize(..width))));
    let in_image = |&(row, col): &(usize, usize)| (core.rows().start + row * step, core.cols().start + col * step);
    let expected: Vec<_> = pixels.iter().map(|pixel| texture.features(image, in_image(pixel), average)).collect();
    for backend in backends {
        let found = extract(&**backend, texture, image, core, (average, step));
        assert_eq!((found.dim().1, found.dim().2), (height, width));
        for (&(row, col), expected) in pixels.iter().zip(&expected) {
            let context = format!("({row}, {col}) of {core:?}, step {step}, on {}", backend.name());
            assert_close(texture, average, &found.slice(s![.., row, col]).to_vec(), expected, &context);
        }
    }
}

#[test]
fn features_follow_the_definitions() {
    for seed in 0..80 {
        let (mut rng, texture, image) = random_case(seed);
        let options = (rng.u8(..3) == 0, rng.choice([1, 1, 1, 2, 5, 70]).unwrap());
        check_export(&backends_for(seed), &mut rng, &texture, &image, whole(&image), options);
    }
}

#[test]
fn the_largest_windows_and_the_most_levels_do_not_overflow() {
    let mut rng = Rng::with_seed(1);
    for (window, levels, span, quantizer, pairs) in [
        (255, 2, 1, Quantizer::Thresholds(vec![0]), Pairs::Anchored),
        (255, 64, 64, Quantizer::Thresholds((1..64).collect()), Pairs::Inside),
        (255, 4, 1, Quantizer::Window(10), Pairs::Inside),
        (255, 7, 1 << 30, Quantizer::Window(10), Pairs::Inside),
        (20, 64, 256, Quantizer::Window(0), Pairs::Inside),
    ] {
        let matrices = GlcmSpec { window, levels, distances: vec![1], pooled: true, pairs };
        let texture = Texture { quantizer, matrices, set: "tdf,csf,window-variance".parse().unwrap() };
        let image = Array2::from_shape_simple_fn((290, 290), || Some(rng.u32(..span)));
        check_export(&backends(), &mut rng, &texture, &image, Rect::new(140, 140, 3, 5), (false, 1));
    }
}

#[test]
fn features_do_not_depend_on_where_a_tile_starts() {
    for seed in 100..112 {
        let (mut rng, texture, image) = random_case(seed);
        let (top, left) = (rng.usize(..image.nrows()), rng.usize(..image.ncols()));
        let part = Rect::new(top as isize, left as isize, image.nrows() - top, rng.usize(1..=image.ncols() - left));
        for backend in backends_for(seed) {
            let [all, some] = [whole(&image), part].map(|core| extract(&*backend, &texture, &image, core, (false, 1)));
            let all = all.slice(s![.., part.rows(), part.cols()]);
            let same = all.iter().zip(&some).all(|(a, b)| a == b || a.is_nan() && b.is_nan());
            assert!(same, "seed {seed} on {}", backend.name());
        }
    }
}

#[test]
fn training_windows_have_the_features_of_their_pixels() {
    for seed in 200..230 {
        let (mut rng, texture, image) = random_case(seed);
        let (glcm, count) = (glcm(&texture), rng.choice([0, 1, 4, 30]).unwrap());
        let (halo, tile) = (glcm.reach(), tile(&image, whole(&image), glcm.reach()));
        let pixels: Vec<_> = (0..count).map(|_| (rng.usize(..image.nrows()), rng.usize(..image.ncols()))).collect();
        let positions: Vec<_> = pixels.iter().map(|(row, col)| (row + halo, col + halo)).collect();
        let expected: Vec<_> = pixels.iter().map(|&pixel| texture.features(&image, pixel, false)).collect();
        for cpu in Cpu::all() {
            let found = features_at(cpu.instruction_set(), &glcm, &tile, &positions);
            assert_eq!(found.nrows(), count);
            for (found, expected) in found.rows().into_iter().zip(&expected) {
                assert_close(&texture, false, &found.to_vec(), expected, &format!("seed {seed}"));
            }
        }
    }
}

#[test]
fn sums_along_a_row_hold_the_largest_changes() {
    // Each edge of these squares changes a whole row of a window's pairs, and of its neighbour's the other way.
    for window in [31, 32, 33, 64, 65, 130] {
        let image = Array2::from_shape_fn((2 * window + 3, 3 * window), |(row, col)| {
            Some(((row / window + col / window) % 2) as u32)
        });
        for quantizer in [Quantizer::Thresholds(vec![1]), Quantizer::Window(0)] {
            let matrices = GlcmSpec { window, levels: 2, distances: vec![1], pooled: false, pairs: Pairs::Inside };
            let texture = Texture { quantizer, matrices, set: "tdf".parse().unwrap() };
            let core = Rect::new((window + window / 2 - 2) as isize, 0, 4, 3 * window);
            check_export(&backends(), &mut Rng::with_seed(3), &texture, &image, core, (false, 1));
        }
    }
}

#[test]
fn wide_equalized_windows_are_the_same_in_a_row_as_alone() {
    for (seed, window) in (300..316).zip([64, 65, 97, 129].into_iter().cycle()) {
        let mut rng = Rng::with_seed(seed);
        let mut textures = std::iter::repeat_with(|| random_texture(&mut rng, window));
        let (texture, span) = textures.find(|(it, _)| matches!(it.quantizer, Quantizer::Window(_))).unwrap();
        let (image, core) = (random_image(&mut rng, (150, 170), span), Rect::new(70, 20, 2, 140));
        let [all, alone] = [1, 9].map(|step| extract(&Cpu::best(), &texture, &image, core, (false, step)));
        let all = all.slice(s![.., ..1, ..;9]);
        assert!(all.iter().zip(&alone).all(|(a, b)| a == b || a.is_nan() && b.is_nan()), "seed {seed}");
    }
}

#[test]
fn flat_windows_are_exact_and_correlation_stays_in_range() {
    for (quantizer, flat_level) in [(Quantizer::Thresholds(vec![10, 20, 30]), 3.0), (Quantizer::Window(0), 1.0)] {
        let matrices = GlcmSpec { window: 23, levels: 4, distances: vec![1], pooled: false, pairs: Pairs::Inside };
        let texture = Texture { quantizer, matrices, set: "csf,mean,imc1,imc2".parse().unwrap() };
        let mut image = Array2::from_elem((30, 90), Some(200));
        image[(15, 70)] = Some(0);
        for backend in backends() {
            let found = extract(&*backend, &texture, &image, whole(&image), (false, 1));
            for pixel in found.slice(s![.., .., ..50]).lanes(Axis(0)) {
                assert_eq!(pixel.to_vec(), [1.0, 0.0, 1.0, 0.0, flat_level, 0.0, 0.0].repeat(4), "{}", backend.name());
            }
            assert!(found.slice(s![2..;7, .., ..]).iter().all(|correlation| correlation.abs() <= 1.0));
        }
    }
}

#[test]
fn sums_do_not_drift_far_into_a_tile() {
    let mut rng = Rng::with_seed(2);
    let matrices = GlcmSpec { window: 9, levels: 4, distances: vec![1], pooled: true, pairs: Pairs::Inside };
    let texture = Texture { quantizer: Quantizer::Thresholds(vec![1, 2, 3]), matrices, set: "csf".parse().unwrap() };
    for size in [(6000, 10), (10, 6000)] {
        let image = Array2::from_shape_simple_fn(size, || Some(rng.u32(..4)));
        check_export(&backends(), &mut rng, &texture, &image, whole(&image), (false, 1));
    }
}
