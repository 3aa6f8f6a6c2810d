//! Sullins's experiment: learning one target from a stream of examples, some of them wrongly labelled.

use serde::Serialize;

use super::code::{Scale, encode};
use super::motion::{Motion, PROCESSORS, ROUND, Stream};
use crate::learn::{Examples, Options};
use crate::{Error, Result};

/// The fresh examples that each point of the curve is measured on.
const TESTS: usize = 1000;

/// One run of the experiment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Protocol {
    /// The class to detect. Half of the stream is of it.
    pub target: u8,
    /// The share of the stream whose label is reversed, from 0 to 0.5.
    pub wrong_labels: f64,
    /// The length of the stream. It is rounded up to whole rounds of voting.
    pub examples: usize,
}

/// What a run showed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Run {
    /// The learning curve: the number of examples seen, and the accuracy on fresh examples against their true labels.
    pub curve: Vec<(usize, f64)>,
    /// Sullins's distribution measure: among the targets detected at the end, the share that the busiest processor
    /// accepts. The lower it is, the more the processors share the work. `None` if no target was detected.
    pub distribution: Option<f64>,
}

/// Learns to tell one class from the others. `options` gives the seed and the kinds of the features.
pub fn learn_target(examples: &Examples, options: &Options, protocol: Protocol) -> Result<Run> {
    let Protocol { target, wrong_labels, .. } = protocol;
    examples.check()?;
    if !(0.0..=0.5).contains(&wrong_labels) {
        return Err(Error::usage(format!("the share of wrong labels must be 0 to 0.5, not {wrong_labels}")));
    }
    let scales = Scale::fit(examples.features.view(), options);
    let (codes, members) = (encode(&scales, examples.features.view()), examples.by_class());
    let mut stream = Stream::new(&codes, &members, target.into(), wrong_labels, options.seed)
        .ok_or_else(|| Error::input("the target class has no examples"))?;
    let mut motion = Motion::new(&mut stream, scales.len());
    let mut run = Run { curve: Vec::new(), distribution: None };
    for round in 0..=protocol.examples.div_ceil(ROUND) {
        if round > 0 {
            motion.round(&mut stream);
        }
        let (accuracy, distribution) = measure(&motion, &mut stream);
        run.curve.push((round * ROUND, accuracy));
        run.distribution = distribution;
    }
    Ok(run)
}

fn measure(motion: &Motion, stream: &mut Stream) -> (f64, Option<f64>) {
    let (mut right, mut detected, mut active) = (0, 0, [0; PROCESSORS]);
    for _ in 0..TESTS {
        let (code, target) = stream.draw();
        let accepts: [bool; PROCESSORS] = std::array::from_fn(|at| motion.processors[at].misses(code) == 0);
        let accepted = accepts.contains(&true);
        right += u32::from(accepted == target);
        if accepted && target {
            detected += 1;
            active.iter_mut().zip(accepts).for_each(|(count, accepts)| *count += u32::from(accepts));
        }
    }
    let busiest = active.into_iter().max().filter(|_| detected > 0);
    (f64::from(right) / TESTS as f64, busiest.map(|busiest| f64::from(busiest) / f64::from(detected)))
}
