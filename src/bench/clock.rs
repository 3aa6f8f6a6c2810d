//! Timing within a budget.

use std::time::Instant;

use crate::Result;

/// Nothing is timed that would take more seconds than this for one round.
const LONGEST_ROUND: f64 = 2.0;
/// No measurement starts after this many seconds.
const LAST_START: f64 = 240.0;
/// This many rounds always make the timer's noise negligible.
const MOST_ROUNDS: usize = 512;

pub struct Clock {
    start: Instant,
    /// A measurement must last this many seconds.
    enough: f64,
}

/// The seconds that one unit of work took in the last of a series of growing jobs. It predicts the time of the next.
#[derive(Default)]
pub struct Pace(f64);

impl Clock {
    pub fn start(quick: bool) -> Self {
        Self { start: Instant::now(), enough: if quick { 0.01 } else { 0.3 } }
    }

    /// Whether there is time for one round of that much work.
    pub fn allows(&self, pace: &Pace, work: f64) -> bool {
        pace.0 * work < LONGEST_ROUND && self.seconds_left() > 0.0
    }

    /// The seconds until no measurement may start.
    pub fn seconds_left(&self) -> f64 {
        LAST_START - self.start.elapsed().as_secs_f64()
    }

    /// Measures the units of work a second that `run(rounds)` does, where each round is `work` units.
    pub fn throughput(&self, pace: &mut Pace, work: f64, run: impl FnMut(usize) -> Result<()>) -> Result<Option<f64>> {
        Ok(self.rate(pace, work, run)?.map(|rounds| rounds * work))
    }

    /// Measures the rounds a second that `run(rounds)` makes, where each round is `work` units. Attempts that are too
    /// short to time serve as warm-up.
    pub fn rate(&self, pace: &mut Pace, work: f64, mut run: impl FnMut(usize) -> Result<()>) -> Result<Option<f64>> {
        if !self.allows(pace, work) {
            return Ok(None);
        }
        let (mut rounds, mut warm) = (1, false);
        loop {
            let seconds = timed(|| run(rounds))?.1;
            // A first round pays for new buffers, so it counts only if it is too long to repeat.
            if seconds >= self.enough && (warm || seconds > LONGEST_ROUND / 2.0) || rounds == MOST_ROUNDS {
                pace.0 = seconds / (rounds as f64 * work);
                return Ok(Some(rounds as f64 / seconds));
            }
            warm = true;
            rounds = ((rounds as f64 * 1.5 * self.enough / seconds).ceil() as usize).min(MOST_ROUNDS);
        }
    }
}

/// What `work` gives, and the seconds that it took.
pub fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_would_take_too_long_is_not_started() {
        let rate = Clock::start(true).rate(&mut Pace(1.0), 10.0, |_| panic!("it was started"));
        assert_eq!(rate.unwrap(), None);
    }
}
