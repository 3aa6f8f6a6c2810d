// The three matrix products of training, for every weight matrix of every network at once.
//
//     FORWARD    examples by units     inputs times weights, activated
//     BACKWARD   examples by inputs    deltas times weights, times the activation's derivative
//     GRADIENT   inputs by units       inputs times deltas, over one SLICE of the examples
//
// This is a tiled matrix product. A workgroup computes TILE_ROWS by TILE_COLUMNS results, 4 by 4 to a thread, and
// stages TILE_DEPTH terms at a time in workgroup memory. The bias is the weight of one more input, which is always 1.

const FORWARD = 0;
const BACKWARD = 1;
const GRADIENT = 2;
const TILE_DEPTH = 16;

struct Matrix {
    inputs: i32,
    units: i32,
    // Where it starts in `weights`, and in a slice of `partials`.
    weights: i32,
    slot: i32,
    // Where its inputs start and how far apart examples are: in `examples` for the first layer, else in `values`.
    source: i32,
    source_pitch: i32,
    // The same for its units, in `values` and `deltas`.
    destination: i32,
    destination_pitch: i32,
    is_first: i32,
    is_last: i32,
    relu: i32,
}

var<storage> matrices: array<Matrix>;
var<storage> examples: array<f32>;

// Padded rows avoid bank conflicts in workgroup memory when threads fill a column.
const LEFT_PITCH = TILE_ROWS + 2;
const RIGHT_PITCH = TILE_COLUMNS + 2;
var<workgroup> left_terms: array<f32, TILE_DEPTH * LEFT_PITCH>;
var<workgroup> right_terms: array<f32, TILE_DEPTH * RIGHT_PITCH>;

fn input_of(matrix: Matrix, example: i32, input: i32) -> f32 {
    let at = matrix.source + example * matrix.source_pitch + input;
    if input == matrix.inputs {
        return 1.0;
    } else if matrix.is_first != 0 {
        return examples[at];
    }
    return values[at];
}

fn left_term(matrix: Matrix, row: i32, term: i32) -> f32 {
    if MODE == FORWARD {
        return input_of(matrix, row, term);
    } else if MODE == BACKWARD {
        return deltas[matrix.destination + row * matrix.destination_pitch + term];
    }
    return input_of(matrix, term, row);
}

fn right_term(matrix: Matrix, term: i32, col: i32) -> f32 {
    if MODE == FORWARD {
        return weights[matrix.weights + col * (matrix.inputs + 1) + term];
    } else if MODE == BACKWARD {
        return weights[matrix.weights + term * (matrix.inputs + 1) + col];
    }
    return deltas[matrix.destination + term * matrix.destination_pitch + col];
}

fn store_result(matrix: Matrix, slice: i32, row: i32, col: i32, sum: f32) {
    if MODE == FORWARD {
        let activated = select(sigmoid(sum), max(sum, 0.0), matrix.relu != 0);
        values[matrix.destination + row * matrix.destination_pitch + col] = select(activated, sum, matrix.is_last != 0);
    } else if MODE == BACKWARD {
        let at = matrix.source + row * matrix.source_pitch + col;
        let value = values[at];
        deltas[at] = sum * select(value * (1.0 - value), f32(value > 0.0), matrix.relu != 0);
    } else {
        partials[slice * chunk.slots + matrix.slot + col * (matrix.inputs + 1) + row] = sum;
    }
}

@compute @workgroup_size(TILE_ROWS)
fn multiply(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) index: u32) {
    let group = vec3i(workgroup);
    let thread = i32(index);
    let matrix = matrices[group.z];
    var size = vec2(chunk.examples, matrix.units);
    var corner = vec2(group.x * TILE_ROWS, group.y * TILE_COLUMNS);
    var terms = vec2(0, matrix.inputs + 1);
    if MODE == BACKWARD {
        size.y = matrix.inputs;
        terms.y = matrix.units;
    } else if MODE == GRADIENT {
        let across = (matrix.units + TILE_COLUMNS - 1) / TILE_COLUMNS;
        size.x = matrix.inputs + 1;
        corner = vec2(group.y / across * TILE_ROWS, group.y % across * TILE_COLUMNS);
        terms = vec2(group.x * SLICE, min((group.x + 1) * SLICE, chunk.examples));
    }
    if any(corner >= size) {
        return;
    }

    let own = vec2(thread % 16, thread / 16 * 4);
    var sums = mat4x4f();
    for (var first = terms.x; first < terms.y; first += TILE_DEPTH) {
        // Stage both operands. Neighbouring threads read neighbouring addresses, so that the loads coalesce.
        for (var load = 0; load < TILE_DEPTH; load++) {
            let at = select(vec2(4 * load + thread / TILE_DEPTH, thread % TILE_DEPTH), vec2(thread, load), MODE == GRADIENT);
            var term = 0.0;
            if corner.x + at.x < size.x && first + at.y < terms.y {
                term = left_term(matrix, corner.x + at.x, first + at.y);
            }
            left_terms[at.y * LEFT_PITCH + at.x] = term;
        }
        for (var load = 0; load < 4; load++) {
            let next = vec2(4 * load + thread / 16, thread % 16);
            let at = select(next, next.yx, MODE == FORWARD);
            var term = 0.0;
            if first + at.x < terms.y && corner.y + at.y < size.y {
                term = right_term(matrix, first + at.x, corner.y + at.y);
            }
            right_terms[at.x * RIGHT_PITCH + at.y] = term;
        }
        workgroupBarrier();
        for (var term = 0; term < TILE_DEPTH; term++) {
            let l = term * LEFT_PITCH + own.x;
            let r = term * RIGHT_PITCH + own.y;
            let left = vec4(left_terms[l], left_terms[l + 16], left_terms[l + 32], left_terms[l + 48]);
            sums += mat4x4(
                left * right_terms[r], left * right_terms[r + 1], left * right_terms[r + 2], left * right_terms[r + 3]
            );
        }
        workgroupBarrier();
    }
    for (var result = 0; result < 16; result++) { // unrolled
        let at = corner + own + vec2(16 * (result / 4), result % 4);
        if all(at < size) {
            store_result(matrix, group.x, at.x, at.y, sums[result % 4][result / 4]);
        }
    }
}
