//! Constraint motion (Sullins, 1990): a rule learner. Each class has a few rules, which he calls processors, and each
//! rule is a conjunction of constraints on the ranges of features.

mod code;
mod motion;
mod protocol;

use std::ops::RangeInclusive;

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*};
pub use protocol::{Protocol, Run, learn_target};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::code::{BITS, PER_WORD, RANGES, Scale, encode, encode_run};
use self::motion::{Motion, PROCESSORS, Processor, ROUND, Stream};
use super::stored::{all_finite, ensure};
use super::{Examples, Options};
use crate::compute::cpu::head::largest;
use crate::compute::cpu::math::{self, RUN, softmax, vectors};
use crate::compute::{Classify, PredictRun};
use crate::{Engine, Result};

/// The examples that each class's processors are shown.
const EXAMPLES_PER_CLASS: usize = 20_000;

/// A classifier learned by constraint motion. The class whose best processor misses the fewest constraints wins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Constraints {
    scales: Vec<Scale>,
    /// For each class. One that had no examples has none.
    processors: Vec<Vec<Processor>>,
}

/// What one processor asks of one feature.
#[derive(Clone, Debug, PartialEq)]
pub struct Constraint {
    /// The feature.
    pub feature: usize,
    /// For each of its five bits, the state that it must have, if any.
    pub bits: [Option<bool>; BITS],
    /// The values that pass, in rising order. An open end is infinite.
    pub ranges: Vec<RangeInclusive<f32>>,
    /// The same, on the scale from 0 to 8.
    pub steps: Vec<RangeInclusive<usize>>,
}

impl Constraints {
    pub(super) fn fit(engine: &Engine, examples: &Examples, options: &Options) -> Result<Self> {
        engine.observer().begin("Moving constraints", (examples.class_count * EXAMPLES_PER_CLASS) as u64);
        let scales = Scale::fit(examples.features.view(), options);
        let (codes, members) = (encode(&scales, examples.features.view()), examples.by_class());
        let learn = |class: usize| {
            let seed = options.seed.wrapping_add(class as u64);
            let Some(mut stream) = Stream::new(&codes, &members, class, 0.0, seed) else {
                return engine.advance(EXAMPLES_PER_CLASS as u64).map(|()| Vec::new());
            };
            let mut motion = Motion::new(&mut stream, scales.len());
            for _ in 0..EXAMPLES_PER_CLASS / ROUND {
                motion.round(&mut stream);
                engine.advance(ROUND as u64)?;
            }
            Ok(motion.processors)
        };
        let processors = engine.install(|| (0..members.len()).into_par_iter().map(learn).collect::<Result<_>>())?;
        Ok(Self { scales, processors })
    }

    /// For each processor of `class`, its constraints.
    pub fn of_class(&self, class: usize) -> Vec<Vec<Constraint>> {
        let all =
            |processor| (0..self.scales.len()).filter_map(|feature| self.constraint(processor, feature)).collect();
        self.processors[class].iter().map(all).collect()
    }

    fn constraint(&self, processor: &Processor, feature: usize) -> Option<Constraint> {
        let state = |words: &[u32], bit: usize| words[feature / PER_WORD] >> (feature % PER_WORD * BITS + bit) & 1 == 1;
        let bits = std::array::from_fn(|bit| state(&processor.held, bit).then(|| state(&processor.seed, bit)));
        let passes = |step: usize| {
            bits.iter().zip(RANGES).all(|(bit, (from, to))| bit.is_none_or(|set| set == (from..to).contains(&step)))
        };
        let mut steps: Vec<RangeInclusive<usize>> = Vec::new();
        for step in (0..8).filter(|&step| passes(step)) {
            let start = steps.pop_if(|last| *last.end() == step).map_or(step, |last| *last.start());
            steps.push(start..=step + 1);
        }
        if steps.is_empty() {
            // No interval passes, only single values of S. That happens when the seed example lay exactly on the end of
            // a range, as it does for a constant feature.
            let on = |step: &usize| {
                bits.iter().zip(RANGES).all(|(bit, (from, to))| bit.is_none_or(|set| set == (from..=to).contains(step)))
            };
            steps.extend((1..8).filter(on).map(|step| step..=step));
        }
        let scale = &self.scales[feature];
        let ranges = steps.iter().map(|steps| scale.value_at(*steps.start())..=scale.value_at(*steps.end())).collect();
        bits.iter().any(Option::is_some).then_some(Constraint { feature, bits, ranges, steps })
    }

    pub(super) fn validate(&self, features: usize, classes: usize) -> Result<()> {
        ensure(self.scales.len() == features, "the scales do not match the features")?;
        ensure(self.scales.iter().all(|scale| all_finite(&scale.0)), "a scale is not finite")?;
        ensure(self.processors.len() == classes, "the processors do not match the classes")?;
        ensure(self.processors.iter().any(|class| !class.is_empty()), "no class has processors")?;
        ensure(self.processors.iter().all(|class| class.len() <= PROCESSORS), "a class has too many processors")?;
        let words = features.div_ceil(PER_WORD);
        let shaped = |processor: &Processor| processor.seed.len() == words && processor.held.len() == words;
        ensure(self.processors.iter().flatten().all(shaped), "a processor does not match the features")
    }
}

impl Classify for Constraints {
    /// Each constraint that a class misses divides its odds by e.
    fn prepare(&self, instruction_set: InstructionSet) -> PredictRun<'_> {
        let (mut words, mut scores) = (Vec::new(), vec![math::ZEROS; self.processors.len()]);
        Box::new(move |features, _, probabilities| {
            dispatch!(instruction_set, simd => {
                encode_run(simd, &self.scales, features, &mut words);
                for (scores, processors) in scores.iter_mut().zip(&self.processors) {
                    *scores = best_fit(simd, processors, &words);
                }
                if !probabilities.is_empty() {
                    probabilities.copy_from_slice(&scores);
                    softmax(simd, probabilities);
                }
                largest(simd, &scores)
            })
        })
    }
}

/// A class's score: minus the Hamming distance to its nearest processor, counted over the constrained bits.
#[inline(always)]
fn best_fit<S: Simd>(simd: S, processors: &[Processor], words: &[math::Run]) -> math::Run {
    let mut best = math::Run([f32::MIN; RUN]);
    for processor in processors {
        for at in vectors::<S>() {
            let mut misses = S::u32s::splat(simd, 0);
            for ((word, &seed), &held) in words.iter().zip(&processor.seed).zip(&processor.held) {
                misses += ((word.load(simd, at).to_bits() ^ seed) & held).count_ones();
            }
            best.store::<S>(at, best.load(simd, at).max(-misses.cast_signed().to_float::<S::f32s>()));
        }
    }
    best
}
