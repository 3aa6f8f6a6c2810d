//! Sums over sliding windows: how `box_sum.wgsl` is sized and launched.

use super::context::Context;
use super::job::{Dispatch, Job};
use super::shader::{LOOP_BUDGET, Shader, Source, WORKGROUPS, shared, wgsl};
use crate::{Rect, Result};

shared! {
    struct Sweep { window: i32, rows: i32 }
}

/// What a stage adds up.
#[derive(Clone, Copy)]
pub(super) struct Summands {
    /// The numbers that its `load` returns: at most 9.
    pub lanes: usize,
    /// Its widest window.
    pub window: usize,
    /// The iterations of the loops in its `store`.
    pub store_iterations: usize,
}

/// How a workgroup's strip is shared among its threads.
#[derive(Clone, Copy)]
struct Strip {
    threads: usize,
    lanes: usize,
    columns: usize,
}

impl Strip {
    /// Makes a strip wide enough that three quarters of its columns give results, if the workgroup's `memory` allows.
    fn new(Summands { lanes, window, .. }: Summands, threads: usize, memory: usize) -> Self {
        let mut strip = Self { threads, lanes, columns: (4 * (window - 1)).div_ceil(threads).max(2) };
        while strip.bytes() > memory {
            strip.columns -= 1;
        }
        strip
    }

    fn segments(self) -> usize {
        (self.threads / self.lanes).min(16)
    }

    fn length(self) -> usize {
        (self.threads * self.columns + 1).div_ceil(self.segments()) | 1
    }

    fn bytes(self) -> usize {
        4 * self.lanes * self.segments() * (self.length() + 1) + 32
    }
}

/// A stage that is built on window sums.
pub(super) struct BoxSum {
    shader: Shader,
    strip: Strip,
    store_iterations: usize,
}

impl BoxSum {
    /// The start of a stage's source, which must go on to define `load` and `store`.
    pub fn source(name: &'static str) -> Source {
        Source::new("box_sum").named(name).with(wgsl!("box_sum")).with(wgsl!("square"))
    }

    pub fn new(context: &Context, source: Source, summands: Summands) -> Result<Self> {
        // The widest windows leave room for no more threads than this.
        let threads = if summands.window > 128 { 128 } else { context.workgroup };
        let strip = Strip::new(summands, threads, context.workgroup_memory());
        let source = source
            .constant("THREADS", strip.threads)
            .constant("LANES", strip.lanes)
            .constant("COLUMNS", strip.columns)
            .constant("SEGMENTS", strip.segments())
            .constant("LENGTH", strip.length());
        Ok(Self { shader: context.compile(source)?, strip, store_iterations: summands.store_iterations })
    }

    /// Stores the sum for each element of `layers` layers of `area`. `bind` gives the stage its own buffers.
    pub fn run<'a>(
        &self,
        job: &mut Job<'a>,
        (area, layers): (Rect, usize),
        window: usize,
        bind: impl for<'b> FnOnce(Dispatch<'b, 'a>) -> Dispatch<'b, 'a>,
    ) {
        let strips = area.width.div_ceil(self.strip.threads * self.strip.columns - window + 1);
        // A workgroup must read a whole window of rows before its first result, so taller strips waste less. They are
        // shortened only to make enough workgroups to keep the GPU busy.
        let filling = area.height * strips * layers / WORKGROUPS;
        let rows = filling.clamp(window / 2 + 8, 4 * window + 32).min(self.most_rows(window));
        let sweep = Sweep { window: window as i32, rows: rows as i32 };
        let dispatch = bind(job.dispatch(&self.shader)).area("swept", area).uniform("sweep", sweep);
        dispatch.workgroups([strips, area.height.div_ceil(rows), layers]);
    }

    /// The most rows of results that fit the loop budget. Lavapipe, the software adapter, also counts an iteration for
    /// a loop that no thread enters.
    fn most_rows(&self, window: usize) -> usize {
        let skipped = self.store_iterations + 8;
        let each = (self.strip.columns + 1) * (self.store_iterations + 1) + 2 * self.strip.length() + 24;
        (LOOP_BUDGET.saturating_sub(window * skipped) / each).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits;

    #[test]
    fn the_widest_window_fits_the_least_workgroup_memory() {
        let window = *limits::WINDOW.end();
        for lanes in 1..=9 {
            let strip = Strip::new(Summands { lanes, window, store_iterations: 0 }, 128, 16 << 10);
            assert!(128 * strip.columns >= window + 128, "{lanes} lanes");
        }
    }
}
