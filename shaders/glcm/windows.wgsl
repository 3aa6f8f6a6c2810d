// The windows of one block, and the pairs of one distance in them.
//
// A block's rows and columns count windows, which are `step` pixels apart. Its counts have a layer for each cell of
// the lower triangle, with the four angles side by side in 16 bits each.

struct Windows {
    side: i32,
    step: i32,
    levels: i32,
    // The pixels around a window that are equalized with it.
    margin: i32,
    // 0 pairs each pixel with itself, which puts the histogram of the levels on the diagonal.
    distance: i32,
}

var<uniform> windows: Windows;
var<uniform> counts_area: Area;

// The first row and column of a window.
fn corner_of(row: i32, col: i32) -> vec2i {
    return vec2(row, col) * windows.step - windows.side / 2;
}

fn triangle_index(high: i32, low: i32) -> i32 {
    return ((high * (high + 1)) >> 1u) + low;
}

// Packed words add and subtract as their halves do, so long as the results fit.
fn pack_angles(angles: vec4u) -> vec2u {
    return angles.xz + (angles.yw << vec2u(16));
}

fn unpack_angles(words: vec2u) -> vec4u {
    return vec4(words.x & 0xffffu, words.x >> 16u, words.y & 0xffffu, words.y >> 16u);
}
