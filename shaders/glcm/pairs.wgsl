// Finds the GLCM cell of each pixel pair. Each position has a square whose side is the distance, and its four pairs are
// the square's top edge, one diagonal, left edge and other diagonal: one pair for each angle.

const NO_PAIR = 0xffffu;

var<storage> distances: array<i32, DISTANCES>;
var<uniform> pairs_area: Area;
var<storage, read_write> pairs: array<vec2u>;

// The grey levels at a square's top left, top right, bottom left and bottom right. Corners past the edge of the plane
// are clamped, which is harmless because no window counts them.
fn square(top: i32, left: i32, side: i32) -> vec4u {
    let bottom = min(top + side, levels_area.top + levels_area.height - 1);
    let right = min(left + side, levels_area.left + levels_area.width - 1);
    let upper = vec2(level_at(0, top, left), level_at(0, top, right));
    return vec4(upper, level_at(0, bottom, left), level_at(0, bottom, right));
}

@compute @workgroup_size(32, WORKGROUP_ROWS)
fn find_pairs(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(pairs_area, thread, 1);
    if !at.inside {
        return;
    }
    var usable = windows.distance < windows.side;
    var shift = 0;
    if ANCHORED && windows.distance > 0 {
        usable = true;
        shift = windows.distance / 2;
        for (var index = 0; index < DISTANCES; index++) {
            let side = distances[index];
            usable &= all(square(at.row - side / 2, at.col - side / 2, side) != vec4(NO_LEVEL));
        }
    }
    let corners = square(at.row - shift, at.col - shift, windows.distance);
    let high = max(corners.xzxx, corners.yyzw);
    let cells = ((high * (high + 1)) >> vec4u(1)) + min(corners.xzxx, corners.yyzw);
    let counted = vec4(usable) & (high != vec4(NO_LEVEL));
    pairs[place(pairs_area, 0, at.row, at.col)] = pack_angles(select(vec4(NO_PAIR), cells, counted));
}
