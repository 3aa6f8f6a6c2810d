// The `load` function for box sums over packed planes, in which each element is a lane group of eight 16-bit numbers. A
// ninth lane sums the coverage: the number of valid positions or cells that the window's mean is divided by.

struct PackedPlanes {
    // The layer of `cells` at which this dispatch starts.
    first: i32,
    // The coverage of every cell if all are the same, or 0 to read it from `coverage`.
    full: i32,
}

var<uniform> lane_groups: PackedPlanes;
var<uniform> cells_area: Area;
var<storage> cells: array<vec4i>;
var<uniform> coverage_area: Area;
var<storage> coverage: array<i32>;

fn coverage_at(row: i32, col: i32) -> i32 {
    if lane_groups.full != 0 {
        return lane_groups.full;
    }
    return coverage[place(coverage_area, 0, row, col)];
}

fn load(layer: i32, row: i32, col: i32) -> Sums {
    let lane_group = unpack_i16x8(cells[place(cells_area, lane_groups.first + layer, row, col)]);
    let a = lane_group.first;
    let b = lane_group.second;
    return Sums(a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w, coverage_at(row, col));
}

// The means of a window, times `gain`.
fn means_of(sums: Sums, gain: f32) -> mat2x4f {
    let first = vec4f(vec4(sums[0], sums[1], sums[2], sums[3]));
    let second = vec4f(vec4(sums[4], sums[5], sums[6], sums[7]));
    return mat2x4(first, second) * (gain * (1.0 / f32(max(sums[8], 1))));
}
