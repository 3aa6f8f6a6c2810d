// The folded network's table look-ups: adds up the table rows of each cell's usable positions.
//
// A workgroup computes a row of CELLS cells of side CELL. First each thread finds the LOOKUPS table rows of one
// position. Then LANE_GROUPS neighbouring threads read each row together, one lane group (eight hidden units) each, so
// that even these scattered reads fill whole cache lines. The host generates the code that indexes the tables, with the
// offset of each pixel that it reads (each tap) as a constant:
//
//     fn find_rows(row: i32, col: i32, position: i32) -> bool
//
// It fills `rows` for the position, and returns whether every tap is a valid pixel.

struct TablePart {
    // The layer of the first lane group in `table`, and the number of layers.
    first: i32,
    layers: i32,
    // Whether to write `coverage`.
    writes_coverage: i32,
}

var<uniform> part: TablePart;
var<storage> table: array<vec4i>;
var<uniform> cells_area: Area;
var<storage, read_write> cells: array<vec4i>;
var<storage, read_write> coverage: array<i32>;

const CELL_POSITIONS = CELL * CELL;
const POSITIONS = CELLS * CELL_POSITIONS;
// Row 0 of the table is all zeros, and unusable positions point to it.
const ZERO_ROW = 0u;
// Where each row starts in `table`, by look-up, by place in the cell and by cell.
var<workgroup> rows: array<u32, LOOKUPS * POSITIONS>;

@compute @workgroup_size(THREADS)
fn sum_cells(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let row = cells_area.top + i32(group.y);
    let left = cells_area.left + i32(group.x) * CELLS;
    let width = min(CELLS, cells_area.left + cells_area.width - left);
    if thread < POSITIONS {
        let within = thread / CELLS;
        let col = left + min(i32(thread % CELLS), width - 1);
        if !find_rows(row * CELL + i32(within / CELL), col * CELL + i32(within % CELL), i32(thread)) {
            for (var lookup = 0u; lookup < LOOKUPS; lookup++) {
                rows[lookup * POSITIONS + thread] = ZERO_ROW;
            }
        }
    }
    workgroupBarrier();

    for (var item = thread; item < u32(width) * LANE_GROUPS; item += THREADS) {
        let cell = item / LANE_GROUPS;
        let lane_group = item % LANE_GROUPS;
        var sum = vec4i();
        var covered = 0;
        for (var within = 0u; within < CELL_POSITIONS; within++) {
            let position = within * CELLS + cell;
            covered += i32(rows[position] != ZERO_ROW);
            for (var lookup = 0u; lookup < LOOKUPS; lookup++) { // unrolled
                sum += table[rows[lookup * POSITIONS + position] + lane_group];
            }
        }
        let layer = part.first + i32(lane_group);
        if layer < part.layers {
            cells[place(cells_area, layer, row, left + i32(cell))] = sum;
        }
        if part.writes_coverage != 0 && lane_group == 0 {
            coverage[place(cells_area, 0, row, left + i32(cell))] = covered;
        }
    }
}
