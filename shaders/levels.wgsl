// Quantizes a channel's values into one plane of grey levels, four pixels to a word.
// An invalid pixel gets NO_LEVEL.

// The kinds of rule. Kind 0 goes by the value itself.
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

// The contrast of four pixels side by side. They share the sums down their six columns.
fn contrasts_at(row: i32, first: i32, own: vec4i) -> vec4i {
    var sums: array<i32, 6>;
    var counts: array<i32, 6>;
    for (var across = 0; across < 6; across++) { // unrolled
        let col = min(first - 1 + across, levels_area.left + levels_area.width);
        for (var down = 0; down < 3; down++) { // unrolled
            let valid = i32(is_valid(row - 1 + down, col));
            sums[across] += valid * value_at(channel, row - 1 + down, col);
            counts[across] += valid;
        }
    }
    var contrasts: vec4i;
    for (var at = 0; at < 4; at++) { // unrolled
        let count = counts[at] + counts[at + 1] + counts[at + 2];
        contrasts[at] = abs(sums[at] + sums[at + 1] + sums[at + 2] - count * own[at]);
    }
    return contrasts;
}

// How many thresholds, times `units`, each quantity reaches. Four binary searches run side by side.
fn levels_of(quantities: vec4f, units: vec4f) -> vec4i {
    var found = vec4i();
    for (var step = 1 << firstLeadingBit(u32(rule.thresholds | 1)); step > 0; step >>= 1u) {
        let next = found + step;
        let at = min(next, vec4(rule.thresholds)) - 1;
        let tried = vec4(thresholds[at.x], thresholds[at.y], thresholds[at.z], thresholds[at.w]);
        found = select(found, next, (next <= vec4(rule.thresholds)) & (quantities >= tried * units));
    }
    return found;
}

@compute @workgroup_size(32, WORKGROUP_ROWS)
fn quantize(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(levels_area, thread, 4);
    if !at.inside {
        return;
    }
    let cols = min(at.col + vec4(0, 1, 2, 3), vec4(levels_area.left + levels_area.width - 1));
    var quantities: vec4i;
    var units = vec4(1.0);
    for (var pixel = 0; pixel < 4; pixel++) { // unrolled
        if rule.kind == LOCAL {
            quantities[pixel] = offsets[place(offsets_area, 0, at.row, cols[pixel])];
            units[pixel] = f32(spreads[place(spreads_area, 0, at.row, cols[pixel])]);
        } else {
            quantities[pixel] = value_at(channel, at.row, cols[pixel]);
        }
    }
    if rule.kind == CONTRAST {
        quantities = contrasts_at(at.row, at.col, quantities);
    }
    let found = vec4u(levels_of(vec4f(quantities), units));
    var word = 0u;
    for (var pixel = 0; pixel < 4; pixel++) { // unrolled
        word |= select(NO_LEVEL, found[pixel], is_valid(at.row, cols[pixel])) << u32(8 * pixel);
    }
    levels[place(levels_area, rule.layer, at.row, at.col) >> 2u] = word;
}
