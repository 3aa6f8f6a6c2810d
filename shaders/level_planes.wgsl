// Reads the planes that `levels.wgsl` wrote.

var<uniform> levels_area: Area;
var<storage> levels: array<u32>;

// A pixel's grey level in one plane, or NO_LEVEL if the pixel is invalid.
fn level_at(plane: i32, row: i32, col: i32) -> u32 {
    let at = place(levels_area, plane, row, col);
    return byte_of(levels[at >> 2u], at);
}
