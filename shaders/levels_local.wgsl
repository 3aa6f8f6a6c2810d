// Local contrast normalization, as `LevelRule::Local` defines it. It takes two box sums: the first gives each value's
// offset from the local mean, and the second gives the spread of those offsets.

struct Local {
    // 0 for the offsets, 1 for the spreads.
    stage: i32,
    floor: i32,
}

var<uniform> local: Local;
var<uniform> channel: Channel;
// For each number of valid pixels, the factors that turn the two sums into a mean and a deviation.
var<storage> factors: array<vec2f>;
var<uniform> offsets_area: Area;
var<storage> offsets: array<i32>;
var<uniform> found_area: Area;
var<storage, read_write> found: array<i32>;

fn load(layer: i32, row: i32, col: i32) -> Sums {
    if !is_valid(row, col) {
        return Sums();
    }
    if local.stage == 0 {
        return Sums(value_at(channel, row, col), 1);
    }
    return Sums(abs(offsets[place(offsets_area, 0, row, col)]), 1);
}

fn store(layer: i32, row: i32, col: i32, sums: Sums) {
    let mean = i32(round(f32(sums[0]) * factors[sums[1]][local.stage]));
    var result = local.floor + mean;
    if local.stage == 0 {
        result = LOCAL_SCALE * value_at(channel, row, col) - mean;
    }
    found[place(found_area, 0, row, col)] = result;
}
