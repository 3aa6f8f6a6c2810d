//! Lets background work stand aside while the user waits for the view.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Background work pauses for this long after each piece of urgent work, which bridges the gaps between requests.
const PAUSE: Duration = Duration::from_millis(250);
/// How often paused work looks whether it may go on.
pub const POLL: Duration = Duration::from_millis(25);

/// When the user last waited for something.
#[derive(Default)]
pub struct Urgency(Mutex<Option<Instant>>);

impl Urgency {
    /// Notes that the user is waiting for something now.
    pub fn note(&self) {
        *self.0.lock() = Some(Instant::now());
    }

    /// Whether background work should pause.
    pub fn is_recent(&self) -> bool {
        self.0.lock().is_some_and(|last| last.elapsed() < PAUSE)
    }

    /// Pauses this thread while the user is waiting for something, but not past `deadline`.
    pub fn stand_aside(&self, deadline: Instant) {
        while self.is_recent() && Instant::now() < deadline {
            std::thread::sleep(POLL);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_ends_at_its_deadline_though_the_user_goes_on_waiting() {
        let now = Instant::now();
        // An instant in the future stays recent.
        let (urgency, deadline) = (Urgency(Some(now + Duration::from_secs(3600)).into()), now + 2 * POLL);
        urgency.stand_aside(deadline);
        assert!(urgency.is_recent() && Instant::now() >= deadline);
    }
}
