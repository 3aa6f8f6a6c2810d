// A box filter: sums over a sliding window. A stage uses it by defining these functions, as `square.wgsl` does:
//
//     fn entering(layer: i32, row: i32, col: i32, first_row: i32) -> Sums
//     fn leaving(layer: i32, row: i32, col: i32) -> Sums
//     fn is_wanted(row: i32) -> bool
//     fn finish(layer: i32, row: i32, col: i32, start: i32), which calls `sum_of`
//
// A workgroup sweeps down a vertical strip. Each thread keeps the sums of its columns in registers, adding the row that
// enters and subtracting the row that leaves. Prefix sums along the row, in workgroup memory, then make each window's
// sum the difference of two numbers. The prefix sums may overflow and wrap, but their differences stay exact. A narrow
// window is summed directly instead, which saves two barriers a row.
//
// Constants: LANES numbers are summed, THREADS threads keep COLUMNS columns each, and each lane's row is scanned
// in SEGMENTS segments of LENGTH. LENGTH is odd, so the scanning threads fall on different memory banks.

alias Sums = array<i32, LANES>;

struct Sweep {
    // The window's side. The window starts `window / 2` above and left of its element.
    window: i32,
    // The rows of results for each workgroup.
    rows: i32,
}

var<uniform> sweep: Sweep;
var<uniform> swept: Area;

const NARROW = 5;
const LANE_PITCH = SEGMENTS * LENGTH;
var<workgroup> prefix: array<i32, LANES * LANE_PITCH>;
var<workgroup> segment_sums: array<i32, LANES * SEGMENTS>;

// Replaces each number in `prefix` by the sum of those before it in its lane.
fn scan(thread: i32) {
    let scans = thread < LANES * SEGMENTS;
    if scans {
        var sum = 0;
        for (var at = 0; at < LENGTH; at++) {
            sum += prefix[thread * LENGTH + at];
        }
        segment_sums[thread] = sum;
    }
    workgroupBarrier();
    if scans {
        var sum = 0;
        let own = thread % SEGMENTS;
        for (var segment = 0; segment < SEGMENTS - 1; segment++) {
            sum += select(0, segment_sums[thread - own + segment], segment < own);
        }
        for (var at = 0; at < LENGTH; at++) {
            let value = prefix[thread * LENGTH + at];
            prefix[thread * LENGTH + at] = sum;
            sum += value;
        }
    }
    workgroupBarrier();
}

// A lane's sum over the first `width` columns of the window at `start`.
fn sum_of(lane: i32, start: i32, width: i32) -> i32 {
    let first = lane * LANE_PITCH + start;
    if sweep.window > NARROW {
        return prefix[first + width] - prefix[first];
    }
    var sum = 0;
    for (var step = 0; step < NARROW; step++) { // unrolled
        sum += select(0, prefix[first + min(step, width)], step < width);
    }
    return sum;
}

@compute @workgroup_size(THREADS)
fn box_sum(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) index: u32) {
    let thread = i32(index);
    let layer = i32(group.z);
    let before = sweep.window / 2;
    let after = sweep.window - 1 - before;
    let strip = THREADS * COLUMNS - sweep.window + 1;
    let left = swept.left + i32(group.x) * strip;
    let width = min(strip, swept.left + swept.width - left);
    let top = swept.top + i32(group.y) * sweep.rows;
    let bottom = min(top + sweep.rows, swept.top + swept.height);

    var columns: array<Sums, COLUMNS>;
    for (var row = top - before - after; row < bottom; row++) {
        for (var own = 0; own < COLUMNS; own++) { // unrolled
            let at = own * THREADS + thread;
            if at < width + before + after {
                let gained = entering(layer, row + after, left - before + at, top - before);
                for (var lane = 0; lane < LANES; lane++) { // unrolled
                    columns[own][lane] += gained[lane];
                }
                if row >= top {
                    let lost = leaving(layer, row - before, left - before + at);
                    for (var lane = 0; lane < LANES; lane++) { // unrolled
                        prefix[lane * LANE_PITCH + at] = columns[own][lane];
                        columns[own][lane] -= lost[lane];
                    }
                }
            }
        }
        if row >= top && is_wanted(row) {
            workgroupBarrier();
            if sweep.window > NARROW {
                scan(thread);
            }
            // Every thread runs the same number of iterations, or else FXC, the DirectX shader compiler, refuses the
            // barrier that follows.
            for (var own = 0; own < COLUMNS; own++) {
                let at = own * THREADS + thread;
                if at < width {
                    finish(layer, row, left + at, at);
                }
            }
            workgroupBarrier();
        }
    }
}
