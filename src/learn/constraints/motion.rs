//! One-against-the-rest training for constraint motion. Examples vote on which constraints each processor should add or
//! remove.

use serde::{Deserialize, Serialize};

use super::code::{BITS, PER_WORD};

/// The processors of one target.
pub const PROCESSORS: usize = 10;
/// The examples that vote before constraints move.
pub const ROUND: usize = 500;

// The paper gives no constants. These were chosen on eight Brodatz textures, with and without wrong labels.

/// A vote has the weight `sigma^-misses`, so examples far from a processor count for less. Sigma rises from 1 by this
/// much a round, up to [`LAST_SIGMA`].
const SIGMA_STEP: f64 = 0.4;
/// With a much higher sigma, a single mislabelled example near a processor can decide a vote.
const LAST_SIGMA: f64 = 2.0;
/// Once these rounds are over and the processors have settled, votes keep [`CARRIED`] of their weight for the next.
const FIRST_ROUNDS: usize = 4;
/// Carrying votes over averages about two rounds of examples, which keeps wrong labels from removing good constraints.
const CARRIED: f64 = 0.5;
/// A constraint is added when the votes for it exceed those against by this many standard deviations.
const LEAD_TO_ADD: f64 = 1.0;
/// A constraint is removed when the votes for that exceed those against by this much. One distant example is too
/// little.
const LEAD_TO_REMOVE: f64 = 0.1;

/// One conjunction: an example passes when its held bits equal the seed's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Processor {
    /// The bits of the example that it started from.
    pub seed: Vec<u32>,
    /// A mask of the bits that are constrained.
    pub held: Vec<u32>,
}

impl Processor {
    /// How many constraints an example fails.
    pub fn misses(&self, code: &[u32]) -> u32 {
        code.iter()
            .zip(&self.seed)
            .zip(&self.held)
            .map(|((code, seed), held)| ((code ^ seed) & held).count_ones())
            .sum()
    }

    /// The places of the bits in which an example differs from the seed, among the constraints or among the rest.
    fn differences(&self, code: &[u32], held: bool, mut each: impl FnMut(usize)) {
        for (word, ((code, seed), &mask)) in code.iter().zip(&self.seed).zip(&self.held).enumerate() {
            let mut bits = (code ^ seed) & if held { mask } else { !mask };
            while bits != 0 {
                each(word * 32 + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
    }
}

/// An endless stream of random examples: half of the target class, and half of the other classes.
pub struct Stream<'a> {
    codes: &'a [Vec<u32>],
    targets: &'a [usize],
    others: Vec<&'a [usize]>,
    wrong_labels: f64,
    rng: fastrand::Rng,
}

impl<'a> Stream<'a> {
    /// `None` if the target has no examples.
    pub fn new(
        codes: &'a [Vec<u32>],
        members: &'a [Vec<usize>],
        target: usize,
        wrong_labels: f64,
        seed: u64,
    ) -> Option<Self> {
        let targets = members.get(target).filter(|targets| !targets.is_empty())?;
        let others = members.iter().enumerate().filter(|&(class, members)| class != target && !members.is_empty());
        let others = others.map(|(_, members)| members.as_slice()).collect();
        Some(Self { codes, targets, others, wrong_labels, rng: fastrand::Rng::with_seed(seed) })
    }

    /// An example, and whether it is truly of the target.
    pub fn draw(&mut self) -> (&'a [u32], bool) {
        let target = self.others.is_empty() || self.rng.bool();
        let members = if target { self.targets } else { self.others[self.rng.usize(..self.others.len())] };
        (&self.codes[members[self.rng.usize(..members.len())]], target)
    }

    /// An example, and whether its label, which may be wrong, says that it is of the target.
    fn draw_labelled(&mut self) -> (&'a [u32], bool) {
        let (code, target) = self.draw();
        (code, target != (self.rng.f64() < self.wrong_labels))
    }
}

/// The votes on one bit of one processor.
#[derive(Clone, Copy, Default)]
struct Votes {
    change: f64,
    keep: f64,
}

/// The processors of one target, part-way through learning.
pub struct Motion {
    pub processors: Vec<Processor>,
    /// For each processor and bit.
    votes: Vec<Vec<Votes>>,
    rounds: usize,
}

impl Motion {
    /// Each processor starts from an example labelled as the target, with every bit a constraint.
    pub fn new(stream: &mut Stream, features: usize) -> Self {
        let full = |first: usize| (1 << ((features - first).min(PER_WORD) * BITS)) - 1;
        let held: Vec<u32> = (0..features).step_by(PER_WORD).map(full).collect();
        let seeds = std::iter::repeat_with(|| stream.draw_labelled()).filter(|&(_, target)| target).take(PROCESSORS);
        Self {
            processors: seeds.map(|(seed, _)| Processor { seed: seed.to_vec(), held: held.clone() }).collect(),
            votes: vec![vec![Votes::default(); held.len() * 32]; PROCESSORS],
            rounds: 0,
        }
    }

    /// Collects the votes of [`ROUND`] examples, and moves the constraints.
    pub fn round(&mut self, stream: &mut Stream) {
        let sigma = (1.0 + SIGMA_STEP * self.rounds as f64).min(LAST_SIGMA);
        for _ in 0..ROUND {
            let (code, target) = stream.draw_labelled();
            self.vote(code, target, sigma);
        }
        let carried = if self.rounds < FIRST_ROUNDS { 0.0 } else { CARRIED };
        for (processor, votes) in self.processors.iter_mut().zip(&mut self.votes) {
            for bit in moves(processor, votes) {
                processor.held[bit / 32] ^= 1 << (bit % 32);
                votes[bit] = Votes::default();
            }
            for Votes { change, keep } in votes {
                (*change, *keep) = (*change * carried, *keep * carried);
            }
        }
        self.rounds += 1;
    }

    fn vote(&mut self, code: &[u32], target: bool, sigma: f64) {
        let misses: [u32; PROCESSORS] = std::array::from_fn(|processor| self.processors[processor].misses(code));
        let accepted_by = misses.iter().filter(|&&misses| misses == 0).count();
        for ((processor, votes), misses) in self.processors.iter().zip(&mut self.votes).zip(misses) {
            let nearness = sigma.powi(-(misses as i32));
            match (target, misses, accepted_by) {
                // This processor accepts the example. Vote to add constraints that would reject a non-target, and
                // against those that would reject a target which no other processor accepts.
                (false, 0, _) => processor.differences(code, false, |bit| votes[bit].change += 1.0),
                (true, 0, 1) => processor.differences(code, false, |bit| votes[bit].keep += 1.0),
                // This processor rejects the example. Vote to remove the constraints that reject a target which no
                // processor accepts, and to keep those that reject a non-target.
                (true, _, 0) => processor.differences(code, true, |bit| votes[bit].change += nearness),
                (false, _, _) => processor.differences(code, true, |bit| votes[bit].keep += nearness),
                (true, _, _) => {}
            }
        }
    }
}

/// The bits that change: every constraint that lost its vote, and the one new constraint that won most clearly.
fn moves(processor: &Processor, votes: &[Votes]) -> Vec<usize> {
    let (mut removed, mut added, mut clearest) = (Vec::new(), None, LEAD_TO_ADD);
    for (bit, &Votes { change, keep }) in votes.iter().enumerate() {
        let (held, lead) = (processor.held[bit / 32] >> (bit % 32) & 1 == 1, change - keep);
        if held && lead > LEAD_TO_REMOVE {
            removed.push(bit);
        } else if !held && lead > clearest * (change + keep).sqrt() {
            (added, clearest) = (Some(bit), lead / (change + keep).sqrt());
        }
    }
    removed.extend(added);
    removed
}
