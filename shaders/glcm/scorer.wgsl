// A network's first layer, fused with feature extraction so that the features never leave the registers.
//
// Each thread has QUADS vectors of four hidden units, and its z coordinate picks one of GROUPS such sets. Each distance
// adds its part to `hidden`, and the first distance starts from the biases.

// For each feature at each angle, the training mean that is imputed where its GLCM has no valid pair.
var<storage> means: array<vec4f>;
// The weights, indexed by feature and then by vector of units, with a column for each angle.
var<storage> weights: array<mat4x4f>;
var<storage> biases: array<vec4f>;
var<uniform> hidden_area: Area;
var<storage, read_write> hidden: array<vec4f>;

var<private> units: array<vec4f, QUADS>;

fn begin(at: Spot) {
    for (var quad = 0; quad < QUADS; quad++) { // unrolled
        if part.first == 0 {
            units[quad] = biases[at.layer * QUADS + quad];
        } else {
            units[quad] = hidden[place(hidden_area, at.layer * QUADS + quad, at.row, at.col)];
        }
    }
}

fn take(at: Spot, index: i32, values: vec4f, missing: vec4<bool>) {
    let feature = part.first + index;
    let inputs = select(values, means[feature], missing);
    for (var quad = 0; quad < QUADS; quad++) { // unrolled
        units[quad] += weights[(feature * GROUPS + at.layer) * QUADS + quad] * inputs;
    }
}

fn end(at: Spot) {
    for (var quad = 0; quad < QUADS; quad++) { // unrolled
        hidden[place(hidden_area, at.layer * QUADS + quad, at.row, at.col)] = units[quad];
    }
}
