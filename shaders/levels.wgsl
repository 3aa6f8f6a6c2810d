// From a channel's values to one plane of levels, four pixels to a word. An invalid pixel gets NO_LEVEL.

const VALUE = 0;
const CONTRAST = 1;
const LOCAL = 2;

struct Rule {
    kind: i32,
    thresholds: i32,
    layer: i32,
}

var<uniform> rule: Rule;
var<uniform> channel: Channel;
// Whole-number thresholds and quantities are below 2^24, so they compare exactly as floats.
var<storage> thresholds: array<f32>;
var<uniform> offsets_area: Area;
var<storage> offsets: array<i32>;
var<uniform> spreads_area: Area;
var<storage> spreads: array<i32>;
var<uniform> levels_area: Area;
var<storage, read_write> levels: array<u32>;

fn contrast_at(row: i32, col: i32) -> i32 {
    let own = value_at(channel, row, col);
    var sum = 0;
    for (var near = 0; near < 9; near++) {
        let at = vec2(row, col) + vec2(near / 3, near % 3) - 1;
        sum += select(0, value_at(channel, at.x, at.y) - own, is_valid(at.x, at.y));
    }
    return abs(sum);
}

fn level_of(row: i32, col: i32) -> u32 {
    var quantity: i32;
    var unit = 1.0;
    if rule.kind == VALUE {
        quantity = value_at(channel, row, col);
    } else if rule.kind == CONTRAST {
        quantity = contrast_at(row, col);
    } else {
        quantity = offsets[place(offsets_area, 0, row, col)];
        unit = f32(spreads[place(spreads_area, 0, row, col)]);
    }
    var level = 0;
    for (var step = 1 << firstLeadingBit(u32(rule.thresholds | 1)); step > 0; step >>= 1u) {
        let next = level + step;
        let reaches = next <= rule.thresholds && f32(quantity) >= thresholds[min(next, rule.thresholds) - 1] * unit;
        level = select(level, next, reaches);
    }
    return select(NO_LEVEL, u32(level), is_valid(row, col));
}

@compute @workgroup_size(32, WORKGROUP_ROWS)
fn cut_levels(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(levels_area, thread, 4);
    if at.inside {
        var word = 0u;
        for (var byte = 0; byte < 4; byte++) {
            let col = min(at.col + byte, levels_area.left + levels_area.width - 1);
            word |= level_of(at.row, col) << u32(8 * byte);
        }
        levels[place(levels_area, rule.layer, at.row, at.col) >> 2u] = word;
    }
}
