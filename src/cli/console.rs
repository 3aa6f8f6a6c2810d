//! Progress and warnings on standard error, and the progress lines of `--events`.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;
use serde_json::json;

use super::flags::flag;
use crate::report::{one_line, printable};
use crate::{Mention, Observer};

/// Work shorter than this shows no bar.
const BAR_DELAY: Duration = Duration::from_millis(400);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Writes a line to standard error. A failure is ignored, since there is nowhere else to report it.
pub fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(line));
}

pub struct Console {
    bar: ProgressBar,
    quiet: bool,
    /// Under `--events`, the percentage that was last printed.
    printed_percent: Option<Mutex<u64>>,
}

impl Console {
    pub fn new(quiet: bool, events: bool) -> Self {
        // The first Ctrl-C stops the job between two steps, so that it can clean up. A second ends the process at once.
        let _ = ctrlc::set_handler(|| {
            if INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(1);
            }
        });
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%, {eta} left");
        let bar = ProgressBar::hidden().with_style(style.expect("the template is valid"));
        Self { bar, quiet: quiet || events, printed_percent: events.then(Mutex::default) }
    }

    /// Prints a line of `--events` when a stage begins, and when its whole percentage changes.
    fn print_event(&self, begins: bool) {
        let Some(mut printed) = self.printed_percent.as_ref().map(Mutex::lock) else { return };
        let percent = (100 * self.bar.position() / self.bar.length().unwrap_or(0).max(1)).min(100);
        if std::mem::replace(&mut *printed, percent) != percent || begins {
            let event = json!({ "stage": one_line(&self.bar.message()), "percent": percent });
            // If nothing reads the lines any more, the program that started the job has gone.
            INTERRUPTED.fetch_or(writeln!(std::io::stdout(), "{event}").is_err(), Ordering::Relaxed);
        }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}

impl Observer for Console {
    fn begin(&self, stage: &str, total: u64) {
        self.bar.reset();
        self.bar.set_length(total);
        self.bar.set_message(stage.to_owned());
        self.print_event(true);
    }

    fn advance(&self, steps: u64) {
        if steps > 0 && !self.quiet && self.bar.is_hidden() && self.bar.elapsed() > BAR_DELAY {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(steps);
        self.print_event(false);
    }

    fn warn(&self, message: &str) {
        self.bar.suspend(|| say(&format!("warning: {}", one_line(message))));
    }

    fn spell(&self, option: &Mention) -> String {
        flag(option)
    }

    fn cancelled(&self) -> bool {
        INTERRUPTED.load(Ordering::Relaxed)
    }
}
