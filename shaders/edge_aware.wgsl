// One round of the edge-avoiding à-trous filter, which `src/compute/edge_aware.rs` defines.
//
// Each thread computes one cell. It blends horizontally in each of the three rows that it needs, and then blends those
// results vertically, so that a round takes one trip through GPU memory instead of two. The probabilities have LAYERS
// layers of eight classes.

struct Round {
    stride: i32,
    sensitivity: f32,
}

var<uniform> smoothing: Round;
// The guide and the probabilities cover the same cells, before and after.
var<uniform> guide_area: Area;
var<storage> guide: array<vec4f>;
var<storage> probabilities: array<vec4i>;
var<uniform> smoothed_area: Area;
var<storage, read_write> smoothed_guide: array<vec4f>;
var<storage, read_write> smoothed: array<vec4i>;

// The weights of a cell's first neighbour, of itself and of its second neighbour, given their guides as columns.
fn weights_of(guides: mat3x3f) -> vec3f {
    let back = guides[0] - guides[1];
    let ahead = guides[2] - guides[1];
    let gaps = min(1.0 + smoothing.sensitivity * vec2(dot(back, back), dot(ahead, ahead)), vec2f(LARGEST_GAP));
    let squares = gaps * gaps;
    let both = squares.x * squares.y;
    return vec3(squares.y, both, squares.x) / (both + squares.x + squares.y);
}

fn probabilities_at(at: i32) -> mat2x4f {
    let classes = unpack_i16x8(probabilities[at]);
    return mat2x4(vec4f(classes.first), vec4f(classes.second));
}

@compute @workgroup_size(32, WORKGROUP_ROWS)
fn edge_aware(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(smoothed_area, thread, 1);
    if !at.inside {
        return;
    }
    let stride = smoothing.stride;
    var across: array<vec3f, 3>;
    var blended: array<vec3f, 3>;
    for (var tap = 0; tap < 3; tap++) { // unrolled
        let own = place(guide_area, 0, at.row + (tap - 1) * stride, at.col);
        let guides = mat3x3(guide[own - stride].xyz, guide[own].xyz, guide[own + stride].xyz);
        across[tap] = weights_of(guides);
        blended[tap] = guides * across[tap];
    }
    let guides = mat3x3(blended[0], blended[1], blended[2]);
    let down = weights_of(guides);
    smoothed_guide[place(smoothed_area, 0, at.row, at.col)] = vec4(guides * down, 0.0);

    for (var layer = 0; layer < LAYERS; layer++) {
        var sum = mat2x4f();
        for (var tap = 0; tap < 3; tap++) { // unrolled
            let own = place(guide_area, layer, at.row + (tap - 1) * stride, at.col);
            let weights = down[tap] * across[tap];
            sum += probabilities_at(own - stride) * weights.x + probabilities_at(own) * weights.y
                + probabilities_at(own + stride) * weights.z;
        }
        let fixed = I32x8(vec4i(round(sum[0])), vec4i(round(sum[1])));
        smoothed[place(smoothed_area, layer, at.row, at.col)] = pack_i16x8(fixed);
    }
}
