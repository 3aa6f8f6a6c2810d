use super::{cramped_gpu, gpu};
use crate::compute::agreement::training_disagreement;
use crate::compute::cpu::Cpu;
use crate::compute::synthetic::Examples;
use crate::compute::{Backend, Batch, Learner};
use crate::network::{Activation, Dense, Shape};

const INPUTS: usize = 70;

fn shapes() -> Vec<Shape> {
    let parts = vec![Dense { inputs: 5, units: 3 }, Dense { inputs: INPUTS - 5, units: 18 }];
    vec![
        Shape::plain(INPUTS, 4, 3, Activation::Sigmoid),
        Shape { first: parts.clone(), outputs: 3, activation: Activation::Relu },
        Shape::plain(INPUTS, 7, 3, Activation::Relu),
        Shape { first: parts, outputs: 3, activation: Activation::Sigmoid },
    ]
}

fn backends() -> Vec<Box<dyn Backend>> {
    let gpu = gpu().map(|gpu| Box::new(gpu) as _);
    std::iter::once(Box::new(Cpu::best()) as _).chain(gpu).collect()
}

#[test]
fn gradients_equal_finite_differences() {
    const NUDGE: f32 = 2e-3;
    let examples = Examples::new(300, INPUTS, 3);
    for backend in backends() {
        for shape in shapes() {
            // The first and last weight of each matrix, nudged both ways, train beside the network itself.
            let places: Vec<_> =
                shape.weight_matrices().iter().flat_map(|it| [it.offset, it.weights().end - 1]).collect();
            let mut batch = examples.batch(&[shape], 0.0);
            for (&place, nudge) in places.iter().flat_map(|place| [(place, NUDGE), (place, -NUDGE)]) {
                let mut nudged = batch.learners[0].clone();
                nudged.weights[place] += nudge;
                batch.learners.push(nudged);
            }
            let mut trainer = backend.trainer(&batch).unwrap();
            let epochs = trainer.run(&Vec::from_iter(0..batch.learners.len()), 1).unwrap().concat();
            let gradient = trainer.gradient(0).unwrap();
            for (&place, pair) in places.iter().zip(epochs[1..].chunks(2)) {
                let slope = (pair[0].training_loss - pair[1].training_loss) / (2.0 * NUDGE);
                let error = (slope - gradient[place]).abs();
                assert!(error < 2e-4 + 0.03 * slope.abs(), "{}: {} is not {slope}", backend.name(), gradient[place]);
            }
        }
    }
}

#[test]
fn weight_decay_alone_follows_the_rprop_sequence() {
    let examples = Examples::new(1, 1, 2);
    let batch = examples.batch(&[Shape::plain(1, 1, 2, Activation::Sigmoid)], 1.0);
    let learner = Learner { weights: vec![0.25; 6], training: vec![0.0], ..batch.learners[0].clone() };
    let batch = Batch { learners: vec![learner], ..batch };
    for backend in backends() {
        let mut trainer = backend.trainer(&batch).unwrap();
        let epochs = [trainer.run(&[0], 2).unwrap().concat(), trainer.run(&[0], 4).unwrap().concat()].concat();
        for (epoch, expected) in epochs.iter().zip([0.25, 0.15, 0.03, -0.114, 0.03, -0.042]) {
            assert!((epoch.weights[0] - expected).abs() < 1e-6, "{:?} on {}", epoch.weights, backend.name());
            assert_eq!(epoch.weights[1], 0.25, "a bias does not decay");
        }
    }
}

#[test]
fn networks_of_different_shapes_train_together_as_on_the_cpu() {
    let Some(gpu) = gpu() else { return };
    let examples = Examples::new(530, INPUTS, 3);
    let batch = examples.batch(&shapes(), 0.003);
    assert!(training_disagreement(&batch, &Cpu::best(), &gpu).unwrap() < 1e-4);
    let train = |backend: &dyn Backend| backend.trainer(&batch).unwrap().run(&[3, 0, 1], 6).unwrap().concat();
    for (right, found) in train(&Cpu::best()).iter().zip(train(&gpu)) {
        assert!((right.training_loss / found.training_loss - 1.0).abs() < 0.02);
        assert!((right.held_out_loss / found.held_out_loss - 1.0).abs() < 0.02);
    }
}

#[test]
fn a_network_trains_alike_whatever_its_company_and_the_size_of_the_buffers() {
    let (Some(roomy), Some(cramped)) = (gpu(), cramped_gpu(100 << 10)) else { return };
    let examples = Examples::new(600, INPUTS, 3);
    let batch = examples.batch(&shapes(), 0.003);
    let alone = roomy.trainer(&batch).unwrap().run(&[1], 8).unwrap();
    let together = cramped.trainer(&batch).unwrap().run(&[0, 1, 2, 3], 8).unwrap();
    assert!(alone[0] == together[1]);
}

#[test]
fn the_most_features_fit_the_loop_budget() {
    let Some(gpu) = gpu() else { return };
    let examples = Examples::new(20, crate::limits::FEATURES, 2);
    let batch = examples.batch(&[Shape::plain(crate::limits::FEATURES, 2, 2, Activation::Sigmoid)], 0.0);
    assert!(training_disagreement(&batch, &Cpu::best(), &gpu).unwrap() < 1e-3);
}
