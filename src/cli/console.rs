//! Progress and warnings, on standard error.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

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
}

impl Console {
    pub fn new(quiet: bool) -> Self {
        // The first Ctrl-C stops the job between two steps, so that it can clean up. A second ends the process at once.
        let _ = ctrlc::set_handler(|| {
            if INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(1);
            }
        });
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%, {eta} left");
        Self { bar: ProgressBar::hidden().with_style(style.expect("the template is valid")), quiet }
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
    }

    fn advance(&self, steps: u64) {
        if steps > 0 && !self.quiet && self.bar.is_hidden() && self.bar.elapsed() > BAR_DELAY {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(steps);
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
