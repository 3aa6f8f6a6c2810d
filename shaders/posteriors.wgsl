// The probabilities and the confidence that users get, finished here so that the host only copies them.

const NAN_BITS = 0x7fc00000u;

// Local means in fixed point, with a layer for each four of the CLASSES classes.
var<storage> means: array<vec4i>;
// A layer for each class.
var<uniform> posteriors_area: Area;
var<storage, read_write> posteriors: array<f32>;
// The novelty network's packed probabilities in fixed point, with CELLS_ACROSS cells each way in a grid cell. Its
// second class means that a cell is unlike every training example.
var<uniform> novelty_area: Area;
var<storage> novelty: array<vec4i>;
var<uniform> classes_area: Area;
var<storage> classes: array<u32>;
// Floats as bits, because WGSL cannot make a NaN.
var<storage, read_write> confidence: array<u32>;

const QUADS = (CLASSES + 3) / 4;

fn means_at(quad: i32, at: Spot) -> vec4f {
    return vec4f(means[place(posteriors_area, quad, at.row, at.col)]);
}

// Four classes' probabilities raised to the power SHARPENING, before they are normalized.
fn sharpened(quad: i32, at: Spot, largest: f32) -> vec4f {
    if SHARPENING == 1.0 {
        return means_at(quad, at);
    }
    let powers = exp(max(log(max(means_at(quad, at), vec4(0.5)) / largest) * SHARPENING, vec4(-SATURATION)));
    return select(vec4(0.0), powers, 4 * quad + vec4(0, 1, 2, 3) < vec4(CLASSES));
}

@compute @workgroup_size(32, WORKGROUP_ROWS)
fn normalize_posteriors(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(posteriors_area, thread, 1);
    if !at.inside {
        return;
    }
    var most = vec4(0.5);
    for (var quad = 0; quad < QUADS; quad++) {
        most = max(most, means_at(quad, at));
    }
    let largest = max(max(most.x, most.y), max(most.z, most.w));
    var total = 0.0;
    for (var quad = 0; quad < QUADS; quad++) {
        total += dot(sharpened(quad, at, largest), vec4(1.0));
    }
    for (var quad = 0; quad < QUADS; quad++) {
        let normalized = min(sharpened(quad, at, largest) / max(total, 1.0 / CERTAIN), vec4(1.0));
        for (var lane = 0; lane < 4; lane++) { // unrolled
            if 4 * quad + lane < CLASSES {
                posteriors[place(posteriors_area, 4 * quad + lane, at.row, at.col)] = normalized[lane];
            }
        }
    }
}

// Blends the posteriors towards equal ones where the ground is unlike every training example.
@compute @workgroup_size(32, WORKGROUP_ROWS)
fn discount_posteriors(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(posteriors_area, thread, 1);
    if at.inside {
        let middle = vec2(at.row, at.col) * CELLS_ACROSS + CELLS_ACROSS / 2;
        let novel = unpack_i16x8(novelty[place(novelty_area, 0, middle.x, middle.y)]).first.y;
        let share = NOVELTY_DISCOUNT * f32(novel) / CERTAIN;
        for (var layer = 0; layer < CLASSES; layer++) {
            let own = place(posteriors_area, layer, at.row, at.col);
            posteriors[own] += share * (1.0 / CLASSES - posteriors[own]);
        }
    }
}

// Looks up the posterior of each pixel's class in its grid cell, which has side 2^SHIFT.
@compute @workgroup_size(32, WORKGROUP_ROWS)
fn look_up_confidence(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(classes_area, thread, 1);
    if at.inside {
        let own = place(classes_area, 0, at.row, at.col);
        let index = byte_of(classes[own >> 2u], own);
        let layer = min(i32(index), CLASSES - 1);
        let posterior = posteriors[place(posteriors_area, layer, at.row >> SHIFT, at.col >> SHIFT)];
        confidence[own] = select(bitcast<u32>(posterior), NAN_BITS, index == NO_CLASS);
    }
}
