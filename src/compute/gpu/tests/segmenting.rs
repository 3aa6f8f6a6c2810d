use ndarray::Array2;

use super::{ADAPTERS, cramped_gpu, gpu};
use crate::compute::agreement::Answer;
use crate::compute::cpu::Cpu;
use crate::compute::gpu::Gpu;
use crate::compute::synthetic::{self, FoldedSizes, by_value, local};
use crate::compute::{
    Backend, Bands, Channel, EdgeAware, EdgeRound, Filter, FilterKind, GridSmoothing, GuideBand, Layers, MeanFieldPass,
    Plan, Segmented, Strips, Tile,
};
use crate::network::Activation;

/// With a corner, a stripe and scattered pixels invalid.
pub(super) fn with_holes(tile: Tile) -> Tile {
    let (all, mut random) = (tile.rect(), fastrand::Rng::with_seed(7));
    let corner = tile.halo + 9;
    let valid = |(row, col): (usize, usize)| row.max(col) > corner && col % 97 > 6 && random.u8(..50) > 0;
    Tile { valid: Some(Array2::from_shape_fn((all.height, all.width), valid).mapv(u8::from)), ..tile }
}

pub(super) fn run(backend: &dyn Backend, plan: &Plan, tile: &Tile) -> Segmented {
    backend.segmenter(plan).unwrap().run(tile).unwrap()
}

#[track_caller]
pub(super) fn assert_agrees(gpu: &Gpu, plan: &Plan, tile: &Tile) {
    let (right, found) = (run(&Cpu::best(), plan, tile), run(gpu, plan, tile));
    assert!(right.varies(), "a map of one class proves little");
    assert_eq!(right.probabilities.as_ref().map(|it| it.dim()), found.probabilities.as_ref().map(|it| it.dim()));
    let share = right.disagreement(&found);
    assert!(share < 3e-4, "{:.3}% differ", 100.0 * share);
}

#[track_caller]
fn assert_agrees_with_and_without_holes(gpu: &Gpu, plan: &Plan, core: (usize, usize)) {
    let tile = synthetic::tile(3, core, plan.halo());
    assert_agrees(gpu, plan, &tile);
    assert_agrees(gpu, plan, &with_holes(tile));
}

pub(super) fn mean_field(windows: [usize; 3]) -> GridSmoothing {
    let passes = windows.into_iter().zip([6.0, 16.0, 16.0]).map(|(window, gain)| MeanFieldPass { window, gain });
    GridSmoothing::MeanField(passes.collect())
}

pub(super) fn edge_aware(strides: &[usize]) -> GridSmoothing {
    let guide = [[0.02, 0.03, 0.0], [0.02, -0.03, 0.01], [0.02, 0.0, -0.02]];
    let guide = guide.map(|weights| GuideBand { weights, centre: 100.0 }).to_vec();
    let rounds = strides.iter().map(|&stride| EdgeRound { stride, sensitivity: stride as f32 }).collect();
    GridSmoothing::EdgeAware(EdgeAware { rounds, guide, sharpening: 1.7 })
}

#[test]
fn edge_aware_smoothing_agrees() {
    let Some(gpu) = gpu() else { return };
    let sizes = |cell, classes| FoldedSizes { cell, windows: vec![(3, 8)], ..FoldedSizes::classic(classes) };
    for (sizes, grid, strides) in
        [(sizes(2, 5), 2, &[1, 2, 4, 8][..]), (sizes(1, 3), 1, &[1, 2]), (sizes(2, 19), 8, &[1]), (sizes(4, 2), 4, &[])]
    {
        let plan = Plan { grid, smoothing: edge_aware(strides), layers: Layers::ALL, ..sizes.plan() };
        assert_agrees_with_and_without_holes(&gpu, &plan, (112, 144));
    }
}

#[test]
fn a_tile_in_strips_gives_the_results_of_the_whole() {
    let Some(gpu) = gpu() else { return };
    let plan = Plan { smoothing: edge_aware(&[1, 2]), ..FoldedSizes::rich(5).plan() };
    let (mut tile, halo) = (with_holes(synthetic::tile(3, (64, 80), plan.halo())), plan.halo());
    tile.valid.as_mut().unwrap().slice_mut(ndarray::s![50..100, ..]).fill(1);
    let whole = Tile { halo: 0, ..tile.clone() };
    let mut strips = Vec::from_iter(whole.rect().tiles(50, usize::MAX).map(|strip| whole.piece(strip)));
    strips[1].valid = None;
    for backend in [&gpu as &dyn Backend, &Cpu::best()] {
        let kernel = backend.segmenter(&plan).unwrap();
        assert!(kernel.run_strips(Strips { strips: &strips, halo }).unwrap() == kernel.run(&tile).unwrap());
    }
}

#[test]
fn every_workgroup_size_agrees() {
    let Some(_) = gpu() else { return };
    let plan = Plan { smoothing: edge_aware(&[1, 2]), layers: Layers::ALL, ..FoldedSizes::rich(5).plan() };
    for threads in [64, 256] {
        assert_agrees_with_and_without_holes(&Gpu::with_workgroup(&ADAPTERS[0], threads).unwrap(), &plan, (64, 96));
    }
}

#[test]
fn the_classic_folded_network_agrees() {
    let Some(gpu) = gpu() else { return };
    assert_agrees_with_and_without_holes(&gpu, &FoldedSizes::classic(5).plan(), (96, 272));
}

#[test]
fn a_rich_network_agrees_with_its_field_and_probabilities() {
    let Some(gpu) = gpu() else { return };
    let plan = Plan {
        smoothing: mean_field([5, 3, 3]),
        layers: Layers::ALL,
        posterior_window: 3,
        ..FoldedSizes::rich(11).plan()
    };
    assert_agrees_with_and_without_holes(&gpu, &plan, (96, 288));
}

#[test]
fn every_grid_agrees() {
    let Some(gpu) = gpu() else { return };
    let sizes = FoldedSizes { cell: 2, windows: vec![(4, 5), (7, 11)], ..FoldedSizes::classic(3) };
    for (sizes, grid, smoothing) in [
        (FoldedSizes::classic(3), 1, GridSmoothing::None),
        (FoldedSizes::classic(3), 1, mean_field([9, 5, 3])),
        (sizes.clone(), 2, GridSmoothing::None),
        (sizes, 8, mean_field([3, 3, 1])),
    ] {
        let plan = Plan { grid, smoothing, layers: Layers::ALL, posterior_window: 5, ..sizes.plan() };
        assert_agrees_with_and_without_holes(&gpu, &plan, (112, 128));
    }
}

#[test]
fn sixteen_bit_values_agree_in_a_halo_wider_than_needed() {
    let Some(gpu) = gpu() else { return };
    let planes = vec![(local(Channel::grey(3), 9), vec![1]), (local(Channel::band(2), 33), vec![2])];
    let plan = FoldedSizes { planes, windows: vec![(5, 8)], ..FoldedSizes::classic(5) }.plan();
    let mut tile = with_holes(synthetic::tile(3, (80, 144), plan.halo() + 3));
    let Bands::U8(bands) = &tile.bands else { unreachable!() };
    tile.bands = Bands::U16(bands.mapv(|value| u16::from(value) * 257));
    assert_agrees(&gpu, &plan, &tile);
}

#[test]
fn filters_agree_exactly() {
    let Some(gpu) = gpu() else { return };
    let sizes = |classes| FoldedSizes { windows: vec![(3, 8)], ..FoldedSizes::classic(classes) };
    for (kind, window, classes) in [
        (FilterKind::Median, 2, 5),
        (FilterKind::Majority, 25, 5),
        (FilterKind::Median, 9, 40),
        (FilterKind::Majority, 4, 40),
        (FilterKind::Median, 130, 40),
        (FilterKind::Majority, 255, 8),
    ] {
        let plan = Plan { filter: Some(Filter { kind, window }), ..sizes(classes).plan() };
        let tile = with_holes(synthetic::tile(1, (48, 272), plan.halo()));
        assert!(run(&gpu, &plan, &tile) == run(&Cpu::best(), &plan, &tile), "{kind:?} {window}");
    }
}

#[test]
fn the_widest_window_agrees_in_the_least_and_the_most_workgroup_memory() {
    let Some(least) = gpu() else { return };
    let mut plan = FoldedSizes { windows: vec![(255, 8)], ..FoldedSizes::classic(9) }.plan();
    plan.layers = Layers::ALL;
    let tile = with_holes(synthetic::tile(1, (144, 160), plan.halo()));
    let right = run(&Cpu::best(), &plan, &tile);
    for gpu in [least, Gpu::open(&ADAPTERS[0]).unwrap()] {
        assert!(right.disagreement(&run(&gpu, &plan, &tile)) < 1e-4);
    }
}

#[test]
fn the_most_units_and_classes_agree() {
    let Some(gpu) = gpu() else { return };
    let planes = vec![(by_value(Channel::band(0), 4), vec![1, 2])];
    let (windows, outputs) = (vec![(2, 131), (3, 125)], crate::limits::CLASSES);
    let sizes = FoldedSizes { planes, cell: 4, windows, outputs, activation: Activation::Relu };
    let filter = Some(Filter { kind: FilterKind::Majority, window: 3 });
    let plan =
        Plan { smoothing: mean_field([1, 1, 3]), filter, layers: Layers::ALL, posterior_window: 1, ..sizes.plan() };
    assert_agrees(&gpu, &plan, &synthetic::tile(1, (32, 32), plan.halo()));
}

#[test]
fn a_tile_that_outgrows_the_buffers_is_cut_without_changing_a_pixel() {
    let (Some(roomy), Some(cramped)) = (gpu(), cramped_gpu(160 << 10)) else { return };
    let plan = Plan {
        smoothing: mean_field([5, 3, 3]),
        layers: Layers::ALL,
        posterior_window: 3,
        ..FoldedSizes::rich(11).plan()
    };
    let tile = with_holes(synthetic::tile(3, (112, 144), plan.halo()));
    let (whole, joined) = (run(&roomy, &plan, &tile), run(&cramped, &plan, &tile));
    assert!(whole.probabilities == joined.probabilities && whole.disagreement(&joined) == 0.0);
}

#[test]
fn threads_that_share_a_kernel_get_their_own_tiles() {
    let Some(gpu) = gpu() else { return };
    let plan = FoldedSizes::classic(5).plan();
    let kernel = gpu.segmenter(&plan).unwrap();
    let tiles: Vec<Tile> = (1..5).map(|size| synthetic::tile(1, (16 * size, 48), plan.halo())).collect();
    let alone: Vec<Segmented> = tiles.iter().map(|tile| kernel.run(tile).unwrap()).collect();
    std::thread::scope(|scope| {
        for (tile, alone) in tiles.iter().zip(&alone) {
            scope.spawn(|| (1..4).for_each(|times| assert!(kernel.repeat(tile, times).unwrap() == *alone)));
        }
    });
}

#[test]
fn a_tile_with_no_valid_pixel_has_no_class() {
    let Some(gpu) = gpu() else { return };
    let plan = FoldedSizes::classic(5).plan();
    let tile = synthetic::tile(1, (16, 16), plan.halo());
    let tile = Tile { valid: Some(Array2::zeros((tile.rect().height, tile.rect().width))), ..tile };
    assert!(run(&gpu, &plan, &tile).classes.iter().all(|&class| class == crate::class::NO_CLASS));
}
