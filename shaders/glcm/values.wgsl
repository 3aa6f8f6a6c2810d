// The values under windows that are equalized, as numbers and as planes of bits.

const NO_VALUE = 0xffffffffu;

var<uniform> channel: Channel;
var<uniform> values_area: Area;
var<storage, read_write> values: array<u32>;
// A column is a word of 32 pixels, and a layer has four planes, the lowest bits first.
var<uniform> bits_area: Area;
var<storage, read_write> bits: array<vec4u>;
var<storage, read_write> valid_bits: array<u32>;

@compute @workgroup_size(32, WORKGROUP_ROWS)
fn read_values(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(values_area, thread, 1);
    if at.inside {
        var value: u32;
        if tile_format.size == RANKS {
            value = min(sample_at(0, at.row, at.col), NO_VALUE - 1);
        } else {
            value = u32(value_at(channel, at.row, at.col));
        }
        values[place(values_area, 0, at.row, at.col)] = select(NO_VALUE, value, is_valid(at.row, at.col));
    }
}

// A thread has one byte of a word's values.
@compute @workgroup_size(8, 8)
fn slice_values(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(bits_area, thread, 1);
    if !at.inside {
        return;
    }
    let first = 32 * i32(thread.x);
    var low = vec4u();
    var high = vec4u();
    var valid = 0u;
    for (var pixel = 0; pixel < min(32, values_area.width - first); pixel++) {
        let value = values[place(values_area, 0, at.row, values_area.left + first + pixel)];
        let byte = vec4(value >> (8 * thread.z));
        low |= ((byte >> vec4u(0, 1, 2, 3)) & vec4(1u)) << vec4(u32(pixel));
        high |= ((byte >> vec4u(4, 5, 6, 7)) & vec4(1u)) << vec4(u32(pixel));
        valid |= u32(value != NO_VALUE) << u32(pixel);
    }
    bits[place(bits_area, 2 * at.layer, at.row, at.col)] = low;
    bits[place(bits_area, 2 * at.layer + 1, at.row, at.col)] = high;
    if at.layer == 0 {
        valid_bits[place(bits_area, 0, at.row, at.col)] = valid;
    }
}
