// Reads the uploaded tile, whose samples have the same byte layout as on the host.

// The value of `Format.size` for 32-bit ranks.
const RANKS = 2;

struct Format {
    // A sample has 8 << size bits.
    size: u32,
    // 0 when every pixel is valid.
    masked: u32,
}

var<uniform> tile_format: Format;
var<uniform> tile_area: Area;
var<storage> tile: array<u32>;
var<storage> tile_valid: array<u32>;

fn sample_at(band: i32, row: i32, col: i32) -> u32 {
    let byte = u32(place(tile_area, band, row, col)) << tile_format.size;
    return (tile[byte >> 2u] >> ((byte & 3u) * 8u)) & (0xffffffffu >> (32u - (8u << tile_format.size)));
}

fn is_valid(row: i32, col: i32) -> bool {
    let at = place(tile_area, 0, row, col);
    return tile_format.masked == 0 || byte_of(tile_valid[at >> 2u], at) != 0;
}

// A mix of up to three bands. Unused ones have weight 0.
struct Channel {
    bands: vec3i,
    offset: i32,
    weights: vec3i,
    divisor: i32,
}

fn value_at(channel: Channel, row: i32, col: i32) -> i32 {
    var sum = channel.offset + channel.weights.x * i32(sample_at(channel.bands.x, row, col));
    if channel.weights.y != 0 {
        sum += channel.weights.y * i32(sample_at(channel.bands.y, row, col));
    }
    if channel.weights.z != 0 {
        sum += channel.weights.z * i32(sample_at(channel.bands.z, row, col));
    }
    // A GPU divides quickly only by constants, so the divisors 1, 2 and 4 are shifts and 3 is a case of its own.
    return select(sum >> u32(channel.divisor >> 1u), i32(u32(sum) / 3u), channel.divisor == 3);
}
