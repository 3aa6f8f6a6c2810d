// The thresholds of 8-bit values, from histograms that slide down in workgroup memory.
//
// A workgroup has WIDE windows side by side, and TEAM threads for each. Those threads divide among them the pixels that
// enter and leave, and then the thresholds. The histograms have two tiers: each group of 16 bins is followed by its
// sum, which also avoids bank conflicts.

struct Slide {
    // The rows of windows for each workgroup.
    rows: i32,
}

var<uniform> slide: Slide;
var<uniform> values_area: Area;
var<storage> values: array<u32>;

const GROUP = 17;
const SLOTS = 16 * GROUP * WIDE;
var<workgroup> histograms: array<atomic<u32>, SLOTS>;

fn slot(own: vec2i, group: u32, bin: u32) -> i32 {
    return i32(group * GROUP + bin) * WIDE + own.x;
}

// Adds `change` for each pixel in some rows of a window.
fn add_rows(own: vec2i, top: i32, bottom: i32, left: i32, change: u32) {
    for (var row = top; row < bottom; row++) {
        for (var col = own.y; col < equalized_side(); col += TEAM) {
            let value = values[place(values_area, 0, row, left + col)];
            if value < 256 {
                atomicAdd(&histograms[slot(own, value >> 4u, value & 15u)], change);
                atomicAdd(&histograms[slot(own, value >> 4u, 16)], change);
            }
        }
    }
}

// Narrows a search to one of 16 parts.
fn narrowed(search: Search, counts: array<u32, 16>, rank: u32) -> Search {
    var found = Search(16 * search.value, search.below, search.through);
    var sum = search.below;
    for (var part = 0; part < 15; part++) { // unrolled
        sum += counts[part];
        found.value += u32(sum <= rank);
        found.below = select(found.below, sum, sum <= rank);
        found.through = select(min(found.through, sum), found.through, sum <= rank);
    }
    return found;
}

fn search_thresholds(own: vec2i, row: i32, col: i32) {
    var groups: array<u32, 16>;
    var valid = 0u;
    for (var group = 0; group < 16; group++) { // unrolled
        groups[group] = atomicLoad(&histograms[slot(own, group, 16)]);
        valid += groups[group];
    }
    for (var level = 1 + own.y; level < windows.levels; level += TEAM) {
        let rank = twice_rank(level, valid) / 2;
        let coarse = narrowed(Search(0, 0, valid), groups, rank);
        var bins: array<u32, 16>;
        for (var bin = 0; bin < 15; bin++) { // unrolled
            bins[bin] = atomicLoad(&histograms[slot(own, coarse.value, bin)]);
        }
        put_threshold(level, row, col, narrowed(coarse, bins, rank), valid);
    }
}

@compute @workgroup_size(WIDE, TEAM)
fn slide_thresholds(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) thread: vec3u) {
    let own = vec2i(thread.xy);
    for (var at = own.y * WIDE + own.x; at < SLOTS; at += WIDE * TEAM) {
        atomicStore(&histograms[at], 0u);
    }
    let col = counts_area.left + i32(group.x) * WIDE + own.x;
    let inside = col < counts_area.left + counts_area.width;
    let top = counts_area.top + i32(group.y) * slide.rows;
    // The rows of pixels that the histograms hold.
    var held = vec2(corner_of(top, col).x - windows.margin);
    for (var row = top; row < min(top + slide.rows, counts_area.top + counts_area.height); row++) {
        let corner = corner_of(row, col) - windows.margin;
        workgroupBarrier();
        if inside {
            add_rows(own, held.x, min(held.y, corner.x), corner.y, 0xffffffffu);
            add_rows(own, max(held.y, corner.x), corner.x + equalized_side(), corner.y, 1u);
        }
        held = corner.x + vec2(0, equalized_side());
        workgroupBarrier();
        if inside {
            search_thresholds(own, row, col);
        }
    }
}
