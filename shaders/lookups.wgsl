// Adds up the table rows of each cell's usable positions.
//
// A workgroup has CELLS cells of side CELL in a row. For each position in a cell, its threads first share out
// the work of finding the LOOKUPS table rows. Then LANE_GROUPS neighbouring threads read each row together, so that
// even these scattered reads fill whole cache lines.

struct Share {
    // The layer of the first lane group in `table`, and the number of layers.
    first: i32,
    layers: i32,
    // Whether to write `coverage`.
    counts: i32,
}

var<uniform> share: Share;
// For each lookup: the row where its table starts, then four taps as plane, row, column and stride.
var<storage> lookups: array<vec4i, 5 * LOOKUPS>;
var<storage> table: array<vec4i>;
var<uniform> cells_area: Area;
var<storage, read_write> cells: array<vec4i>;
var<storage, read_write> coverage: array<i32>;

const UNUSABLE = -1;
var<workgroup> rows: array<i32, LOOKUPS * CELLS>;

fn table_row(lookup: i32, row: i32, col: i32) -> i32 {
    var index = lookups[5 * lookup].x;
    var usable = true;
    for (var corner = 1; corner <= 4; corner++) {
        let tap = lookups[5 * lookup + corner];
        let level = level_at(tap.x, row + tap.y, col + tap.z);
        index += i32(level) * tap.w;
        usable &= level != NO_LEVEL;
    }
    return select(UNUSABLE, index, usable);
}

@compute @workgroup_size(THREADS)
fn sum_cells(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) index: u32) {
    let thread = i32(index);
    let row = cells_area.top + i32(group.y);
    let left = cells_area.left + i32(group.x) * CELLS;
    let width = min(CELLS, cells_area.left + cells_area.width - left);
    let cell = thread / LANE_GROUPS;
    let lane_group = thread % LANE_GROUPS;

    var sum = vec4i();
    var covered = 0;
    for (var position = 0; position < CELL * CELL; position++) {
        for (var at = thread; at < LOOKUPS * CELLS; at += THREADS) {
            let col = left + min(at % CELLS, width - 1);
            rows[at] = table_row(at / CELLS, row * CELL + position / CELL, col * CELL + position % CELL);
        }
        workgroupBarrier();
        if cell < width {
            var own = vec4i();
            var usable = true;
            for (var lookup = 0; lookup < LOOKUPS; lookup++) {
                let found = rows[lookup * CELLS + cell];
                own += table[max(found, 0) * LANE_GROUPS + lane_group];
                usable &= found != UNUSABLE;
            }
            sum += select(vec4i(), own, usable);
            covered += i32(usable);
        }
        workgroupBarrier();
    }
    if cell < width && share.first + lane_group < share.layers {
        cells[place(cells_area, share.first + lane_group, row, left + cell)] = sum;
        if share.counts != 0 && lane_group == 0 {
            coverage[place(cells_area, 0, row, left + cell)] = covered;
        }
    }
}
