use std::sync::Arc;

use ndarray::Array3;
use parking_lot::Mutex;

use super::glcm::{bayes_on, equalized, fixed, network_on, small};
use super::segmenting::edge_aware;
use super::{ADAPTERS, cramped_gpu, gpu};
use crate::compute::agreement::Answer;
use crate::compute::cpu::Cpu;
use crate::compute::fallback::{Guarded, OnFault};
use crate::compute::gpu::Gpu;
use crate::compute::gpu::job::{Job, SUBMISSION_OPERATIONS};
use crate::compute::gpu::shader::{Source, shared};
use crate::compute::synthetic::{self, Examples, FoldedSizes};
use crate::compute::{Backend, Batch, Extraction, Kernel, Layers, Plan, Scorer, Segmented, Tile, Trainer};
use crate::network::{Activation, Shape};
use crate::{Error, Rect, Result};

type Warnings = Arc<Mutex<Vec<String>>>;

/// As `Device::Auto` and `Device::Gpu` would guard it.
fn guard(gpu: impl Backend + 'static) -> (Guarded, Guarded, Warnings) {
    let (warnings, gpu) = (Warnings::default(), Arc::new(gpu));
    let log = Arc::clone(&warnings);
    let warn = Arc::new(move |message: &str| log.lock().push(message.to_owned()));
    let guarded = |on_fault| Guarded { gpu: gpu.clone(), cpu: Cpu::best(), on_fault };
    (guarded(OnFault::UseCpu { warn, given_up: Arc::default() }), guarded(OnFault::Fail), warnings)
}

/// Readies one job's kernel on any back end.
type Ready<T> = Box<dyn Fn(&dyn Backend) -> Result<Box<dyn Kernel<T>>>>;

/// A job for each scorer, with a tile for it.
fn segmenters() -> [(Ready<Segmented>, Tile); 4] {
    let [sliding, equalizing] = [fixed(4), equalized(0)].map(|levels| network_on(small(levels, "tdf"), 8, 5));
    [FoldedSizes::classic(5).plan(), sliding, equalizing, bayes_on(small(equalized(0), "csf"))].map(|plan| {
        let tile = synthetic::tile(1, (48, 64), plan.halo());
        (Box::new(move |backend: &dyn Backend| backend.segmenter(&plan)) as _, tile)
    })
}

fn extractors() -> [(Ready<Array3<f32>>, Tile); 2] {
    [(fixed(4), 1), (equalized(0), 3)].map(|(levels, step)| {
        let extraction = Extraction { glcm: small(levels, "csf"), average: false, step };
        let tile = synthetic::tile(1, (70, 80), extraction.glcm.reach());
        (Box::new(move |backend: &dyn Backend| backend.extractor(&extraction)) as _, tile)
    })
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, cause: &str) {
    match outcome {
        Err(Error::Device { message }) => assert!(message.to_string().contains(cause), "{message}"),
        _ => panic!("no device error"),
    }
}

#[track_caller]
fn assert_warned_once(warnings: &Warnings, cause: &str) {
    let warnings = warnings.lock();
    assert!(warnings.len() == 1 && warnings[0].contains(cause), "{warnings:?}");
}

#[test]
fn a_device_lost_between_tiles_fails() {
    fn check<T: Answer>((ready, tile): &(Ready<T>, Tile)) {
        let Some(gpu) = gpu() else { return };
        let kernel = ready(&gpu).unwrap();
        kernel.run(tile).unwrap();
        gpu.context.device.destroy();
        assert_fails(kernel.run(tile), "was lost");
        assert_fails(ready(&gpu), "was lost");
    }
    segmenters().iter().for_each(check);
    extractors().iter().for_each(check);
}

#[test]
fn a_submission_that_did_not_run_to_its_end_is_noticed() {
    let Some(gpu) = gpu() else { return };
    let [(ready, tile), ..] = segmenters();
    let kernel = ready(&gpu).unwrap();
    kernel.run(&tile).unwrap();
    *gpu.context.dropped.lock() = Some("sign_receipt");
    assert_fails(kernel.run(&tile), "did not run all the work");
}

#[test]
fn any_dispatch_that_is_dropped_early_or_late_is_noticed() {
    let plan = Plan { smoothing: edge_aware(&[1, 2]), layers: Layers::ALL, ..FoldedSizes::rich(5).plan() };
    let wide = synthetic::tile(3, (64, 3 * 64), plan.halo());
    let tiles = [0, 64, 128].map(|left| wide.piece(Rect::new(0, left, 64, 64)));
    let Some(gpu) = gpu() else { return };
    let kernel = guard(gpu.clone()).1.segmenter(&plan).unwrap();
    let shaders = Vec::from_iter(gpu.shaders().iter().map(|it| it.name).filter(|&name| name != "sign_receipt"));
    assert!(shaders.len() > 8);
    for (shader, good_tiles) in shaders.into_iter().zip([0, 20].into_iter().chain(std::iter::repeat(1))) {
        *gpu.context.dropped.lock() = None;
        (0..good_tiles).for_each(|at| drop(kernel.run(&tiles[at % 2]).unwrap()));
        *gpu.context.dropped.lock() = Some(shader);
        assert!(kernel.run(&tiles[2]).is_err(), "{shader}");
    }
}

#[test]
fn tiles_fit_the_cards_memory_and_submissions_are_short() {
    let Some(_) = gpu() else { return };
    let gpu = Gpu::open(&ADAPTERS[0]).unwrap();
    let size = |plan: &Plan| {
        let like = synthetic::tile(3, (16, 16), plan.halo());
        gpu.segmenter(plan).unwrap().gpu_tile_size(&like).unwrap().unwrap()
    };
    assert_eq!(size(&FoldedSizes::rich(5).plan()), (2048, 2048));
    let heavy = FoldedSizes { cell: 1, windows: vec![(5, 256)], ..FoldedSizes::rich(40) }.plan();
    let (height, width) = size(&heavy);
    assert!(height * width * 256 * 4 < gpu.context.memory as usize, "{height} x {width}");

    let mut job = Job::new(&gpu.context);
    let receipt = job.scratch(4);
    for _ in 0..5 {
        let dispatch = job.dispatch(&gpu.context.receipt_shader).buffer("receipt", &receipt);
        dispatch.costing(SUBMISSION_OPERATIONS / 2).workgroups([1; 3]);
    }
    assert_eq!(job.submissions(), [vec![0, 1], vec![2, 3], vec![4]]);
    job.finish(&[], |_| ()).unwrap();
    for megabytes in [300, 500, 400, 600] {
        let mut job = Job::new(&gpu.context);
        let _held = Vec::from_iter((0..megabytes / 100).map(|_| job.scratch((megabytes / 5) << 20)));
        job.finish(&[], |_| ()).unwrap();
        assert!(gpu.context.workspace.lock().bytes() <= gpu.context.memory);
    }
}

#[test]
fn a_device_lost_under_tiles_in_flight_stops_every_thread() {
    for (ready, tile) in segmenters() {
        let Some(gpu) = gpu() else { return };
        let kernel = ready(&gpu).unwrap();
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| assert_fails((0..).try_for_each(|_: u64| kernel.run(&tile).map(drop)), "GPU"));
            }
            kernel.run(&tile).unwrap();
            gpu.context.device.destroy();
        });
    }
}

#[test]
fn training_goes_on_after_a_loss_as_if_the_cpu_had_done_it_all() {
    let Some(gpu) = gpu() else { return };
    let (auto, _, warnings) = guard(gpu.clone());
    let examples = Examples::new(100, 6, 2);
    let batch = examples.batch(&[Shape::plain(6, 3, 2, Activation::Relu)], 0.0);
    let mut trainer = auto.trainer(&batch).unwrap();
    trainer.run(&[0], 3).unwrap();
    gpu.context.device.destroy();
    let right = Cpu::best().trainer(&batch).unwrap().run(&[0], 5).unwrap();
    assert_eq!(trainer.run(&[0], 2).unwrap()[0], right[0][3..]);
    assert_warned_once(&warnings, "was lost");
}

#[test]
fn a_refused_allocation_is_an_error() {
    let Some(gpu) = gpu() else { return };
    let [(ready, tile), ..] = segmenters();
    let kernel = ready(&gpu).unwrap();
    crate::compute::gpu::buffer::allocate(&gpu.context.device, 1 << 40);
    assert_fails(kernel.run(&tile), "failed");
}

#[test]
fn a_plan_that_cannot_fit_says_so() {
    let Some(gpu) = cramped_gpu(128 << 10) else { return };
    let plan = FoldedSizes { windows: vec![(100, 8)], ..FoldedSizes::classic(5) }.plan();
    assert_fails(gpu.segmenter(&plan).unwrap().run(&synthetic::tile(1, (32, 32), plan.halo())), "cannot fit");
}

/// Computes with other weights or windows than it is given.
struct Wrong;

impl Backend for Wrong {
    fn name(&self) -> String {
        "Wrong".into()
    }

    fn segmenter(&self, plan: &Plan) -> Result<Box<dyn Kernel<Segmented>>> {
        let mut plan = plan.clone();
        match &mut plan.scorer {
            Scorer::Folded(folded) => Arc::make_mut(folded).scale[..4].fill(0.0),
            Scorer::Glcm { glcm, .. } => glcm.matrices.window /= 2,
        }
        Cpu::best().segmenter(&plan)
    }

    fn extractor(&self, extraction: &Extraction) -> Result<Box<dyn Kernel<Array3<f32>>>> {
        let mut extraction = extraction.clone();
        extraction.glcm.matrices.window /= 2;
        Cpu::best().extractor(&extraction)
    }

    fn trainer<'a>(&self, batch: &'a Batch<'a>) -> Result<Box<dyn Trainer + 'a>> {
        let mut batch = batch.clone();
        batch.learners[0].weights.reverse();
        Cpu::best().trainer(Box::leak(Box::new(batch)))
    }
}

#[test]
fn wrong_classes_and_features_never_get_out() {
    fn check<T: Answer>((ready, tile): &(Ready<T>, Tile)) {
        let kernel = ready(&guard(Wrong).1).unwrap();
        let valid = Some(ndarray::Array2::zeros((tile.rect().height, tile.rect().width)));
        // Blank tiles show nothing, however many there are.
        (0..20).for_each(|_| drop(kernel.run(&Tile { valid: valid.clone(), ..tile.clone() }).unwrap()));
        assert_fails(kernel.run(tile), "wrong answer");
    }
    segmenters().iter().for_each(check);
    extractors().iter().for_each(check);
}

#[test]
fn wrong_gradients_never_get_out() {
    let examples = Examples::new(1000, 6, 2);
    let batch = examples.batch(&[Shape::plain(6, 3, 2, Activation::Relu)], 0.0);
    let (auto, strict, warnings) = guard(Wrong);
    assert_fails(strict.trainer(&batch), "wrong answer");
    let train = |backend: &dyn Backend| backend.trainer(&batch).unwrap().run(&[0], 2).unwrap();
    assert_eq!(train(&auto), train(&Cpu::best()));
    assert_warned_once(&warnings, "wrong answer");
}

#[test]
fn a_struct_that_differs_from_its_twin_is_caught() {
    shared! {
        struct Unpadded { first: i32, second: [i32; 2] }
    }
    let Some(gpu) = gpu() else { return };
    let text = "struct Padded { first: i32, second: vec2i }\nvar<uniform> padded: Padded;\n\
                @compute @workgroup_size(1) fn main() { let first = padded.first; }\n";
    let shader = gpu.context.compile(Source::new("main").with(text)).unwrap();
    let value = Unpadded { first: 0, second: [0; 2] };
    let bind = || drop(Job::new(&gpu.context).dispatch(&shader).uniform("padded", value));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(bind)).is_err());
}
